"""A source of raw events."""

from __future__ import annotations

import contextlib
import secrets
import struct
import time
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, TypeVar

import zmq

from .. import wire
from ..message import Message, decode, encode, encode_event
from ..wire import BoundaryKind, Bytes, DecodeError, MessageType
from .outbox import Outbox
from .zeromq import SocketOptions, ZmqSocket

if TYPE_CHECKING:
    from .shared_memory import SharedMemorySender

_Self = TypeVar("_Self")
_RECEIPT = struct.Struct("<4sIQQ")
_MAX_SLOTS = 1024
_MAX_DEATHS = 32
_SILENT_AFTER_S = 4
_HEARTBEAT_S = 1


@dataclass
class _Slot:
    number: int
    outbox: Outbox | None
    sent: Counter[bytes] = field(default_factory=Counter)
    """Messages, by type."""
    section_events: int = 0
    dropped: int = 0
    received: int | None = None
    """What the daemon's receipt says."""


class Publisher:
    """Sends raw events to daemons, and either loses none or raises.

    It binds, unless told to `connect`. The first send waits for the daemon, and later ones for room. Leaving
    the `with` block calls `finish`. Each wait raises TimeoutError after `timeout_s` without progress.

    All events go to `slot`, or with `slots` to their number modulo that. `confirmed` is for daemons with
    `delivery: confirmed`. `memory_bytes` is the most that may be unconfirmed, and the size of shared memory,
    which this user, root and `users` may open. `options` are ZeroMQ's, such as the CURVE keys.
    """

    def __init__(
        self,
        endpoint: str,
        *,
        pipeline: int = wire.Pipeline.PIXEL,
        source_id: int = 0,
        slot: int = 0,
        slots: int = 1,
        confirmed: bool = False,
        connect: bool = False,
        memory_bytes: int = 256 << 20,
        users: Iterable[str | int] = (),
        timeout_s: float = 30,
        options: SocketOptions | None = None,
    ) -> None:
        if not 1 <= slots <= _MAX_SLOTS or (slot and slots > 1):
            raise ValueError(f"give either slot, or slots from 1 to {_MAX_SLOTS}")
        self._socket: ZmqSocket | SharedMemorySender
        if endpoint.startswith("shm://"):
            from . import shared_memory  # only Linux can import it

            self._socket = shared_memory.SharedMemorySender(endpoint, not connect, users, memory_bytes)
        else:
            ours: SocketOptions = {zmq.XPUB_NODROP: 1, zmq.XPUB_VERBOSE: 1, zmq.SNDHWM: 100, zmq.IMMEDIATE: 1}
            self._socket = ZmqSocket(endpoint, zmq.XPUB, not connect, {**ours, **(options or {})})
        self._slots = [
            _Slot(slot + i, Outbox(self._socket.send) if confirmed else None) for i in range(slots)
        ]
        self._outboxes = {slot.number: slot.outbox for slot in self._slots if slot.outbox}
        self._pipeline, self._source_id = pipeline, source_id
        self._memory_bytes, self._timeout_s = memory_bytes, timeout_s
        self._incarnation, self._next_id = secrets.randbits(64), secrets.randbits(63)
        self._run = self._section = self._drop_reason = 0
        self._subscriptions: set[bytes] = set()
        self._confirmers: dict[int, float] = {}  # when each connection last confirmed
        self._polled_s = self._sent_s = time.monotonic()
        self._has_finished = False

    @property
    def endpoint(self) -> str:
        """With the port that was taken, if the one asked for was `*`."""
        return self._socket.endpoint

    @property
    def dropped(self) -> int:
        """Messages that a daemon has said it dropped, so far. They make `finish` raise."""
        return sum(slot.dropped for slot in self._slots)

    @property
    def resent(self) -> int:
        """Messages that had to be sent again, so far."""
        return sum(outbox.resent for outbox in self._outboxes.values())

    def _our_slot(self, number: int, incarnation: int) -> _Slot | None:
        index = number - self._slots[0].number
        return (
            self._slots[index] if incarnation == self._incarnation and 0 <= index < len(self._slots) else None
        )

    def _read_subscription(self, topic: bytes, begins: bool) -> None:
        if topic.startswith(b"DONE") and len(topic) == _RECEIPT.size:
            _, number, incarnation, received = _RECEIPT.unpack(topic)
            if slot := self._our_slot(number, incarnation):
                slot.received = max(received, slot.received or 0)
        elif topic.startswith(b"TAKE") and len(topic) == wire.TAKE.size:
            for number, outbox in self._outboxes.items():
                if wire.TAKE.unpack(topic)[1] in (number, wire.ALL_SLOTS):
                    outbox.take(topic, begins)
        else:
            (self._subscriptions.add if begins else self._subscriptions.discard)(topic)

    def _read_notice(self, notice: Message, connection: int) -> None:
        if notice.type == MessageType.DROPPED and (slot := self._our_slot(notice.slot, notice.incarnation)):
            for _, self._drop_reason, count in notice.records(wire.DROPS).tolist():
                slot.dropped = max(slot.dropped, count)
        elif notice.type == MessageType.CONFIRMATION:
            now_s = self._confirmers[connection] = time.monotonic()
            trials, ids = notice.records(wire.TRIALS).tolist(), notice.records(wire.CONFIRMED).tolist()
            for outbox in self._outboxes.values():
                for message_id, _, survived in trials:
                    outbox.note_trial(message_id, bool(survived))
                for message_id in outbox.kept.keys() & ids:
                    outbox.confirm(message_id, now_s)

    def _disconnect_silent_node(self, now_s: float) -> None:
        """A frozen node's full queue would hold up the node that has taken its slots."""
        has_paused = now_s - self._polled_s > _HEARTBEAT_S  # then nobody's silence counts
        alive = self._socket.connections()
        self._confirmers = {c: now_s if has_paused else s for c, s in self._confirmers.items() if c in alive}
        silent = [c for c, heard_s in self._confirmers.items() if now_s - heard_s >= _SILENT_AFTER_S]
        if silent and len(self._confirmers) > 1:
            self._socket.disconnect(silent[0])
            del self._confirmers[silent[0]]

    def _poll(self, wait_ms: int = 0) -> None:
        for notice, connection in self._socket.notices(wait_ms):
            if notice[:1] in (b"\0", b"\1"):
                self._read_subscription(notice[1:], notice[0] == 1)
            else:
                with contextlib.suppress(DecodeError):
                    self._read_notice(decode(notice), connection)
        now_s = time.monotonic()
        self._disconnect_silent_node(now_s)
        self._polled_s = now_s
        for outbox in self._outboxes.values():
            outbox.send(now_s)
            if outbox.most_deaths >= _MAX_DEATHS:
                raise ConnectionError(
                    f"{self.endpoint}: the connection has broken {_MAX_DEATHS} times over one message, which "
                    "may be larger than the input's max_message_size"
                )

    def _unconfirmed_events(self) -> int:
        return sum(outbox.events for outbox in self._outboxes.values())

    def _await(self, is_done: Callable[[], bool], what: str) -> None:
        self._poll()
        since_s, unconfirmed = time.monotonic(), self._unconfirmed_events()
        while not is_done():
            if unconfirmed != (unconfirmed := self._unconfirmed_events()):
                since_s = time.monotonic()
            if time.monotonic() - since_s >= self._timeout_s:
                raise TimeoutError(f"{self.endpoint}: no {what} within {self._timeout_s} s")
            self._poll(1)  # nothing tells us when a full queue has room again

    def _is_heard(self, slot: _Slot, message_type: MessageType) -> bool:
        if slot.outbox:
            return bool(slot.outbox.holders)
        return (message_type + struct.pack("<I", slot.number)).startswith(tuple(self._subscriptions))

    def _send(self, slot: _Slot, message_type: MessageType, payload: bytes) -> None:
        header = Message(
            message_type,
            slot.number,
            self._pipeline,
            self._source_id,
            self._incarnation,
            slot.sent[message_type],
            self._run,
            self._section,
            time.time_ns(),
        )
        if not (slot.outbox and slot.sent):  # with no subscriber, ZeroMQ would discard the message
            what = "subscriber that confirms" if slot.outbox else "subscriber"
            self._await(lambda: self._is_heard(slot, message_type), f"{what} for slot {slot.number}")
        if slot.outbox:
            room_bytes = self._memory_bytes - len(payload)
            self._await_confirmations(lambda: sum(o.bytes for o in self._outboxes.values()) <= room_bytes)
            slot.outbox.add(self._next_id, header, payload)
            slot.outbox.send(time.monotonic())
            self._next_id += 1
        else:
            data = encode(header, payload)
            self._await(lambda: self._is_heard(slot, message_type) and self._socket.send(data), "room")
        slot.sent[message_type] += 1
        self._sent_s = time.monotonic()

    def _await_confirmations(self, is_enough: Callable[[], bool] = lambda: False) -> None:
        what = "confirmation (has each confirmed output a reader that confirms?)"
        self._await(lambda: is_enough() or not self._unconfirmed_events(), what)

    def _send_boundary(self, kind: BoundaryKind, slots: Iterable[_Slot]) -> None:
        for slot in slots:
            events = slot.section_events if kind in (BoundaryKind.SECTION_END, BoundaryKind.RUN_END) else 0
            record = (kind, 0, 0, events, events, slot.sent[MessageType.RAW])
            self._send(slot, MessageType.BOUNDARY, wire.encode_section(wire.BOUNDARY, [record]))
            if kind != BoundaryKind.HEARTBEAT:
                slot.section_events = 0

    def send(self, number: int, body: Bytes) -> None:
        """Sends one whole event. `body` is whole sections, as from `pixel.raw_event`."""
        try:
            if any(s.type == wire.EVENT.type for s in wire.split_sections(memoryview(body).cast("B"))):
                raise DecodeError("its body holds another event")
        except DecodeError as error:
            raise DecodeError(f"event {number} is malformed: {error}") from None
        slot = self._slots[number % len(self._slots)]
        self._send(slot, MessageType.RAW, encode_event(number, body, timestamp_ns=time.time_ns()))
        slot.section_events += 1

    def wait(self, seconds: float) -> None:
        """Call this in place of sleeping. It keeps the run open, and sends again what a daemon has lost."""
        end_s = time.monotonic() + seconds
        while True:
            self._poll(min(10, max(0, round((end_s - time.monotonic()) * 1000))))
            if self._run and self._polled_s - self._sent_s >= _HEARTBEAT_S:
                idle = [slot for slot in self._slots if not (slot.outbox and slot.outbox.kept)]
                heard = [slot for slot in idle if self._is_heard(slot, MessageType.BOUNDARY)]
                self._send_boundary(BoundaryKind.HEARTBEAT, heard)
            if self._polled_s >= end_s:
                return

    def begin_run(self, run: int, first_section: int = 1) -> None:
        """Runs are optional. This ends the one that is open."""
        if not 0 < run < 2**32:
            raise ValueError(f"a run's number is from 1 to {2**32 - 1}")
        self.end_run()
        self._run, self._section = run, first_section
        self._send_boundary(BoundaryKind.RUN_BEGIN, self._slots)

    def end_section(self) -> None:
        """Ends a luminosity section, and begins the next."""
        if not self._run:
            raise ValueError("there are no sections outside a run")
        self._send_boundary(BoundaryKind.SECTION_END, self._slots)
        self._section += 1

    def end_run(self) -> None:
        self._await_confirmations()  # any node may yet get an unconfirmed event, so the run stays open on all
        if self._run:
            self._send_boundary(BoundaryKind.RUN_END, self._slots)
        self._run = self._section = 0

    def finish(self) -> None:
        """Ends the run and the stream. Raises ConnectionError unless the daemons have taken every event."""
        self._has_finished = True
        self.end_run()
        self._send_boundary(BoundaryKind.STREAM_END, self._slots)
        if self._outboxes:
            # Every event is safe by now, so a node that does not take its last boundaries is no failure.
            end_s = time.monotonic() + 1
            while any(outbox.kept for outbox in self._outboxes.values()) and self._polled_s < end_s:
                self._poll(1)
        else:
            self._await(lambda: all(slot.received is not None for slot in self._slots), "receipt")
        if self.dropped:
            reason = wire.DROP_REASONS.get(self._drop_reason, self._drop_reason)
            raise ConnectionError(
                f"{self.endpoint}: a daemon dropped data of {self.dropped} messages ({reason})"
            )
        for slot in self._slots:
            if not slot.outbox and slot.received != (sent := slot.sent[MessageType.RAW]):
                raise ConnectionError(
                    f"{self.endpoint}: the daemon received {slot.received} of {sent} events"
                )

    def close(self) -> None:
        """Discards whatever has not left yet; `finish` comes first."""
        self._socket.close()

    def __enter__(self: _Self) -> _Self:
        return self

    def __exit__(self, error_type: type[BaseException] | None, *_: object) -> None:
        try:
            if error_type is None and not self._has_finished:
                self.finish()
        finally:
            self.close()
