"""Results as pandas and Awkward tables, with the column names and units of trackctl's CSV files."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from . import pixel, tpc, wire
from .event import Event
from .wire import Array, MessageType, Pipeline, Section

if TYPE_CHECKING:
    import awkward
    import pandas


class Lists(NamedTuple):
    """A column with a list in each row."""

    values: Array
    counts: Array


Columns = dict[str, Array | Lists]


def _join(events: Sequence[Event], section: Section) -> tuple[Array, Array]:
    """All events' records, and how many each event has."""
    parts = [event.records(section) for event in events]
    return np.concatenate([np.empty(0, section.dtype), *parts]), np.array([len(p) for p in parts], np.int64)


def _one_each(events: Sequence[Event], section: Section) -> Array:
    """Zeros for an event that lacks the section."""
    records, counts = _join(events, section)
    result = np.zeros(len(events), section.dtype)
    result[counts > 0] = records[(counts.cumsum() - counts)[counts > 0]]
    return result


def _fields(records: Array) -> Columns:
    return {name: records[name] for name in records.dtype.names or () if name != "reserved"}


def _track_hits(events: Sequence[Event]) -> Lists:
    values, counts = [np.empty(0, np.uint32)], [np.empty(0, np.int64)]
    for event in events:
        listed, tracks = event.records(pixel.TRACK_HITS), event.records(pixel.TRACKS)
        is_used = np.arange(tracks["hits"].shape[1]) < tracks["hit_count"][:, None]
        values.append(listed["hit"] if len(listed) else tracks["hits"][is_used])
        counts.append(
            np.bincount(listed["track"], minlength=len(tracks)) if len(listed) else is_used.sum(axis=1)
        )
    return Lists(np.concatenate(values), np.concatenate(counts))


def _track_layers(events: Sequence[Event]) -> Lists:
    """Results of version 0.1 name none."""
    masks = [e.track_layers if len(e.track_layers) else np.zeros(len(e.tracks), "<u8") for e in events]
    bytes_of_masks = np.concatenate([np.empty(0, "<u8"), *masks]).view(np.uint8).reshape(-1, 8)
    bits = np.unpackbits(bytes_of_masks, axis=1, bitorder="little")
    return Lists(bits.nonzero()[1].astype(np.uint8), bits.sum(axis=1, dtype=np.int64))


def _crossing_columns(events: Sequence[Event]) -> Columns:
    crossings = _one_each(events, pixel.CROSSING)
    is_absent = np.array([len(event.crossing) == 0 for event in events], bool)
    crossings["trigger_number"][is_absent] = crossings["bunch_crossing"][is_absent] = -1
    crossings["beam_spot_cm"][is_absent] = np.nan
    beam = {f"beam_{axis}": crossings["beam_spot_cm"][:, i] for i, axis in enumerate("xyz")}
    return {**{name: crossings[name] for name in ("trigger_number", "bunch_crossing")}, **beam}


def _tracks(events: Sequence[Event]) -> tuple[Columns, Array]:
    tracks, counts = _join(events, pixel.TRACKS)
    phi_phi, phi_tip, phi_qoverpt, tip_tip, tip_qoverpt, qoverpt_qoverpt = tracks["circle_covariance"].T
    cot_cot, cot_zip, zip_zip = tracks["line_covariance"].T
    with np.errstate(divide="ignore"):  # a straight track has no curvature
        pt_gev = pixel.pt_gev(tracks)
    return {
        "track": np.concatenate([np.empty(0, np.uint32), *(event.track_numbers for event in events)]),
        "pt": pt_gev,
        "eta": pixel.eta(tracks),
        "phi": tracks["phi_rad"],
        "charge": np.where(np.signbit(tracks["q_over_pt_per_gev"]), -1, 1).astype(np.int32),
        "tip": tracks["tip_cm"],
        "zip": tracks["zip_cm"],
        "chi2_per_dof": tracks["chi2_per_dof"],
        "qoverpt_error": np.sqrt(qoverpt_qoverpt),
        "phi_error": np.sqrt(phi_phi),
        "cot_theta_error": np.sqrt(cot_cot),
        "tip_error": np.sqrt(tip_tip),
        "zip_error": np.sqrt(zip_zip),
        "vertex": tracks["vertex"],
        "hits": _track_hits(events),
        "quality": tracks["quality"],
        "qoverpt": tracks["q_over_pt_per_gev"],
        "cot_theta": tracks["cot_theta"],
        "cov_phi_tip": phi_tip,
        "cov_phi_qoverpt": phi_qoverpt,
        "cov_tip_qoverpt": tip_qoverpt,
        "cov_cot_theta_zip": cot_zip,
        "layers": _track_layers(events),
    }, counts


def _vertices(events: Sequence[Event]) -> tuple[Columns, Array]:
    vertices, counts = _join(events, pixel.VERTICES)
    return {
        name.removesuffix("_cm").removesuffix("_gev2"): v for name, v in _fields(vertices).items()
    }, counts


def _clusters(events: Sequence[Event]) -> tuple[Columns, Array]:
    parts = [tpc.unpack(event.tpc_clusters, event.tpc_row_counts) for event in events]
    return _fields(np.concatenate([np.empty(0, tpc.UNPACKED), *parts])), np.array([len(p) for p in parts])


_TABLES: dict[int, dict[str, Callable[[Sequence[Event]], tuple[Columns, Array]]]] = {
    Pipeline.PIXEL: {"tracks": _tracks, "vertices": _vertices},
    Pipeline.TPC: {"clusters": _clusters},
}
_COUNTS: dict[int, Section] = {Pipeline.PIXEL: pixel.COUNTS, Pipeline.TPC: tpc.ALL_COUNTS}


def _results(events: Event | Iterable[Event]) -> tuple[list[Event], int]:
    results = [
        e for e in ([events] if isinstance(events, Event) else events) if e.type == MessageType.RESULTS
    ]
    pipelines = {event.pipeline for event in results} or {Pipeline.PIXEL}
    if len(pipelines) > 1 or not pipelines <= _TABLES.keys():
        raise ValueError(f"the results must be of one known pipeline, not of {sorted(pipelines)}")
    return results, pipelines.pop()


def _event_columns(events: Sequence[Event], pipeline: int) -> Columns:
    def column(attribute: str, dtype: str) -> Array:
        return np.array([getattr(event, attribute) for event in events], dtype)

    return {
        "event": column("number", "u8"),
        "run": column("run", "u4"),
        "lumi_section": column("lumi_section", "u4"),
        "node_id": column("node_id", "u4"),
        "timestamp_ns": column("timestamp_ns", "u8"),
        "incomplete": column("incomplete", "?"),
        **_fields(_one_each(events, wire.RESULT)),
        **_fields(_one_each(events, _COUNTS[pipeline])),
        **(_crossing_columns(events) if pipeline == Pipeline.PIXEL else {}),
    }


def to_awkward(events: Event | Iterable[Event]) -> awkward.Array:
    """One entry for each result, with `tracks` and `vertices`, or `clusters`, as lists of records."""
    import awkward

    def records(columns: dict[str, Any]) -> awkward.Array:
        lists = {name: awkward.unflatten(*c) for name, c in columns.items() if isinstance(c, Lists)}
        plain = {name: np.ascontiguousarray(c) for name, c in columns.items() if isinstance(c, np.ndarray)}
        return awkward.Array({**columns, **plain, **lists})

    results, pipeline = _results(events)
    tables = {name: make(results) for name, make in _TABLES[pipeline].items()}
    # A list takes the place of the count that has its name.
    lists = {name: Lists(records(columns), counts) for name, (columns, counts) in tables.items()}
    return records({**_event_columns(results, pipeline), **lists})


def to_pandas(events: Event | Iterable[Event], table: str = "tracks") -> pandas.DataFrame:
    """The table `events`, `tracks`, `vertices` or `clusters`. The last three begin with `run` and `event`."""
    import pandas

    results, pipeline = _results(events)
    columns = _event_columns(results, pipeline)
    if table != "events":
        if table not in _TABLES[pipeline]:
            raise ValueError(
                f"these results have no table {table!r}, but events, {', '.join(_TABLES[pipeline])}"
            )
        own, counts = _TABLES[pipeline][table](results)
        columns = {name: np.repeat(columns[name], counts) for name in ("run", "event")} | own
    return pandas.DataFrame(
        {
            name: np.split(c.values, c.counts.cumsum())[:-1] if isinstance(c, Lists) else c
            for name, c in columns.items()
        }
    )
