#!/usr/bin/python3
"""Measures the physics, and rewrites the tables and plots of docs/physics.md and the README's figures."""

import argparse
import csv
import math
import re
import sys
import tempfile
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from samples import (
    DISPLACED,
    IONS,
    MUONS,
    PILEUP_50,
    PILEUP_80,
    PILEUP_200,
    PULLS,
    RESOLUTIONS,
    ROOT,
    SOFT,
    Runner,
    Sample,
    Scores,
    run,
)

PAGE = ROOT / "docs/physics.md"

Rows = dict[str, Sequence[str]]  # the keys of the scores in each row, by its title

MAIN_ROW: Rows = {"Efficiency; fakes": ("efficiency", "fake_rate")}
FIT_ROWS: Rows = {"Resolution: pT; tip; zip": RESOLUTIONS, "Pull widths": PULLS}
PILEUP_ROWS: Rows = {
    **MAIN_ROW,
    "Efficiency, three layers crossed": ("efficiency_3_layers",),
    "Any pT: fakes; duplicates": ("fake_rate_all", "duplicate_rate_all"),
    "Efficiency at 0.5 to 0.9 GeV; above 10 GeV": ("efficiency_low_pt", "efficiency_high_pt"),
    "Efficiency, displaced": ("efficiency_displaced",),
    **FIT_ROWS,
    "Vertices: efficiency; fakes": ("vertex_efficiency", "vertex_fake_rate"),
}
MUON_ROWS: Rows = {"Efficiency": ("efficiency",), **FIT_ROWS}

PILEUP_SAMPLES = {"Pile-up 50": PILEUP_50, "Pile-up 80": PILEUP_80, "Pile-up 200": PILEUP_200}
MUON_SAMPLES = {f"{pt} GeV muons": sample for pt, sample in MUONS.items()}
SHORT_SAMPLE = Sample("short", "--pileup 50 --seed 11", 50)

COUNT_OF_LIMIT = {"tracking_hits": "hits", "neighbours": "most_neighbours", "links_per_hit": "most_links"}
KEPT_BEYOND_LIMIT = {"words": "Nothing", "hits": "Errors"}


def number(key: str, value: float) -> str:
    if math.isnan(value):
        return "none"
    if key.endswith("_um"):
        return f"{value:.0f} µm"
    return f"{100 * value:.{2 if key.startswith('duplicate') else 1}f}%"


def cell(scores: Scores, keys: Sequence[str]) -> str:
    if keys == PULLS:
        widths = [scores[key] for key in keys]
        return f"{min(widths):.2f} to {max(widths):.2f}"
    return "; ".join(number(key, scores[key]) for key in keys)


def substitute(page: Path, pattern: str, text: str) -> None:
    content, count = re.subn(pattern, lambda _: text, page.read_text("utf-8"))
    if count != 1:
        raise RuntimeError(f"{page} must match {pattern} once")
    page.write_text(content, "utf-8")
    print(text, flush=True)


def write_table(name: str, heads: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """Replaces the table under the page's mark of that name."""
    mark = f"<!-- measured: {name} -->\n"
    lines = [f"| {' | '.join(row)} |\n" for row in (heads, *rows)]
    lines.insert(1, "|---" * len(heads) + "|\n")
    substitute(PAGE, re.escape(mark) + r"(\|.*\n)*", mark + "".join(lines))


def write_columns(name: str, rows: Rows, columns: dict[str, Scores]) -> None:
    cells = ([title, *(cell(scores, keys) for scores in columns.values())] for title, keys in rows.items())
    write_table(name, ("Figure", *columns), cells)


def write_limits(runner: Runner, events_by_sample: dict[str, list[dict[str, str]]]) -> None:
    trackd = Path(runner.trackctl).with_name("trackd")
    settings = run(trackd, "--config", ROOT / "config/minimal.yaml", "--print-config")
    rows = []
    for key, default in re.findall(r"(\w+): (\d+)", settings.partition(" limits:")[2]):
        count = COUNT_OF_LIMIT.get(key, key)
        highest = (max(int(event[count]) for event in events) for events in events_by_sample.values())
        kept = KEPT_BEYOND_LIMIT.get(key, "Errors and hits")
        rows.append([f"`{key}`", f"`{count}`", *(f"{figure:,}" for figure in (int(default), *highest)), kept])
    write_table("limits", ("Limit", "Count", "Default", *events_by_sample, "Beyond it, an event keeps"), rows)


def measure_defaults(runner: Runner) -> None:
    columns, events = {}, {}
    for title, sample in PILEUP_SAMPLES.items():
        shown = sample != PILEUP_80
        plot = ROOT / f"docs/images/{sample.name}.svg" if shown else None
        columns[title] = runner.score(sample, plot=plot)
        if shown:
            with (runner.results / "events.csv").open() as file:
                events[title] = list(csv.DictReader(file))
    write_columns("pileup", PILEUP_ROWS, columns)
    write_limits(runner, events)
    write_columns("muons", MUON_ROWS, {title: runner.score(sample) for title, sample in MUON_SAMPLES.items()})


def measure_selections(runner: Runner) -> None:
    columns = {"Default": runner.score(SHORT_SAMPLE)}
    for name in ("quadruplets.yaml", "peer-selection.yaml"):
        columns[f"`{name}`"] = runner.score(SHORT_SAMPLE, ROOT / "config" / name)
    write_columns("selections", PILEUP_ROWS, columns)


def measure_conditions(runner: Runner) -> None:
    cms = replace(SHORT_SAMPLE, events=20, cross_check=True)
    moved = replace(cms, beam_spot_cm=(0.06, -0.04, 0))
    samples = {
        "Healthy": cms,
        "3% of the chips dead": replace(cms, dead_chip_fraction=0.03),
        "The first layer masked": replace(cms, settings=f"{{masked_modules: {list(range(96))}}}"),
        "The second layer masked": replace(cms, settings=f"{{masked_modules: {list(range(96, 320))}}}"),
        "The beam 0.7 mm off the axis, as configured": moved,
        "The same, configured on the axis": replace(moved, settings="{beam_spot_cm: [0, 0, 0]}"),
        "Jets of 1 TeV (our simulator)": replace(
            SHORT_SAMPLE, events=20, options="--pileup 50 --jets 1000 --seed 11"
        ),
        "An ion collision, 2,000 per unit of η (our simulator)": IONS,
    }
    keys = ("efficiency", "fake_rate"), ("vertex_efficiency", "vertex_fake_rate")
    scores = {title: runner.score(sample) for title, sample in samples.items()}
    rows = [(title, *(cell(figures, pair) for pair in keys)) for title, figures in scores.items()]
    write_table("conditions", ("Condition", "Efficiency; fakes", "Vertices: efficiency; fakes"), rows)


def measure_shipped_settings(runner: Runner) -> None:
    rows = []
    for name, purpose, sample, key in (
        ("ions", "Above 0.9 GeV, in an ion collision", IONS, "efficiency"),
        ("soft-tracks", "0.2 to 0.4 GeV", SOFT, "efficiency_chosen"),
        ("displaced-tracks", "Above 0.9 GeV, with a tip of 1.5 to 10 mm", DISPLACED, "efficiency_chosen"),
    ):
        both = runner.score(sample), runner.score(sample, ROOT / f"config/{name}.yaml")
        rows.append(
            (
                f"[`{name}.yaml`](../config/{name}.yaml)",
                purpose,
                *(cell(scores, (key, "fake_rate_all")) for scores in both),
            )
        )
    write_table("settings", ("File", "Particles", "Defaults: found; all fakes", "With the file"), rows)


def measure_cross_check(runner: Runner) -> None:
    lines = []
    for label, sample in (PILEUP_SAMPLES | MUON_SAMPLES).items():
        both = runner.patatrack_scores(sample), runner.score(replace(sample, cross_check=True))
        rows = PILEUP_ROWS if sample == PILEUP_50 else MUON_ROWS if label in MUON_SAMPLES else MAIN_ROW
        lines += [(label, title, *(cell(scores, keys) for scores in both)) for title, keys in rows.items()]
        if sample == PILEUP_50:
            for title, key in (("Efficiency", "efficiency"), ("Fake tracks", "fake_rate")):
                start = f"| {title} above 0.9 GeV |"
                figures = " | ".join(number(key, scores[key]) for scores in both)
                substitute(ROOT / "README.md", re.escape(start) + ".*", f"{start} {figures} |")
    write_table("cross-check", ("Sample", "Figure", "Patatrack", "trackd"), lines)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "data",
        type=Path,
        nargs="?",
        help="the folder with the validation simulator and the CMS conditions; "
        "without it, the tables that need them stay as they are",
    )
    parser.add_argument("--trackctl", default=str(ROOT / "build/bin/trackctl"), help="with trackd beside it")
    args = parser.parse_args()
    try:
        with tempfile.TemporaryDirectory() as work:
            runner = Runner(Path(work), args.data, args.trackctl)
            if args.data:
                measure_cross_check(runner)
                measure_conditions(runner)
            measure_defaults(runner)
            measure_selections(runner)
            measure_shipped_settings(runner)
    except (OSError, RuntimeError) as error:
        sys.exit(f"measure.py: {error}")


if __name__ == "__main__":
    main()
