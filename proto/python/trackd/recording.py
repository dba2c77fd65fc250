"""Files written by `trackctl record`, or saved by the daemon."""

import mmap
import os
import struct
import warnings
from collections.abc import Iterator

from .message import HEADER, Message, decode, stated_bytes
from .wire import ALIGNMENT, DecodeError

_MAGIC = b"TRKDREC\n"
_VERSION = 1
_FILE_HEADER = struct.Struct("<8sII24x")


class CutShortWarning(UserWarning):
    """A recording ends inside a message. The messages before that are good."""


def _map_messages(path: str | os.PathLike[str]) -> tuple[memoryview, int]:
    with open(path, "rb") as file:
        start = file.read(_FILE_HEADER.size)
        if not start.startswith(_MAGIC):
            raise DecodeError(f"{path}: not a trackd recording")
        if len(start) < _FILE_HEADER.size:
            raise DecodeError(f"{path}: cut short within the file's header")
        data = memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))
    _, version, header_bytes = _FILE_HEADER.unpack(start)
    if version != _VERSION:
        raise DecodeError(f"{path}: unknown recording version {version}")
    if not _FILE_HEADER.size <= header_bytes <= len(data) or header_bytes % ALIGNMENT:
        raise DecodeError(f"{path}: impossible header length")
    return data, header_bytes


def read_recording(path: str | os.PathLike[str]) -> Iterator[Message]:
    """Yields the messages. The file is mapped, not read, so it may be larger than memory."""
    data, offset = _map_messages(path)
    while len(data) - offset >= HEADER.size:
        try:
            end = offset + stated_bytes(data[offset:])
            if end > len(data):
                break
            message = decode(data[offset:end])
        except DecodeError as error:
            raise DecodeError(f"{path}: corrupt at byte {offset}: {error}") from None
        yield message
        offset = end
    if offset < len(data):
        warnings.warn(f"{path}: cut short after byte {offset}", CutShortWarning, stacklevel=2)
