"""The shipped settings for TrackML, on the challenge's own files."""

import csv
import gzip
import os
from collections import Counter, defaultdict
from pathlib import Path

import pytest

from conftest import run
from samples import ROOT


def rows_of(path):
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt") as file:
        return list(csv.DictReader(file))


@pytest.mark.parametrize("kind", ["hits", "cells"])
def test_a_submission_lists_every_hit_and_its_tracks_are_pure(kind, tmp_path):
    if not os.environ.get("TRACKD_TEST_DATA"):
        pytest.skip("set TRACKD_TEST_DATA to the folder with TrackML's files")
    data = Path(os.environ["TRACKD_TEST_DATA"]) / "trackml"
    (events,) = data.glob(f"**/event000021000-{kind}.csv*")
    settings = "--conditions", data / "detector", "--config", ROOT / "config/detectors/trackml.yaml"
    run("trackctl", "reco", events, *settings, "--submission", tmp_path / "submission.csv")
    (tmp_path / "hits.csv").write_text("hit_id")
    with pytest.raises(AssertionError, match="is no submission"):
        run("trackctl", "reco", events, *settings, "--submission", tmp_path / "hits.csv")
    particle_of = {
        row["hit_id"]: row["particle_id"]
        for row in rows_of(events.with_name(events.name.replace(kind, "truth")))
    }
    rows = rows_of(tmp_path / "submission.csv")
    assert sorted(row["hit_id"] for row in rows) == sorted(particle_of)
    tracks = defaultdict(Counter)
    for row in rows:
        tracks[row["track_id"]][particle_of[row["hit_id"]]] += 1
    pure = sum(max(hits.values()) > hits.total() / 2 for hits in tracks.values())
    assert pure > 5500 and pure > 0.97 * len(tracks)
