"""These need the extra `export`, which .ci/run installs."""

import csv
import re
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from test_golden import golden

import trackd
from conftest import DEADLINE_S, Daemon, run, running

awkward, pandas, uproot = map(pytest.importorskip, ("awkward", "pandas", "uproot"))
EXPORT = (sys.executable, "-m", "trackd", "export")
FILE_HEADER = b"TRKDREC\n\1\0\0\0\x28\0\0\0" + bytes(24)


def export(*arguments):
    return subprocess.run((*EXPORT, *arguments), capture_output=True, text=True, timeout=DEADLINE_S)


def load(path):
    if path.suffix.lower() == ".parquet":
        return awkward.from_parquet(path)
    with path.open("rb") as file:
        return uproot.open(file)["events"].arrays()


def recording(path, *messages):
    path.write_bytes(FILE_HEADER + b"".join(messages))
    return path


@pytest.mark.parametrize("name", ["a:b.root", "results.PARQUET"])
def test_a_live_export_has_what_the_csv_files_have(name, sample, tmp_path_factory):
    folder = tmp_path_factory.mktemp("e")
    run("trackctl", "reco", sample, "--backend", "cpu", "--csv", folder)
    with (
        Daemon(folder, more_config="node_id: 6\n").started() as daemon,
        running(*EXPORT, daemon.output, "--events", "5", "--out", folder / name) as exporting,
    ):
        run("trackctl", "replay", sample, "--endpoint", daemon.input, "--events", "5")
        assert exporting.wait(DEADLINE_S) == 0
    events = load(folder / name)
    events = events[np.argsort(events["event"])]
    assert events[["event", "node_id", "status"]].to_list() == [
        {"event": n, "node_id": 6, "status": 0} for n in range(1, 6)
    ]
    for table, left_out in (("tracks", ["event"]), ("vertices", ["event", "vertex"])):
        expected, found = pandas.read_csv(folder / f"{table}.csv"), awkward.flatten(events[table])
        assert awkward.num(events[table]).to_list() == expected.groupby("event").size().to_list()
        assert set(found.fields) == set(expected.columns) - set(left_out)
        for column in expected.select_dtypes("number").columns.drop(left_out):
            assert found[column].to_numpy() == pytest.approx(expected[column], rel=1e-5, abs=1e-7), column
    with (folder / "tracks.csv").open() as file:
        hits = [[int(hit) for hit in row["hits"].split()] for row in csv.DictReader(file)]
    assert awkward.flatten(events["tracks"])["hits"].to_list() == hits


@pytest.mark.parametrize("name", ["many.root", "many.parquet"])
def test_a_file_of_several_chunks_keeps_events_without_tracks(name, tmp_path):
    refused = trackd.encode_section(trackd.wire.RESULT, [(trackd.Status.TOO_LARGE, 0, 0, 0, 0)])
    empty = trackd.encode(trackd.Message(b"RECO"), trackd.encode_event(1, refused))
    source = recording(tmp_path / "r", *[empty] * 8200, golden("results"), empty)
    assert export(source, "--out", tmp_path / name).returncode == 0
    events = load(tmp_path / name)
    assert awkward.num(events["tracks"]).to_list() == [0] * 8200 + [1, 0]
    assert events["status"][-3:].to_list() == [2, 0, 2]


def test_a_signal_ends_a_live_file_properly(daemon, sample, tmp_path):
    out = tmp_path / "live.parquet"
    with running(*EXPORT, daemon.output, "--out", out, stderr=subprocess.PIPE) as exporting:
        run("trackctl", "replay", sample, "--endpoint", daemon.input, "--events", "1")
        assert any(line.startswith("events so far: 1") for line in exporting.stderr)
        exporting.send_signal(signal.SIGINT)
        assert exporting.wait(DEADLINE_S) == 0
    assert load(out)["event"].to_list() == [1]


def test_a_cut_recording_gives_its_whole_events_and_a_failure(tmp_path):
    done = export(
        recording(tmp_path / "r", golden("results"), golden("results")[:-8]), "--out", tmp_path / "o.root"
    )
    assert (done.returncode, len(load(tmp_path / "o.root"))) == (1, 1) and "cut short" in done.stderr
    (tmp_path / "o.root").write_text("earlier")
    assert export(tmp_path / "r", "--out", tmp_path / "o.root").returncode == 1
    assert (tmp_path / "o.root").read_text() == "earlier" and len(load(tmp_path / "o-partial.root")) == 1


@pytest.mark.parametrize(
    ("source", "name", "cause"),
    [
        ("raw", "old.root", "found no results"),
        ("missing", "old.root", "No such file"),
        ("old.root", "new.root", "not a trackd recording"),
        ("old.root", "old.root", "also a source"),
        ("raw", "new.csv", "must end in .parquet or .root"),
        ("raw", "none/new.root", "folder does not exist"),
    ],
)
def test_a_mistake_is_named_and_destroys_nothing(source, name, cause, tmp_path):
    recording(tmp_path / "raw", trackd.encode(trackd.Message(b"RAWD"), trackd.encode_event(1, b"")))
    (tmp_path / "old.root").write_text("earlier")
    done = export(tmp_path / source, "--out", tmp_path / name)
    assert done.returncode == 1 and cause in done.stderr and "Traceback" not in done.stderr
    assert sorted(path.name for path in tmp_path.iterdir()) == ["old.root", "raw"]
    assert (tmp_path / "old.root").read_text() == "earlier"


def test_events_become_tables():
    events = trackd.decode(golden("results")).events * 2
    tracks = trackd.to_pandas(events)
    assert tracks["phi"].to_list() == [0.5, 0.5] and tracks["hits"][1].tolist() == [10, 20, 30, 40]
    assert trackd.to_pandas(events, "events")["event"].to_list() == [events[0].number] * 2
    assert trackd.to_awkward(events[0])["vertices", "z"].to_list() == [events[0].vertices["z_cm"].tolist()]
    assert len(trackd.to_pandas([])) == len(trackd.to_awkward([])) == 0
    (frame,) = trackd.decode(golden("tpc_results")).events
    assert trackd.to_awkward(frame)["clusters", "q_tot"].to_list() == [
        frame.tpc_clusters["q_tot_adc"].tolist()
    ]
    with pytest.raises(ValueError, match="no table 'tracks'"):
        trackd.to_pandas(frame)
    with pytest.raises(ValueError, match="one known pipeline"):
        trackd.to_awkward([frame, *events])


def test_the_analysis_example_finds_the_beam_and_draws(sample, tmp_path_factory):
    pytest.importorskip("matplotlib")
    folder = tmp_path_factory.mktemp("b")
    with (
        Daemon(folder, more_config="pixel: {beam_spot_cm: [0.006, -0.004, 0]}\n").started() as daemon,
        running(*EXPORT, daemon.output, "--events", "5", "--out", folder / "r.parquet") as exporting,
    ):
        run("trackctl", "replay", sample, "--endpoint", daemon.input, "--events", "5")
        assert exporting.wait(DEADLINE_S) == 0
    example = Path(__file__).parents[3] / "client/examples/beam_and_spectrum.py"
    printed = run(sys.executable, example, folder / "r.parquet", folder / "plot.png")
    assert [int(um) for um in re.findall(r"(-?\d+) um", printed)] == pytest.approx([-60, 40], abs=12)
    assert (folder / "plot.png").read_bytes().startswith(b"\x89PNG")
