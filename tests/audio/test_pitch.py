import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks import pitch_accuracy as accuracy
from talkbits.audio.tracking import LOOK_AHEAD, decibels, track_blocks
from tests.audio.signals import voice


def tracked(sound, rate, cuts=()):
    return track_blocks(np.split(sound.astype(np.float32)[:, None], sorted(cuts)), rate, 1)[0]


def babble(rate):
    sound = voice(np.geomspace(90, 300, rate), 1, rate, [600]) * np.sin(np.linspace(0, 9, rate)) ** 2
    return sound + np.random.default_rng(0).normal(0, 0.003, rate)


@pytest.mark.parametrize("pitch", [60, 85, 120, 220, 350, 480, 600])
@pytest.mark.parametrize("formants", [(700, 1200, 2600), (300, 2300, 3000)])
@pytest.mark.parametrize("by_telephone", [False, True])
def test_men_women_and_children_are_tracked(pitch, formants, by_telephone):
    time = np.arange(16_000) / 16_000
    f0 = pitch * (1 + 0.03 * np.sin(2 * np.pi * 3 * time))
    sound = voice(f0, 1, 16_000, formants) + np.random.default_rng(0).normal(0, 0.003, len(time))
    track = tracked(*(accuracy.telephone(sound, 16_000) if by_telephone else (sound, 16_000)))
    np.testing.assert_allclose(track.f0[5:95], f0[::160][5:95], rtol=0.03)


@pytest.mark.parametrize("rate", [8000, 11_025, 22_050, 44_100, 48_000, 96_000, 12_345])
def test_time_is_the_centre_of_the_window_at_any_rate(rate):
    f0 = np.geomspace(100, 400, rate)
    track = tracked(voice(f0, 1, rate), rate)
    error = np.log(track.f0[5:95] / np.interp(np.arange(5, 95) / 100, np.arange(rate) / rate, f0))
    assert abs(error.mean() / np.log(4)) < 0.002
    assert np.median(decibels(track.power)) == pytest.approx(-20, abs=0.3)


def test_a_new_voice_is_followed_at_once():
    f0 = np.repeat([100.0, 200, 100, 400, 90, 550, 275], 4000)
    is_right = np.abs(tracked(voice(f0, 3.5, formants=[600]), 8000).f0 / f0[::80] - 1) < 0.03
    assert is_right.reshape(7, 50)[:, 4:-3].all()


def test_noise_is_unvoiced():
    assert np.isnan(tracked(np.random.default_rng(0).normal(0, 0.1, 80_000), 16_000).f0).all()


@pytest.mark.parametrize("gain", [1e-4, 5])
def test_the_recording_level_does_not_matter(gain):
    usual, scaled = (tracked(babble(16_000) * factor, 16_000).f0 for factor in (1, gain))
    assert 0.5 < np.mean(usual > 0) < 0.95
    np.testing.assert_allclose(scaled, usual, rtol=1e-4)


def test_an_offset_is_neither_energy_nor_pitch():
    sound = voice(130, 2, decibels=-50)
    track = tracked(sound + 0.1, 8000)
    np.testing.assert_allclose(track.f0[20:-5], 130, rtol=0.01)
    assert decibels(track.power[20:].mean()) == pytest.approx(-50, abs=0.1)


@given(st.sampled_from([8000, 11_025, 44_100]), st.floats(0.05, 0.95))
def test_no_frame_hears_past_its_look_ahead(rate, moment):
    sound = babble(rate)
    changed, cut = sound.copy(), int(moment * rate)
    changed[cut:] = np.random.default_rng(cut).normal(0, 10, rate - cut)
    before, after = tracked(sound, rate), tracked(changed, rate)
    safe = np.arange(100) / 100 + LOOK_AHEAD < cut / rate
    np.testing.assert_array_equal(before.f0[safe], after.f0[safe])
    np.testing.assert_array_equal(before.power[: cut * 100 // rate], after.power[: cut * 100 // rate])
    assert not np.array_equal(before.power, after.power)


@given(st.sampled_from([8000, 11_025, 44_100]), st.lists(st.integers(0, 8000), max_size=8))
def test_block_boundaries_change_nothing(rate, cuts):
    whole, parts = tracked(babble(rate), rate), tracked(babble(rate), rate, cuts)
    np.testing.assert_array_equal(parts.f0, whole.f0)
    np.testing.assert_array_equal(parts.power, whole.power)


@pytest.mark.parametrize("parity", [0, None])
def test_errors_against_the_laryngograph(data, parity):
    gross, voicing = accuracy.reference_errors(accuracy.ours, accuracy.sentences(data / "pitch", parity))
    assert gross <= 1.2
    assert voicing <= 5.5


def test_agrees_with_praat_on_telephone_calls(data):
    pytest.importorskip("parselmouth")
    gross, voicing = accuracy.disagreement((data / "speech/two-channel").glob("*.flac"))
    assert gross < 2
    assert voicing < 7
