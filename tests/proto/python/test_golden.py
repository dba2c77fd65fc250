import struct
from pathlib import Path

import numpy as np
import pytest

import trackd
from trackd import pixel, tpc, wire

NUMBER = 5000000001


def golden(name):
    lines = (Path(__file__).parents[1] / "golden" / f"{name}.hex").read_text().splitlines()
    return bytes.fromhex("".join(line.partition("#")[0] for line in lines))


def fields(record):
    return {name: record[name].tolist() for name in record.dtype.names}


def test_raw_events_encode_to_the_golden_bytes():
    header = trackd.Message(
        trackd.MessageType.RAW,
        slot=3,
        source_id=7,
        incarnation=0x1122334455667788,
        sequence=41,
        run=380001,
        lumi_section=12,
        timestamp_ns=1700000000000000002,
    )
    words = np.array([0x0102030405060708, 0x1112131415161718, 0x2122232425262728], "<u8")
    body = pixel.raw_event({1200: words[:2].data, 1201: words[2:].tobytes()})
    payload = trackd.encode_event(NUMBER, body, timestamp_ns=1700000000000000001)
    payload += trackd.encode_event(NUMBER + 1, b"", timestamp_ns=1700000000000000001, part=1, part_count=2)
    assert trackd.encode(header, payload) == golden("raw")

    message = trackd.decode(golden("raw"))
    assert trackd.encode(message, payload) == golden("raw")
    assert [(event.number, event.part, event.status) for event in message.events] == [
        (NUMBER, 0, None),
        (NUMBER + 1, 1, None),
    ]
    with pytest.raises(ValueError, match="FED 1200 has 3 bytes"):
        pixel.raw_event({1200: b"abc"})


def test_digis_and_space_points_encode_to_the_golden_bytes():
    assert pixel.digi_event([4000], [513], [1027], 8192) == golden("records")[104:136]
    assert pixel.space_point_event([70000], [4000], [3], [-4], [5]) == golden("records")[176:]
    digis, points = trackd.decode(golden("records")).events
    assert digis.records(pixel.DIGIS).tolist() == [(4000, 513, 1027, 0, 8192)]
    assert points.records(pixel.SPACE_POINTS).tolist() == [(70000, 4000, 3, -4, 5)]
    for wrong in (65536, -1, 0.5, np.nan):
        with pytest.raises(ValueError, match="every u must be a whole number from 0 to 65535"):
            pixel.digi_event([1, 2], [3, wrong], 4, 5000)


def test_results():
    (event,) = trackd.decode(golden("results")).events
    assert (event.type, event.run, event.lumi_section, event.number) == (b"RECO", 380001, 12, NUMBER)
    assert event.status == trackd.Status.OK
    assert event.incomplete and event.missing_sources.tolist() == [2]
    assert event.records(wire.RESULT)["conditions_hash"] == 0xB1B2B3B4B5B6B7B8
    assert event.records(pixel.COUNTS).item() == tuple(range(101, 117))
    assert fields(event.tracks[0]) == {
        "phi_rad": 0.5,
        "tip_cm": -1 / 64,
        "q_over_pt_per_gev": -0.25,
        "cot_theta": 0.75,
        "zip_cm": -1.25,
        "circle_covariance": [1, 2, 3, 4, 5, 6],
        "line_covariance": [7, 8, 9],
        "chi2_per_dof": 1.5,
        "vertex": -1,
        "quality": pixel.Quality.HIGH_PURITY,
        "hit_count": 4,
        "hits": [10, 20, 30, 40, pixel.NO_HIT, pixel.NO_HIT],
    }
    assert pixel.pt_gev(event.tracks) == [4]
    assert pixel.eta(event.tracks) == pytest.approx([np.log(2)])
    assert event.vertices.tolist() == [(-1.5, 1 / 128, 40, 2.5, 9, 0)]
    assert len(event.hits) == 0


def test_hits_and_errors():
    (event,) = trackd.decode(golden("hits")).events
    assert event.hits.tolist() == [(0.25, -0.5, 1 / 512, 1 / 256, 3, -4, 5, 21000, 16, -24, 1855, 0)]
    assert event.hit_numbers.tolist() == [0]
    (event,) = trackd.decode(golden("errors")).events
    assert event.status == trackd.Status.OVER_LIMIT
    assert fields(event.fed_errors[0]) == {
        "word": 0xDEADBEEF,
        "det_id": 0x12101004,
        "fed_id": 1200,
        "type": 37,
    }


def test_tpc_frames_encode_to_the_golden_bytes():
    digits = np.array([(100, 18.25, 351, 17, 11)], tpc.DIGITS.dtype)
    assert tpc.raw_event(35, digits=digits, first_orbit=4096) == golden("tpc_raw")[104:]
    pages = bytes(range(256)) * 64
    assert tpc.raw_event(35, pages=pages)[24:] == struct.pack("<IIQ", 0x202, 8192, 2) + pages
    with pytest.raises(ValueError, match="have 3 bytes"):
        tpc.raw_event(35, pages=b"abc")


def test_tpc_results():
    (event,) = trackd.decode(golden("tpc_results")).events
    assert event.records(tpc.ALL_COUNTS).item() == tuple(range(1, 17))
    assert fields(tpc.unpack(event.tpc_clusters, event.tpc_row_counts)[0]) == {
        "row": 1,
        "pad": 1346 / 64,
        "time": 12869 / 64,
        "sigma_pad": 16 / 32,
        "sigma_time": 18 / 32,
        "q_max": 60,
        "q_tot": 125,
        "flags": tpc.Flag.SPLIT_IN_PAD | tpc.Flag.SPLIT_IN_TIME,
    }
    with pytest.raises(trackd.DecodeError, match="rows count 0"):
        tpc.unpack(event.tpc_clusters, event.tpc_row_counts[:1])


def test_boundaries_and_summaries():
    boundary = trackd.decode(golden("boundary")).records(wire.BOUNDARY)
    assert boundary.item() == (wire.BoundaryKind.SECTION_END, 0, 0, 100, 102, 500)
    summary = trackd.decode(golden("summary"))
    assert summary.records(wire.SUMMARY).item() == (2, 1, 0, 103, 1, 2, 3, 4, 94, 6)
    assert summary.records(wire.BALANCES)["in"].tolist() == [107, 102, 100]
    assert summary.records(wire.DROPS).tolist() == [(0, 0, 5), (2, 9, 6)]


def test_a_reader_skips_what_it_does_not_know():
    (event,) = trackd.decode(golden("extended")).events
    assert (event.number, event.status, event.incomplete) == (NUMBER, 99, False)
    assert event.vertices["z_cm"].tolist() == [-1.5, 2.5]
    assert event.records(pixel.COUNTS).item() == (101, 102, *[0] * 14)


@pytest.mark.parametrize("name", ["results", "extended"])
def test_arrays_are_views_at_any_alignment(name):
    data = memoryview(b"x" + golden(name))[1:]
    assert np.shares_memory(trackd.decode(data).events[0].vertices, np.frombuffer(data, np.uint8))


@pytest.mark.parametrize(
    ("offset", "layout", "value", "cause"),
    [
        (8, "B", 0, "magic"),
        (12, "H", 2, "version 2"),
        (14, "H", 56, "header length"),
        (14, "H", 68, "header length"),
        (56, "Q", 2**64 - 1, "the message has 216"),
        (68, "I", 16, "not one whole record"),
        (72, "Q", 2, "not one whole record"),
        (96, "H", 1, "part 1 of 1"),
        (108, "I", 0, "no size"),
        (112, "Q", 2**61 + 2, "past the end"),
    ],
)
def test_each_fault_is_named(offset, layout, value, cause):
    data = bytearray(golden("raw"))
    struct.pack_into(f"<{layout}", data, offset, value)
    with pytest.raises(trackd.DecodeError, match=cause):
        trackd.decode(data)


def test_a_message_may_only_end_between_sections():
    whole = golden("raw")
    for size in set(range(len(whole))) - {64, 104, 136, 176}:
        restated = whole[:56] + struct.pack("<Q", max(0, size - 64)) + whole[64:]
        with pytest.raises(trackd.DecodeError):
            trackd.decode(restated[:size])


def test_recordings(tmp_path):
    path = tmp_path / "recording"
    whole = golden("recording") + golden("extended") + golden("raw")
    path.write_bytes(whole)
    assert [message.type for message in trackd.read_recording(path)] == [b"RECO", b"RAWD"]
    for missing in (1, 200):
        path.write_bytes(whole[:-missing])
        with pytest.warns(trackd.CutShortWarning):
            assert [message.type for message in trackd.read_recording(path)] == [b"RECO"]
    for data, cause in [
        (b"", "not a trackd"),
        (whole[:20], "cut short"),
        (whole[:40] + bytes(99), "at byte 40"),
    ]:
        path.write_bytes(data)
        with pytest.raises(trackd.DecodeError, match=cause):
            list(trackd.read_recording(path))
