"""Files written by `trackctl record`, or saved by the daemon."""

import os
import struct
import warnings
from collections.abc import Iterator
from typing import BinaryIO

from .message import HEADER, Message, decode, stated_bytes
from .wire import ALIGNMENT, DecodeError

_MAGIC = b"TRKDREC\n"
_VERSION = 1
_FILE_HEADER = struct.Struct("<8sII24x")


class CutShortWarning(UserWarning):
    """A recording ends inside a message. The messages before that are good."""


def _skip_header(file: BinaryIO, file_bytes: int) -> None:
    start = file.read(_FILE_HEADER.size)
    if not start.startswith(_MAGIC):
        raise DecodeError(f"{file.name}: not a trackd recording")
    if len(start) < _FILE_HEADER.size:
        raise DecodeError(f"{file.name}: cut short within the file's header")
    _, version, header_bytes = _FILE_HEADER.unpack(start)
    if version != _VERSION:
        raise DecodeError(f"{file.name}: unknown recording version {version}")
    if not _FILE_HEADER.size <= header_bytes <= file_bytes or header_bytes % ALIGNMENT:
        raise DecodeError(f"{file.name}: impossible header length")
    file.seek(header_bytes)


def read_recording(path: str | os.PathLike[str]) -> Iterator[Message]:
    """Yields the messages, one at a time, so the file may be larger than memory."""
    with open(path, "rb") as file:
        file_bytes = os.fstat(file.fileno()).st_size
        _skip_header(file, file_bytes)
        offset = file.tell()
        while file_bytes - offset >= HEADER.size:
            try:
                size = stated_bytes(memoryview(file.read(HEADER.size)))
                if offset + size > file_bytes:
                    break
                file.seek(offset)
                message = decode(file.read(size))
            except DecodeError as error:
                raise DecodeError(f"{path}: corrupt at byte {offset}: {error}") from None
            yield message
            offset += size
    if offset < file_bytes:
        warnings.warn(f"{path}: cut short after byte {offset}", CutShortWarning, stacklevel=2)
