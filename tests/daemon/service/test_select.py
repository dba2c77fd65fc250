"""What an output sends: selections, filters, the user's own sections, and what a result says of itself."""

import contextlib
import json
import os
import subprocess
import time

import numpy as np
import pytest

import trackd
from conftest import DEADLINE_S, Daemon, run, running
from trackd import pixel, wire

OWN = trackd.Section(wire.FIRST_USER_SECTION + 5, np.dtype("u1"))


@pytest.fixture(scope="module")
def bodies(sample):
    return [bytes(body) for _, body in trackd.read_raw(sample)]


@contextlib.contextmanager
def connected(folder, keys="", more_config="", output=None):
    """Gives the daemon, and a function that plays events as a run and returns the results and the summary."""
    daemon = Daemon(folder, output_keys=f"overload: block, {keys}", more_config=more_config, output=output)
    with (
        daemon.started(),
        trackd.Subscriber(daemon.output, types=[b"RECO", b"SUMM"], timeout_s=DEADLINE_S) as reader,
    ):
        messages, runs = reader.messages(), iter(range(1, 10))

        def play(bodies):
            number = next(runs)
            with trackd.Publisher(daemon.input) as source:
                source.begin_run(number)
                for event, body in enumerate(bodies, 1):
                    source.send(event, body)
            events = []
            for message in messages:
                if message.type == b"SUMM" and message.run == number:
                    return sorted(events, key=lambda event: event.number), message
                events += message.events

        yield daemon, play


@pytest.fixture(scope="module")
def everything(bodies, tmp_path_factory):
    with connected(tmp_path_factory.mktemp("e"), more_config="node_id: 9\n") as (_, play):
        return play(bodies)


def in_region(tracks, eta, phi, half):
    dphi = (tracks["phi_rad"] - phi + np.pi) % (2 * np.pi) - np.pi
    return (abs(pixel.eta(tracks) - eta) <= half) & (abs(dphi) <= half)


@pytest.mark.parametrize(
    ("select", "wanted"),
    [
        ("min_track_pt_gev: 2", lambda e: pixel.pt_gev(e.tracks) >= 2),
        ("min_quality: high_purity", lambda e: e.tracks["quality"] == 3),
        ("max_dz_cm: 0.2", lambda e: abs(e.tracks["zip_cm"] - e.vertices["z_cm"][0]) <= 0.2),
        (
            "regions: [{eta: 1, phi_rad: 3, max_deta: 0.5, max_dphi_rad: 0.5}], event_regions: true",
            lambda e: in_region(e.tracks, 1, 3, 0.5) | in_region(e.tracks, -1, e.number, 0.4),
        ),
    ],
)
def test_a_selection_keeps_the_same_rows_and_all_vertices(
    bodies, everything, tmp_path_factory, select, wanted
):
    with connected(tmp_path_factory.mktemp("s"), f"select: {{{select}}}") as (_, play):
        events, _ = play(
            [
                body + trackd.encode_section(pixel.REGIONS, [(-1, n, 0.4, 0.4)])
                for n, body in enumerate(bodies, 1)
            ]
        )
    for event, whole in zip(events, everything[0], strict=True):
        kept = wanted(whole)
        assert 0 < kept.sum() < len(kept)
        assert event.tracks.tobytes() == whole.tracks[kept].tobytes()
        assert list(event.track_layers) == list(whole.track_layers[kept])
        assert list(event.track_numbers) == list(kept.nonzero()[0])
        assert event.vertices.tobytes() == whole.vertices.tobytes()


def test_each_event_of_a_batch_keeps_its_own_selection_in_shared_memory(bodies, everything, tmp_path_factory):
    keys = "select: {min_track_pt_gev: 2}", "batch: {events: 5, timeout_us: 5000000}\n"
    with connected(tmp_path_factory.mktemp("s"), *keys, f"shm://select-{os.getpid()}") as (_, play):
        events, _ = play(bodies)
    for event, whole in zip(events, everything[0], strict=True):
        assert event.tracks.tobytes() == whole.tracks[pixel.pt_gev(whole.tracks) >= 2].tobytes()


def test_followed_tracks_keep_their_hits_and_too_many_regions_cut_nothing(bodies, tmp_path_factory):
    keys = "select: {event_regions: true}", "pixel: {following: {mode: always}}\n"
    with connected(tmp_path_factory.mktemp("s"), *keys) as (_, play):
        (some, whole, none), _ = play(
            [bodies[0] + trackd.encode_section(pixel.REGIONS, [(0, 0, 1, 1)] * n) for n in (1024, 1025, 0)]
        )
    assert (
        0 == len(none.tracks) < len(some.tracks) < len(whole.tracks) == whole.records(pixel.COUNTS)["tracks"]
    )
    hits = whole.track_hits
    assert [list(h) for h in some.track_hits] == [list(hits[n]) for n in some.records(pixel.TRACK_NUMBERS)]


def test_a_filter_is_in_the_books_and_a_reload_changes_it_and_the_prescale(
    bodies, everything, tmp_path_factory
):
    counts = [len(event.tracks) for event in everything[0]]
    least = sorted(counts)[2]
    select = f"select: {{min_tracks: {least}, vertices_only: true}}"
    with connected(tmp_path_factory.mktemp("s"), select) as (daemon, play):
        events, summary = play(bodies)
        assert [event.number for event in events] == [
            n for n, count in enumerate(counts, 1) if count >= least
        ]
        assert all(len(event.tracks) == 0 < len(event.vertices) for event in events)
        assert [(wire.DROP_REASONS[r], n) for _, r, n in summary.records(wire.DROPS)] == [("filtered", 2)]
        daemon.config.write_text(daemon.config.read_text().replace(select, "prescale: 5"))
        run("trackctl", "reload", "--config", daemon.config)
        (event,), _ = play(bodies)
        assert len(event.tracks) == counts[event.number - 1]


def test_user_sections_reach_the_result_up_to_their_limit(bodies, tmp_path_factory):
    most = wire.MAX_USER_BYTES - 16
    own = [(np.arange(size) % 251).astype("u1") for size in (3, most, most + 1)]
    with connected(tmp_path_factory.mktemp("s"), "select: {min_track_pt_gev: 2}") as (_, play):
        events, summary = play([trackd.encode_section(OWN, data) + bodies[0] for data in own])
    assert [event.records(OWN).tobytes() for event in events] == [own[0].tobytes(), own[1].tobytes(), b""]
    assert [event.status for event in events] == [0, 0, trackd.Status.TOO_LARGE]
    assert summary.records(wire.SUMMARY)["refused_events"] == 1


def test_a_result_names_its_crossing_and_a_summary_has_its_times_and_sums(bodies, everything):
    events, summary = everything
    for event, body in zip(events, bodies, strict=True):
        header = int(wire.find_records(list(wire.split_sections(memoryview(body))), pixel.FED_DATA)[0])
        assert event.crossing["trigger_number"] == header >> 32 & 0xFFFFFF
        assert event.crossing["bunch_crossing"] == header >> 20 & 0xFFF
        assert event.node_id == 9
    sums, period = summary.records(pixel.SUMS)[0], summary.records(wire.PERIOD)[0]
    assert sums["events"] == len(events)
    assert sums["clusters"] == sum(event.records(pixel.COUNTS)["clusters"][0] for event in events)
    assert events[0].timestamp_ns - 10**6 < period["start_ns"] < period["end_ns"] < time.time_ns()


def test_tail_and_show_read_recorded_results(sample, tmp_path_factory):
    folder = tmp_path_factory.mktemp("r")
    recording = folder / "results.rec"
    with (
        Daemon(folder, output_keys="overload: block, hits: true").started() as daemon,
        running("trackctl", "record", recording, "--endpoint", daemon.output) as recorder,
    ):
        run("trackctl", "replay", sample, "--endpoint", daemon.input, "--events", "5", "--run", "3")
        daemon.process.terminate()
        assert recorder.wait(DEADLINE_S) == 0
    lines = [
        json.loads(line) for line in run("trackctl", "tail", recording, "--json", "--summaries").splitlines()
    ]
    assert sorted(line["event"] for line in lines if line["product"] == "tracks") == [1, 2, 3, 4, 5]
    assert sum(line["sums"]["events"] for line in lines if line["product"] == "summary") == 5
    assert run("trackctl", "show", recording, "--event", "2") == run(
        "trackctl", "show", sample, "--event", "2"
    )

    def exit_code(data):
        (folder / "bad.rec").write_bytes(data)
        return subprocess.run(["trackctl", "tail", folder / "bad.rec"], capture_output=True).returncode

    report = subprocess.run(["trackctl", "tail", recording], capture_output=True, text=True).stderr
    assert "received 5 events; 0 lost" in report

    data = recording.read_bytes()
    starts = [at for at in range(0, len(data), 8) if data[at : at + 12] == b"RECO\0\0\0\0TRKD"]
    end = starts[2] + trackd.message.stated_bytes(memoryview(data)[starts[2] :])
    assert exit_code(data[: starts[2] + 100]) == 1
    assert exit_code(data[: starts[2]] + data[end:]) == 2
