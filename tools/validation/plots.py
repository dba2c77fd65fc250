"""Draws efficiency and fakes against eta and pT, with the yardstick's own matching of tracks to particles."""

import runpy
from dataclasses import dataclass
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from numpy.typing import NDArray

from yardstick import Sample, Yardstick

Array = NDArray[np.float64]
Mask = NDArray[np.bool_]

ETA_EDGES = np.linspace(-2.5, 2.5, 21)
PT_EDGES_GEV = np.array([0.5, 0.6, 0.7, 0.9, 1.2, 1.6, 2.2, 3, 5, 10, 20, 50])
COLOURS = ("#0072b2", "#009e73", "#d55e00", "#777777")


@dataclass(frozen=True)
class Points:
    """Percentages in bins, with their binomial errors."""

    x: Array
    percent: Array
    error: Array


def binned(values: Array, flags: Mask, edges: Array) -> Points:
    totals = np.maximum(np.histogram(values, edges)[0], 1)
    share = np.histogram(values[flags], edges)[0] / totals
    return Points((edges[:-1] + edges[1:]) / 2, 100 * share, 100 * np.sqrt(share * (1 - share) / totals))


def panels_of(yardstick: Yardstick, sample: Sample, config: Path | None) -> list[Points]:
    """Efficiency against eta and pT, then fakes likewise. The sample must have been scored."""
    scorer = runpy.run_path(str(yardstick.data / "yardstick/score.py"))
    truth, results = yardstick.truth(sample), yardstick.results(sample, config)
    particles = scorer["read"](truth / "particles.csv", "event particle primary pt eta charge")
    tracks = scorer["read"](results / "tracks.csv", "event pt eta charge")
    with np.errstate(divide="ignore"):  # the slowest particles' pT is written as 0
        match = scorer["match_tracks"](truth, results, tracks, particles)
    found = np.isin(np.arange(len(particles["pt"])), match)
    wanted = (particles["primary"] == 1) & (abs(particles["eta"]) < scorer["MAX_ETA"])

    panels = []
    for table, chosen, flags in ((particles, wanted, found), (tracks, np.ones(len(match), bool), match < 0)):
        hard = chosen & (table["pt"] > scorer["MIN_PT"])
        panels.append(binned(table["eta"][hard], flags[hard], ETA_EDGES))
        panels.append(binned(table["pt"][chosen], flags[chosen], PT_EDGES_GEV))
    return panels


def draw(curves: dict[str, list[Points]], path: Path) -> None:
    plt.switch_backend("agg")
    figure, axes = plt.subplots(2, 2, figsize=(9, 6), sharex="col", sharey="row", layout="constrained")
    for (label, panels), colour in zip(curves.items(), COLOURS, strict=True):
        for axis, points in zip(axes.flat, panels, strict=True):
            axis.errorbar(points.x, points.percent, points.error, fmt=".-", lw=1, color=colour, label=label)
            axis.grid(visible=True, alpha=0.3)
    axes[0, 0].set(ylabel="Efficiency (%)", ylim=(50, 100))
    axes[1, 0].set(ylabel="Fakes (%)", ylim=(0, 100), xlabel="η, for pT > 0.9 GeV")
    axes[1, 1].set(xlabel="pT (GeV)", xscale="log")
    axes[1, 1].set_xticks([0.5, 1, 2, 5, 10, 20, 50], ["0.5", "1", "2", "5", "10", "20", "50"])
    axes[0, 0].legend(loc="lower center", frameon=False)
    figure.savefig(path, dpi=100)
