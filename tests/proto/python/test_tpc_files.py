"""The TPC's pages in files: O2's raw files, the channel map, and the frames whose clusters O2 found."""

import csv
import os
import struct
import subprocess
import sys
from pathlib import Path

import pytest

from conftest import DEADLINE_S, Daemon, run, running, wait_for

PAGE_BYTES = 8192
FIRST_PAGE = 184  # in a recording of one frame


def reco(path, folder, *options):
    command = ["trackctl", "reco", path, "--csv", folder, "--batch-mib", "16", *options]
    return subprocess.run(command, capture_output=True, text=True, timeout=DEADLINE_S)


def rows(path):
    return list(csv.DictReader(path.read_text().splitlines()))


def naming(channel_map, folder):
    """The options that give `reco` this map."""
    (folder / "map.yaml").write_text(f"pipeline: tpc\ntpc: {{channel_map: '{channel_map}'}}\n")
    return "--config", folder / "map.yaml"


def simulate(folder, form, *options):
    size = ["--events", "1", "--orbits", "2", "--occupancy", "0.02", "--no-truth"]
    run("trackctl", "simulate", "--pipeline", "tpc", *size, "--format", form, "--out", folder, *options)


@pytest.fixture(scope="module")
def dense(tmp_path_factory):
    """A folder with a frame of version 4, the simulator's map, and the clusters."""
    folder = tmp_path_factory.mktemp("dense")
    simulate(folder, "pages-v4")
    assert reco(folder / "raw.bin", folder, "--config", folder / "reco.yaml").returncode == 0
    assert len(rows(folder / "clusters.csv")) > 10000
    return folder


def same_clusters(one, other):
    return (one / "clusters.csv").read_bytes() == (other / "clusters.csv").read_bytes()


@pytest.mark.parametrize("form", ["pages-v2", "pages-v3"])
def test_the_simulators_pages_give_the_same_clusters_in_each_version(dense, tmp_path, form):
    simulate(tmp_path, form, *(["--channel-map", dense / "channel-map.csv"] if form == "pages-v3" else []))
    reco(tmp_path / "raw.bin", tmp_path, "--config", dense / "reco.yaml")
    assert same_clusters(tmp_path, dense)


def o2_pages(dense, first_orbit=0, sector=0, bare=False):
    """The frame's pages as O2's file writer leaves them, or as its encoder does in memory."""
    slots = (dense / "raw.bin").read_bytes()[FIRST_PAGE:]
    pages = [bytearray(slots[at : at + PAGE_BYTES]) for at in range(0, len(slots), PAGE_BYTES)]
    for page in pages:
        stream, used, orbit = struct.unpack_from("<2xH6xH8xI", page)
        struct.pack_into("<H", page, 2, stream + 10 * 128 * sector)
        struct.pack_into("<H", page, used - 14, (stream >> 7) + 10 * sector)
        struct.pack_into("<I", page, 20, (first_orbit + orbit) % 2**32)
        if bare:
            page[5], page[8:10], page[14:16], page[38] = 0, bytes(2), bytes(2), 0
            page[used:] = b"\xee" * (PAGE_BYTES - used)
        else:
            struct.pack_into("<H", page, 8, used)
            struct.pack_into("<I", page, 32, 0x803 if orbit == 0 else 3)
            del page[used:]
    return pages


def reco_pages(pages, dense, folder):
    (folder / "pages.raw").write_bytes(b"".join(pages))
    done = reco(folder / "pages.raw", folder, "--config", dense / "reco.yaml")
    return done, rows(folder / "events.csv")


@pytest.mark.parametrize("form", ["packed", "padded", "bare"])
def test_a_raw_file_in_any_order(dense, tmp_path, form):
    pages = o2_pages(dense, first_orbit=2**32 - 1, bare=form == "bare")[::-1]
    pages = [page.ljust(PAGE_BYTES, b"\0") for page in pages] if form == "padded" else pages
    done, _ = reco_pages(pages, dense, tmp_path)
    assert (done.returncode, done.stderr) == (0, "") and same_clusters(tmp_path, dense)


def test_a_raw_file_gives_an_event_for_each_frame_and_sector(dense, tmp_path):
    pages = [page for sector in (35, 4) for orbit in (100, 102) for page in o2_pages(dense, orbit, sector)]
    _, events = reco_pages(sorted(pages, key=lambda page: page[2:4]), dense, tmp_path)
    (expected,) = rows(dense / "events.csv")
    assert [(event["event"], event["sector"]) for event in events] == list(
        zip("1234", ["4", "35"] * 2, strict=True)
    )
    for name in ("pages", "time_bins", "clusters", "missing_pages"):
        assert {event[name] for event in events} == {expected[name]}


@pytest.mark.parametrize("place", [0, 7, -1])
def test_damage_in_a_raw_file_costs_one_page(dense, tmp_path, place):
    pages = o2_pages(dense)
    if place == -1:
        del pages[place][-5:]
    else:
        pages[place][:4] = b"oops"
    done, (event,) = reco_pages(pages, dense, tmp_path)
    assert done.returncode != 0 and f"bytes {sum(map(len, pages[:place]))} to " in done.stderr
    assert (event["status"], event["broken_pages"], int(event["pages"])) == ("ok", "1", len(pages) - 1)


def test_without_a_map_reco_and_the_daemon_say_what_to_set(dense, tmp_path, tmp_path_factory):
    (tmp_path / "pages.raw").write_bytes(b"".join(o2_pages(dense)))
    assert "set tpc.channel_map" in reco(tmp_path / "pages.raw", tmp_path).stderr
    assert rows(tmp_path / "events.csv")[0]["status"] == "unsupported"
    config = "pipeline: tpc\nbatch: {size: 8MiB}\n"
    with Daemon(tmp_path_factory.mktemp("d"), more_config=config).started() as daemon:
        run("trackctl", "replay", tmp_path / "pages.raw", "--endpoint", daemon.input)
        wait_for(lambda: "set tpc.channel_map" in daemon.log.read_text())


def test_a_raw_file_is_replayed_in_parts(dense, tmp_path, tmp_path_factory):
    (tmp_path / "pages.raw").write_bytes(b"".join(o2_pages(dense)))
    config = f"pipeline: tpc\nbatch: {{size: 8MiB}}\ntpc: {{channel_map: '{dense}/channel-map.csv'}}\n"
    with Daemon(tmp_path_factory.mktemp("d"), more_config=config).started() as daemon:
        replay = ["trackctl", "replay", tmp_path / "pages.raw", "--endpoint", daemon.input]
        tail = ["trackctl", "tail", "--endpoint", daemon.output, "--events", "1", "--csv", tmp_path]
        with running(*tail) as process:
            run(*replay, "--part-size", "32KiB")
            assert process.wait(DEADLINE_S) == 0
    assert same_clusters(tmp_path, dense)


def write_o2_tables(channel_map, folder):
    """Goes from the chips to the link's channels, so that it does not repeat the reader's formula."""
    half_chips = [(0, 0), (0, 16), (1, 0), (1, 16), (2, 0)], [(3, 0), (3, 16), (4, 0), (4, 16), (2, 16)]
    tables = dict.fromkeys(("IROC", "OROC1", "OROC2", "OROC3"), "")
    for index, line in enumerate(rows(channel_map)):
        region, card, channel, row, pad = map(int, line.values())
        chip, first = half_chips[region % 2][channel % 10 // 2]
        card += (0, 15, 33, 51, 71)[region // 2]
        cells = (
            index,
            row,
            pad,
            -1.5,
            2e-3,
            0,
            0,
            0,
            region,
            card,
            0,
            0,
            chip,
            first + channel // 10 * 2 + channel % 2,
        )
        tables[list(tables)[max(region // 2 - 1, 0)]] += " " + "\t ".join(map(str, cells)) + "\n"
    for name, text in tables.items():
        (folder / f"TABLE-{name}.txt").write_text(text)


@pytest.mark.parametrize("name", ["", "TABLE-OROC2.txt"])
def test_o2s_four_tables_are_the_same_map(dense, tmp_path, name):
    write_o2_tables(dense / "channel-map.csv", tmp_path)
    reco(dense / "raw.bin", tmp_path, *naming(tmp_path / name, tmp_path))
    assert rows(tmp_path / "events.csv") == rows(dense / "events.csv")  # with the hashes
    (tmp_path / "TABLE-OROC3.txt").unlink()
    done = reco(dense / "raw.bin", tmp_path, *naming(tmp_path / name, tmp_path))
    assert done.returncode != 0 and "TABLE-OROC3.txt" in done.stderr


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("", "region 0, card 0, channel 1 is missing"),
        ("0,0,0,5,5", "already has a pad"),
        ("0,0,1,0,0", "already has a channel"),
        ("0,15,1,0,0", "card"),
        ("0,0,80,0,0", "channel"),
        ("0,0,1,17,0", "row"),
        ("0,0,1,0,66", "pad"),
    ],
)
def test_a_faulty_map_is_refused(dense, tmp_path, line, words):
    lines = (dense / "channel-map.csv").read_text().splitlines()
    (tmp_path / "m.csv").write_text("\n".join([*lines[:2], line, *lines[3:], ""]))
    done = reco(dense / "raw.bin", tmp_path, *naming(tmp_path / "m.csv", tmp_path))
    assert done.returncode != 0 and words in done.stderr.split("m.csv")[1]


def test_every_frame_of_o2_in_every_form(tmp_path):
    if not os.environ.get("TRACKD_TEST_DATA"):
        pytest.skip("set TRACKD_TEST_DATA to the folder that holds alice-tpc")
    data = Path(os.environ["TRACKD_TEST_DATA"]) / "alice-tpc"
    forms = [*data.glob("*/digits.bin"), *data.glob("*/pages-*")]
    assert len(forms) >= 13
    for path in forms:
        done = reco(path, tmp_path, *naming(data / "channel-map.csv", tmp_path))
        assert (done.returncode, done.stderr) == (0, ""), path
        run(sys.executable, data / "compare.py", path.parent / "clusters.csv", tmp_path)
