import copy
import pickle
import struct

import numpy as np
import pytest
from numpy.lib import recfunctions
from test_golden import golden

import trackd
from conftest import run
from trackd import pixel


def test_the_version_is_that_of_the_programs():
    assert trackd.__version__ in run("trackd", "--version").split()


@pytest.mark.parametrize("clone", [lambda message: pickle.loads(pickle.dumps(message)), copy.deepcopy])
def test_messages_and_events_pickle(clone):
    message = trackd.decode(golden("results"))
    (event,), (again,) = message.events, clone(message).events
    assert (again.run, again.number, again.status) == (event.run, event.number, event.status)
    assert again.sections == event.sections
    assert clone(event.tracks).tobytes() == again.tracks.tobytes() == event.tracks.tobytes() != b""


def test_records_join_all_sections_of_a_type():
    body = pixel.raw_event({1200: b"a" * 8}) + pixel.raw_event({}) + pixel.raw_event({1201: b"b" * 16})
    (event,) = trackd.decode(trackd.encode(trackd.Message(b"RAWD"), trackd.encode_event(1, body))).events
    assert event.records(pixel.FED_LIST).tolist() == [(1200, 8), (1201, 16)]
    assert event.records(pixel.FED_DATA).tobytes() == b"a" * 8 + b"b" * 16


def test_pandas_takes_the_tracks_as_they_are():
    pandas = pytest.importorskip("pandas")
    (event,) = trackd.decode(golden("results")).events
    frame = pandas.DataFrame(event.tracks)
    assert frame[["phi_rad", "line_covariance_2", "hits_3"]].values.tolist() == [[0.5, 9, 40]]
    assert len(pandas.DataFrame(event.tracks[event.tracks["vertex"] > 0])) == 0
    assert pandas.DataFrame(event.vertices)["z_cm"].tolist() == [-1.5]


def test_the_tracks_are_still_a_plain_structured_array_to_numpy():
    (event,) = trackd.decode(golden("results")).events
    assert event.tracks.dtype == pixel.TRACKS.dtype
    assert type(event.tracks["phi_rad"].sum()) is np.float32
    extended = recfunctions.append_fields(event.tracks, "pt", pixel.pt_gev(event.tracks), usemask=False)
    assert (extended["pt"].tolist(), extended["hits"][0, 3]) == ([4], 40)


EVENT = struct.pack("<III8sII8s", 2, 1200, 8, b"a" * 8, 1200, 8, b"b" * 8)


def test_a_raw_file_keeps_a_repeated_fed(tmp_path):
    (tmp_path / "raw.bin").write_bytes(EVENT + struct.pack("<I", 0))
    assert list(trackd.read_raw(tmp_path / "raw.bin")) == [
        (1, pixel.raw_event([(1200, b"a" * 8), (1200, b"b" * 8)])),
        (2, pixel.raw_event({})),
    ]


@pytest.mark.parametrize(
    ("second", "cause"),
    [
        (EVENT[:-1], "ends within"),
        (EVENT[:2], "ends within"),
        (b"TRKDREC\n", "limit is 65536"),
        (struct.pack("<III", 1, 1200, 12), "multiple of 8"),
        (struct.pack("<III", 1, 1200, (256 << 20) + 8), "256 MiB"),
    ],
)
def test_a_broken_raw_file_names_the_event_and_the_cause(second, cause, tmp_path):
    (tmp_path / "raw.bin").write_bytes(EVENT + second)
    events = trackd.read_raw(tmp_path / "raw.bin")
    assert next(events)[0] == 1
    with pytest.raises(trackd.DecodeError, match=f"event 2: .*{cause}"):
        next(events)
