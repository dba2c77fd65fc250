"""trackctl farm."""

import json
import signal
import subprocess

import pytest

from conftest import DEADLINE_S, run, wait_for


def started(make_farm, **options):
    farm = make_farm(**options)
    farm.start_etcd()
    for node_id in (1, 2):
        farm.start_node(node_id)
    farm.await_shares()
    return farm


def test_status_shows_each_node_and_what_is_wrong(make_farm, light_events):
    farm = started(make_farm)
    shown = run("trackctl", "farm", "--config", farm.folder / "node1.yaml")
    assert shown.count(farm.node_status(1)["settings_hash"]) == 2
    assert f"fault: no source at {farm.inputs[0]}" in shown
    assert f"fault: no reader at {farm.output}" in shown
    assert "farm hlt: 2 nodes, 6 slots, 0.0 events/s" in shown

    farm.start_reader()
    farm.start_sources(light_events, 100_000, "--rate", 50)
    wait_for(lambda: all(node.get("events_per_s") and not node["faults"] for node in farm.status()["nodes"]))

    farm.configure(2, pixel={"min_hits": 4})
    run("trackctl", "reload", "--socket", farm.folder / "control2")
    answer = farm.ask("status")
    assert answer.returncode == 1
    assert "settings or conditions differ" in answer.stdout

    slots = farm.status()["nodes"][1]["slots"]
    farm.nodes[2].send_signal(signal.SIGSTOP)
    status = json.loads(farm.ask("--json", "--timeout", 1).stdout)
    assert not status["ok"]
    assert set(slots) <= set(status["unheld_slots"]) or len(status["nodes"]) == 1


def test_all_nodes_switch_at_the_named_section_or_none_does(make_farm, light_events):
    farm = started(make_farm)
    old = farm.node_status(1)["settings_hash"]
    farm.configure(1, pixel={"min_hits": 4})
    for pixel, message in [({"min_hits": "many"}, "node 2: "), ({}, "but node 2")]:
        farm.configure(2, pixel=pixel)
        refusal = farm.ask("reload")
        assert refusal.returncode == 78
        assert message in refusal.stderr
    farm.configure(2, pixel={"min_hits": 4})
    assert "needs --run" in farm.ask("reload", "--section", 3).stderr
    assert {node["settings_hash"] for node in farm.status()["nodes"]} == {old}

    answer = farm.ask("reload", "--run", 7, "--section", 3)
    assert answer.returncode == 0, answer.stderr
    new = farm.node_status(1)["settings_hash"]
    assert f"reloaded 2 of 2 nodes: settings {new}" in answer.stdout
    command = ["trackctl", "tail", "--bind", "--confirmed", "--endpoint", farm.output, "--json"]
    farm.start("reader", *command)
    farm.start_sources(light_events, 100_000, "--section-events", 12, "--rate", 50)
    wait_for(lambda: '"lumi_section":5' in farm.log("reader"))
    results = [json.loads(line) for line in farm.log("reader").splitlines()[:-1] if line.startswith("{")]
    assert {(result["lumi_section"] >= 3, result["settings_hash"]) for result in results} == {
        (False, old),
        (True, new),
    }
    assert "has already reached run 7" in farm.ask("reload", "--section", 2).stderr


def test_a_drain_loses_nothing_and_the_run_is_complete(make_farm, light_events):
    farm = started(make_farm, sources=2)
    farm.start_reader()
    farm.start_sources(light_events, 300, "--section-events", 50, "--rate", 50)
    wait_for(lambda: farm.result_count() >= 20)
    assert "has no node 3" in farm.ask("drain", "--node", 3).stderr
    answer = farm.ask("drain", "--node", 1)
    assert answer.returncode == 0, answer.stderr
    assert "node 1 stopped" in answer.stdout
    assert farm.nodes.pop(1).wait(DEADLINE_S) == 0
    farm.await_shares()
    farm.await_sources()
    farm.check_each_event_came_once(300)
    wait_for(lambda: farm.sections()["ended"])
    answer = farm.ask("sections", "--run", 7)
    assert answer.returncode == 0, answer.stdout
    assert "run 7 has ended: every announced event got a result in 6 of 6 sections" in answer.stdout
    assert "no section of run 8" in farm.ask("sections", "--run", 8).stderr


def test_no_section_is_complete_before_its_results_are_confirmed(make_farm, light_events):
    farm = started(make_farm)
    farm.start_sources(light_events, 100_000, "--section-events", 12, "--rate", 50)
    wait_for(lambda: farm.node_status(1)["sections_closed"] >= 8)
    assert farm.ask("sections").returncode == 1
    assert "sections" not in farm.sections()
    farm.start_reader()
    wait_for(lambda: [row for row in farm.sections().get("sections", []) if row["verdict"] == "complete"])
    assert not farm.sections()["ended"]


def test_results_that_were_dropped_are_missing(make_farm, light_events):
    farm = make_farm(delivery="unconfirmed")
    farm.settings["outputs"] = [
        {"endpoint": farm.output, "bind": False, "socket": "push", "overload": "drop"}
    ]
    farm.start_etcd()
    farm.start_node(1)
    farm.await_shares()
    farm.start_sources(light_events, 12, confirmed=False)
    wait_for(lambda: farm.sections()["ended"])
    assert farm.ask("sections").returncode == 1
    (row,) = farm.sections()["sections"]
    assert (row["verdict"], row["announced"], row["results"], row["dropped"]) == ("missing", 12, 0, 12)

    farm.start_reader("--pull", confirmed=False)
    wait_for(lambda: farm.node_status(1)["outputs"][0]["readers"] == 1)
    farm.await_sources()
    farm.start_sources(light_events, 12, run_number=8, confirmed=False)
    wait_for(lambda: farm.sections()["run"] == 8)
    assert farm.ask("sections").returncode == 0


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("", "--etcd URL"),
        ("stop --etcd http://127.0.0.1:1", "no action 'stop'"),
        ("drain --etcd http://127.0.0.1:1", "needs --node"),
        ("reload --node 1 --etcd http://127.0.0.1:1", "does not take --node"),
        ("--etcd 127.0.0.1:1", "is not http://"),
        ("--etcd http://127.0.0.1:1 --name " + "x" * 64, "longer than 63"),
    ],
)
def test_a_mistake_on_the_command_line_is_named(arguments, message):
    command = ["trackctl", "farm", *arguments.split()]
    done = subprocess.run(command, capture_output=True, text=True, timeout=DEADLINE_S)
    assert done.returncode == 64
    assert message in done.stderr
