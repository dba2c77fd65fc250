"""Whole messages."""

import struct
from dataclasses import dataclass, field, replace

from . import wire
from .event import Event
from .wire import Array, Bytes, DecodeError, RawSection, Section

HEADER = struct.Struct("<4sI4sHHHxxIQQIIQQ")


@dataclass(frozen=True, eq=False)
class Message:
    """The header's fields, the events, and the sections that belong to no event."""

    type: bytes
    slot: int = 0
    pipeline: int = wire.Pipeline.PIXEL
    source_id: int = 0
    incarnation: int = 0
    sequence: int = 0
    run: int = 0
    lumi_section: int = 0
    timestamp_ns: int = 0
    events: list[Event] = field(default_factory=list, repr=False)
    sections: list[RawSection] = field(default_factory=list, repr=False)

    def records(self, section: Section) -> Array:
        """For boundaries and summaries."""
        return wire.find_records(self.sections, section)


def _open_event(message: Message, section: RawSection) -> Event:
    if len(section.records) != section.record_bytes or section.record_bytes < wire.EVENT.dtype.itemsize:
        raise DecodeError("an event section is not one whole record")
    record = wire.find_records([section], wire.EVENT).item()
    event = Event(message.type, message.run, message.lumi_section, *record)
    event = replace(event, node_id=message.source_id, pipeline=message.pipeline)
    if event.part >= event.part_count:
        raise DecodeError(f"event {event.number} is part {event.part} of {event.part_count}")
    return event


def stated_bytes(data: memoryview) -> int:
    """The length of the message that opens `data`, which holds at least a header."""
    _, _, magic, _, header_bytes, *_, payload_bytes = HEADER.unpack_from(data)
    if magic != wire.MAGIC:
        raise DecodeError("not a trackd message (wrong magic number)")
    return int(header_bytes + payload_bytes)


def decode(data: Bytes) -> Message:
    """Checks every length, and copies nothing."""
    view = memoryview(data).cast("B").toreadonly()
    if len(view) < HEADER.size:
        raise DecodeError("shorter than a message header")
    length = stated_bytes(view)
    message_type, slot, _, version, header_bytes, *fields, _ = HEADER.unpack_from(view)
    if version != wire.VERSION:
        raise DecodeError(f"unknown protocol version {version}")
    if header_bytes < HEADER.size or header_bytes % wire.ALIGNMENT:
        raise DecodeError("impossible header length")
    if length != len(view):
        raise DecodeError(f"the header states {length} bytes, but the message has {len(view)}")
    message = Message(message_type, slot, *fields)
    for section in wire.split_sections(view[header_bytes:]):
        if section.type == wire.EVENT.type:
            message.events.append(_open_event(message, section))
        else:
            (message.events[-1] if message.events else message).sections.append(section)
    return message


def encode(header: Message, payload: Bytes) -> bytes:
    """A message with the header's fields, and a payload of whole sections."""
    fields = HEADER.pack(
        header.type,
        header.slot,
        wire.MAGIC,
        wire.VERSION,
        HEADER.size,
        header.pipeline,
        header.source_id,
        header.incarnation,
        header.sequence,
        header.run,
        header.lumi_section,
        header.timestamp_ns,
        memoryview(payload).nbytes,
    )
    return fields + payload


def encode_event(
    number: int, body: Bytes, *, timestamp_ns: int = 0, part: int = 0, part_count: int = 1
) -> bytes:
    """An event's section, then its body."""
    return wire.encode_section(wire.EVENT, [(number, timestamp_ns, part, part_count, 0)]) + body
