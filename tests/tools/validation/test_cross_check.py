"""Checks against work from outside trackd: the validation simulator, its scorer, and Patatrack's results."""

import os
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from samples import MUONS, PILEUP_50, PILEUP_80, PILEUP_200, PULLS, RESOLUTIONS, Runner, parse_scores, run

RESOLUTION_ALLOWANCE = 1.03  # times Patatrack's, at pile-up 50

# The least and the most that each score may be with the default settings.
REQUIRED = {
    PILEUP_50: {
        "efficiency": (0.945, 1),
        "fake_rate": (0, 0.029),
        "fake_rate_all": (0, 0.036),
        "duplicate_rate_all": (0, 0.005),
        "efficiency_low_pt": (0.89, 1),
        "efficiency_high_pt": (0.88, 1),
        "efficiency_displaced": (0.92, 1),
        "vertex_efficiency": (0.91, 1),
        "vertex_fake_rate": (0, 0.026),
        **dict.fromkeys(PULLS, (0.85, 1.2)),
    },
    PILEUP_80: {"efficiency": (0.935, 1), "fake_rate": (0, 0.042)},
    PILEUP_200: {"efficiency": (0.9, 1), "fake_rate": (0, 0.11)},
    MUONS[10]: dict.fromkeys(PULLS, (0.85, 1.2)),
}


@pytest.fixture(scope="module")
def data():
    if not os.environ.get("TRACKD_TEST_DATA"):
        pytest.skip("set TRACKD_TEST_DATA to the folder with the validation simulator and the CMS open data")
    return Path(os.environ["TRACKD_TEST_DATA"])


@pytest.fixture(scope="module")
def runner(data, tmp_path_factory):
    return Runner(tmp_path_factory.mktemp("samples"), data)


@pytest.mark.parametrize("backend", ["cpu", "cuda"])
def test_the_open_data_event_agrees_with_patatrack(data, backend, tmp_path):
    event = data / "cms-open-data"
    command = ["trackctl", "reco", event / "raw.bin", "--conditions", event / "conditions", "--csv", tmp_path]
    if backend == "cuda" and os.environ.get("TRACKD_REQUIRE_GPU") != "1":
        choice = subprocess.run(command, capture_output=True, text=True, check=True).stdout
        if "back end: cpu" in choice:
            pytest.skip(choice)
    run(*command, "--backend", backend)
    run(sys.executable, event / "compare.py", event / "expected", tmp_path)


@pytest.mark.parametrize(
    ("sample", "events"),
    [(PILEUP_50, 40), (PILEUP_80, 8), (PILEUP_200, 2), (MUONS[10], 200)],
    ids=lambda value: getattr(value, "name", value),
)
def test_the_required_figures_are_reached(runner, sample, events):
    scores = runner.score(replace(sample, events=events, cross_check=True))
    required = dict(REQUIRED[sample])
    if sample == PILEUP_50:
        patatrack = runner.patatrack_scores(sample)
        required |= {key: (0, RESOLUTION_ALLOWANCE * patatrack[key]) for key in RESOLUTIONS}
    assert {
        key: scores[key] for key, (least, most) in required.items() if not least <= scores[key] <= most
    } == {}


@pytest.mark.parametrize("cross_check", [False, True], ids=["own", "validation"])
@pytest.mark.parametrize(
    ("sample", "events", "config"),
    [(PILEUP_50, 4, "peer-selection.yaml"), (PILEUP_200, 1, None), (MUONS[1], 20, None)],
    ids=["many_fakes", "crowded", "muons"],
)
def test_score_agrees_with_the_outside_scorer(runner, sample, events, config, cross_check):
    config = config and Path(__file__).parents[3] / "config" / config
    ours = runner.score(replace(sample, events=events, cross_check=cross_check), config)
    scorer = runner.data_path("yardstick/score.py")
    theirs = parse_scores(run(sys.executable, scorer, runner.truth, runner.results, "--json"))
    assert list(ours) == list(theirs)
    assert ours == pytest.approx(theirs, abs=1.1e-5, nan_ok=True)  # both round to five decimals
