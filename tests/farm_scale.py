"""What a large farm costs: real daemons, a real etcd and idle sources on this host.

PATH=build/bin:$PATH python3 tests/farm_scale.py NODES SOURCES
"""

import json
import re
import resource
import sys
import tempfile
import time
from pathlib import Path

import zmq

from conftest import wait_for
from farm_fixture import Farm, http
from farm_soak import own_memory_mib

SECONDS = 10


def etcd_totals(farm):
    metrics = http(f"{farm.url}/metrics")[1]
    names = {
        "requests": "grpc_server_started_total",
        "bytes": "etcd_network_client_grpc_(?:sent|received)_bytes_total",
        "cpu_s": "process_cpu_seconds_total",
    }
    return {
        key: sum(map(float, re.findall(rf"^{name}\S* (\S+)", metrics, re.MULTILINE)))
        for key, name in names.items()
    }


def measure(farm, nodes):
    """Only the first node has every input, so that one host can run them all."""
    farm.start_etcd()
    start = time.monotonic()
    farm.start_node(1)
    for node_id in range(2, nodes + 1):
        farm.start_node(node_id, "nice", "-19", inputs=farm.settings["inputs"][:1], building=None)
        time.sleep(0.2)
    farm.await_shares()
    settled_s = time.monotonic() - start
    wait_for(lambda: all(link["peers"] == 1 for link in farm.node_status(1)["inputs"]))
    before = etcd_totals(farm)
    time.sleep(SECONDS)
    rates = {
        f"etcd_{key}_per_s": round((total - before[key]) / SECONDS, 2)
        for key, total in etcd_totals(farm).items()
    }
    process = Path(f"/proc/{farm.nodes[1].pid}")
    figures = {
        "settled_s": round(settled_s, 1),
        **rates,
        "etcd_mib": round(own_memory_mib(farm.etcd)),
        "node_mib": round(own_memory_mib(farm.nodes[1])),
        "node_of_one_input_mib": round(own_memory_mib(farm.nodes[2])),
        "node_descriptors": len(list((process / "fd").iterdir())),
        "node_threads": len(list((process / "task").iterdir())),
    }
    start = time.monotonic()
    farm.end_node(nodes)
    farm.await_shares()
    return {**figures, "takeover_s": round(time.monotonic() - start, 1)}


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    node_count, source_count = map(int, sys.argv[1:])
    resource.setrlimit(resource.RLIMIT_NOFILE, resource.getrlimit(resource.RLIMIT_NOFILE)[1:] * 2)
    with (
        tempfile.TemporaryDirectory() as folder,
        zmq.Context() as context,
        Farm(Path(folder), source_count, slots=4 * node_count) as large,
    ):
        for endpoint in large.inputs:
            large.enter_context(context.socket(zmq.XPUB)).bind(endpoint)
        print(json.dumps(measure(large, node_count)))
