"""Records of the pixel pipeline, as in trackd/pixel.h."""

from collections.abc import Iterable, Mapping
from enum import IntEnum
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .wire import ALIGNMENT, Array, Bytes, Section, encode_section, layout

NO_HIT = 0xFFFFFFFF


class Quality(IntEnum):
    LOOSE = 1
    TIGHT = 2
    HIGH_PURITY = 3


FED_LIST = Section(0x100, layout(fed_id="u4", bytes="u4"))
FED_DATA = Section(0x101, np.dtype("<u8"))
COUNTS = Section(
    0x102,
    layout(
        words="u4",
        pixels="u4",
        repeated_pixels="u4",
        masked_pixels="u4",
        errors="u4",
        ignored_fragments="u4",
        clusters="u4",
        hits="u4",
        links="u4",
        ntuplets="u4",
        tracks="u4",
        vertices="u4",
        most_neighbours="u4",
        hit_triples="u4",
        most_links="u4",
        candidates="u4",
    ),
)
TRACKS = Section(
    0x103,
    layout(
        phi_rad="f4",
        tip_cm="f4",
        q_over_pt_per_gev="f4",
        cot_theta="f4",
        zip_cm="f4",
        circle_covariance="(6,)f4",
        line_covariance="(3,)f4",
        chi2_per_dof="f4",
        vertex="i2",
        quality="u1",
        hit_count="u1",
        hits="(6,)u4",
    ),
)
TRACK_LAYERS = Section(0x10C, layout(layers="u8"))
TRACK_HITS = Section(0x10D, layout(track="u4", hit="u4"))
VERTICES = Section(
    0x104, layout(z_cm="f4", z_error_cm="f4", sum_pt2_gev2="f4", chi2="f4", track_count="u4", reserved="u4")
)
HITS = Section(
    0x105,
    layout(
        x_local_cm="f4",
        y_local_cm="f4",
        x_error_cm="f4",
        y_error_cm="f4",
        x_cm="f4",
        y_cm="f4",
        z_cm="f4",
        charge_electrons="u4",
        size_x="i2",
        size_y="i2",
        module="u2",
        reserved="u2",
    ),
)
FED_ERRORS = Section(0x106, layout(word="u8", det_id="u4", fed_id="u2", type="u2"))
DIGIS = Section(0x107, layout(module="u2", u="u2", v="u2", reserved="u2", charge_electrons="f4"))
SPACE_POINTS = Section(0x108, layout(hit="u4", module="u4", x_cm="f4", y_cm="f4", z_cm="f4"))
HIT_NUMBERS = Section(0x109, np.dtype("<u4"))
CROSSING = Section(
    0x10E,
    layout(
        trigger_number="i4",
        bunch_crossing="i4",
        beam_spot_cm="(3,)f4",
        reserved="u4",
        offset_cm="(2,)f4",
        weights_per_cm2="(3,)f4",
        track_count="u4",
    ),
)
REGIONS = Section(0x10F, layout(eta="f4", phi_rad="f4", max_deta="f4", max_dphi_rad="f4"))
TRACK_NUMBERS = Section(0x110, np.dtype("<u4"))
SUMS = Section(
    0x111,
    layout(
        events="f8",
        clusters="f8",
        hits="f8",
        tracks="f8",
        vertices="f8",
        beam_spot_cm="(3,)f8",
        beam_weights_per_cm2="(3,)f8",
        beam_weighted_per_cm="(2,)f8",
        z_vertices="f8",
        z_cm="f8",
        z2_cm2="f8",
    ),
)


class Tracks(np.ndarray[Any, np.dtype[Any]]):
    """An array of TRACKS records that pandas.DataFrame takes, with a column for each element of a field."""

    @property
    def _data(self) -> Array:
        # pandas refuses fields that are arrays. It reads this attribute first, as of a masked array.
        return np.asarray(self).view(_SCALAR_FIELDS)

    def __getitem__(self, key: Any) -> Any:
        item = super().__getitem__(key)
        return np.asarray(item) if isinstance(item, Tracks) and item.dtype != self.dtype else item


_SCALAR_FIELDS = np.dtype(
    [
        ("_".join(map(str, (name, *index))), TRACKS.dtype[name].base)
        for name in TRACKS.dtype.names or ()
        for index in np.ndindex(TRACKS.dtype[name].shape)
    ]
)


def pt_gev(tracks: Array) -> Array:
    return np.asarray(1 / np.abs(tracks["q_over_pt_per_gev"]))


def eta(tracks: Array) -> Array:
    return np.asarray(np.arcsinh(tracks["cot_theta"]))


def raw_event(fragments: Mapping[int, Bytes] | Iterable[tuple[int, Bytes]]) -> bytes:
    """The body of a raw event, from each FED's id and bytes."""
    pairs = list(fragments.items() if isinstance(fragments, Mapping) else fragments)
    sizes = [(fed_id, memoryview(data).nbytes) for fed_id, data in pairs]
    for fed_id, size in sizes:
        if size % ALIGNMENT:
            raise ValueError(f"the fragment of FED {fed_id} has {size} bytes, not a multiple of {ALIGNMENT}")
    words = np.frombuffer(b"".join(data for _, data in pairs), FED_DATA.dtype)
    return encode_section(FED_LIST, sizes) + encode_section(FED_DATA, words)


def _section_of_columns(section: Section, **columns: ArrayLike) -> bytes:
    arrays = np.broadcast_arrays(*(np.atleast_1d(column) for column in columns.values()))
    records = np.zeros(arrays[0].shape, section.dtype)
    for name, array in zip(columns, arrays, strict=True):
        field = section.dtype[name]
        # numpy would wrap or round such a value, which would then name another module or pixel.
        if field.kind == "u" and not np.all(
            (array >= 0) & (array <= np.iinfo(field).max) & (array == np.floor(array))
        ):
            raise ValueError(f"every {name} must be a whole number from 0 to {np.iinfo(field).max}")
        records[name] = array
    return encode_section(section, records)


def digi_event(module: ArrayLike, u: ArrayLike, v: ArrayLike, charge_electrons: ArrayLike) -> bytes:
    """The body of a raw event, from arrays with an element for each digi."""
    return _section_of_columns(DIGIS, module=module, u=u, v=v, charge_electrons=charge_electrons)


def space_point_event(
    hit: ArrayLike, module: ArrayLike, x_cm: ArrayLike, y_cm: ArrayLike, z_cm: ArrayLike
) -> bytes:
    """The body of a raw event, from arrays with an element for each point. Tracks name them by `hit`."""
    return _section_of_columns(SPACE_POINTS, hit=hit, module=module, x_cm=x_cm, y_cm=y_cm, z_cm=z_cm)
