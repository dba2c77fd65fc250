"""Reads and writes the messages of trackd: live results, recordings and raw events."""

from . import pixel, tpc
from .event import Event
from .message import Message, decode, encode, encode_event
from .raw_file import read_raw
from .recording import CutShortWarning, read_recording
from .sockets import Publisher, Subscriber
from .tables import to_awkward, to_pandas
from .wire import DecodeError, MessageType, Pipeline, Section, Status, encode_section

__version__ = "0.2.0"

__all__ = [
    "CutShortWarning",
    "DecodeError",
    "Event",
    "Message",
    "MessageType",
    "Pipeline",
    "Publisher",
    "Section",
    "Status",
    "Subscriber",
    "decode",
    "encode",
    "encode_event",
    "encode_section",
    "pixel",
    "read_raw",
    "read_recording",
    "to_awkward",
    "to_pandas",
    "tpc",
]
