"""Today's tools read the whole of what the last release wrote. data/README.md says how it was made."""

import collections
import csv
import io
import json
import re
import subprocess
from pathlib import Path

import pytest
import zmq

import trackd
from conftest import DEADLINE_S, run, running
from trackd.message import stated_bytes

DATA = Path(__file__).parent / "data"
RECORDING_HEADER_BYTES = 40

# Counts of the input, which no better reconstruction changes.
PIXELS = {"words": [652, 622, 636, 676], "pixels": [205, 173, 192, 226]}
RUN_7 = {"run": [7, 7, 7, 7], "lumi_section": [1, 1, 2, 2]}


@pytest.mark.parametrize(
    ("name", "columns"),
    [
        ("pixel_raw.bin", PIXELS),
        ("pixel_raw.rec", PIXELS | RUN_7),
        ("pixel_refused.rec", PIXELS | RUN_7),
        ("tpc_raw.rec", {"digits": [838, 2056]}),
    ],
)
def test_reco_reads_raw_events(name, columns, tmp_path):
    run("trackctl", "reco", DATA / name, "--backend", "cpu", "--threads", "1", "--csv", tmp_path)
    events = list(csv.DictReader(io.StringIO((tmp_path / "events.csv").read_text())))
    assert {column: [int(event[column]) for event in events] for column in columns} == columns
    assert {(event["status"], event["incomplete"]) for event in events} == {("ok", "0")}


@pytest.mark.parametrize(
    ("name", "counts"),
    [
        ("pixel_raw.rec", {b"RAWD": 8, b"MARK": 4}),
        ("pixel_refused.rec", {b"RAWD": 4}),
        ("tpc_raw.rec", {b"RAWD": 2}),
        ("pixel_results.rec", {b"RECO": 4, b"HITS": 4, b"ERRS": 4, b"SUMM": 2, b"MARK": 6}),
        ("tpc_results.rec", {b"RECO": 2, b"SUMM": 1, b"MARK": 6}),
    ],
)
def test_python_reads_every_message(name, counts):
    assert collections.Counter(message.type for message in trackd.read_recording(DATA / name)) == counts


def tail_of(recording, folder):
    """What `trackctl tail` prints and reports when the recording's messages are published again."""
    endpoint = f"ipc://{folder}/out"
    options = ("--json", "--summaries", "--until", "stream-end", "--report", folder / "report.json")
    with zmq.Context.instance().socket(zmq.XPUB) as socket:
        socket.linger, socket.rcvtimeo = 0, DEADLINE_S * 1000
        socket.bind(endpoint)
        with running("trackctl", "tail", "--endpoint", endpoint, *options, stdout=subprocess.PIPE) as tail:
            socket.recv()  # the subscription
            rest = memoryview(recording.read_bytes())[RECORDING_HEADER_BYTES:]
            while rest:
                socket.send(rest[: stated_bytes(rest)])
                rest = rest[stated_bytes(rest) :]
            output, _ = tail.communicate(timeout=DEADLINE_S)
    assert tail.returncode == 0
    return [json.loads(line) for line in output.splitlines()], json.loads(
        (folder / "report.json").read_text()
    )


@pytest.mark.parametrize(
    ("name", "records", "stored_counts", "summaries"),
    [
        ("pixel_results.rec", "tracks", [12, 12, 12, 12], 2),
        ("pixel_results.rec", "hits", [55, 53, 56, 57], 2),
        ("tpc_results.rec", "clusters", [128, 290], 1),
    ],
)
def test_tail_reads_results_and_summaries(name, records, stored_counts, summaries, tmp_path_factory):
    lines, report = tail_of(DATA / name, tmp_path_factory.mktemp("t"))
    assert [len(line[records]) for line in lines if records in line] == stored_counts
    assert [(s["run"], s["balanced"], s["output_sent"]) for s in lines if s["product"] == "summary"] == [
        (7, True, 2)
    ] * summaries
    expected = {"events": len(stored_counts), "summaries": summaries, "lost": 0, "malformed": 0}
    assert {key: report[key] for key in expected} == expected


@pytest.mark.parametrize("name", ["pixel_all_keys.yaml", "tpc_all_keys.yaml"])
def test_every_released_key_keeps_its_value(name):
    def settings(text):
        return collections.Counter(re.findall(r"(\w+): (\[.*?\]|[^\s,{}]+)", text))

    stored = settings((DATA / name).read_text())
    assert len(stored) > 30
    assert not stored - settings(run("trackd", "--config", DATA / name, "--print-config"))
