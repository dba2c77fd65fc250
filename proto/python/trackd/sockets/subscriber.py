"""A reader of results."""

from __future__ import annotations

import os
import secrets
import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, TypeVar

import zmq

from .. import wire
from ..event import Event
from ..message import Message, decode, encode
from ..wire import DecodeError, MessageType
from .repeats import Key, Repeats
from .zeromq import SocketOptions, ZmqSocket

if TYPE_CHECKING:
    from .shared_memory import SharedMemoryReceiver

_Self = TypeVar("_Self")
_POLL_MS = 50
_GONE_AFTER_S = 5  # a daemon that restarts is back sooner
_GATHER_S, _ALIVE_EVERY_S = 0.001, 0.5
_IDS_A_NOTICE = 448


@dataclass
class _Sender:
    incarnation: int
    next_sequence: dict[tuple[bytes, int], int] = field(default_factory=dict)
    has_ended: bool = False


@dataclass
class _Endpoint:
    socket: ZmqSocket | SharedMemoryReceiver
    senders: dict[int, _Sender] = field(default_factory=dict)
    connected_s: float = field(default_factory=time.monotonic)
    is_gone: bool = False
    ids_to_confirm: list[int] = field(default_factory=list)
    confirmed_s: float = 0

    @property
    def open_streams(self) -> int:
        return sum(not sender.has_ended for sender in self.senders.values())

    def confirm(self, hurry: bool) -> None:
        """In bulk. An empty confirmation shows that we are alive."""
        ids, now_s = self.ids_to_confirm, time.monotonic()
        wait_s = _ALIVE_EVERY_S if not ids else 0 if hurry or len(ids) >= _IDS_A_NOTICE else _GATHER_S
        if now_s - self.confirmed_s >= wait_s:
            self.socket.notify(
                encode(Message(MessageType.CONFIRMATION), wire.encode_section(wire.CONFIRMED, ids))
            )
            self.ids_to_confirm, self.confirmed_s = [], now_s


class Subscriber:
    """Connects to the outputs of one or more daemons, and merges them.

    A loop over it gives events until the daemons have drained, or with `follow` across their restarts.
    Waiting for more than `timeout_s` raises TimeoutError. `pull` is for push outputs, and `bind` for outputs
    that connect. `users` may own shared memory, beside this user and root. `options` are ZeroMQ's, such as
    the CURVE keys.

    With `confirmed`, asking for the next event confirms the last, so store that first. Repeats are dropped;
    with a `memory_file`, also after this process has restarted.
    """

    lost: int
    """Messages that the sequence numbers show were sent since we joined, but did not arrive. Always 0 with
    `pull`, where the other numbers may have gone to other readers."""
    malformed: int
    """Messages that were skipped because they did not decode."""
    repeats: int
    """Results that came again. With `confirmed` they were dropped."""

    def __init__(
        self,
        *endpoints: str,
        types: Iterable[bytes] = (MessageType.RESULTS,),
        timeout_s: float | None = None,
        pull: bool = False,
        bind: bool = False,
        follow: bool = False,
        confirmed: bool = False,
        memory_file: str | os.PathLike[str] | None = None,
        users: Iterable[str | int] = (),
        options: SocketOptions | None = None,
    ) -> None:
        if not endpoints:
            raise ValueError("a subscriber needs an endpoint")
        if memory_file is not None and not confirmed:
            raise ValueError("remembering events needs confirmed delivery")
        self.lost = self.malformed = self.repeats = self._restarts = 0
        self._pull, self._follows, self._confirmed = pull, follow, confirmed
        self._types = tuple(types)
        self._timeout_s = timeout_s
        self._had = Repeats(memory_file)
        self._unsettled: tuple[_Endpoint, Message] | None = None
        self._poller = zmq.Poller()
        # Each output numbers its own messages, so each needs its own socket.
        self._endpoints = [_Endpoint(self._open(e, bind, tuple(users), options or {})) for e in endpoints]

    def _open(
        self, endpoint: str, binds: bool, users: Iterable[str | int], options: SocketOptions
    ) -> ZmqSocket | SharedMemoryReceiver:
        socket: ZmqSocket | SharedMemoryReceiver
        if endpoint.startswith("shm://"):
            from . import shared_memory  # only Linux can import it

            socket = shared_memory.SharedMemoryReceiver(endpoint, binds, users)
        else:
            pull_kind, subscribe_kind = (zmq.DEALER, zmq.XSUB) if self._confirmed else (zmq.PULL, zmq.SUB)
            socket = ZmqSocket(endpoint, pull_kind if self._pull else subscribe_kind, binds, options)
        take = wire.TAKE.pack(b"TAKE", wire.ALL_SLOTS, secrets.randbits(64))
        prefixes = (b"", take) if self._confirmed else dict.fromkeys((*self._types, MessageType.BOUNDARY))
        for prefix in () if self._pull else prefixes:
            socket.subscribe(prefix)
        self._poller.register(socket.pollable, zmq.POLLIN)
        return socket

    @property
    def crashes(self) -> int:
        """Times that a daemon vanished or came back without having ended its stream. What it held is in no
        count; with `confirmed` it is sent again."""
        return self._restarts + sum(endpoint.open_streams for endpoint in self._endpoints if endpoint.is_gone)

    def _follow(self, endpoint: _Endpoint, message: Message) -> None:
        sender = endpoint.senders.setdefault(message.source_id, _Sender(message.incarnation))
        if sender.incarnation != message.incarnation:
            self._restarts += not sender.has_ended
            sender = _Sender(message.incarnation, dict.fromkeys(sender.next_sequence, 0))
            endpoint.senders[message.source_id] = sender
        boundaries = message.records(wire.BOUNDARY) if message.type == MessageType.BOUNDARY else ()
        sender.has_ended |= any(int(b["kind"]) == wire.BoundaryKind.STREAM_END for b in boundaries)
        # What is unconfirmed comes again, out of order.
        if self._pull or self._confirmed or message.records(wire.DELIVERY)["flags"].any():
            return
        if message.type != MessageType.BOUNDARY:
            self._expect(sender, (message.type, message.slot), message.sequence)
            sender.next_sequence[message.type, message.slot] += 1
        for boundary in boundaries if MessageType.RESULTS in self._types else ():
            # No later result would show the loss of the last ones.
            self._expect(sender, (MessageType.RESULTS.value, message.slot), int(boundary["next_sequence"]))

    def _expect(self, sender: _Sender, topic: tuple[bytes, int], sequence: int) -> None:
        self.lost += max(0, sequence - sender.next_sequence.get(topic, sequence))
        sender.next_sequence[topic] = sequence

    def _key(self, message: Message) -> Key | None:
        if message.type == MessageType.RAW or not message.events:
            ids = message.records(wire.DELIVERY)["id"]
            return Key(b"", 0, int(ids[0])) if self._confirmed and len(ids) else None
        event = message.events[0]
        if self._confirmed:
            return Key(message.type, message.run, event.number)
        # A run may be played twice. A true repeat also has the same timestamp.
        mixed = (event.number * 0x9E3779B97F4A7C15 + event.timestamp_ns) % 2**64
        return Key(message.type, message.run, mixed) if message.run or event.timestamp_ns else None

    def _settle(self) -> None:
        """Remembers the last message before confirming it, so that a death in between does no harm."""
        if self._unsettled:
            (endpoint, message), self._unsettled = self._unsettled, None
            if key := self._key(message):
                self._had.add(key)
            if self._confirmed:
                endpoint.ids_to_confirm += message.records(wire.DELIVERY)["id"][:1].tolist()
                endpoint.confirm(hurry=False)

    def _admit(self, endpoint: _Endpoint, data: wire.Bytes) -> Message | None:
        try:
            message = decode(data)
        except DecodeError:
            self.malformed += 1
            return None
        if (
            self._confirmed
            and message.type != MessageType.BOUNDARY
            and not len(message.records(wire.DELIVERY))
        ):
            raise ConnectionError(f"the sender at {endpoint.socket.endpoint} does not use confirmed delivery")
        self._follow(endpoint, message)
        self._unsettled = endpoint, message
        is_repeat = (key := self._key(message)) is not None and key in self._had
        self.repeats += is_repeat and message.type == MessageType.RESULTS
        return message if message.type in self._types and not (is_repeat and self._confirmed) else None

    def _receive(self, endpoint: _Endpoint) -> wire.Bytes | None:
        data, now_s = endpoint.socket.receive(), time.monotonic()
        if data is not None or endpoint.socket.connections():
            endpoint.connected_s = now_s
        # With confirmed delivery, even a node that never came costs nothing.
        may_go = bool(endpoint.senders) or self._confirmed
        endpoint.is_gone = may_go and now_s - endpoint.connected_s >= _GONE_AFTER_S
        if self._confirmed:
            endpoint.confirm(hurry=data is None)
        return data

    def _has_drained(self) -> bool:
        ended = [bool(endpoint.senders) and not endpoint.open_streams for endpoint in self._endpoints]
        return any(ended) and all(
            e or endpoint.is_gone for e, endpoint in zip(ended, self._endpoints, strict=True)
        )

    def messages(self, until_drained: bool = False) -> Iterator[Message]:
        """Whole messages of the chosen types. By default this goes on across the daemons' restarts."""
        idle_since_s = time.monotonic()
        while True:
            is_idle = True
            for endpoint in self._endpoints:
                self._settle()
                if (data := self._receive(endpoint)) is not None:
                    is_idle = False
                    if message := self._admit(endpoint, data):
                        yield message
                        idle_since_s = time.monotonic()
            if not is_idle:
                continue
            if until_drained and self._has_drained():
                return
            if self._timeout_s is not None and time.monotonic() - idle_since_s >= self._timeout_s:
                raise TimeoutError(f"no message for {self._timeout_s} s")
            self._poller.poll(_POLL_MS)

    def __iter__(self) -> Iterator[Event]:
        for message in self.messages(until_drained=not self._follows):
            yield from message.events

    def remember(self, run: int, number: int, message_type: bytes = MessageType.RESULTS) -> None:
        """For a confirming reader that restarts and reads back its own output: this event is stored."""
        self._had.add(Key(message_type, run, number))

    def finish(self) -> None:
        """Confirms the last event. Raises ConnectionError if anything was lost or came twice."""
        self._settle()
        if self.lost or self.malformed or (not self._confirmed and (self.crashes or self.repeats)):
            raise ConnectionError(
                f"{self.lost} messages were lost, {self.malformed} malformed and {self.repeats} repeated; "
                f"{self.crashes} daemons left without ending their stream"
            )

    def close(self) -> None:
        """Does not confirm the last event; `finish` and a clean end of the `with` block do."""
        for endpoint in self._endpoints:
            if endpoint.ids_to_confirm:
                endpoint.confirm(hurry=True)
            endpoint.socket.close()
        self._had = Repeats(None)  # lets go of the file

    def __enter__(self: _Self) -> _Self:
        return self

    def __exit__(self, error_type: type[BaseException] | None, *_: object) -> None:
        if error_type is None:
            self._settle()
        self.close()
