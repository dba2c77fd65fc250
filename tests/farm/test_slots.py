"""How nodes come by their slots."""

import json
import re
import signal
import subprocess

import pytest

from conftest import DEADLINE_S, wait_for
from farm_fixture import Farm, http


def test_slots_follow_the_nodes_and_move_no_more_than_they_must(make_farm):
    farm = make_farm(slots=7)
    farm.start_etcd()
    for node_id in (1, 2):
        farm.start_node(node_id, farm={"lease_s": 3})
    before = farm.await_shares()
    farm.start_node(4_000_000_000)
    after = farm.await_shares()
    assert all(set(after[node_id]) <= set(before[node_id]) for node_id in before)
    farm.end_node(1)
    assert all(set(slots) >= set(after[node_id]) for node_id, slots in farm.await_shares().items())

    farm.nodes[2].send_signal(signal.SIGSTOP)
    farm.await_shares([4_000_000_000])
    farm.nodes[2].send_signal(signal.SIGCONT)
    farm.await_shares()
    assert "lease had run out" in farm.log("node2")


def test_a_node_waits_for_etcd_and_keeps_its_slots_without_it(make_farm, light_events):
    farm = make_farm(http={})
    farm.start_node(1, farm={"etcd": [farm.peer_url, farm.url]})
    wait_for(lambda: "cannot reach etcd" in farm.log("node1"))
    page = re.search(r"http://[0-9.:]+/", farm.log("node1")).group()
    assert http(page + "healthz") == (503, "not in its farm\n")
    refusal = farm.ask()
    assert refusal.returncode == 69
    assert f"cannot reach etcd at {farm.url}" in refusal.stderr

    farm.start_etcd()
    farm.await_shares()
    farm.etcd.kill()
    wait_for(lambda: "trackd_farm_etcd_up 0" in http(page + "metrics")[1])
    assert http(page + "healthz") == (200, "ok\n")
    assert "trackd_farm_held_slots 6" in http(page + "metrics")[1]
    farm.start_reader()
    farm.start_sources(light_events, 30, "--section-events", 10)
    farm.await_sources()
    farm.check_each_event_came_once(30)

    farm.start_etcd()
    wait_for(lambda: farm.sections()["ended"])
    assert [row["results"] for row in farm.sections()["sections"]][:3] == [10, 10, 10]


def test_a_node_that_does_not_fit_takes_no_slots_and_says_why(make_farm):
    farm = make_farm()
    farm.start_etcd()
    first = farm.start_node(1)
    farm.await_shares()
    farm.start_node(2, farm={"slots": 8})
    farm.start_node(3, node_id=1)
    wait_for(lambda: "farm.slots is 8 here, but 6 on the other nodes" in farm.log("node2"))
    wait_for(lambda: "node_id 1 is taken" in farm.log("node3"))
    assert [farm.node_status(node)["farm"]["held_slots"] for node in (1, 2, 3)] == [6, 0, 0]
    assert "fault: farm.slots is 8 here" in farm.ask().stdout

    assert farm.end_node(2, signal.SIGTERM) == 0
    first.terminate()
    wait_for(lambda: farm.node_status(3)["farm"]["held_slots"] == 6)


def test_a_drain_does_not_wait_for_an_etcd_that_hangs(make_farm):
    farm = make_farm()
    farm.start_etcd()
    for node_id in (1, 2):
        farm.start_node(node_id)
    farm.await_shares()
    farm.etcd.send_signal(signal.SIGSTOP)
    assert farm.end_node(1, signal.SIGTERM) == 0


@pytest.mark.parametrize(
    ("farm", "more", "message"),
    [
        ({"etcd": []}, {}, "needs both 'etcd'"),
        ({"slots": 0}, {}, "needs both 'etcd'"),
        ({"slots": 1025}, {}, "1024"),
        ({"etcd": "http://127.0.0.1:1"}, {}, "expected a list"),
        ({"etcd": ["127.0.0.1:1"]}, {}, "is not http://HOST:PORT"),
        ({"etcd": ["http://127.0.0.1:1,http://127.0.0.1:2"]}, {}, "is not http://HOST:PORT"),
        ({"etcd": ["http://me:secret@127.0.0.1:1"]}, {}, "use 'user' and 'password_file'"),
        ({"etcd": ["http://127.0.0.1:1"] * 9}, {}, "the most is 8"),
        ({"name": "a/b"}, {}, "letters, digits"),
        ({"user": "me"}, {}, "go together"),
        ({"user": "me", "password_file": "absent"}, {}, "password_file: cannot open"),
        ({"user": "me", "password_file": "/dev/null"}, {}, "must be the password"),
        ({"ca_file": "node1.yaml"}, {}, "is not https://"),
        ({"etcd": ["https://127.0.0.1:1"], "ca_file": "absent"}, {}, "ca_file: cannot read"),
        ({}, {"slots": [0]}, "gets its slots through etcd"),
        ({}, {"inputs": [{"endpoint": "ipc://in", "socket": "pull"}]}, "only sub inputs"),
    ],
)
def test_a_mistake_in_the_file_is_named(tmp_path, farm, more, message):
    command = ["trackd", "--check", "--config", Farm(tmp_path).configure(1, farm, **more)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=DEADLINE_S)
    assert done.returncode == 78
    assert message in done.stderr
    assert "secret" not in done.stderr


def test_the_printed_configuration_reads_back(tmp_path):
    servers = ["http://127.0.0.1:1", "https://[::1]:2/"]
    config = Farm(tmp_path).configure(1, {"etcd": servers})
    printed = subprocess.check_output(["trackd", "--print-config", "--config", config], text=True)
    assert f"etcd: {json.dumps(servers)}" in printed
    config.write_text(printed)
    assert subprocess.check_output(["trackd", "--print-config", "--config", config], text=True) == printed
