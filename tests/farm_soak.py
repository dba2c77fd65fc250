"""Four sources, four nodes, a reader and etcd, while one thing after another goes wrong.

    PATH=build/bin:$PATH python3 tests/farm_soak.py SECONDS [SEED]

It runs in network namespaces of its own, with one for each node, and prints its figures as JSON. Each fault
happens at least once, however short the time.
"""

import json
import os
import random
import re
import signal
import sys
import tempfile
import time
from collections import Counter, defaultdict
from pathlib import Path

from conftest import DEADLINE_S, run, wait_for
from farm_fixture import SAMPLE_EVENTS, Farm, light_sample

RATE_HZ = 40
SECTION_EVENTS = 200
SOURCE_MEMORY = "96KiB"  # so little that a dead node stalls the sources, each at another event
LASTING_NODE = 1  # never restarted, so that its memory shows a leak
SHORTEST_MEMORY_CHECK_S = 300  # each half must see every fault


def own_memory_mib(process):
    status = Path(f"/proc/{process.pid}/status").read_text()
    return sum(map(int, re.findall(r"^Rss(?:Anon|Shmem):\s+(\d+)", status, re.MULTILINE))) / 1024


class Soak:
    def __init__(self, farm, seed):
        self.farm, self.random = farm, random.Random(seed)
        self.hosts = {}  # a process in each node's namespace
        self.faults, self.takeovers_s = Counter(), defaultdict(list)
        self.memory_mib = defaultdict(list)
        self.rows_before_kills = set()
        run("sh", "-ec", f"ip link add name lan up type bridge; ip address add {farm.host}/24 dev lan")

    def enter(self, node_id):
        return ["nsenter", "--net", "--target", str(self.hosts[node_id].pid)]

    def start_node(self, node_id):
        if node_id not in self.hosts:
            host = self.hosts[node_id] = self.farm.start("hosts", "unshare", "--net", "sleep", "infinity")
            wait_for(lambda: os.readlink(f"/proc/{host.pid}/ns/net") != os.readlink("/proc/self/ns/net"))
            run(*f"ip link add name port{node_id} type veth peer name eth0 netns {host.pid}".split())
            run("ip", "link", "set", f"port{node_id}", "master", "lan", "up")
            address = f"{self.farm.host.rpartition('.')[0]}.{10 + node_id}/24"
            run(*self.enter(node_id), "sh", "-ec", f"ip address add {address} dev eth0; ip link set eth0 up")
        self.farm.start_node(node_id, *self.enter(node_id))

    def any_node(self, *spared):
        return self.random.choice([node_id for node_id in self.farm.nodes if node_id not in spared])

    def await_takeover(self, fault, node_id):
        start = time.monotonic()
        others = [other for other in self.farm.nodes if other != node_id]
        wait_for(
            lambda: sum(self.farm.node_status(n)["farm"]["held_slots"] for n in others) >= self.farm.slots
        )
        self.takeovers_s[fault].append(round(time.monotonic() - start, 1))

    def kill_node(self):
        node_id = self.any_node(LASTING_NODE)
        self.farm.end_node(node_id)
        self.await_takeover("kill", node_id)
        self.start_node(node_id)

    def freeze_node(self):
        node_id = self.any_node()
        self.farm.nodes[node_id].send_signal(signal.SIGSTOP)
        self.await_takeover("freeze", node_id)
        time.sleep(self.random.uniform(0, 2))
        self.farm.nodes[node_id].send_signal(signal.SIGCONT)

    def cut_node_off(self):
        node_id = self.any_node()
        run("ip", "link", "set", f"port{node_id}", "nomaster")
        self.await_takeover("cut", node_id)
        time.sleep(self.random.uniform(0, 2))
        run("ip", "link", "set", f"port{node_id}", "master", "lan")

    def cut_node_off_briefly(self):
        port = f"port{self.any_node()}"
        run("ip", "link", "set", port, "nomaster")
        time.sleep(self.random.uniform(1, 4.5))
        run("ip", "link", "set", port, "master", "lan")

    def add_node_and_drain_another(self):
        self.start_node(min(set(range(1, 6)) - set(self.farm.nodes)))
        self.farm.await_shares()
        node_id = self.any_node(LASTING_NODE)
        answer = self.farm.ask("drain", "--node", node_id)
        assert answer.returncode == 0, answer.stdout + answer.stderr
        assert self.farm.nodes.pop(node_id).wait(DEADLINE_S) == 0

    def kill_reader(self):
        self.farm.reader.kill()
        self.farm.reader.wait()
        self.rows_before_kills |= {int(row["event"]) for row in list(self.farm.rows())[-1:]}
        time.sleep(self.random.uniform(0, 3))
        self.farm.start_reader()

    def stop_etcd(self):
        self.farm.etcd.kill()
        self.farm.etcd.wait()
        self.await_data(6 * RATE_HZ)
        self.farm.start_etcd()

    def freeze_etcd(self):
        self.farm.etcd.send_signal(signal.SIGSTOP)
        self.await_data(6 * RATE_HZ)
        self.farm.etcd.send_signal(signal.SIGCONT)

    def has_data(self):
        return all(source.poll() is None for source in self.farm.sources)

    def await_data(self, count):
        wanted = self.farm.result_count() + count
        wait_for(lambda: not self.has_data() or self.farm.result_count() >= wanted)

    def note_memory(self):
        lasting = {
            "node": self.farm.nodes[LASTING_NODE],
            "source": self.farm.sources[0],
            "reader": self.farm.reader,
        }
        for name, process in lasting.items() if self.has_data() else ():
            self.memory_mib[name].append(own_memory_mib(process))

    def go_wrong(self):
        kinds = [self.kill_node, self.freeze_node, self.cut_node_off, self.cut_node_off_briefly]
        kinds += [self.add_node_and_drain_another, self.kill_reader, self.stop_etcd, self.freeze_etcd]
        while self.has_data() or not self.faults:
            for fault in self.random.sample(kinds, len(kinds)):
                if self.has_data() or fault.__name__ not in self.faults:
                    print(time.strftime("%T"), fault.__name__, file=sys.stderr, flush=True)
                    fault()
                    self.faults[fault.__name__] += 1
                    self.farm.await_shares()
                    self.await_data(RATE_HZ // 2)
                    self.note_memory()

    def check_results(self, events):
        """A reader that is killed may store its last result once more."""
        rows = list(self.farm.rows())
        counts = Counter(int(row["event"]) for row in rows)
        repeats = [number for number in self.rows_before_kills if counts[number] == 2]
        counts.subtract(repeats)
        assert counts == Counter(range(1, events + 1)), [n for n in range(1, events + 1) if counts[n] != 1]
        assert not [row for row in rows if row["status"] != "ok" or row["incomplete"] != "0"]
        assert len({(int(row["event"]) % SAMPLE_EVENTS, row["hash"]) for row in rows}) == SAMPLE_EVENTS
        return len(repeats)

    def peaks_mib(self):
        """In each half of the time."""
        halves = {name: (mib[: len(mib) // 2], mib[len(mib) // 2 :]) for name, mib in self.memory_mib.items()}
        return {name: [round(max(half, default=0), 1) for half in both] for name, both in halves.items()}


def soak(folder, seconds, seed):
    events = seconds * RATE_HZ
    with Farm(folder, sources=4, slots=12, host="192.0.2.1") as farm:
        trial = Soak(farm, seed)
        farm.start_etcd()
        farm.start_reader()
        options = ("--rate", RATE_HZ, "--section-events", SECTION_EVENTS, "--memory", SOURCE_MEMORY)
        farm.start_sources(light_sample(folder), events, *options)
        for node_id in range(1, 5):
            trial.start_node(node_id)
        farm.await_shares()
        trial.go_wrong()
        farm.await_sources()
        repeats = trial.check_results(events)
        wait_for(lambda: farm.ask("sections").returncode == 0 and farm.sections()["ended"])
        figures = {"events": events, "repeats_after_a_reader_was_killed": repeats, "faults": trial.faults}
        figures |= {"complete_sections": len(farm.sections()["sections"]), "takeover_s": trial.takeovers_s}
        print(json.dumps({**figures, "peak_mib_of_each_half": trial.peaks_mib()}))
        for name, (first, second) in trial.peaks_mib().items():
            assert seconds < SHORTEST_MEMORY_CHECK_S or second <= 1.1 * first, f"the {name}'s memory grows"
        assert [farm.end_node(node_id, signal.SIGTERM) for node_id in list(farm.nodes)] == [0] * 4


if __name__ == "__main__":
    if not 2 <= len(sys.argv) <= 3:
        sys.exit(__doc__)
    if "TRACKD_SOAK_HAS_NETWORK" not in os.environ:
        os.environ["TRACKD_SOAK_HAS_NETWORK"] = "1"
        os.execvp("unshare", ["unshare", "--map-root-user", "--net", sys.executable, *sys.argv])
    run("ip", "link", "set", "lo", "up")
    logs = Path(tempfile.mkdtemp(prefix="trackd-soak-"))
    print(f"The logs are in {logs} until it has passed", file=sys.stderr)
    soak(logs, int(sys.argv[1]), int(sys.argv[2]) if len(sys.argv) > 2 else 1)
    run("rm", "-r", logs)
