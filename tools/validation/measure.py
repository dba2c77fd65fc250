#!/usr/bin/python3
"""Measures the physics on the yardstick, and rewrites the figures and the plot of docs/physics.md.

Exits with 1 if a figure on the yardstick's own samples is not what is required. Needs numpy and matplotlib.
"""

import argparse
import csv
import re
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path

import plots
import yardstick as y

ROOT = Path(__file__).resolve().parents[2]
PAGE = ROOT / "docs/physics.md"
PLOT = ROOT / "docs/images/efficiency-and-fakes.png"
QUADRUPLETS = ROOT / "config/quadruplets.yaml"
PEER_SELECTION = ROOT / "config/peer-selection.yaml"

EFFICIENCY_AND_FAKES = ("efficiency", "fake_rate")
PILEUP_50_ROWS = {
    "Efficiency; fakes": EFFICIENCY_AND_FAKES,
    "Any pT: fakes; duplicates": ("fake_rate_all", "duplicate_rate_all"),
    "Efficiency at 0.5 to 0.9 GeV; above 10 GeV": ("efficiency_low_pt", "efficiency_high_pt"),
    "Efficiency, displaced": ("efficiency_displaced",),
    "Resolution: pT; tip; zip": y.RESOLUTIONS,
    "Pull widths": y.PULLS,
    "Vertices: efficiency; fakes": ("vertex_efficiency", "vertex_fake_rate"),
}
COUNT_OF_LIMIT = {"tracking_hits": "hits", "neighbours": "most_neighbours", "links_per_hit": "most_links"}
KEPT_BEYOND_LIMIT = {"words": "Nothing", "hits": "Errors"}


def number(key: str, value: float) -> str:
    if key.endswith("_um"):
        return f"{value:.0f} µm"
    return f"{100 * value:.{2 if key.startswith('duplicate') else 1}f}%"


def cell(scores: y.Scores, keys: Sequence[str]) -> str:
    if keys == y.PULLS:
        widths = [scores[key] for key in keys]
        return f"{min(widths):.2f} to {max(widths):.2f}"
    return "; ".join(number(key, scores[key]) for key in keys)


def requirement(required: dict[str, tuple[float, float]], keys: Sequence[str]) -> str:
    if keys[0] not in required:
        return ""
    if keys == y.PULLS:
        return "{:.2f} to {:.2f}".format(*required[keys[0]])
    return cell({key: least or most for key, (least, most) in required.items()}, keys)


def table(heads: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [f"| {' | '.join(row)} |\n" for row in (heads, *rows)]
    return lines[0] + "|---" * len(heads) + "|\n" + "".join(lines[1:])


def against_the_peer(yardstick: y.Yardstick, scores: dict[y.Sample, y.Scores]) -> str:
    rows = [("Pile-up 50", y.PILEUP_50, title, keys) for title, keys in PILEUP_50_ROWS.items()]
    rows.append(("Pile-up 80", y.PILEUP_80, "Efficiency; fakes", EFFICIENCY_AND_FAKES))
    rows.append(("Pile-up 200", y.PILEUP_200, "Efficiency; fakes", EFFICIENCY_AND_FAKES))
    for pt, sample in y.MUONS.items():
        rows.append((f"{pt} GeV muons", sample, "Efficiency", ("efficiency",)))
        rows.append((f"{pt} GeV muons", sample, "Resolution: pT; tip; zip", y.RESOLUTIONS))
        rows.append((f"{pt} GeV muons", sample, "Pull widths", y.PULLS))
    return table(
        ("Sample", "Figure", "The peer", "Required", "trackd"),
        (
            (
                label,
                title,
                cell(yardstick.peer_scores(sample.name), keys),
                requirement(yardstick.required(sample.name), keys),
                cell(scores[sample], keys),
            )
            for label, sample, title, keys in rows
        ),
    )


def side_by_side(columns: dict[str, y.Scores]) -> str:
    rows = (
        [title, *(cell(scores, keys) for scores in columns.values())]
        for title, keys in PILEUP_50_ROWS.items()
    )
    return table(("Pile-up 50", *columns), rows)


def limits(yardstick: y.Yardstick) -> str:
    trackd = Path(yardstick.trackctl).with_name("trackd")
    settings = y.run(trackd, "--config", ROOT / "config/minimal.yaml", "--print-config")
    defaults = dict(re.findall(r"(\w+): (\d+)", settings.partition(" limits:")[2]))
    samples = []
    for sample in (y.PILEUP_50, y.PILEUP_200):
        with (yardstick.results(sample) / "events.csv").open() as file:
            samples.append(list(csv.DictReader(file)))
    rows = []
    for key, value in defaults.items():
        count = COUNT_OF_LIMIT.get(key, key)
        figures = [int(value), *(max(int(event[count]) for event in events) for events in samples)]
        kept = KEPT_BEYOND_LIMIT.get(key, "Errors and hits")
        rows.append([f"`{key}`", f"`{count}`", *(f"{figure:,}" for figure in figures), kept])
    heads = (
        "Limit",
        "Count",
        "Default and highest",
        "Most at pile-up 50",
        "At 200",
        "Beyond it, an event keeps",
    )
    return table(heads, rows)


def rewrite(name: str, text: str) -> None:
    """Replaces the table under the page's mark of that name."""
    mark = f"<!-- measured: {name} -->\n"
    page, count = re.subn(re.escape(mark) + r"(\|.*\n)*", lambda _: mark + text, PAGE.read_text("utf-8"))
    if count != 1:
        raise RuntimeError(f"{PAGE} must have the line {mark} once")
    PAGE.write_text(page, "utf-8")
    print(text, flush=True)


def measure(yardstick: y.Yardstick) -> list[str]:
    """Returns the figures that fall short."""
    samples = (y.PILEUP_50, y.PILEUP_80, y.PILEUP_200, *y.MUONS.values())
    scores = {sample: yardstick.score(sample) for sample in samples}
    rewrite("peer", against_the_peer(yardstick, scores))
    rewrite("limits", limits(yardstick))

    others = {"Another seed": y.OTHER_SEED, "Displaced beam": y.DISPLACED_BEAM, "Dead chips": y.DEAD_CHIPS}
    rewrite("conditions", side_by_side({title: yardstick.score(sample) for title, sample in others.items()}))

    configs = (QUADRUPLETS, PEER_SELECTION)
    rewrite(
        "examples", side_by_side({f"`{path.name}`": yardstick.score(y.PILEUP_50, path) for path in configs})
    )

    curves = {
        "Pile-up 50": plots.panels_of(yardstick, y.PILEUP_50, None),
        "Pile-up 80": plots.panels_of(yardstick, y.PILEUP_80, None),
        "Pile-up 200": plots.panels_of(yardstick, y.PILEUP_200, None),
        "Pile-up 50, peer-selection.yaml": plots.panels_of(yardstick, y.PILEUP_50, PEER_SELECTION),
    }
    plots.draw(curves, PLOT)
    return [
        f"{sample.name}: {shortfall}"
        for sample in samples
        for shortfall in y.shortfalls(scores[sample], yardstick.required(sample.name))
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds yardstick/ and cms-open-data/")
    parser.add_argument(
        "--work", type=Path, default=ROOT / "build/physics", help="for 3 GB of samples and results"
    )
    parser.add_argument("--trackctl", default=str(ROOT / "build/bin/trackctl"), help="with trackd beside it")
    args = parser.parse_args()
    try:
        short = measure(y.Yardstick(args.data, args.work, args.trackctl))
    except (OSError, RuntimeError) as error:
        sys.exit(f"measure.py: {error}")
    if short:
        sys.exit("\n".join(short))


if __name__ == "__main__":
    main()
