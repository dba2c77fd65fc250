"""A ZeroMQ socket that knows its connections. Nothing here blocks."""

import contextlib
import os
import secrets
import socket
from collections.abc import Iterator, Mapping

import zmq
from zmq.utils.monitor import recv_monitor_message

from ..wire import Bytes

SocketOptions = Mapping[int, int | bytes]

# Without these, a host that has lost power is found again only after hours.
_LIVENESS: SocketOptions = {
    zmq.TCP_KEEPALIVE: 1,
    zmq.TCP_KEEPALIVE_IDLE: 10,
    zmq.TCP_KEEPALIVE_INTVL: 5,
    zmq.TCP_KEEPALIVE_CNT: 4,
    zmq.CONNECT_TIMEOUT: 2000,
}
_LINGER_MS = 200


def _needs_ipv6(endpoint: str, binds: bool) -> bool:
    """With IPv6 on, ZeroMQ tries only a name's first address, so it stays off where IPv4 can work."""
    if not endpoint.startswith("tcp://") or binds or "[" in endpoint:
        return "[" in endpoint
    # Asked for IPv4 alone, glibc would turn ::1 in the hosts file into 127.0.0.1.
    try:
        answers = socket.getaddrinfo(endpoint[6:].rpartition(";")[2].rpartition(":")[0], None)
    except OSError:
        return True
    return all(family != socket.AF_INET for family, *_ in answers)


class ZmqSocket:
    def __init__(self, endpoint: str, kind: int, binds: bool, options: SocketOptions) -> None:
        # Last confirmations must leave before the process ends, and only ending a context waits for that.
        self._confirms = kind in (zmq.XSUB, zmq.DEALER)
        self._context = zmq.Context() if self._confirms else zmq.Context.instance()
        self._kind = kind
        self._connections: set[int] = set()
        self.pollable: zmq.Socket[bytes] = self._context.socket(kind)
        self._monitor: zmq.Socket[bytes] = self._context.socket(zmq.PAIR)
        self._monitor.set(zmq.RCVHWM, 0)  # a full monitor would block the I/O thread
        ours: SocketOptions = {
            zmq.LINGER: _LINGER_MS * self._confirms,
            zmq.IPV6: _needs_ipv6(endpoint, binds),
        }
        monitor_address = f"inproc://monitor-{secrets.token_hex()}"
        try:
            for option, value in {**ours, **_LIVENESS, **options}.items():
                self.pollable.set(option, value)
            self.pollable.monitor(
                monitor_address, zmq.EVENT_CONNECTED | zmq.EVENT_ACCEPTED | zmq.EVENT_DISCONNECTED
            )
            self._monitor.connect(monitor_address)
            (self.pollable.bind if binds else self.pollable.connect)(endpoint)
        except zmq.ZMQError:
            self.close()
            raise
        self.endpoint = self.pollable.get_string(zmq.LAST_ENDPOINT) if binds else endpoint

    def connections(self) -> set[int]:
        """Their file descriptors."""
        while self._monitor.poll(0):
            event = recv_monitor_message(self._monitor)
            if event["event"] == zmq.EVENT_DISCONNECTED:
                self._connections.discard(int(event["value"]))
            else:
                self._connections.add(int(event["value"]))
        return self._connections

    def disconnect(self, connection: int) -> None:
        with contextlib.suppress(OSError), socket.socket(fileno=os.dup(connection)) as copy:
            if connection in self.connections():  # otherwise the number may by now be another file's
                copy.shutdown(socket.SHUT_RDWR)

    def send(self, data: bytes) -> bool:
        """False if there is no room."""
        try:
            self.pollable.send(data, zmq.DONTWAIT, copy=False)
        except zmq.Again:
            return False
        return True

    def notices(self, wait_ms: int) -> Iterator[tuple[bytes, int]]:
        """What receivers have sent upstream, each with its connection."""
        while self.pollable.poll(wait_ms):
            frame = self.pollable.recv(copy=False)
            yield frame.bytes, int(frame.get(zmq.SRCFD)) if frame.bytes.startswith(b"CONF") else -1
            wait_ms = 0

    def receive(self) -> Bytes | None:
        try:
            return self.pollable.recv(zmq.DONTWAIT, copy=False).buffer
        except zmq.Again:
            return None

    def subscribe(self, prefix: bytes) -> None:
        if self._kind == zmq.SUB:
            self.pollable.subscribe(prefix)
        else:
            self.send(b"\1" + prefix)

    def notify(self, notice: bytes) -> None:
        """Tells every sender. DEALER sends to its peers in turn."""
        peers = len(self.connections())
        for _ in range(peers if self._kind == zmq.DEALER else min(peers, 1)):
            self.send(notice)

    def close(self) -> None:
        if not self.pollable.closed:
            self.pollable.monitor(None, 0)
        self._monitor.close(0)
        self.pollable.close()
        if self._confirms:
            self._context.term()
