"""The last release's programs, Python package and configurations, from git history, against today's build."""

import csv
import io
import json
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from conftest import DEADLINE_S, run, running

RELEASE = "515478b"
HERE = Path(__file__).parent
ROOT = HERE.parent.parent
DATA = HERE / "data"
LIBRARY = "libtrackd-proto.so.1"


@pytest.fixture(scope="module")
def release(tmp_path_factory):
    """A folder with the release's source."""
    folder = tmp_path_factory.mktemp("release")
    try:
        run("git", "cat-file", "-e", f"{RELEASE}^{{commit}}", cwd=ROOT)
    except (AssertionError, FileNotFoundError):
        pytest.skip(f"needs git and a history that holds the release, commit {RELEASE}")
    run("git", "archive", "--output", folder / "source.tar", RELEASE, cwd=ROOT)
    run("tar", "xf", "source.tar", cwd=folder)
    return folder


def compile_c(source, output, *arguments):
    """Compiles with the headers of the source tree `source`."""
    run(os.environ.get("CC", "cc"), "-I", source / "proto/include", "-o", output, *arguments)
    return output


@pytest.fixture(scope="module")
def old_library(release):
    return compile_c(
        release, release / LIBRARY, "-shared", "-fPIC", f"-Wl,-soname,{LIBRARY}", *release.glob("proto/*.c")
    )


@pytest.fixture
def new_library():
    library = Path(os.environ.get("TRACKD_LIBRARY_DIR", ROOT / "build/proto")) / LIBRARY
    assert library.exists()
    return library


def loading(library):
    return {**os.environ, "LD_LIBRARY_PATH": str(library.parent)}


def reco(raw, folder, table, *options):
    run("trackctl", "reco", raw, "--backend", "cpu", "--threads", "1", "--csv", folder, *options)
    return list(csv.DictReader(io.StringIO((folder / f"{table}.csv").read_text())))


@pytest.fixture
def pt_gev(tmp_path):
    """The pT of each event's tracks, as today's `trackctl reco` finds them."""
    tracks = reco(DATA / "pixel_raw.bin", tmp_path, "tracks")
    found = {event: [float(row["pt"]) for row in tracks if row["event"] == event] for event in "1234"}
    assert all(found.values())
    return found


def symbols(path, *options):
    return set(re.findall(r"\btrk_\w+", run("nm", "--dynamic", *options, path)))


def test_a_linked_program_gets_the_same_answers_from_todays_library(release, old_library, new_library):
    program = compile_c(release, release / "library_user", HERE / "library_user.c", old_library)
    assert symbols(old_library, "--defined-only") == symbols(program), "it must use all that is exported"
    command = [program, *sorted(DATA.glob("*.rec"))]
    expected = run(*command, env=loading(old_library))
    assert {"track", "summary", "boundary"} <= set(expected.split())
    today = subprocess.run(
        command, env=loading(new_library), capture_output=True, text=True, timeout=DEADLINE_S
    )
    # The loader warns on standard error if an exported array has changed its size.
    assert (today.returncode, today.stderr) == (0, "")
    assert today.stdout.splitlines() == expected.splitlines()


@pytest.mark.parametrize("rebuilt", [False, True], ids=["as_built_then", "with_todays_headers"])
def test_the_examples_feed_and_read_todays_daemon(release, old_library, new_library, daemon, pt_gev, rebuilt):
    source, library = (ROOT, new_library) if rebuilt else (release, old_library)
    zmq = shlex.split(run("pkg-config", "--cflags", "--libs", "libzmq"))
    publisher, subscriber = (
        compile_c(source, release / name, release / f"examples/{name}.c", library, *zmq)
        for name in ("publisher", "subscriber")
    )
    environment = loading(new_library)
    with running(subscriber, daemon.output, "4", stdout=subprocess.PIPE, env=environment) as reader:
        with (DATA / "pixel_raw.bin").open("rb") as raw:
            run(publisher, daemon.input, stdin=raw, env=environment)
        output, _ = reader.communicate(timeout=DEADLINE_S)
    lines = re.findall(r"event (\d+): (\d+) tracks, the hardest with q\*pT = -?([\d.]+) GeV", output)
    assert sorted(event for event, _, _ in lines) == list(pt_gev)
    for event, count, hardest in lines:
        assert (int(count), float(hardest)) == pytest.approx((len(pt_gev[event]), pt_gev[event][0]), abs=0.01)


def test_the_python_package_feeds_and_reads_todays_daemon(release, daemon, pt_gev):
    environment = {**os.environ, "PYTHONPATH": str(release / "proto/python")}
    arguments = (DATA / "pixel_refused.rec", daemon.input, daemon.output)
    answer = json.loads(run(sys.executable, HERE / "package_user.py", *arguments, env=environment))
    assert Path(answer["package"]).is_relative_to(release)
    assert answer["pt_gev"] == {event: pytest.approx(values, rel=1e-5) for event, values in pt_gev.items()}


def test_the_python_format_tests_pass_with_todays_package(release):
    environment = {**os.environ, "PYTHONPATH": str(ROOT / "proto/python")}
    run(sys.executable, "-m", "pytest", "-q", "tests/python/test_golden.py", cwd=release, env=environment)


def test_the_configurations_are_accepted_and_reconstruct(release, tmp_path):
    configs = sorted(release.glob("config/*.yaml"))
    assert configs
    for config in configs:
        text = config.read_text()
        on_cpu = tmp_path / config.name
        on_cpu.write_text(text.replace("backend: cuda", "backend: cpu"))
        run("trackd", "--config", config, "--print-config")
        run("trackd", "--config", on_cpu, "--check")
        raw = DATA / ("tpc_raw.rec" if "pipeline: tpc" in text else "pixel_raw.rec")
        events = reco(raw, tmp_path, "events", "--config", config)
        assert {event["status"] for event in events} == {"ok"}, config.name
