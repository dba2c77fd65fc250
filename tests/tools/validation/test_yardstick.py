"""The required figures on the first events of the yardstick's samples, and the open-data event."""

import os
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest

import yardstick as y


@pytest.fixture(scope="module")
def data():
    if not os.environ.get("TRACKD_TEST_DATA"):
        pytest.skip("set TRACKD_TEST_DATA to the folder that holds yardstick and cms-open-data")
    return Path(os.environ["TRACKD_TEST_DATA"])


@pytest.fixture(scope="module")
def yardstick(data, tmp_path_factory):
    return y.Yardstick(data, tmp_path_factory.mktemp("yardstick"))


@pytest.mark.parametrize("backend", ["cpu", "cuda"])
def test_the_open_data_event_agrees_with_the_peer(data, backend, tmp_path):
    event = data / "cms-open-data"
    command = ["trackctl", "reco", event / "raw.bin", "--conditions", event / "conditions", "--csv", tmp_path]
    if backend == "cuda" and os.environ.get("TRACKD_REQUIRE_GPU") != "1":
        choice = subprocess.run(command, capture_output=True, text=True, check=True).stdout
        if "back end: cpu" in choice:
            pytest.skip(choice)
    y.run(*command, "--backend", backend)
    y.run(sys.executable, event / "compare.py", event / "expected", tmp_path)


@pytest.mark.parametrize(
    ("sample", "events"),
    [(y.PILEUP_50, 40), (y.PILEUP_80, 8), (y.PILEUP_200, 2), (y.MUONS[10], 200)],
    ids=lambda value: getattr(value, "name", value),
)
def test_the_required_figures_are_reached(yardstick, sample, events):
    scores = yardstick.score(replace(sample, events=events))
    assert y.shortfalls(scores, yardstick.required(sample.name)) == []


def test_a_figure_that_is_missing_or_out_of_range_falls_short():
    required = dict.fromkeys("abcd", (1, 2))
    assert len(y.shortfalls({"a": 0.9, "b": 1, "c": 2.1, "d": float("nan")}, required)) == 3
