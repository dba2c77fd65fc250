"""Runs, drains, confirmed delivery and shared memory, mostly against real daemons."""

import concurrent.futures
import contextlib
import itertools
import secrets
import signal
import socket

import pytest
import zmq

import trackd
from conftest import DEADLINE_S, Daemon
from trackd import pixel, wire
from trackd.sockets.outbox import Outbox
from trackd.sockets.repeats import Key, Repeats

EMPTY = pixel.raw_event({})
CONFIRMED = "delivery: confirmed\n"
PATIENT = {"timeout_s": DEADLINE_S}


@pytest.fixture
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("f")


@pytest.fixture
def in_background():
    with concurrent.futures.ThreadPoolExecutor() as pool:
        yield pool.submit


def endpoints(scheme):
    return {name: f"shm://{secrets.token_hex(8)}" for name in ("input", "output")} if scheme == "shm" else {}


def read_all(*outputs, **options):
    with trackd.Subscriber(*outputs, **PATIENT, **options) as results:
        events = [(event.run, event.lumi_section, event.number) for event in results]
        results.finish()
    return sorted(events)


@pytest.mark.parametrize("scheme", ["ipc", "shm"])
@pytest.mark.parametrize("confirmed", [False, True])
@pytest.mark.parametrize("pull", [False, True])
def test_a_run_goes_through_and_the_loop_ends_at_the_drain(
    folder, sample, in_background, scheme, confirmed, pull
):
    keys = "socket: push" if pull else "overload: block"
    with Daemon(
        folder, output_keys=keys, more_config=CONFIRMED * confirmed, **endpoints(scheme)
    ).started() as daemon:
        reading = in_background(read_all, daemon.output, confirmed=confirmed, pull=pull)
        # The memory holds about three events, so it is used again and again.
        with trackd.Publisher(
            daemon.input, confirmed=confirmed, slots=2, memory_bytes=1 << 20, **PATIENT
        ) as raw:
            raw.begin_run(7)
            for section in (0, 1):
                for number, body in trackd.read_raw(sample):
                    raw.send(5 * section + number, body)
                raw.end_section()
        daemon.process.terminate()
        assert reading.result(DEADLINE_S) == [(7, 1 + (n > 5), n) for n in range(1, 11)]
        assert daemon.process.wait(DEADLINE_S) == 0


def test_sections_close_by_count(daemon):
    with trackd.Subscriber(daemon.output, types=[b"RECO", b"SUMM"], **PATIENT) as summaries:
        with trackd.Publisher(daemon.input, **PATIENT) as raw:
            raw.begin_run(3, first_section=9)
            raw.send(1, EMPTY)
            raw.end_section()
            raw.send(2, EMPTY)
            raw.send(3, EMPTY)
        found = [
            (
                message.run,
                message.lumi_section,
                *message.records(wire.SUMMARY)[["closed_by", "announced_fragments"]].item(),
            )
            for message in itertools.islice((m for m in summaries.messages() if m.type == b"SUMM"), 2)
        ]
    assert found == [(3, 9, 1, 1), (3, 10, 1, 2)]


def test_waiting_keeps_the_run_open_with_heartbeats():
    with (
        contextlib.closing(trackd.Publisher("inproc://idle", **PATIENT)) as raw,
        trackd.Subscriber(raw.endpoint, types=[b"MARK"], **PATIENT) as reader,
    ):
        raw.begin_run(3)
        raw.wait(1.1)
        found = [
            (m.run, int(m.records(wire.BOUNDARY)["kind"][0])) for m in itertools.islice(reader.messages(), 2)
        ]
    assert found == [(3, wire.BoundaryKind.RUN_BEGIN), (3, wire.BoundaryKind.HEARTBEAT)]


def test_a_publisher_raises_when_the_daemon_dropped_its_message(daemon):
    with (
        pytest.raises(ConnectionError, match=r"dropped data of 1 messages \(wrong_pipeline\)"),
        trackd.Publisher(daemon.input, pipeline=trackd.Pipeline.TPC, **PATIENT) as raw,
    ):
        raw.send(1, EMPTY)


@pytest.mark.parametrize("body", [b"not a section", EMPTY[:-1], trackd.encode_event(2, EMPTY)])
def test_a_publisher_refuses_a_malformed_body(body):
    with (
        pytest.raises(trackd.DecodeError, match="event 1 is malformed"),
        trackd.Publisher("inproc://bad" + secrets.token_hex()) as raw,
    ):
        raw.send(1, body)


@pytest.mark.parametrize("scheme", ["ipc", "shm"])
def test_a_killed_node_costs_nothing(folder, in_background, scheme):
    daemon = Daemon(folder, more_config=CONFIRMED, **endpoints(scheme))
    reading = in_background(read_all, daemon.output, confirmed=True)
    with trackd.Publisher(daemon.input, confirmed=True, **PATIENT) as raw:
        with daemon.started():
            raw.begin_run(1)
            raw.send(1, EMPTY)
            daemon.process.send_signal(signal.SIGSTOP)
            for number in range(2, 21):
                raw.send(number, EMPTY)
        with daemon.started():
            raw.finish()
            daemon.process.terminate()
            assert reading.result(DEADLINE_S) == [(1, 1, n) for n in range(1, 21)]
    assert raw.resent >= 19


def test_a_reader_that_fails_gets_the_unconfirmed_events_again_and_no_others(folder, in_background):
    def publish():
        with trackd.Publisher(daemon.input, confirmed=True, **PATIENT) as raw:
            for number in range(1, 7):
                raw.send(number, EMPTY)
        daemon.process.terminate()

    stored, options = [], {"confirmed": True, "memory_file": folder / "had", **PATIENT}
    with Daemon(folder, more_config=CONFIRMED).started() as daemon:
        publishing = in_background(publish)
        with (
            pytest.raises(OSError, match="disk full"),
            trackd.Subscriber(daemon.output, **options) as results,
        ):
            for event in results:
                if len(stored) == 3:
                    raise OSError("disk full")
                stored.append(event.number)
        with trackd.Subscriber(daemon.output, **options) as results:
            stored += [event.number for event in results]
        publishing.result(DEADLINE_S)
    assert sorted(stored) == [1, 2, 3, 4, 5, 6]


def test_a_mismatch_of_delivery_is_named(daemon):
    with (
        pytest.raises(TimeoutError, match="no subscriber that confirms"),
        trackd.Publisher(daemon.input, confirmed=True, timeout_s=0.2) as raw,
    ):
        raw.send(1, EMPTY)
    with trackd.Subscriber(daemon.output, confirmed=True, **PATIENT) as results:
        with trackd.Publisher(daemon.input, **PATIENT) as raw:
            raw.send(1, EMPTY)
        with pytest.raises(ConnectionError, match="does not use confirmed delivery"):
            next(iter(results))


def test_ipv6_works_and_a_dead_host_is_probed_within_a_minute():
    with contextlib.closing(socket.socket(socket.AF_INET6)) as probe:
        try:
            probe.bind(("::1", 0))
        except OSError:
            pytest.skip("no IPv6 loopback")
    with (
        contextlib.closing(trackd.Publisher("tcp://[::1]:*", **PATIENT)) as raw,
        trackd.Subscriber(raw.endpoint, types=[b"RAWD"], **PATIENT) as reader,
    ):
        raw.send(5, EMPTY)
        assert next(iter(reader)).number == 5
        assert 0 < reader._endpoints[0].socket.pollable.get(zmq.TCP_KEEPALIVE_IDLE) <= 60


def test_a_repeat_is_counted_and_fails_finish():
    with zmq.Context.instance().socket(zmq.PUSH) as source:
        source.bind("inproc://twice")
        with trackd.Subscriber("inproc://twice", pull=True, **PATIENT) as results:
            for timestamp_ns in (5, 5, 6):  # the last is the same run, played again
                source.send(
                    trackd.encode(
                        trackd.Message(b"RECO", run=1), trackd.encode_event(1, b"", timestamp_ns=timestamp_ns)
                    )
                )
            assert len(list(itertools.islice(results, 3))) == 3
            with pytest.raises(ConnectionError, match="1 repeated"):
                results.finish()


def test_the_memory_file_outlasts_its_reader_and_is_for_one_reader(tmp_path):
    had = Repeats(tmp_path / "had")
    for number in (0, 511, 512, 2**64 - 1):
        had.add(Key(b"RECO", 1, number))
    with pytest.raises(ValueError, match="in use"):
        Repeats(tmp_path / "had")
    del had
    had = Repeats(tmp_path / "had")
    assert [n for n in (0, 1, 511, 512, 513, 2**64 - 1) if Key(b"RECO", 1, n) in had] == [
        0,
        511,
        512,
        2**64 - 1,
    ]
    assert Key(b"RECO", 2, 0) not in had and Key(b"HITS", 1, 0) not in had
    (tmp_path / "notes").write_text("my notes")
    with pytest.raises(ValueError, match="not a file in which"):
        Repeats(tmp_path / "notes")
    assert (tmp_path / "notes").read_text() == "my notes"


def outbox_with_two_events():
    sent = []
    outbox = Outbox(lambda data: not sent.append(trackd.decode(data).records(wire.DELIVERY).item()))
    outbox.take(b"node", True)
    for message_id in (1, 2):
        outbox.add(message_id, trackd.Message(b"RAWD"), b"")
    outbox.send(100)
    return outbox, sent


def test_the_event_that_was_on_trial_at_two_deaths_is_set_aside():
    outbox, sent = outbox_with_two_events()
    for _ in range(2):
        outbox.note_trial(2, survived=False)
        outbox.take(b"node", False)
        outbox.take(b"node", True)
        outbox.send(100)
    assert sent[2:] == [(1, 0, 1, 1), (2, 0, 1, 1), (1, 0, 2, 1), (2, 1, 2, 1)]


def test_what_stays_unconfirmed_is_sent_again_ever_more_rarely():
    outbox, sent = outbox_with_two_events()
    outbox.confirm(1, 100)
    counts = [outbox.send(now_s) or len(sent) for now_s in (109, 110, 129, 130)]
    assert (counts, sent[-1]) == ([2, 3, 3, 4], (2, 0, 0, 1))
