"""The TPC pipeline through trackctl and the daemon."""

import subprocess

import numpy as np
import pytest
from conftest import DEADLINE_S, run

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
