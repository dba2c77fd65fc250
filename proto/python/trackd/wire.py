"""Constants, records and sections that all pipelines share. The names are those of the C headers."""

import struct
from collections.abc import Iterator, Sequence
from enum import Enum, IntEnum
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Bytes = bytes | bytearray | memoryview

MAGIC = b"TRKD"
VERSION = 1
ALIGNMENT = 8
EVENT_INCOMPLETE = 1
FIRST_USER_SECTION = 0x80000000
MAX_USER_BYTES = 65536


class DecodeError(ValueError):
    """The bytes are not a well-formed message or recording."""


class MessageType(bytes, Enum):
    """The first four bytes of a message; equal to plain bytes."""

    RAW = b"RAWD"
    RESULTS = b"RECO"
    HITS = b"HITS"
    ERRORS = b"ERRS"
    BOUNDARY = b"MARK"
    SUMMARY = b"SUMM"
    DROPPED = b"DROP"
    CONFIRMATION = b"CONF"


class Pipeline(IntEnum):
    PIXEL = 1
    TPC = 2


class Status(IntEnum):
    """Later versions may add values, so compare with OK."""

    OK = 0
    MALFORMED = 1
    TOO_LARGE = 2
    OVER_LIMIT = 3
    UNSUPPORTED = 4
    SET_ASIDE = 5


class BoundaryKind(IntEnum):
    RUN_BEGIN = 1
    SECTION_END = 2
    RUN_END = 3
    STREAM_END = 4
    HEARTBEAT = 5


class Section(NamedTuple):
    """A type of section, and the layout of its records."""

    type: int
    dtype: np.dtype[Any]


def layout(**fields: str) -> np.dtype[Any]:
    """Little-endian fields, end to end."""
    return np.dtype(list(fields.items())).newbyteorder("<")


EVENT = Section(1, layout(number="u8", timestamp_ns="u8", part="u2", part_count="u2", flags="u4"))
RESULT = Section(2, layout(status="u2", cause="u2", reserved="u4", settings_hash="u8", conditions_hash="u8"))
MISSING_SOURCES = Section(3, np.dtype("<u4"))
BOUNDARY = Section(
    4, layout(kind="u2", flags="u2", reserved="u4", events="u8", fragments="u8", next_sequence="u8")
)
SUMMARY = Section(
    5,
    layout(
        closed_by="u2",
        flags="u2",
        reserved="u4",
        announced_fragments="u8",
        upstream_lost="u8",
        upstream_restarts="u8",
        incomplete_events="u8",
        refused_events="u8",
        output_sent="u8",
        output_dropped="u8",
    ),
)
BALANCES = Section(6, layout(level="u4", reserved="u4", **{"in": "u8"}, passed="u8"))
DROPS = Section(7, layout(level="u4", reason="u4", count="u8"))
DELIVERY = Section(8, layout(id="u8", set_aside="u8", deaths="u4", flags="u4"))
CONFIRMED = Section(9, np.dtype("<u8"))
TRIALS = Section(10, layout(id="u8", event="u4", survived="u4"))
PERIOD = Section(11, layout(start_ns="u8", end_ns="u8"))

TAKE = struct.Struct("<4sIQ")
"""The subscription with which a receiver holds a slot."""
ALL_SLOTS = 0xFFFFFFFF

DROP_REASONS = dict(
    enumerate(
        [
            *("malformed", "extra_frames", "wrong_type", "wrong_pipeline", "stale", "late", "duplicate"),
            *(
                "unknown_source",
                "part_mismatch",
                "output_full",
                "shutdown",
                "prescaled",
                "filtered",
                "returned",
            ),
        ]
    )
)
"""The names of the `reason` in DROPS. Later versions may add more."""

_SECTION_HEADER = struct.Struct("<IIQ")


class RawSection(NamedTuple):
    """A section as it arrived."""

    type: int
    record_bytes: int
    records: memoryview

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickle_section, (self.type, self.record_bytes, bytes(self.records))


def _unpickle_section(section_type: int, record_bytes: int, records: bytes) -> RawSection:
    return RawSection(section_type, record_bytes, memoryview(records))


def split_sections(payload: memoryview) -> Iterator[RawSection]:
    offset = 0
    while offset < len(payload):
        start = offset + _SECTION_HEADER.size
        if start > len(payload):
            raise DecodeError("a section's header runs past the end")
        section_type, record_bytes, record_count = _SECTION_HEADER.unpack_from(payload, offset)
        end = start + record_bytes * record_count
        offset = end + -end % ALIGNMENT
        if record_bytes == 0 or offset > len(payload):
            raise DecodeError("a section runs past the end, or has records of no size")
        yield RawSection(section_type, record_bytes, payload[start:end])


def _as_records(section: RawSection, dtype: np.dtype[Any]) -> Array:
    count = len(section.records) // section.record_bytes
    if section.record_bytes >= dtype.itemsize:
        return np.ndarray(count, dtype, section.records, strides=(section.record_bytes,))
    padded = np.zeros((count, dtype.itemsize), np.uint8)
    padded[:, : section.record_bytes] = np.frombuffer(section.records, np.uint8).reshape(count, -1)
    return padded.view(dtype).reshape(count)


def find_records(sections: Sequence[RawSection], wanted: Section) -> Array:
    """The records of all sections of this type, in order; empty if there is none.

    Fields that a later writer added are stepped over, and those that an earlier one lacked read as zero.
    The result is a view, unless it joins several sections or fills in fields.
    """
    parts = [_as_records(s, wanted.dtype) for s in sections if s.type == wanted.type and s.records]
    return parts[0] if len(parts) == 1 else np.concatenate([np.empty(0, wanted.dtype), *parts])


def encode_section(section: Section, records: Array | list[Any]) -> bytes:
    """`records` is an array, or a list with a tuple for each record."""
    array = np.asarray(records, section.dtype)
    header = _SECTION_HEADER.pack(section.type, section.dtype.itemsize, array.size)
    return b"".join((header, array.tobytes(), bytes(-array.nbytes % ALIGNMENT)))
