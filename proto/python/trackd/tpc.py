"""Records of the TPC pipeline, as in trackd/tpc.h."""

from enum import IntFlag

import numpy as np

from .wire import Array, Bytes, DecodeError, Section, encode_section, layout

PAGE_BYTES = 8192
POSITION_STEPS = 64
SIGMA_STEPS = 32
TIME_BITS = 24


class Flag(IntFlag):
    SPLIT_IN_PAD = 1
    SPLIT_IN_TIME = 2
    EDGE = 4
    SINGLE = 8


FRAME = Section(0x200, layout(sector="u4", first_orbit="u4"))
DIGITS = Section(0x201, layout(time_bin="i4", charge_adc="f4", readout_unit="u2", row="u1", pad="u1"))
PAGES = Section(0x202, np.dtype((np.void, PAGE_BYTES)))
COUNTS = Section(
    0x203,
    layout(
        sector="u4",
        time_bins="u4",
        digits="u4",
        repeated_digits="u4",
        bad_address_digits="u4",
        bad_time_digits="u4",
        bad_charge_digits="u4",
        pages="u4",
        broken_pages="u4",
        stray_pages="u4",
        noisy_pads="u4",
        peaks="u4",
        surviving_peaks="u4",
        clusters="u4",
    ),
)
ALL_COUNTS = Section(
    COUNTS.type, np.dtype(COUNTS.dtype.descr + layout(missing_pages="u4", lost_blocks="u4").descr)
)
"""The whole record. COUNTS stays as it is for the programs that unpack it by position."""
ROWS = Section(0x204, np.dtype("<u4"))
CLUSTERS = Section(
    0x205,
    layout(time_and_flags="u4", pad="u2", sigma_time="u1", sigma_pad="u1", q_max_adc="u2", q_tot_adc="u2"),
)

UNPACKED = layout(
    row="u1", pad="f4", time="f4", sigma_pad="f4", sigma_time="f4", q_max="u2", q_tot="u2", flags="u1"
)


def unpack(clusters: Array, row_counts: Array) -> Array:
    """A copy in pads and time bins, with the columns of clusters.csv. Nothing is rounded."""
    if row_counts.sum() != len(clusters):
        raise DecodeError(f"the rows count {row_counts.sum()} clusters, but there are {len(clusters)}")
    unpacked = np.empty(len(clusters), UNPACKED)
    unpacked["row"] = np.repeat(np.arange(len(row_counts)), row_counts)
    unpacked["pad"] = clusters["pad"] / POSITION_STEPS
    unpacked["time"] = clusters["time_and_flags"] % (1 << TIME_BITS) / POSITION_STEPS
    unpacked["sigma_pad"] = clusters["sigma_pad"] / SIGMA_STEPS
    unpacked["sigma_time"] = clusters["sigma_time"] / SIGMA_STEPS
    unpacked["q_max"] = clusters["q_max_adc"]
    unpacked["q_tot"] = clusters["q_tot_adc"]
    unpacked["flags"] = clusters["time_and_flags"] >> TIME_BITS
    return unpacked


def raw_event(sector: int, *, digits: Array | None = None, pages: Bytes = b"", first_orbit: int = 0) -> bytes:
    """The body of a raw frame, or of one part of it. `digits` has the layout DIGITS.dtype."""
    size = memoryview(pages).nbytes
    if size % PAGE_BYTES:
        raise ValueError(f"the pages have {size} bytes, not a multiple of {PAGE_BYTES}")
    sections = [encode_section(FRAME, [(sector, first_orbit)])]
    if digits is not None:
        sections.append(encode_section(DIGITS, digits))
    if size:
        sections.append(encode_section(PAGES, np.frombuffer(pages, PAGES.dtype)))
    return b"".join(sections)
