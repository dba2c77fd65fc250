"""Fixtures of the Python tests. They run the trackd and trackctl that PATH finds."""

import contextlib
import re
import shutil
import subprocess
import time

import pytest

DEADLINE_S = 120


def wait_for(condition):
    """Returns the first true value of `condition()`."""
    deadline = time.monotonic() + DEADLINE_S
    while not (value := condition()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.05)
    return value


def run(*command, timeout=DEADLINE_S, **options):
    """The output of a command that must succeed."""
    done = subprocess.run(command, capture_output=True, text=True, timeout=timeout, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@contextlib.contextmanager
def running(*command, **options):
    with subprocess.Popen(command, text=True, **options) as process:
        try:
            yield process
        finally:
            process.kill()


class Daemon:
    """Its output blocks, so a subscriber that comes late misses nothing."""

    def __init__(
        self,
        folder,
        output_name="out",
        output_keys="overload: block",
        more_config="",
        input=None,
        output=None,
    ):
        self.input, self.output = input or f"ipc://{folder}/in", output or f"ipc://{folder}/{output_name}"
        self.config, self.log = folder / "trackd.yaml", folder / "trackd.log"
        self.config.write_text(
            f"inputs: [{{endpoint: '{self.input}'}}]\n"
            f"outputs: [{{endpoint: '{self.output}', {output_keys}}}]\n"
            "backend: cpu\nstreams: 2\ncontrol: {socket: control}\nfaults: {directory: saved}\n" + more_config
        )

    @contextlib.contextmanager
    def started(self):
        with self.log.open("w") as log, running("trackd", "--config", self.config, stderr=log) as process:

            def announced_url():
                assert process.poll() is None, self.log.read_text()
                return re.search(r"http://[0-9.:]+/", self.log.read_text())

            self.process = process
            self.url = wait_for(announced_url).group()
            yield self


@pytest.fixture
def daemon(tmp_path_factory):
    with Daemon(tmp_path_factory.mktemp("d")).started() as started:  # an ipc path must be short
        yield started


@pytest.fixture(scope="session")
def sample(tmp_path_factory):
    """A raw.bin of five simulated events."""
    folder = tmp_path_factory.mktemp("sample")
    run("trackctl", "simulate", "--events", "5", "--out", folder)
    return folder / "raw.bin"


@pytest.fixture(scope="session")
def light_events(tmp_path_factory):
    from farm_fixture import light_sample

    return light_sample(tmp_path_factory.mktemp("light"))


@pytest.fixture
def make_farm(tmp_path_factory):
    """Makes farms, which end with the test."""
    from farm_fixture import Farm

    if not shutil.which("etcd"):
        pytest.skip("needs etcd")
    with contextlib.ExitStack() as farms:
        yield lambda **options: farms.enter_context(Farm(tmp_path_factory.mktemp("f"), **options))
