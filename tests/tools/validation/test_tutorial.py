import os
import re

from conftest import run
from farm_fixture import free_port
from samples import ROOT


def test_the_tutorial_leads_to_published_tracks(tmp_path):
    script = "".join(re.findall(r"```sh\n(.*?)```", (ROOT / "docs/tutorial.md").read_text(), re.DOTALL))
    # Its fixed ports may be in use here.
    ports = f"sed -i 's/:5550/:{(source := free_port())}/; s/:5560/:{(reader := free_port())}/' small.yaml\n"
    script = (
        script.replace(":5550", f":{source}")
        .replace(":5560 ", f":{reader} ")
        .replace("trackd --config", ports + "trackd --config")
    )
    environment = {**os.environ, "XDG_STATE_HOME": str(tmp_path)}
    printed = run(
        "bash",
        "-ec",
        "trap 'kill $(jobs -p) 2>/dev/null || true' EXIT\n" + script,
        cwd=tmp_path,
        env=environment,
        timeout=600,
    )
    assert float(re.search(r"^efficiency_3_layers\s+([\d.]+)", printed, re.MULTILINE)[1]) > 0.95
    assert float(re.search(r"^fake_rate_all\s+([\d.]+)", printed, re.MULTILINE)[1]) < 0.02
    published, reconstructed = (
        sorted((tmp_path / name / "tracks.csv").read_text().splitlines()) for name in ("published", "results")
    )
    assert published == reconstructed
    assert max(len(row.split(",")[15].split()) for row in published) > 6
