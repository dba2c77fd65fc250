"""One event of a message."""

from dataclasses import dataclass, field

import numpy as np

from . import pixel, tpc, wire
from .wire import Array, RawSection, Section


@dataclass(frozen=True, eq=False)
class Event:
    """Its arrays are views of the message, which they keep alive. They are empty for absent sections."""

    type: bytes
    """Of the message: RAWD, RECO, HITS or ERRS."""
    run: int
    lumi_section: int
    number: int
    timestamp_ns: int
    part: int
    part_count: int
    flags: int
    sections: list[RawSection] = field(default_factory=list, repr=False)
    node_id: int = 0
    """The sender: a daemon's node_id, or for raw data a source's id."""
    pipeline: int = wire.Pipeline.PIXEL

    def records(self, section: Section) -> Array:
        return wire.find_records(self.sections, section)

    @property
    def status(self) -> int | None:
        """A value of Status; None for raw data."""
        result = self.records(wire.RESULT)
        return int(result["status"][0]) if len(result) else None

    @property
    def incomplete(self) -> bool:
        return bool(self.flags & wire.EVENT_INCOMPLETE)

    @property
    def missing_sources(self) -> Array:
        return self.records(wire.MISSING_SOURCES)

    @property
    def tracks(self) -> Array:
        return self.records(pixel.TRACKS).view(pixel.Tracks)

    @property
    def crossing(self) -> Array:
        """One record, with the trigger number, the bunch crossing and the beam spot."""
        return self.records(pixel.CROSSING)

    @property
    def user_sections(self) -> list[RawSection]:
        return [section for section in self.sections if section.type >= wire.FIRST_USER_SECTION]

    @property
    def track_numbers(self) -> Array:
        """Each track's place among all the event's, before an output selected some."""
        numbers = self.records(pixel.TRACK_NUMBERS)
        return numbers if len(numbers) else np.arange(len(self.tracks), dtype=pixel.TRACK_NUMBERS.dtype)

    @property
    def track_layers(self) -> Array:
        """For each track, a bit for each layer in which it has a hit."""
        return self.records(pixel.TRACK_LAYERS)["layers"]

    @property
    def track_hits(self) -> list[Array]:
        """For each track, the numbers of all its hits, from the inside out."""
        listed, tracks = self.records(pixel.TRACK_HITS), self.records(pixel.TRACKS)
        if len(listed) == 0:
            return [hits[:count] for hits, count in zip(tracks["hits"], tracks["hit_count"], strict=True)]
        return np.split(listed["hit"], np.searchsorted(listed["track"], np.arange(1, len(tracks))))

    @property
    def vertices(self) -> Array:
        return self.records(pixel.VERTICES)

    @property
    def hits(self) -> Array:
        return self.records(pixel.HITS)

    @property
    def hit_numbers(self) -> Array:
        """What tracks call each of `hits`: a space point's own number, or else the hit's index."""
        numbers = self.records(pixel.HIT_NUMBERS)
        return numbers if len(numbers) else np.arange(len(self.hits), dtype=pixel.HIT_NUMBERS.dtype)

    @property
    def fed_errors(self) -> Array:
        return self.records(pixel.FED_ERRORS)

    @property
    def tpc_clusters(self) -> Array:
        """Packed, row after row; see tpc.unpack."""
        return self.records(tpc.CLUSTERS)

    @property
    def tpc_row_counts(self) -> Array:
        return self.records(tpc.ROWS)
