"""The metrics and the status page, as Prometheus and a browser see them."""

import functools
import http.server
import json
import re
import socket
import subprocess
import threading
import urllib.parse
import urllib.request
from pathlib import Path

import pytest

from conftest import Daemon, run, running, wait_for

PROMETHEUS_FILES = Path(__file__).parents[3] / "config/prometheus"
EVENTS = 100
MARKUP = '<img src="x">'


def fetch(url):
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url) as reply:
        return reply.read().decode()


@pytest.fixture(scope="module")
def watched(tmp_path_factory):
    """A daemon that has had events, none with the first FED. Its output's name is markup."""
    folder = tmp_path_factory.mktemp("w")
    run("trackctl", "simulate", "--events", str(EVENTS), "--no-truth", "--out", folder)
    data, offset = bytearray((folder / "raw.bin").read_bytes()), 0
    while offset < len(data):
        count, offset = int.from_bytes(data[offset : offset + 4], "little"), offset + 4
        data[offset : offset + 4] = bytes(4)  # no such FED
        for _ in range(count):
            offset += 8 + int.from_bytes(data[offset + 4 : offset + 8], "little")
    (folder / "raw.bin").write_bytes(data)
    with Daemon(folder, MARKUP).started() as daemon:
        with running(
            "trackctl", "replay", folder / "raw.bin", "--endpoint", daemon.input, "--events", str(EVENTS)
        ):
            run("trackctl", "tail", "--endpoint", daemon.output, "--events", str(EVENTS))
        wait_for(lambda: f'trackd_passed_total{{level="events"}} {EVENTS}\n' in fetch(daemon.url + "metrics"))
        yield daemon


@pytest.fixture(scope="module")
def served(watched, tmp_path_factory):
    """The names of that daemon's metrics, and of those that only a farm's node has."""
    folder = tmp_path_factory.mktemp("f")
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        farm = f"farm: {{etcd: ['http://127.0.0.1:{unused.getsockname()[1]}'], slots: 1}}\n"
        with Daemon(folder, more_config=farm).started() as node:
            metrics = fetch(watched.url + "metrics") + fetch(node.url + "metrics")
    return set(re.findall(r"^trackd_\w+", metrics, re.MULTILINE))


def test_the_dashboard_has_valid_queries_of_metrics_that_exist(served, tmp_path):
    dashboard = json.loads((PROMETHEUS_FILES.parent / "grafana/trackd.json").read_text())
    queries = [target["expr"] for panel in dashboard["panels"] for target in panel["targets"]]
    assert set() < set(re.findall(r"trackd_\w+", " ".join(queries))) <= served
    rules = [{"record": f"q{i}", "expr": re.sub(r"\$__\w+", "1m", query)} for i, query in enumerate(queries)]
    (tmp_path / "rules.yml").write_text(json.dumps({"groups": [{"name": "dashboard", "rules": rules}]}))
    run("promtool", "check", "rules", tmp_path / "rules.yml")


def test_promtool_accepts_the_metrics(watched):
    assert run("promtool", "check", "metrics", input=fetch(watched.url + "metrics")) == ""


def test_the_alerts_fire_when_they_should_and_use_metrics_that_exist(served):
    run("promtool", "check", "config", PROMETHEUS_FILES / "prometheus.yml")
    run("promtool", "test", "rules", Path(__file__).with_name("alerts_test.yml"))
    assert set(re.findall(r"trackd_\w+", (PROMETHEUS_FILES / "alerts.yml").read_text())) <= served


def test_prometheus_scrapes(watched, tmp_path):
    config = (PROMETHEUS_FILES / "prometheus.yml").read_text()
    config = config.replace("127.0.0.1:9730", urllib.parse.urlsplit(watched.url).netloc).replace("15s", "1s")
    (tmp_path / "prometheus.yml").write_text(
        config.replace("alerts.yml", str(PROMETHEUS_FILES / "alerts.yml"))
    )
    with socket.create_server(("127.0.0.1", 0)) as probe:
        address = f"127.0.0.1:{probe.getsockname()[1]}"
    query = urllib.parse.quote('trackd_passed_total{job="trackd",level="events"}')

    def scraped():
        try:
            return json.loads(fetch(f"http://{address}/api/v1/query?query={query}"))["data"]["result"]
        except OSError:
            return None

    options = [f"--config.file={tmp_path}/prometheus.yml", f"--storage.tsdb.path={tmp_path}/data"]
    with running("prometheus", *options, f"--web.listen-address={address}", stderr=subprocess.DEVNULL):
        assert wait_for(scraped)[0]["value"][1] == str(EVENTS)


def render(url, profile):
    options = ["--headless", "--no-sandbox", "--disable-background-networking", "--no-proxy-server"]
    return run(
        "chromium", *options, f"--user-data-dir={profile}", "--virtual-time-budget=1500", "--dump-dom", url
    )


def test_the_page_shows_the_books_the_dead_modules_and_text_as_text(watched, tmp_path):
    page = render(watched.url, tmp_path)
    assert f"<td>events</td><td>{EVENTS}</td><td>{EVENTS}</td>" in page
    assert "&lt;img src=" in page and "<img" not in page
    assert page.count("<rect ") == 1856 and page.count('class="bars"') == 4
    silent_modules = page.count(": 0, against ")
    assert 0 < silent_modules < 64 and page.count('<rect class="dead"') == silent_modules
    assert "NaN" not in page and "undefined" not in page


def test_the_page_lists_hot_dead_and_masked_modules(watched, tmp_path):
    data = json.loads(fetch(watched.url + "page.json"))
    for module in data["modules"]:
        module[3] = {7: "hot", 8: "masked", 1184: "dead", 1185: "dead"}.get(module[0], "normal")
    (tmp_path / "page.json").write_text(json.dumps(data))
    for name in ("", "page.css", "page.js", "draw.js"):
        (tmp_path / (name or "index.html")).write_text(fetch(watched.url + name))
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        page = render(f"http://127.0.0.1:{server.server_port}/", tmp_path / "profile")
        server.shutdown()
    assert ">1 hot: 7<" in page and ">2 dead: 1184, 1185<" in page and ">1 masked: 8<" in page
