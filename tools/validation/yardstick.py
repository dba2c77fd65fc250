"""Runs trackctl on the yardstick's simulated samples, and knows the figures that it must reach."""

import json
import math
import random
import shutil
import struct
import subprocess
import sys
from dataclasses import dataclass, replace
from pathlib import Path

Scores = dict[str, float]

PULLS = ("pull_qoverpt", "pull_phi", "pull_cot_theta", "pull_tip", "pull_zip")
RESOLUTIONS = ("resolution_pt_relative", "resolution_tip_um", "resolution_zip_um")
RESOLUTION_ALLOWANCE = 1.03  # times the peer's

ROC_SLOTS = 57600
BAD_ROC_FLAGS_OFFSET = 1382400  # in cablingMap.bin


@dataclass(frozen=True)
class Sample:
    name: str  # also that of the peer's figures, if the yardstick has them
    options: str  # of the yardstick's simulator
    events: int
    beam_spot_cm: tuple[float, float, float] | None = None
    dead_chip_fraction: float = 0


PILEUP_50 = Sample("pileup50", "--pileup 50 --seed 1", 200)
PILEUP_80 = Sample("pileup80", "--pileup 80 --seed 2", 50)
PILEUP_200 = Sample("pileup200", "--pileup 200 --seed 3", 10)
MUONS = {pt: Sample(f"muons{pt}", f"--muons 10 --pt {pt} --seed 4", 500) for pt in (1, 10, 100)}
OTHER_SEED = Sample("other-seed", "--pileup 50 --seed 11", 200)
DISPLACED_BEAM = replace(OTHER_SEED, name="displaced-beam", beam_spot_cm=(0.1, -0.08, 1.5))
DEAD_CHIPS = replace(OTHER_SEED, name="dead-chips", dead_chip_fraction=0.03)

# The least and the most that each score may be with the default settings.
REQUIRED: dict[str, dict[str, tuple[float, float]]] = {
    PILEUP_50.name: {
        "efficiency": (0.925, 1),
        "fake_rate": (0, 0.08),
        "fake_rate_all": (0, 0.12),
        "duplicate_rate_all": (0, 0.005),
        "efficiency_low_pt": (0.80, 1),
        "efficiency_high_pt": (0.88, 1),
        "efficiency_displaced": (0.92, 1),
        "vertex_efficiency": (0.843, 1),
        "vertex_fake_rate": (0, 0.072),
        **dict.fromkeys(PULLS, (0.85, 1.2)),
    },
    PILEUP_80.name: {"efficiency": (0.905, 1), "fake_rate": (0, 0.12)},
    PILEUP_200.name: {"efficiency": (0.75, 1), "fake_rate": (0, 0.30)},
    MUONS[10].name: dict.fromkeys(PULLS, (0.85, 1.2)),
}


def run(*command: object) -> str:
    """Returns the output of a command that must succeed."""
    words = [str(word) for word in command]
    done = subprocess.run(words, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        raise RuntimeError(f"{' '.join(words)} failed:\n{done.stdout}{done.stderr}")
    return done.stdout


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
class Yardstick:
    data: Path  # holds yardstick/ and cms-open-data/
    work: Path  # a sample that is already there is used again
    trackctl: str = "trackctl"

    def peer_scores(self, name: str) -> Scores:
        scores: Scores = json.loads((self.data / f"yardstick/peer/{name}.json").read_text())
        return scores

    def simulator(self) -> Path:
        program = self.work / "simulate"
        if not program.exists():
            self.work.mkdir(parents=True, exist_ok=True)
            run("cc", "-O2", self.data / "yardstick/simulate.c", "-lm", "-o", program)
        return program

    def conditions(self, sample: Sample) -> Path:
        published = self.data / "cms-open-data/conditions"
        if not sample.beam_spot_cm and not sample.dead_chip_fraction:
            return published
        folder = self.work / f"{sample.name}-conditions"
        folder.mkdir(parents=True, exist_ok=True)
        for path in published.iterdir():
            shutil.copyfile(path, folder / path.name)
        if sample.beam_spot_cm:
            move_beam_spot(folder, sample.beam_spot_cm)
        kill_chips(folder, sample.dead_chip_fraction)
        return folder

    def truth(self, sample: Sample) -> Path:
        folder = self.work / f"{sample.name}-{sample.events}"
        if not folder.exists():
            unfinished = folder.with_suffix(".part")
            options = ["--events", sample.events, *sample.options.split(), "--out", unfinished]
            run(self.simulator(), "--conditions", self.conditions(sample), *options)
            unfinished.rename(folder)
        return folder

    def results(self, sample: Sample, config: Path | None = None) -> Path:
        """Where `score` leaves trackctl's CSV files."""
        return self.work / f"{sample.name}-{sample.events}-{config.stem if config else 'default'}"

    def score(self, sample: Sample, config: Path | None = None) -> Scores:
        truth, results = self.truth(sample), self.results(sample, config)
        options = ["--conditions", self.conditions(sample), *(["--config", config] if config else [])]
        run(self.trackctl, "reco", truth / "raw.bin", *options, "--csv", results)
        scores = json.loads(run(sys.executable, self.data / "yardstick/score.py", truth, results, "--json"))
        return {name: math.nan if value is None else value for name, value in scores.items()}

    def required(self, name: str) -> dict[str, tuple[float, float]]:
        if name != PILEUP_50.name:
            return REQUIRED.get(name, {})
        peer = self.peer_scores(name)
        return REQUIRED[name] | {key: (0, RESOLUTION_ALLOWANCE * peer[key]) for key in RESOLUTIONS}


def shortfalls(scores: Scores, required: dict[str, tuple[float, float]]) -> list[str]:
    return [
        f"{key} is {scores[key]:g}, not {least:g} to {most:g}"
        for key, (least, most) in required.items()
        if not least <= scores[key] <= most
    ]
