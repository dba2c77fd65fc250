"""The shipped settings for ions, soft tracks and displaced tracks do what they are for."""

import pytest

from samples import DISPLACED, IONS, ROOT, SOFT, Runner


@pytest.fixture
def runner(tmp_path):
    return Runner(tmp_path, None)


def test_ion_settings_halve_the_fakes_and_find_one_vertex(runner):
    usual, ions = runner.score(IONS), runner.score(IONS, ROOT / "config/ions.yaml")
    assert ions["fake_rate"] < usual["fake_rate"] / 2 and ions["efficiency"] > 0.8
    assert ions["vertices"] == usual["vertices"] == IONS.events


@pytest.mark.parametrize(("sample", "name", "least"), [(SOFT, "soft", 0.8), (DISPLACED, "displaced", 0.5)])
def test_settings_find_what_the_defaults_do_not(runner, sample, name, least):
    assert runner.score(sample)["efficiency_chosen"] < 0.2
    scores = runner.score(sample, ROOT / f"config/{name}-tracks.yaml")
    assert scores["efficiency_chosen"] > least and scores["efficiency"] > 0.9 and scores["fake_rate"] < 0.1
