"""A rolling upgrade: the last release's daemons give way to today's, one at a time."""

import csv
import json
from contextlib import ExitStack

from test_programs import DATA, release  # noqa: F401

from conftest import DEADLINE_S, run, running

EVENTS = 12


def test_nodes_of_both_versions_serve_one_reader_between_runs(release, tmp_path_factory):  # noqa: F811
    build = release / "build"
    run(
        "cmake",
        "-S",
        release,
        "-B",
        build,
        "-GNinja",
        "-DCMAKE_BUILD_TYPE=None",
        "-DTRACKD_CUDA=OFF",
        "-DTRACKD_TESTS=OFF",
    )
    run("cmake", "--build", build, "--target", "trackd", "trackctl", timeout=1200)
    folder, old = tmp_path_factory.mktemp("u"), build / "bin"
    with ExitStack() as stack:

        def start_node(program, slot):
            config = {
                "node_id": slot,
                "slots": [slot],
                "backend": "cpu",
                "streams": 1,
                "inputs": [{"endpoint": f"ipc://{folder}/in"}],
                "outputs": [{"endpoint": f"ipc://{folder}/out", "socket": "push", "bind": False}],
                "control": {"socket": f"control{slot}"},
                "faults": {"directory": "saved"},
                "http": {"enabled": False},
            }
            (folder / f"{slot}.yaml").write_text(json.dumps(config))
            return stack.enter_context(running(program, "--config", folder / f"{slot}.yaml"))

        def play(number):
            run(
                old / "trackctl",
                "replay",
                DATA / "pixel_raw.bin",
                "--endpoint",
                f"ipc://{folder}/in",
                *f"--slots 2 --events {EVENTS} --run {number}".split(),
            )

        reading = f"tail --pull --bind --endpoint ipc://{folder}/out --events {3 * EVENTS} --csv {folder}"
        reader = stack.enter_context(running(old / "trackctl", *reading.split()))
        nodes = [start_node(old / "trackd", slot) for slot in (0, 1)]
        play(1)
        for slot, node in enumerate(nodes):
            run("trackctl", "drain", "--socket", folder / f"control{slot}")
            assert node.wait(DEADLINE_S) == 0
            start_node("trackd", slot)
            play(2 + slot)
        assert reader.wait(DEADLINE_S) == 0
    with (folder / "events.csv").open() as file:
        rows = list(csv.DictReader(file))
    assert len({(row["run"], row["event"]) for row in rows}) == 3 * EVENTS
    assert all(row["status"] == "ok" and int(row["tracks"]) > 0 for row in rows)
