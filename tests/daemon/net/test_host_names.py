"""Host names, with a loopback and a hosts file of the test's own."""

import subprocess

import pytest

from conftest import run

SCRIPT = """
ip link set lo up && mount --bind hosts /etc/hosts || exit
trackctl replay "$1" --endpoint "tcp://$2:5550" --timeout 30 &
trackctl record got.rec --endpoint tcp://readout:5550 --events 5 --timeout 30
"""


@pytest.mark.parametrize(
    ("hosts", "address"), [("::1 readout\n", "[::1]"), ("::1 readout\n127.0.0.1 readout\n", "127.0.0.1")]
)
def test_a_name_is_reached_by_ipv6_if_it_has_no_other_address(tmp_path, sample, hosts, address):
    private = ["unshare", "--map-root-user", "--net", "--mount"]
    if subprocess.run([*private, "ip", "link"], capture_output=True).returncode != 0:
        pytest.skip("needs user namespaces and ip")
    (tmp_path / "hosts").write_text(hosts)
    run(*private, "sh", "-c", SCRIPT, "sh", sample, address, cwd=tmp_path)
