"""The installed Debian package, used from outside the source tree."""

import ctypes.util
import os
import pwd
import re
import shlex
import subprocess
from pathlib import Path

import pytest

from conftest import DEADLINE_S, run, running

EXAMPLES = Path("/usr/share/trackd/examples")


@pytest.fixture(autouse=True)
def outside_the_tree(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_the_unit_verifies_without_a_word():
    # It exits 0 in spite of warnings.
    done = subprocess.run(
        ["systemd-analyze", "verify", "trackd@gpu0.service"], capture_output=True, text=True
    )
    assert (done.returncode, done.stdout + done.stderr) == (0, "")


def test_the_unit_is_hardened():
    unit = "/usr/lib/systemd/system/trackd@.service"
    assert " OK " in run("systemd-analyze", "security", "--offline=true", "--threshold=20", unit)
    assert pwd.getpwnam("trackd").pw_shell.endswith("nologin")


def test_the_unit_may_make_device_nodes_but_the_daemon_may_not():
    lines = Path("/usr/lib/systemd/system/trackd@.service").read_text().splitlines()
    assert {"DeviceAllow=char-nvidia* rwm", "CapabilityBoundingSet="} <= set(lines)


def test_the_rpm_holds_what_the_deb_does_and_keeps_an_edited_configuration():
    (rpm,) = (Path(__file__).parents[3] / "build").glob("trackd-*.rpm")
    in_deb = {name for name in run("dpkg", "--listfiles", "trackd").split() if Path(name).is_file()}
    missing = in_deb - set(run("rpm", "--query", "--package", "--list", rpm).split())
    assert missing == {"/usr/share/doc/trackd/changelog.gz", "/usr/share/doc/trackd/copyright"}
    flags = run("rpm", "--query", "--package", "--queryformat", "[%{FILEFLAGS:fflags} %{FILENAMES}\n]", rpm)
    assert "cn /etc/trackd/gpu0.yaml" in flags.splitlines()
    assert "systemd-sysusers trackd.conf" in run("rpm", "--query", "--package", "--scripts", rpm)


@pytest.mark.skipif(ctypes.util.find_library("cuda") is not None, reason="a driver is installed")
def test_a_missing_driver_is_named_with_the_version_needed(sample):
    command = ["trackctl", "reco", sample, "--backend", "cuda", "--csv", "results"]
    done = subprocess.run(command, capture_output=True, text=True, timeout=DEADLINE_S)
    assert re.search(r"no NVIDIA driver is installed.*needs driver (525|580)", done.stderr)


def test_the_packaged_configuration_is_valid_and_fails_loudly_without_a_gpu():
    command = ["trackd", "--config", "/etc/trackd/gpu0.yaml"]
    run(*command, "--check")
    assert "\nbackend: cuda\n" in run(*command, "--print-config")
    no_gpu = {**os.environ, "CUDA_VISIBLE_DEVICES": "", "RUNTIME_DIRECTORY": ".", "STATE_DIRECTORY": "."}
    done = subprocess.run(command, capture_output=True, text=True, env=no_gpu, timeout=DEADLINE_S)
    assert done.returncode not in (0, 78) and "CUDA" in done.stderr


def test_every_command_has_a_man_page_with_every_option():
    names = re.findall(r"^  ([a-z]+)  ", run("trackctl", "--help"), re.MULTILINE)
    assert {"reco", "replay", "tail"} <= set(names)
    for command in [["trackd"], ["trackctl"], *(["trackctl", name] for name in names)]:
        page = run("man", "-".join(command), env={**os.environ, "MANWIDTH": "400", "LC_ALL": "C"})
        assert f"{'-'.join(command)} - " in page
        for option in re.findall(r"--[a-z-]+", run(*command, "--help")):
            assert option in page


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("trackctl rep", ["replay"]),
        ("trackctl reco --con", ["--conditions", "--config"]),
        ("trackctl reco --backend c", ["cpu", "cuda"]),
        ("trackctl reco --csv ", []),
        ("trackd --p", ["--print-config"]),
    ],
)
def test_completion(line, expected):
    words = line.split(" ")
    script = f"""source /usr/share/bash-completion/completions/{words[0]}
        COMP_WORDS=({shlex.join(words)}) COMP_CWORD={len(words) - 1}
        _trackd {shlex.join([words[0], words[-1], words[-2]])}
        echo "${{COMPREPLY[@]}}" """
    assert sorted(run("bash", "-c", script).split()) == expected


def build_with_cmake():
    run("cmake", "-S", EXAMPLES, "-B", ".", "-DCMAKE_C_FLAGS=-Wall -Wextra -Werror")
    run("cmake", "--build", ".")


def build_with_pkg_config():
    flags = run("pkg-config", "--cflags", "--libs", "trackd-client").split()
    for name in ("publisher", "subscriber"):
        run("cc", EXAMPLES / f"{name}.c", "-o", name, *flags)


@pytest.mark.parametrize("build", [build_with_cmake, build_with_pkg_config])
def test_the_example_programs_feed_and_read_the_daemon(build, daemon, sample):
    build()
    with (
        running("./subscriber", daemon.output, "5", stdout=subprocess.PIPE) as subscriber,
        sample.open() as raw,
    ):
        run("./publisher", daemon.input, stdin=raw)
        printed = subscriber.communicate(timeout=DEADLINE_S)[0]
    assert sorted(re.findall(r"event (\d): \d{3,} tracks", printed)) == list("12345"), printed


def test_the_headers_compile_as_cxx():
    for header in Path("/usr/include/trackd").iterdir():
        run("c++", "-fsyntax-only", "-Wall", "-Werror", "-x", "c++", header)
