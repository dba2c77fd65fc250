import json
import subprocess
import sys
from pathlib import Path

import pytest

from conftest import run


def test_a_short_soak_survives_every_fault(make_farm):
    if subprocess.run(
        ["unshare", "--map-root-user", "--net", "ip", "link", "add", "type", "veth"]
    ).returncode:
        pytest.skip("needs network namespaces")
    figures = json.loads(run(sys.executable, Path(__file__).parents[1] / "farm_soak.py", "40", timeout=900))
    assert figures["events"] == 1600 and len(figures["faults"]) == 8
