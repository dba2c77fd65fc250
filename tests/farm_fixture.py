"""A real etcd, nodes, sources and a reader in one folder. None of the processes outlives it."""

import base64
import contextlib
import csv
import json
import signal
import socket
import subprocess
import urllib.error
import urllib.request
from collections import Counter

from conftest import DEADLINE_S, run, wait_for

SAMPLE_EVENTS = 7


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def http(url, request=None, context=None):
    """Returns the status and the text."""
    opener = urllib.request.build_opener(
        urllib.request.ProxyHandler({}), urllib.request.HTTPSHandler(context=context)
    )
    try:
        with opener.open(url, request and json.dumps(request).encode(), timeout=DEADLINE_S) as answer:
            return answer.status, answer.read().decode()
    except urllib.error.HTTPError as error:
        with error:
            return error.code, error.read().decode()
    except OSError:
        return None, ""


def encoded(text):
    return base64.b64encode(text.encode()).decode()


class Farm(contextlib.ExitStack):
    """With `host`, all links are TCP to that address. Otherwise only etcd's is, on loopback."""

    def __init__(self, folder, sources=1, slots=6, host=None, **settings):
        super().__init__()
        self.folder, self.slots, self.host = folder, slots, host or "127.0.0.1"
        links = [f"tcp://{host}:{5550 + i}" if host else f"ipc://{folder}/{i}" for i in range(sources + 1)]
        self.output, *self.inputs = links
        self.url, self.peer_url = f"http://{self.host}:{free_port()}", f"http://127.0.0.1:{free_port()}"
        self.access = {}
        self.settings = {
            "backend": "cpu",
            "streams": 1,
            "delivery": "confirmed",
            "inputs": [{"endpoint": endpoint} for endpoint in self.inputs],
            "outputs": [{"endpoint": self.output, "bind": False}],
            "building": {"sources": list(range(sources)) if sources > 1 else []},
            **settings,
        }
        self.nodes, self.readers = {}, 0

    def start(self, name, *command):
        with (self.folder / f"{name}.log").open("a") as log:
            process = self.enter_context(
                subprocess.Popen(["setpriv", "--pdeathsig=KILL", *map(str, command)], stdout=log, stderr=log)
            )
        self.callback(process.kill)
        return process

    def log(self, name):
        return (self.folder / f"{name}.log").read_text()

    def start_etcd(self, *options, context=None):
        self.etcd = self.start(
            "etcd",
            *("etcd", "--data-dir", self.folder / "etcd", "--listen-peer-urls", self.peer_url),
            *("--listen-client-urls", self.url, "--advertise-client-urls", self.url),
            *("--initial-advertise-peer-urls", self.peer_url, f"--initial-cluster=default={self.peer_url}"),
            *options,
        )

        def answers():
            assert self.etcd.poll() is None, self.log("etcd")
            return http(f"{self.url}/v3/lease/grant", {"TTL": 2}, context)[0] == 200

        wait_for(answers)

    def configure(self, node_id, /, farm=None, **settings):
        path = self.folder / f"node{node_id}.yaml"
        own = {
            "node_id": node_id,
            "farm": {"etcd": [self.url], "name": "hlt", "slots": self.slots, **self.access, **(farm or {})},
            "control": {"socket": f"control{node_id}"},
            "faults": {"directory": "saved"},
            "http": {"enabled": False},
        }
        config = {**own, **self.settings, **settings}
        path.write_text(json.dumps({key: value for key, value in config.items() if value is not None}))
        return path

    def start_node(self, node_id, /, *prefix, program="trackd", **settings):
        config = self.configure(node_id, **settings)
        self.nodes[node_id] = self.start(f"node{node_id}", *prefix, program, "--config", config)
        return self.nodes[node_id]

    def end_node(self, node_id, number=signal.SIGKILL):
        self.nodes[node_id].send_signal(number)
        return self.nodes.pop(node_id).wait(DEADLINE_S)

    def node_status(self, node_id):
        return json.loads(run("trackctl", "status", "--json", "--socket", self.folder / f"control{node_id}"))

    def ask(self, *arguments):
        """Runs `trackctl farm`."""
        access = [f"--{key.replace('_', '-')}={value}" for key, value in self.access.items()]
        command = ["trackctl", "farm", "--etcd", self.url, "--name", "hlt", *access, *map(str, arguments)]
        return subprocess.run(command, capture_output=True, text=True, timeout=DEADLINE_S)

    def status(self):
        return json.loads(self.ask("--json").stdout or '{"ok": false, "nodes": []}')

    def await_shares(self, node_ids=None):
        """Waits until these nodes share the slots evenly, and returns each one's slots."""

        def shares():
            status = self.status()
            held = {node["node_id"]: node["slots"] for node in status["nodes"]}
            counts = [len(slots) for slots in held.values()]
            is_settled = status["ok"] and set(held) == set(node_ids or self.nodes)
            return is_settled and sum(counts) == self.slots and max(counts) - min(counts) <= 1 and held

        return wait_for(shares)

    def start_reader(self, *options, confirmed=True):
        self.readers += 1
        name = f"reader{self.readers}"
        delivery = ["--confirmed", "--remember", self.folder / "had"] if confirmed else []
        command = ["trackctl", "tail", "--bind", "--endpoint", self.output, *delivery, *options]
        self.reader = self.start(name, *command, "--csv", self.folder / name, "--tables", "events")

    def start_sources(self, sample, events, *options, run_number=7, confirmed=True):
        """Each is a process of its own."""
        count = len(self.inputs)
        command = ["trackctl", "replay", sample, "--events", events, "--first-event", 1, "--run", run_number]
        command += ["--slots", self.slots, *options, *(["--confirmed"] if confirmed else [])]
        self.sources = [
            self.start(
                f"source{share}",
                *(*command, "--endpoint", endpoint),
                *(("--sources", count, "--share", share) if count > 1 else ()),
            )
            for share, endpoint in enumerate(self.inputs)
        ]

    def await_sources(self):
        for share, source in enumerate(self.sources):
            assert source.wait(DEADLINE_S) == 0, self.log(f"source{share}")

    def rows(self):
        """What the readers have written so far."""
        for path in sorted(self.folder.glob("reader*/events.csv"), key=lambda path: (len(str(path)), path)):
            with path.open() as file:
                yield from csv.DictReader(line for line in file if line.endswith("\n"))

    def result_count(self):
        return sum(path.read_bytes().count(b"\n") - 1 for path in self.folder.glob("reader*/events.csv"))

    def check_each_event_came_once(self, events):
        counts = Counter(int(row["event"]) for row in self.rows())
        assert [number for number in range(1, events + 1) if counts[number] != 1] == []
        assert len(counts) == events
        assert [row for row in self.rows() if row["status"] != "ok" or row["incomplete"] != "0"] == []

    def sections(self, *options):
        return json.loads(self.ask("sections", "--json", *options).stdout or '{"ended": false}')


def light_sample(folder):
    run("trackctl", "simulate", "--events", str(SAMPLE_EVENTS), "--pileup", "0", "--out", folder / "sample")
    return folder / "sample/raw.bin"
