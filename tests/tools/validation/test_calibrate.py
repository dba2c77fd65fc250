"""A beam that has moved and modules that are hot or dead: noticed, calibrated and reloaded."""

import re
import subprocess
import urllib.request

import numpy as np
import pytest

from conftest import Daemon, run, running, wait_for

BEAM_CM = [0.06, -0.04, 2.5]
HOT, DEAD = 200, 20
EVENTS = 40


def simulate_in(folder, beam_cm):
    """Digis from a beam at this place. Their rows are event, module, u, v, charge."""
    run("trackctl", "detector", "--export", folder / "detector")
    description = folder / "detector/detector.yaml"
    description.write_text(re.sub(r"beam_spot_cm:.*", f"beam_spot_cm: {beam_cm}", description.read_text()))
    run(
        "trackctl",
        "simulate",
        "--conditions",
        description,
        "--events",
        str(EVENTS),
        "--pileup",
        "15",
        "--table",
        "--no-truth",
        "--out",
        folder,
    )
    return np.loadtxt(folder / "digis.csv", delimiter=",", skiprows=1)


def save(digis, path):
    np.savetxt(
        path,
        digis[np.argsort(digis[:, 0], kind="stable")],
        "%d",
        ",",
        header="event,module,u,v,charge",
        comments="",
    )
    return path


@pytest.fixture(scope="module")
def troubled(tmp_path_factory):
    folder = tmp_path_factory.mktemp("t")
    digis = simulate_in(folder, BEAM_CM)
    noise = [(event, HOT, 3 * i, 7 * i, 20000) for event in range(1, EVENTS + 1) for i in range(50)]
    return save(np.concatenate([digis[digis[:, 1] != DEAD], noise]), folder / "troubled.csv")


def warnings(raw, folder, *options):
    command = ["trackctl", "reco", raw, "--csv", folder, "--tables", "events", *options]
    return subprocess.run(command, capture_output=True, text=True, check=True).stderr


def check_calibration(text):
    values = re.sub("#.*", "", text).split("masked_modules")
    beam_cm, masked = ([float(word) for word in re.findall(r"-?[\d.]+", part)] for part in values)
    assert beam_cm[:2] == pytest.approx(BEAM_CM[:2], abs=0.002) and beam_cm[2] == pytest.approx(
        BEAM_CM[2], abs=0.7
    )
    assert masked == [HOT, DEAD]


def test_calibrating_on_a_file_ends_the_warning(troubled, tmp_path):
    assert "the beam is 0.7" in warnings(troubled, tmp_path)
    run("trackctl", "calibrate", troubled, "--out", tmp_path / "calibration.yaml")
    check_calibration((tmp_path / "calibration.yaml").read_text())
    assert warnings(troubled, tmp_path, "--config", tmp_path / "calibration.yaml") == ""
    (tmp_path / "across.yaml").write_text(f"pixel: {{beam_spot_cm: {[*BEAM_CM[:2], 0]}}}")
    assert "in z" in warnings(troubled, tmp_path, "--config", tmp_path / "across.yaml")


def test_a_daemon_warns_is_calibrated_and_takes_the_result(troubled, tmp_path_factory):
    folder = tmp_path_factory.mktemp("c")
    calibrate = [
        "trackctl",
        "calibrate",
        "--socket",
        folder / "control",
        "--out",
        folder / "calibration.yaml",
    ]
    with Daemon(folder).started() as daemon:

        def play(number):
            with running(
                "trackctl",
                "replay",
                troubled,
                "--endpoint",
                daemon.input,
                "--events",
                str(EVENTS),
                "--run",
                number,
            ) as replay:
                run("trackctl", "tail", "--endpoint", daemon.output, "--until", "run-end", "--quiet")
                assert replay.wait() == 0
            with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(
                daemon.url + "metrics"
            ) as reply:
                return re.findall(r'pixel_modules{state="(?:dead|hot|masked)"} (\d+)', reply.read().decode())

        assert subprocess.run(calibrate, capture_output=True).returncode == 1
        assert play("1") == ["1", "1", "0"]
        wait_for(lambda: "the beam is" in daemon.log.read_text())
        run(*calibrate)
        check_calibration((folder / "calibration.yaml").read_text())
        daemon.config.write_text(
            daemon.config.read_text() + "calibration: calibration.yaml\npixel: {masked_modules: [5, 20]}\n"
        )
        run("trackctl", "reload", "--config", daemon.config)
        assert play("2") == ["0", "0", "3"]
        assert daemon.log.read_text().count("the beam is") == 1
