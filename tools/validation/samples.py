"""The samples of docs/physics.md, and how each is simulated, reconstructed and scored."""

import csv
import json
import math
import random
import shutil
import struct
import subprocess
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

Scores = dict[str, float]

ROOT = Path(__file__).resolve().parents[2]
PULLS = ("pull_qoverpt", "pull_phi", "pull_cot_theta", "pull_tip", "pull_zip")
RESOLUTIONS = ("resolution_pt_relative", "resolution_tip_um", "resolution_zip_um")

ROC_SLOTS = 57600
BAD_ROC_FLAGS_OFFSET = 1382400  # in cablingMap.bin


@dataclass(frozen=True)
class Sample:
    name: str  # also names the file of Patatrack's figures
    options: str  # both simulators take the same
    events: int
    cross_check: bool = False  # made by the validation simulator instead of `trackctl simulate`
    cms_conditions: bool = False  # instead of the built-in detector; a cross-check always has them
    beam_spot_cm: tuple[float, float, float] | None = None
    dead_chip_fraction: float = 0
    settings: str = ""  # under `pixel`, as YAML
    # Which particles `efficiency_chosen` is for, by their pT and the size of their tip.
    chosen: Callable[[float, float], bool] | None = None


PILEUP_50 = Sample("pileup50", "--pileup 50 --seed 1", 200)
PILEUP_80 = Sample("pileup80", "--pileup 80 --seed 2", 50)
PILEUP_200 = Sample("pileup200", "--pileup 200 --seed 3", 10)
MUONS = {pt: Sample(f"muons{pt}", f"--pileup 0 --muons 10 --pt {pt} --seed 4", 500) for pt in (1, 10, 100)}


IONS = Sample("ions", "--pileup 0 --ion 2000 --seed 12", 3)
SOFT = Sample(
    "soft", "--pileup 50 --seed 13", 5, chosen=lambda pt_gev, tip_cm: 0.2 < pt_gev < 0.4 and tip_cm < 0.01
)
DISPLACED = Sample(
    "displaced",
    "--pileup 50 --displaced 200 --seed 14",
    5,
    chosen=lambda pt_gev, tip_cm: pt_gev > 0.9 and 0.15 < tip_cm < 1,
)


def run(*command: object) -> str:
    """Returns the output of a command that must succeed."""
    words = [str(word) for word in command]
    done = subprocess.run(words, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        raise RuntimeError(f"{' '.join(words)} failed:\n{done.stdout}{done.stderr}")
    return done.stdout


def parse_scores(text: str) -> Scores:
    return {name: math.nan if value is None else value for name, value in json.loads(text).items()}


def move_beam_spot(conditions: Path, position_cm: tuple[float, float, float]) -> None:
    path = conditions / "beamspot.bin"
    position = struct.pack("<3f", *position_cm)
    path.write_bytes(position + path.read_bytes()[len(position) :])


def kill_chips(conditions: Path, fraction: float) -> None:
    path = conditions / "cablingMap.bin"
    cabling = bytearray(path.read_bytes())
    generator = random.Random(1)
    for slot in range(ROC_SLOTS):
        if generator.random() < fraction:
            cabling[BAD_ROC_FLAGS_OFFSET + slot] = 1
    path.write_bytes(cabling)


@dataclass(frozen=True)
class Runner:
    """Keeps the files of the sample that it scored last, in `truth` and `results`."""

    work: Path
    data: Path | None  # holds the validation simulator and the CMS conditions
    trackctl: str = "trackctl"

    @property
    def truth(self) -> Path:
        return self.work / "truth"

    @property
    def results(self) -> Path:
        return self.work / "results"

    def data_path(self, name: str) -> Path:
        if not self.data:
            raise RuntimeError(f"{name} needs the data folder")
        return self.data / name

    def patatrack_scores(self, sample: Sample) -> Scores:
        return parse_scores(self.data_path(f"yardstick/peer/{sample.name}.json").read_text())

    def validation_simulator(self) -> Path:
        program = self.work / "simulate"
        if not program.exists():
            run("cc", "-O2", self.data_path("yardstick/simulate.c"), "-lm", "-o", program)
        return program

    def conditions_options(self, sample: Sample) -> list[object]:
        if not sample.cross_check and not sample.cms_conditions:
            return []
        folder = self.work / "conditions"
        folder.mkdir(exist_ok=True)
        for path in self.data_path("cms-open-data/conditions").iterdir():
            shutil.copyfile(path, folder / path.name)
        if sample.beam_spot_cm:
            move_beam_spot(folder, sample.beam_spot_cm)
        kill_chips(folder, sample.dead_chip_fraction)
        return ["--conditions", folder]

    def score(self, sample: Sample, config: Path | None = None, plot: Path | None = None) -> Scores:
        conditions = self.conditions_options(sample)
        simulate = [self.validation_simulator()] if sample.cross_check else [self.trackctl, "simulate"]
        run(*simulate, *conditions, "--events", sample.events, *sample.options.split(), "--out", self.truth)
        if sample.settings:
            config = self.work / "settings.yaml"
            config.write_text(f"pixel: {sample.settings}")
        config_options = ["--config", config] if config else []
        run(
            self.trackctl, "reco", self.truth / "raw.bin", *conditions, *config_options, "--csv", self.results
        )
        plot_options = ["--plot", plot] if plot else []
        scores = parse_scores(run(self.trackctl, "score", self.truth, self.results, "--json", *plot_options))
        return scores | {"efficiency_chosen": self.efficiency_of(sample.chosen)} if sample.chosen else scores

    def efficiency_of(self, chosen: Callable[[float, float], bool]) -> float:
        """`trackctl score` counts the hard primaries of the truth, so this labels the chosen ones as such."""
        path = self.truth / "particles.csv"
        with path.open() as file:
            rows = list(csv.DictReader(file))
        for row in rows:
            is_chosen = int(row["layers"]) >= 4 and chosen(float(row["pt"]), abs(float(row["tip"])))
            row.update(primary=int(is_chosen), pt=1)
        with path.open("w") as file:
            writer = csv.DictWriter(file, rows[0])
            writer.writeheader()
            writer.writerows(rows)
        return parse_scores(run(self.trackctl, "score", self.truth, self.results, "--json"))["efficiency"]
