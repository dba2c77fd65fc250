import re
import subprocess

import numpy as np

from conftest import DEADLINE_S, run, running

EVENTS = 40


def accepted_events(daemon, folder, *collisions):
    run("trackctl", "simulate", "--events", str(EVENTS), "--pileup", "2", "--out", folder, *collisions)
    with running("displaced_trigger", daemon.output, stdout=subprocess.PIPE) as trigger:
        run("trackctl", "replay", folder / "raw.bin", "--endpoint", daemon.input, "--events", str(EVENTS))
        daemon.process.terminate()
        printed = trigger.communicate(timeout=DEADLINE_S)[0]
    accepted = [int(number) for number in re.findall(r"accept run \d+ event (\d+)", printed)]
    assert trigger.returncode == 0 and f"accepted {len(accepted)} of {EVENTS} events" in printed
    return accepted


def test_it_accepts_events_with_displaced_decays(daemon, tmp_path):
    accepted = accepted_events(daemon, tmp_path)
    truth = np.genfromtxt(tmp_path / "particles.csv", delimiter=",", names=True)
    displaced = truth[(truth["primary"] == 0) & (truth["pt"] > 1.4) & (abs(truth["tip"]) > 0.002)]
    assert len(accepted) >= EVENTS / 4
    assert all(np.sum(displaced["event"] == number) >= 2 for number in accepted)


def test_it_rejects_prompt_muons(daemon, tmp_path):
    assert accepted_events(daemon, tmp_path, "--muons", "20") == []
