#!/usr/bin/env python3
"""Write pixel events that are as costly as the limits allow, one raw file each, for `trackctl bench`."""

import argparse
import struct
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

Integers = NDArray[np.int64]
Event = dict[int, Integers]  # payload words by FED id

SLOTS, MODULES, ROWS, COLUMNS = 57_600, 1856, 80, 52
LAYER_1_MODULES = 96
BRIGHT_ADC = 150
MOST_WORDS = 1_048_000


class Detector:
    """The cabled chips of a conditions folder, and where their modules are."""

    def __init__(self, folder: Path) -> None:
        columns = np.fromfile(folder / "cablingMap.bin", "<u4", 6 * SLOTS).reshape(6, SLOTS).astype(np.int64)
        cabled = (columns[0] != 0) & (columns[5] < MODULES)
        self.fed, self.link, self.roc, _, _, self.module = columns[:, cabled]
        records = np.fromfile(folder / "cpefast.bin", "<f4", 28 * MODULES, offset=20).reshape(MODULES, 28)
        self.phi_rad = np.arctan2(records[:, 17], records[:, 16])[self.module]

    def event(self, chips: Integers, pixels: Integers) -> Event:
        """Fires the given pixel, numbered from 0 within its chip, of each of the given chips."""
        row, column = pixels % ROWS, pixels // ROWS
        address = np.where(
            self.module[chips] < LAYER_1_MODULES,
            column << 7 | row,
            (column // 2) << 8 | 2 * (ROWS - row) + column % 2,
        )
        words = self.link[chips] << 26 | self.roc[chips] << 21 | address << 8 | BRIGHT_ADC
        return {int(fed): words[self.fed[chips] == fed] for fed in np.unique(self.fed[chips])}

    def pattern(self, chips: Integers, pixels: Integers) -> Event:
        """Fires the same pixels in every chip."""
        return self.event(np.repeat(chips, len(pixels)), np.tile(pixels, len(chips)))


def cases(detector: Detector) -> Iterator[tuple[str, Event]]:
    random = np.random.default_rng(1)
    last_fed = detector.fed == detector.fed.max()
    fifteen_modules = np.flatnonzero(np.isin(detector.module, np.unique(detector.module[last_fed])[:15]))
    pixels = np.arange(ROWS * COLUMNS)
    yield "full-modules", detector.pattern(fifteen_modules, pixels)
    yield (
        "lone-pixels",
        detector.pattern(fifteen_modules, pixels[(pixels % 2 == 0) & (pixels // ROWS % 2 == 0)]),
    )
    # Winding clusters, in the FED with the most modules, make the longest chains of unions.
    largest_fed = np.flatnonzero(detector.fed == np.bincount(detector.fed).argmax())
    for name, fired in (
        ("checkerboard", (pixels + pixels // ROWS) % 2 == 0),
        ("maze", random.random(len(pixels)) < 0.6),
    ):
        yield name, detector.pattern(largest_fed[: MOST_WORDS // fired.sum()], pixels[fired])
    yield "repeats", detector.pattern(fifteen_modules[:1], random.integers(0, 2 * ROWS, MOST_WORDS))
    one_module = np.flatnonzero(detector.module == detector.module[fifteen_modules[0]])
    yield (
        "scattered-repeats",
        detector.event(random.choice(one_module, MOST_WORDS), random.choice(pixels, MOST_WORDS)),
    )
    stuck = np.zeros(MOST_WORDS, np.int64)
    stuck[4096 * np.arange(1, 2 * ROWS)] = np.arange(1, 2 * ROWS)
    yield "stuck-pixel", detector.pattern(one_module[:1], stuck)
    yield "error-words", {int(detector.fed.max()): np.full(MOST_WORDS, 1 << 26 | 31 << 21)}
    for width_rad, hits in ((0.3, 20_000), (0.3, 50_000), (1.0, 50_000), (1.0, 95_000), (6.3, 95_000)):
        chips = np.flatnonzero(abs(detector.phi_rad) < width_rad / 2)
        noise = detector.event(random.choice(chips, hits), random.choice(pixels, hits))
        yield f"noise-{hits}-in-{width_rad}-rad", noise


def raw_bytes(event: Event) -> bytes:
    parts = [struct.pack("<I", len(event))]
    for fed, words in event.items():
        payload = np.append(words, [0] * (len(words) % 2)).astype("<u4").tobytes()
        length = len(payload) // 8 + 2
        header, trailer = 0x5 << 60 | fed << 8, 0xA << 60 | length << 32
        parts += [struct.pack("<IIQ", fed, 8 * length, header), payload, struct.pack("<Q", trailer)]
    return b"".join(parts)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("conditions", type=Path, help="a conditions folder")
    parser.add_argument("out", type=Path, help="where the files go")
    args = parser.parse_args()
    try:
        detector = Detector(args.conditions)
        args.out.mkdir(parents=True, exist_ok=True)
        for name, event in cases(detector):
            (args.out / f"{name}.bin").write_bytes(raw_bytes(event))
    except (OSError, ValueError) as error:
        parser.error(str(error))


if __name__ == "__main__":
    main()
