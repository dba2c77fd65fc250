"""raw.bin: for each event a count of fragments, then each fragment's FED id, size and bytes."""

import os
import struct
from collections.abc import Iterator
from typing import BinaryIO

from . import pixel
from .wire import ALIGNMENT, DecodeError

MAX_FRAGMENTS = 65536
MAX_EVENT_BYTES = 256 << 20


def _read_exactly(file: BinaryIO, size: int) -> bytes:
    data = file.read(size)
    if len(data) < size:
        raise DecodeError("the file ends within it")
    return data


def _read_event(file: BinaryIO) -> bytes:
    (count,) = struct.unpack("<I", _read_exactly(file, 4))
    if count > MAX_FRAGMENTS:
        raise DecodeError(
            f"it claims {count} fragments, and the limit is {MAX_FRAGMENTS}; is this a raw.bin?"
        )
    fragments, event_bytes = [], 0
    for _ in range(count):
        fed_id, size = struct.unpack("<II", _read_exactly(file, 8))
        event_bytes += size
        if size % ALIGNMENT:
            raise DecodeError(f"FED {fed_id} has {size} bytes, which is not a multiple of {ALIGNMENT}")
        if event_bytes > MAX_EVENT_BYTES:
            raise DecodeError(f"it claims more than the limit of {MAX_EVENT_BYTES >> 20} MiB")
        fragments.append((fed_id, _read_exactly(file, size)))
    return pixel.raw_event(fragments)


def read_raw(path: str | os.PathLike[str]) -> Iterator[tuple[int, bytes]]:
    """Yields each event's number, from 1, and its body: the arguments of Publisher.send."""
    with open(path, "rb") as file:
        number = 0
        while file.peek(1):
            number += 1
            try:
                body = _read_event(file)
            except DecodeError as error:
                raise DecodeError(f"{path}: event {number}: {error}") from None
            yield number, body
