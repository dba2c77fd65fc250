#!/usr/bin/python3
"""Learns the default weights of the score with `trackctl tune`, and writes them into the source."""

import re
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from samples import ROOT, run

PARTICLES = 14000  # as at pile-up 200
DETECTOR = ROOT / "reco/pixel/detector"
NETWORK_UNITS = 8


def tuned(following: str) -> str:
    with tempfile.TemporaryDirectory() as folder:
        start, out = Path(folder, "start.yaml"), Path(folder, "out.yaml")
        start.write_text(f"pixel: {{following: {{mode: {following}}}}}")
        options = ("--weights-only", "--particles", PARTICLES, "--config", start, "--out", out)
        run(sys.argv[1] if len(sys.argv) > 1 else ROOT / "build/bin/trackctl", "tune", *options)
        return out.read_text()


def values(key: str, settings: str) -> list[str]:
    return re.findall(rf"^      {key}: (.*)", settings, re.MULTILINE)


def main() -> None:
    with ThreadPoolExecutor() as pool:
        seeds, tracks = pool.map(tuned, ("always", "never"))

    def row(match: re.Match[str]) -> str:
        weights = [values(match[2], seeds)[0], *values(match[2], tracks)]
        return match[1] + "".join(f'"{weight}", ' for weight in weights)

    terms = DETECTOR / "score_terms.h"
    terms.write_text(re.sub(r'(X\(\w+, "(\w+)", )(?:"[^"]*", ){3}', row, terms.read_text()))
    numbers = [f"{float(number)}F," for number in re.findall(r"network: \[(.*)\]", tracks)[0].split(",")]
    rows = (" ".join(numbers[at : at + NETWORK_UNITS]) for at in range(0, len(numbers), NETWORK_UNITS))
    head = "/* Written by tools/validation/learn_weights.py: a row for each term, and then the outputs. */"
    (DETECTOR / "default_network.inc").write_text("\n".join((head, *rows)) + "\n")


if __name__ == "__main__":
    main()
