"""The two ends of shm://NAME, with the methods of ZmqSocket. Each copies a message once."""

import contextlib
import errno
import fcntl
import mmap
import os
import pwd
import select
import socket
import struct
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from ..wire import ALIGNMENT

SCHEME = "shm://"
_HELLO = struct.pack("<4sI", b"TSHM", 1)
_DESCRIPTOR = struct.Struct("<QQI4x")
_RELEASE = b"FREE"
_PACKET_BYTES = 4096
_MAX_PEERS = 64


@dataclass(eq=False)
class _Peer:
    socket: socket.socket
    unsent: deque[bytes] = field(default_factory=deque)
    subscriptions: set[bytes] = field(default_factory=set)
    tickets: set[int] = field(default_factory=set)
    """Of the messages that this receiver still reads."""
    memory: mmap.mmap | None = None
    """This sender's."""

    def send(self, *packets: bytes) -> None:
        """Keeps what finds no room. A broken connection shows at the next read."""
        self.unsent.extend(packets)
        with contextlib.suppress(OSError):
            while self.unsent:
                self.socket.send(self.unsent[0], socket.MSG_NOSIGNAL)
                self.unsent.popleft()

    def read(self) -> bytes | None:
        """Empty when the peer has left."""
        try:
            return self.socket.recv(_PACKET_BYTES)
        except (BlockingIOError, ConnectionResetError):  # after a reset, its last packets are still to come
            return None


class _UnixSockets:
    """Listens or dials, and lets in only the chosen users."""

    def __init__(self, endpoint: str, binds: bool, users: Iterable[str | int]) -> None:
        self.endpoint = endpoint
        self._address = "\0trackd/shm/" + endpoint.removeprefix(SCHEME)
        self._users = {0, os.geteuid(), *(u if isinstance(u, int) else pwd.getpwnam(u).pw_uid for u in users)}
        self._peers: list[_Peer] = []
        self._listener = self._make_socket() if binds else None
        self.pollable = select.epoll()
        if self._listener:
            try:
                self._listener.bind(self._address)
            except OSError as error:
                self.close()
                raise OSError(error.errno, error.strerror, endpoint) from None
            self._listener.listen(_MAX_PEERS)
            self.pollable.register(self._listener, select.EPOLLIN)

    @staticmethod
    def _make_socket() -> socket.socket:
        return socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET | socket.SOCK_NONBLOCK)

    def _connect(self) -> socket.socket | None:
        if self._listener:
            with contextlib.suppress(BlockingIOError):
                return self._listener.accept()[0]
        elif not self._peers:
            dialled = self._make_socket()
            if dialled.connect_ex(self._address) == 0:
                return dialled
            dialled.close()
        return None

    def _new_peer(self) -> _Peer | None:
        connection = self._connect()
        if connection is None:
            return None
        _, user, _ = struct.unpack("iII", connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12))
        if user not in self._users or len(self._peers) == _MAX_PEERS:
            connection.close()
            return None
        connection.setblocking(False)
        self.pollable.register(connection, select.EPOLLIN)
        self._peers.append(_Peer(connection))
        return self._peers[-1]

    def _remove(self, peer: _Peer) -> None:
        self._peers.remove(peer)
        peer.socket.close()
        if peer.memory:
            peer.memory.close()

    def connections(self) -> set[int]:
        return {peer.socket.fileno() for peer in self._peers}

    def close(self) -> None:
        for peer in list(self._peers):
            peer.send()
            self._remove(peer)
        if self._listener:
            self._listener.close()
        self.pollable.close()


class SharedMemorySender(_UnixSockets):
    """Its memory is a ring: a message's room is used again when it and all older ones are released."""

    def __init__(self, endpoint: str, binds: bool, users: Iterable[str | int], memory_bytes: int) -> None:
        self._file = open(os.memfd_create("trackd", os.MFD_ALLOW_SEALING), "r+b")  # noqa: SIM115
        os.posix_fallocate(self._file.fileno(), 0, memory_bytes)
        fcntl.fcntl(self._file, fcntl.F_ADD_SEALS, fcntl.F_SEAL_SHRINK)
        self._ring = mmap.mmap(self._file.fileno(), memory_bytes)
        self._in_use: deque[tuple[int, int]] = deque()  # tickets and offsets, oldest first
        self._next_ticket = self._next_offset = 0
        super().__init__(endpoint, binds, users)

    def _find_room(self, size: int) -> int | None:
        while self._in_use and not any(self._in_use[0][0] in peer.tickets for peer in self._peers):
            self._in_use.popleft()
        if not self._in_use:
            return 0
        oldest = self._in_use[0][1]
        if self._next_offset <= oldest:
            return self._next_offset if self._next_offset + size <= oldest else None
        if self._next_offset + size <= len(self._ring):
            return self._next_offset
        return 0 if size <= oldest else None

    def send(self, data: bytes) -> bool:
        if len(data) > len(self._ring):
            raise OSError(errno.EMSGSIZE, f"{len(data)} bytes are more than memory_bytes", self.endpoint)
        offset = self._find_room(len(data))
        if offset is None:
            return False
        ticket, end = self._next_ticket, offset + len(data)
        self._ring[offset:end] = data
        self._in_use.append((ticket, offset))
        self._next_ticket, self._next_offset = (ticket + 1) % 2**32, end + -end % ALIGNMENT
        for peer in self._peers:
            if data.startswith(tuple(peer.subscriptions)):
                peer.tickets.add(ticket)
                peer.send(_DESCRIPTOR.pack(offset, len(data), ticket))
        return True

    def _unsubscribe(self, peer: _Peer, prefixes: set[bytes]) -> Iterator[tuple[bytes, int]]:
        """As on XPUB, a subscription ends only when no peer has it any more."""
        peer.subscriptions = peer.subscriptions - prefixes
        for prefix in prefixes.difference(*(other.subscriptions for other in self._peers)):
            yield b"\0" + prefix, -1

    def notices(self, wait_ms: int) -> Iterator[tuple[bytes, int]]:
        self.pollable.poll(wait_ms / 1000)
        if new := self._new_peer():
            with contextlib.suppress(OSError):
                socket.send_fds(new.socket, [_HELLO], [self._file.fileno()])
        for peer in list(self._peers):
            peer.send()
            while packet := peer.read():
                if packet.startswith(_RELEASE):
                    peer.tickets.difference_update(struct.unpack_from(f"<{len(packet) // 4 - 1}I", packet, 4))
                elif packet[0] == 0:
                    yield from self._unsubscribe(peer, {packet[1:]})
                else:
                    if packet[0] == 1:
                        peer.subscriptions.add(packet[1:])
                    yield packet, peer.socket.fileno()
            if packet is not None:
                self._remove(peer)
                yield from self._unsubscribe(peer, peer.subscriptions)

    def disconnect(self, connection: int) -> None:
        for peer in self._peers:
            if peer.socket.fileno() == connection:
                peer.socket.shutdown(socket.SHUT_RDWR)

    def close(self) -> None:
        super().close()
        self._ring.close()
        self._file.close()


class SharedMemoryReceiver(_UnixSockets):
    def __init__(self, endpoint: str, binds: bool, users: Iterable[str | int]) -> None:
        super().__init__(endpoint, binds, users)
        self._subscriptions: list[bytes] = []
        self._received: deque[bytes] = deque()

    def _greet(self, peer: _Peer) -> bool:
        try:
            hello, files, _, _ = socket.recv_fds(peer.socket, _PACKET_BYTES, 1)
        except OSError as error:
            return isinstance(error, BlockingIOError)
        for file in files:
            with contextlib.suppress(OSError, ValueError):
                # Reading memory that its sender has shrunk would end this process with SIGBUS.
                if hello == _HELLO and fcntl.fcntl(file, fcntl.F_GET_SEALS) & fcntl.F_SEAL_SHRINK:
                    peer.memory = mmap.mmap(file, 0, access=mmap.ACCESS_READ)
                    peer.send(*self._subscriptions, _RELEASE)  # any packet tells the sender that we are there
            os.close(file)
        return peer.memory is not None

    def _read_descriptors(self, peer: _Peer, memory: mmap.mmap) -> bool:
        packet = peer.read()
        if not packet:
            peer.send()
            return packet is None
        descriptors = list(_DESCRIPTOR.iter_unpack(packet[: len(packet) - len(packet) % _DESCRIPTOR.size]))
        self._received.extend(memory[offset : offset + size] for offset, size, _ in descriptors)
        peer.send(_RELEASE + b"".join(struct.pack("<I", ticket) for _, _, ticket in descriptors))
        return True

    def receive(self) -> bytes | None:
        if not self._received:
            self._new_peer()
            for peer in list(self._peers):
                if not (self._read_descriptors(peer, peer.memory) if peer.memory else self._greet(peer)):
                    self._remove(peer)
        return self._received.popleft() if self._received else None

    def subscribe(self, prefix: bytes) -> None:
        """Call it before the first `receive`."""
        self._subscriptions.append(b"\1" + prefix)

    def notify(self, notice: bytes) -> None:
        for peer in self._peers:
            if peer.memory:
                peer.send(notice)
