"""The TPC pipeline through trackctl and the daemon."""

import json
import subprocess

import numpy as np
import pytest

import trackd
from conftest import DEADLINE_S, Daemon, run, running
from trackd import tpc


def read_csv(path):
    return np.atleast_1d(np.genfromtxt(path, delimiter=",", names=True, dtype=None, encoding="ascii"))


@pytest.fixture(scope="module")
def frames(tmp_path_factory):
    """A folder with two simulated frames, their truth, and what `reco` makes of them."""
    folder = tmp_path_factory.mktemp("tpc")
    options = ["--pipeline", "tpc", "--events", "2", "--orbits", "1", "--occupancy", "0.01", "--sector", "20"]
    run("trackctl", "simulate", *options, "--out", folder)
    run("trackctl", "reco", folder / "raw.bin", "--csv", folder)
    return folder


def test_a_bare_file_of_digits(tmp_path):
    digits = [
        (14000, 9, 0, 0, 5),  # of another sector than the rest
        (14000, 63, 351, 17, 11),
        (14001, 1, 351, 17, 11),
        (14001, np.nan, 351, 17, 12),
    ]
    path, gains = tmp_path / "digits.bin", tmp_path / "gains.csv"
    np.array(digits, tpc.DIGITS.dtype).tofile(path)
    gains.write_text("sector,row,pad,gain\n35,17,11,2\n")
    command = ["trackctl", "reco", "--pipeline", "tpc", path, "--conditions", gains, "--csv", tmp_path]
    run(*command)
    assert (tmp_path / "clusters.csv").read_text().splitlines() == [
        "event,row,pad,time,sigma_pad,sigma_time,q_max,q_tot,flags",
        "1,17,11,14000.015625,0,0.125,126,128,8",
    ]
    counts = read_csv(tmp_path / "events.csv")[
        ["sector", "digits", "bad_address_digits", "bad_charge_digits"]
    ]
    assert counts.tolist() == [(35, 2, 1, 1)]

    path.write_bytes(path.read_bytes()[:-1])
    done = subprocess.run(command, capture_output=True, text=True, timeout=DEADLINE_S)
    assert done.returncode != 0
    assert "digits.bin" in done.stderr and "47 bytes are not a whole number of 12-byte digits" in done.stderr


def test_clusters_lie_where_the_truth_says(frames):
    clusters, truth = read_csv(frames / "clusters.csv"), read_csv(frames / "crossings.csv")
    found = [
        np.any(
            (clusters["event"] == hit["event"])
            & (clusters["row"] == hit["row"])
            & (abs(clusters["pad"] - hit["pad"]) < 1.5)
            & (abs(clusters["time"] - hit["time"] - 0.98) < 1.5)
        )
        for hit in truth[::20]
    ]
    assert len(found) > 300 and np.mean(found) > 0.93


@pytest.fixture
def tpc_daemon(tmp_path_factory):
    config = "pipeline: tpc\nbatch: {size: 8MiB}\n"
    with Daemon(tmp_path_factory.mktemp("d"), more_config=config).started() as started:
        yield started


def test_frames_in_parts_reach_tail_as_reco_wrote_them(frames, tpc_daemon, tmp_path):
    tail = ["trackctl", "tail", "--endpoint", tpc_daemon.output, "--events", "2", "--csv", tmp_path]
    with running(*tail) as process:
        run("trackctl", "replay", frames / "raw.bin", "--endpoint", tpc_daemon.input, "--part-size", "64KiB")
        assert process.wait(DEADLINE_S) == 0
    lines = [sorted((folder / "clusters.csv").read_text().splitlines()) for folder in (tmp_path, frames)]
    assert len(lines[0]) > 5000 and lines[0] == lines[1]


def publish_one_cluster(daemon):
    digits = np.array([(7, 30, 31, 17, 11), (7, 10, 31, 17, 12)], tpc.DIGITS.dtype)
    with trackd.Publisher(daemon.input, pipeline=trackd.Pipeline.TPC, timeout_s=DEADLINE_S) as publisher:
        publisher.send(1, tpc.raw_event(3, digits=digits))


def test_python_reads_live_clusters(tpc_daemon):
    with trackd.Subscriber(tpc_daemon.output, timeout_s=DEADLINE_S) as subscriber:
        publish_one_cluster(tpc_daemon)
        event = next(iter(subscriber))
    clusters = tpc.unpack(event.tpc_clusters, event.tpc_row_counts)
    assert clusters.tolist() == [(17, 11.25, 7, 14 / 32, 0, 30, 40, tpc.Flag.SINGLE)]


def test_tail_prints_clusters_as_json(tpc_daemon):
    tail = ["trackctl", "tail", "--endpoint", tpc_daemon.output, "--events", "1", "--json"]
    with running(*tail, stdout=subprocess.PIPE) as process:
        publish_one_cluster(tpc_daemon)
        result = json.loads(process.communicate(timeout=DEADLINE_S)[0])
    assert tuple(result["counts"]) == tpc.ALL_COUNTS.dtype.names and result["counts"]["sector"] == 3
    assert result["clusters"] == [
        dict(zip(tpc.UNPACKED.names, (17, 11.25, 7, 14 / 32, 0, 30, 40, 8), strict=True))
    ]
