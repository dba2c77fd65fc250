import itertools
import struct

import numpy as np
import pytest
import zmq

import trackd
from conftest import DEADLINE_S, Daemon, run, running
from trackd import pixel


def test_published_events_come_back_with_the_tracks_that_trackctl_finds(daemon, sample, tmp_path):
    run("trackctl", "reco", sample, "--backend", "cpu", "--csv", tmp_path)
    expected = np.genfromtxt(
        tmp_path / "tracks.csv", delimiter=",", names=True, usecols=("event", "pt", "eta")
    )
    with trackd.Subscriber(daemon.output, timeout_s=DEADLINE_S) as results:
        with trackd.Publisher(daemon.input, timeout_s=DEADLINE_S) as raw:
            for number, body in trackd.read_raw(sample):
                raw.send(number, body)
        events = list(itertools.islice(results, 5))
    assert sorted(event.number for event in events) == [1, 2, 3, 4, 5]
    assert (results.lost, results.malformed) == (0, 0)
    for event in events:
        rows = expected[expected["event"] == event.number]
        assert event.status == trackd.Status.OK and len(rows) > 100
        assert pixel.pt_gev(event.tracks) == pytest.approx(rows["pt"], rel=1e-4)
        assert pixel.eta(event.tracks) == pytest.approx(rows["eta"], abs=1e-4)


def test_a_capture_of_trackctl_is_read(sample, tmp_path_factory):
    folder = tmp_path_factory.mktemp("r")
    options = ("--endpoint", f"ipc://{folder}/raw", "--events", "5")
    with running("trackctl", "replay", sample, *options):
        run("trackctl", "record", *options, folder / "capture")
    events = [event for message in trackd.read_recording(folder / "capture") for event in message.events]
    for event, (_, body) in zip(events, trackd.read_raw(sample), strict=True):
        assert len(words := event.records(pixel.FED_DATA)) and body.endswith(words.tobytes())


def test_a_subscriber_counts_gaps_and_garbage_and_times_out():
    with zmq.Context.instance().socket(zmq.XPUB) as source:
        source.bind("inproc://gaps")
        with trackd.Subscriber("inproc://gaps", timeout_s=0) as results:
            assert {source.recv(), source.recv()} == {b"\1RECO", b"\1MARK"}
            source.send(b"RECO and no more")
            for incarnation, sequence in [(1, 5), (1, 6), (1, 10), (2, 0)]:
                source.send(
                    trackd.encode(trackd.Message(b"RECO", incarnation=incarnation, sequence=sequence), b"")
                )
            sequences = []
            with pytest.raises(TimeoutError):
                for message in results.messages():
                    sequences.append(message.sequence)
    assert (sequences, results.lost, results.malformed) == ([5, 6, 10, 0], 3, 1)


def boundary(kind, next_sequence, incarnation=1):
    payload = trackd.wire.encode_section(trackd.wire.BOUNDARY, [(kind, 0, 0, 0, 0, next_sequence)])
    return trackd.encode(trackd.Message(b"MARK", incarnation=incarnation), payload)


def result(sequence, incarnation=1):
    return trackd.encode(trackd.Message(b"RECO", incarnation=incarnation, sequence=sequence), b"")


HEARTBEAT, END = trackd.wire.BoundaryKind.HEARTBEAT, trackd.wire.BoundaryKind.STREAM_END


@pytest.mark.parametrize(
    ("pull", "messages", "lost", "crashes"),
    [
        (False, [boundary(HEARTBEAT, 7), result(9), boundary(END, 14)], 6, 0),
        (False, [result(3), boundary(END, 4), result(2, incarnation=2)], 2, 0),
        (False, [result(3), boundary(HEARTBEAT, 0, incarnation=2), result(0, incarnation=2)], 0, 1),
        (True, [result(0), result(2), result(4), boundary(END, 6)], 0, 0),
        (True, [result(0), result(1, incarnation=2)], 0, 1),
    ],
)
def test_a_subscriber_sees_loss_at_both_ends_and_a_crash(pull, messages, lost, crashes, request):
    endpoint = f"inproc://{request.node.name}"
    with zmq.Context.instance().socket(zmq.PUSH if pull else zmq.XPUB) as source:
        source.bind(endpoint)
        with trackd.Subscriber(endpoint, timeout_s=0, pull=pull) as results:
            assert pull or {source.recv(), source.recv()} == {b"\1RECO", b"\1MARK"}
            for message in messages:
                source.send(message)
            types = []
            with pytest.raises(TimeoutError):
                types.extend(message.type for message in results.messages())
    assert types == [b"RECO"] * sum(message.startswith(b"RECO") for message in messages)
    assert (results.lost, results.crashes) == (lost, crashes)


def test_a_publisher_does_not_send_into_the_void():
    with (
        pytest.raises(TimeoutError, match="no subscriber"),
        trackd.Publisher("inproc://void", timeout_s=0) as raw,
    ):
        raw.send(1, b"")


def test_a_publisher_reports_a_receipt_that_falls_short():
    with (
        pytest.raises(ConnectionError, match="received 0 of 1"),
        zmq.Context.instance().socket(zmq.SUB) as reader,
        trackd.Publisher("inproc://short") as raw,
    ):
        reader.subscribe(b"")
        reader.connect("inproc://short")
        raw.send(1, b"")
        reader.subscribe(struct.pack("<4sIQQ", b"DONE", 0, trackd.decode(reader.recv()).incarnation, 0))


def test_a_subscriber_pulls_hits_over_curve(sample, tmp_path_factory):
    folder = tmp_path_factory.mktemp("c")
    (server_key, server_secret), (client_key, client_secret) = zmq.curve_keypair(), zmq.curve_keypair()
    (folder / "secret").write_bytes(server_secret + b"\n")
    (folder / "secret").chmod(0o600)
    (folder / "clients").write_bytes(client_key + b"\n")
    output_keys = "socket: push, hits: true, curve: {secret_key_file: secret, client_keys_file: clients}"
    keys = {
        zmq.CURVE_SERVERKEY: server_key,
        zmq.CURVE_PUBLICKEY: client_key,
        zmq.CURVE_SECRETKEY: client_secret,
    }
    with (
        Daemon(folder, output_keys=output_keys).started() as daemon,
        trackd.Subscriber(
            daemon.output, types=[b"RECO", b"HITS"], timeout_s=DEADLINE_S, pull=True, options=keys
        ) as results,
    ):
        with trackd.Publisher(daemon.input, timeout_s=DEADLINE_S) as raw:
            raw.send(*next(trackd.read_raw(sample)))
        events = {event.type: event for event in itertools.islice(results, 2)}
    assert len(events[b"HITS"].hits) == events[b"RECO"].records(pixel.COUNTS)["hits"][0] > 1000
