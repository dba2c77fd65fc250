"""Subscribing to results and publishing raw events."""

from __future__ import annotations

import secrets
import struct
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import TypeVar

import zmq

from . import wire
from .event import Event
from .message import Message, decode, encode, encode_event
from .wire import Bytes, DecodeError, MessageType

_Self = TypeVar("_Self")
_RECEIPT_TYPE = b"DONE"
_RECEIPT = struct.Struct("<4sIQQ")

SocketOptions = Mapping[int, int | bytes]


def _open_socket(kind: int, options: SocketOptions) -> zmq.Socket[bytes]:
    socket: zmq.Socket[bytes] = zmq.Context.instance().socket(kind)
    for option, value in {zmq.LINGER: 0, zmq.TCP_KEEPALIVE: 1, **options}.items():
        socket.set(option, value)
    return socket


def _milliseconds(seconds: float | None) -> int:
    return -1 if seconds is None else max(0, round(seconds * 1000))


@dataclass
class _Sender:
    incarnation: int
    next_sequence: dict[tuple[bytes, int], int] = field(default_factory=dict)
    has_ended: bool = False


class Subscriber:
    """Connects to the outputs of one or more daemons, and merges them.

    Waiting for more than `timeout_s` raises TimeoutError. `pull` is for push outputs. `options` are ZeroMQ's,
    such as the CURVE keys.
    """

    lost: int
    """Messages that the sequence numbers show were sent since we joined, but did not arrive. Always 0 with
    `pull`, where the other numbers may have gone to other readers."""
    crashes: int
    """Times that a daemon came back without having ended its stream. What it held is in no count."""
    malformed: int
    """Messages that were skipped because they did not decode."""

    def __init__(
        self,
        *endpoints: str,
        types: Iterable[bytes] = (MessageType.RESULTS,),
        timeout_s: float | None = None,
        pull: bool = False,
        options: SocketOptions | None = None,
    ) -> None:
        if not endpoints:
            raise ValueError("a subscriber needs an endpoint")
        self.lost = self.crashes = self.malformed = 0
        self._pull = pull
        self._types = tuple(types)
        self._timeout_s = timeout_s
        self._senders: dict[tuple[object, int], _Sender] = {}
        # Each output numbers its own messages, so each needs its own socket.
        self._sockets = [_open_socket(zmq.PULL if pull else zmq.SUB, options or {}) for _ in endpoints]
        self._poller = zmq.Poller()
        for socket, endpoint in zip(self._sockets, endpoints, strict=True):
            for message_type in () if pull else dict.fromkeys((*self._types, MessageType.BOUNDARY)):
                socket.subscribe(message_type)
            socket.connect(endpoint)
            self._poller.register(socket, zmq.POLLIN)

    def _receive_from(self, socket: zmq.Socket[bytes]) -> Message | None:
        try:
            message = decode(socket.recv(copy=False).buffer)
        except DecodeError:
            self.malformed += 1
            return None
        self._follow(socket, message)
        return message if message.type in self._types else None

    def _follow(self, socket: zmq.Socket[bytes], message: Message) -> None:
        key = (socket, message.source_id)
        sender = self._senders.setdefault(key, _Sender(message.incarnation))
        if sender.incarnation != message.incarnation:
            self.crashes += not sender.has_ended
            sender = self._senders[key] = _Sender(message.incarnation, dict.fromkeys(sender.next_sequence, 0))
        if message.type != MessageType.BOUNDARY:
            self._expect(sender, (message.type, message.slot), message.sequence)
            sender.next_sequence[message.type, message.slot] += 1
            return
        for boundary in message.records(wire.BOUNDARY):
            sender.has_ended |= int(boundary["kind"]) == wire.BoundaryKind.STREAM_END
            if MessageType.RESULTS in self._types:  # no later result would show the loss of the last ones
                self._expect(
                    sender, (MessageType.RESULTS.value, message.slot), int(boundary["next_sequence"])
                )

    def _expect(self, sender: _Sender, topic: tuple[bytes, int], sequence: int) -> None:
        if not self._pull:
            self.lost += max(0, sequence - sender.next_sequence.get(topic, sequence))
        sender.next_sequence[topic] = sequence

    def messages(self) -> Iterator[Message]:
        idle_since = time.monotonic()
        while True:
            left_s = None if self._timeout_s is None else idle_since + self._timeout_s - time.monotonic()
            ready = self._poller.poll(None if left_s is None else _milliseconds(left_s))
            if not ready:
                raise TimeoutError(f"no message for {self._timeout_s} s")
            for socket, _ in ready:
                if message := self._receive_from(socket):
                    yield message
                    idle_since = time.monotonic()

    def __iter__(self) -> Iterator[Event]:
        for message in self.messages():
            yield from message.events

    def close(self) -> None:
        for socket in self._sockets:
            socket.close()

    def __enter__(self: _Self) -> _Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class Publisher:
    """Binds, and sends raw events to one daemon without losing any.

    The first send waits for the daemon, and later ones for room. Leaving the `with` block waits for the
    daemon's receipt. Each wait raises TimeoutError after `timeout_s`.
    """

    def __init__(
        self,
        endpoint: str,
        *,
        pipeline: int = wire.Pipeline.PIXEL,
        source_id: int = 0,
        slot: int = 0,
        timeout_s: float = 30,
        options: SocketOptions | None = None,
    ) -> None:
        self._pipeline, self._source_id, self._slot, self._timeout_s = pipeline, source_id, slot, timeout_s
        self._incarnation = secrets.randbits(64)
        self._sent = {MessageType.RAW: 0, MessageType.BOUNDARY: 0}
        self._subscriptions: set[bytes] = set()
        ours: SocketOptions = {zmq.XPUB_NODROP: 1, zmq.SNDHWM: 100, zmq.SNDTIMEO: _milliseconds(timeout_s)}
        self._socket = _open_socket(zmq.XPUB, {**ours, **(options or {})})
        self._socket.bind(endpoint)

    @property
    def endpoint(self) -> str:
        """With the port that was taken, if the one asked for was `*`."""
        return self._socket.get_string(zmq.LAST_ENDPOINT)

    def _await_subscription(self, is_wanted: Callable[[bytes], bool], what: str) -> bytes:
        deadline = time.monotonic() + self._timeout_s
        while True:
            found = next(filter(is_wanted, self._subscriptions), None)
            if self._socket.poll(0 if found is not None else _milliseconds(deadline - time.monotonic())):
                change = self._socket.recv()
                if change[:1] == b"\1":
                    self._subscriptions.add(change[1:])
                elif not change.startswith(_RECEIPT_TYPE, 1):  # the daemon withdraws a receipt at once
                    self._subscriptions.discard(change[1:])
            elif found is not None:
                return found
            else:
                raise TimeoutError(f"{self.endpoint}: no {what} within {self._timeout_s} s")

    def _send(self, message_type: MessageType, payload: bytes) -> None:
        header = Message(
            message_type,
            self._slot,
            self._pipeline,
            self._source_id,
            self._incarnation,
            self._sent[message_type],
            timestamp_ns=time.time_ns(),
        )
        data = encode(header, payload)
        self._await_subscription(data.startswith, "subscriber")  # with none, ZeroMQ would discard the message
        try:
            self._socket.send(data, copy=False)
        except zmq.Again:
            raise TimeoutError(f"{self.endpoint}: no room within {self._timeout_s} s") from None
        self._sent[message_type] += 1

    def send(self, number: int, body: Bytes) -> None:
        """Sends one whole event, outside any run. `body` is whole sections, as from `pixel.raw_event`."""
        self._send(MessageType.RAW, encode_event(number, body, timestamp_ns=time.time_ns()))

    def finish(self) -> None:
        """Ends the stream. Raises ConnectionError if the daemon did not get all of it."""
        sent = self._sent[MessageType.RAW]
        end = (wire.BoundaryKind.STREAM_END, 0, 0, sent, sent, sent)
        self._send(MessageType.BOUNDARY, wire.encode_section(wire.BOUNDARY, [end]))
        ours = _RECEIPT.pack(_RECEIPT_TYPE, self._slot, self._incarnation, 0)[:-8]
        receipt = self._await_subscription(
            lambda topic: len(topic) == _RECEIPT.size and topic.startswith(ours), "receipt"
        )
        received = _RECEIPT.unpack(receipt)[-1]
        if received != sent:
            raise ConnectionError(f"{self.endpoint}: the daemon received {received} of {sent} events")

    def close(self) -> None:
        """Discards whatever has not left yet; `finish` comes first."""
        self._socket.close()

    def __enter__(self: _Self) -> _Self:
        return self

    def __exit__(self, error_type: type[BaseException] | None, *_: object) -> None:
        try:
            if error_type is None and not self._sent[MessageType.BOUNDARY]:
                self.finish()
        finally:
            self.close()
