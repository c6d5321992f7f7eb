from dataclasses import replace

import numpy as np
import polars as pl
import pytest
import soundfile
from hypothesis import given, settings
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

from talkbits import TalkbitsError, running_on
from talkbits.features.acoustic import (
    COLUMNS,
    EXTRA_FEATURES,
    PAPER_FEATURES,
    acoustic_features,
    speaker_scales,
)
from talkbits.features.audio_files import AudioFile, find_audio
from talkbits.progress import collecting_notes
from talkbits.words import build_table
from tests.audio.signals import RATE, perform, saved, script, voice

WORDS = script()
SOUND = perform(WORDS)
MIXES = {
    "apart": np.eye(2),
    "swapped": np.eye(2)[::-1],
    "bleeding": np.array([[1, 0.1], [0.1, 1]]),
    "bleeding, unequal gains": np.array([[1, 0.1], [0.1, 1]]) * [1, 0.03],
    "mixed": np.ones((2, 1)),
    "mixed, twice": np.ones((2, 2)),
    "mixed, one side dead": np.array([[0, 1], [0, 1]]),
    "a stereo room": np.array([[1, 0.8], [0.8, 1]]),
}


def measured(path, sound, words=WORDS):
    return words.hstack(acoustic_features(words, saved(path / "talk.wav", sound)))


def overlapped(word):
    others = WORDS.filter(pl.col("speaker") != word["speaker"])
    return ((others["start"] < word["end"]) & (others["end"] > word["start"])).any()


@pytest.mark.parametrize("mix", MIXES)
def test_each_speaker_gets_their_own_voice(tmp_path, mix):
    table = measured(tmp_path, SOUND @ MIXES[mix])
    clear = table.filter(pl.Series([not overlapped(word) for word in WORDS.iter_rows(named=True)]))
    assert 25 < clear.height < table.height
    np.testing.assert_allclose(clear["pitch"], clear["hz"], rtol=0.01)
    assert ((table["pitch"] / table["hz"] - 1).abs().drop_nulls() < 0.05).all()
    for _, own in clear.group_by("speaker"):
        assert (own["intensity"] - own["dbfs"]).std() < 0.3
    assert not any(table[name].is_nan().any() for name in COLUMNS)


def test_context_features_rank_the_word_before_on_the_speakers_own_scale(tmp_path):
    table = measured(tmp_path, SOUND).with_columns(pl.col("hz", "dbfs").shift())
    table = table.filter(pl.col("start") == pl.col("end").shift())
    for _, own in table.group_by("speaker"):
        for feature, cause in [("pitch_height_before", "hz"), ("volume_before", "dbfs")]:
            assert own.select(pl.corr(feature, cause, method="spearman")).item() > 0.95
            assert own[feature].min() < 0.35
            assert own[feature].max() > 0.75
    quieter, usual = (measured(tmp_path, SOUND * [gain, 1]) for gain in (0.01, 1))
    assert_frame_equal(quieter.select("pitch"), usual.select("pitch"), rel_tol=1e-4)
    # Each word is level, so its windows tie, and rounding moves a rank within the tie.
    for feature in ("volume_before", "pitch_height_before"):
        assert (quieter[feature] - usual[feature]).abs().mean() < 0.01


def test_low_pitch_regions_and_pitch_range(tmp_path):
    f0 = np.full(8 * RATE, 200.0) + np.linspace(-10, 10, 8 * RATE) ** 2 / 10
    f0[2 * RATE : 22 * RATE // 10] = f0[3 * RATE : 308 * RATE // 100] = 150
    f0[32 * RATE // 10 : 48 * RATE // 10] = np.tile(np.repeat([160.0, 215], [RATE // 16, RATE * 3 // 80]), 16)
    f0[58 * RATE // 10 : 6 * RATE] = np.geomspace(205, 410, RATE // 5)
    sound = np.column_stack([voice(f0, 8), np.append(np.zeros(7 * RATE), voice(110, 1))])
    starts = [0, 1, 2.18, 3.15, 6, 7]
    words = build_table(
        pl.DataFrame(
            {"speaker": [*"aaaaab"], "channel": [0] * 5 + [1], "start": starts, "end": [*starts[1:5], 8, 8]},
            strict=False,
        ).with_columns(recording=pl.lit("talk"), word=pl.lit("la"))
    )
    scales = speaker_scales(words, audio := saved(tmp_path / "talk.wav", sound))
    assert scales["talk"]["a"].low_pitch == pytest.approx(np.percentile(f0, 26), rel=0.01)
    scales["talk"]["a"] = replace(scales["talk"]["a"], low_pitch=180)
    table = acoustic_features(words, audio, scales=scales)
    assert table["time_since_low_pitch"].to_list() == pytest.approx(
        [None, None, 0, 0.95, 3.8, None], abs=0.02
    )
    assert table["time_since_other_low_pitch"].to_list() == pytest.approx([None] * 5 + [4.8], abs=0.02)
    assert table["pitch_range_before"][4] > 0.75 > table["pitch_range_before"][1]
    assert table["pitch_change_before"][4] == pytest.approx(6.9, abs=1)


@pytest.mark.parametrize("mix", ["apart", "bleeding", "mixed"])
@settings(max_examples=20)
@given(row=st.integers(0, WORDS.height - 1), seed=st.integers(0, 99))
def test_nothing_from_the_onset_on_changes_a_words_context(tmp_path_factory, mix, row, seed):
    path, chance = tmp_path_factory.getbasetemp() / "causal.wav", np.random.default_rng(seed)
    sound, onset, context = SOUND @ MIXES[mix], WORDS["start"][row], [*PAPER_FEATURES, *EXTRA_FEATURES]
    scales = speaker_scales(WORDS, audio := saved(path, sound))
    expected = acoustic_features(WORDS, audio, scales=scales)[row]

    cut = int(np.ceil(onset * RATE))
    sound[cut:] = np.sin(chance.uniform(0.06, 0.3) * np.arange(len(sound) - cut))[:, None]
    later = pl.Series(np.sort(chance.uniform(onset, len(sound) / RATE, (WORDS.height, 2))).ravel())
    changed = WORDS.with_columns(
        start=pl.when(pl.col("start") > onset).then(later[::2]).otherwise("start"),
        end=pl.when(pl.col("end") > onset).then(later[1::2]).otherwise("end"),
    ).filter((pl.col("start") <= onset) | pl.Series(chance.random(WORDS.height) < seed % 3 / 2))
    with running_on(cache=False):
        found = acoustic_features(changed, saved(path, sound), scales=scales).filter(
            changed["start"] == onset
        )
    assert found.select(context).equals(expected.select(context))
    assert found["intensity"][0] is None or found["intensity"][0] != expected["intensity"][0]


def test_overlap_in_mixed_audio_is_missing(tmp_path):
    nod = WORDS[1].with_columns(speaker=pl.lit("low"), position=None, hz=100.0)
    words = build_table(pl.concat([WORDS.with_columns(position=None), nod]))
    table = measured(tmp_path, perform(words).sum(axis=1), words)
    assert (
        table.filter(pl.col("start") == nod["start"][0]).select("pitch", "intensity").rows()
        == [(None, None)] * 2
    )
    assert table["volume_before"][2] is None
    assert table["pitch_height_before"][2] is None


def test_bleed_is_not_the_speakers_volume(tmp_path):
    clean, bleeding = (measured(tmp_path, SOUND @ MIXES[mix]) for mix in ("apart", "bleeding"))
    assert (bleeding["volume_change_before"] - clean["volume_change_before"]).abs().max() < 3
    assert (bleeding["other_volume_before"] - clean["other_volume_before"]).abs().mean() < 0.03


def test_the_transcripts_channel_decides(tmp_path):
    words = WORDS.with_columns(channel=(pl.col("speaker") == "high").cast(pl.Int64))
    with collecting_notes() as notes:
        scales = speaker_scales(words, audio := saved(tmp_path / "talk.wav", SOUND))["talk"]
    assert {speaker: scale.seat.channel for speaker, scale in scales.items()} == {"high": 1, "low": 0}
    assert "not swapped" in notes[0]
    with pytest.raises(TalkbitsError, match=r"talk\.wav: has channels 0 to 1.* channel 2"):
        acoustic_features(words.with_columns(pl.col("channel") + 1), audio)


@pytest.mark.parametrize(
    "names", [("talk_high", "talk_low"), ("caller/talk", "agent/talk"), ("talk.Headset-2", "talk.Headset-0")]
)
def test_a_file_a_speaker(tmp_path, names):
    words = WORDS.with_columns(channel=2 * (pl.col("speaker") == "high").cast(pl.Int64))
    paths = [tmp_path / "apart" / f"{name}.wav" for name in names]
    for path, channel in zip(paths, SOUND.T, strict=True):
        path.parent.mkdir(parents=True, exist_ok=True)
        saved(path, channel)
    expected = measured(tmp_path, SOUND).select(COLUMNS)
    assert acoustic_features(words, find_audio(words, tmp_path / "apart")).equals(expected)
    paths[1].unlink()
    with collecting_notes() as notes:
        table = acoustic_features(words, find_audio(words, tmp_path / "apart"))
    assert table["pitch"].is_null().to_list() == (words["speaker"] == "low").to_list()
    assert "no audio file is low's" in notes[0]


def test_what_cannot_be_measured_is_null(tmp_path):
    assert acoustic_features(WORDS, {}).count().sum_horizontal().item() == 0
    assert measured(tmp_path, SOUND * 0).select(COLUMNS).count().sum_horizontal().item() == 0
    with collecting_notes() as notes:
        assert measured(tmp_path, SOUND[2400:2800]).select(COLUMNS).count().sum_horizontal().item() == 0
    assert "talk.wav: is too short" in notes[0]
    whispered = measured(tmp_path, np.random.default_rng(0).normal(0, 1, SOUND.shape) * np.abs(SOUND).mean())
    assert whispered.select("^.*pitch.*$").count().sum_horizontal().item() == 0
    assert whispered["intensity"].count() > 30


def test_odd_times_keep_their_rows(tmp_path):
    row = pl.int_range(pl.len())
    words = WORDS.with_columns(
        start=pl.when(row == 0).then(-1.0).when(row != 2).then("start"),
        end=pl.when(row == 4).then("start").when(row == 6).then(0.0).when(row != 8).then("end"),
    )
    table = measured(tmp_path, SOUND, words)
    assert table["pitch"].is_null().arg_true().to_list() == [2, 4, 6, 8]


def test_audio_shorter_than_the_transcript_is_named(tmp_path):
    with pytest.raises(TalkbitsError, match=r"talk\.wav: lasts 5\.00 s, but the words .* run to"):
        measured(tmp_path, SOUND[: 5 * RATE])


def test_results_do_not_depend_on_the_workers(tmp_path):
    words = pl.concat([script(seed).with_columns(recording=pl.lit(f"r{seed}")) for seed in range(3)])
    for seed in (0, 2):
        soundfile.write(tmp_path / f"r{seed}.flac", perform(script(seed)), RATE)
    audio = {path.stem: (AudioFile(path),) for path in tmp_path.iterdir()}
    with running_on(jobs=1, cache=False):
        alone = acoustic_features(words, audio)
    with running_on(jobs=3):
        assert acoustic_features(words, audio).equals(alone)
    assert alone["pitch"].is_null().to_list() == (words["recording"] == "r1").to_list()


def test_loudness_finds_the_channels_of_real_calls(data):
    folder = data / "speech/two-channel"
    words = build_table(pl.concat([pl.read_csv(path) for path in folder.glob("*.csv")]))
    scales = speaker_scales(words.with_columns(channel=pl.lit(None, pl.Int64)), find_audio(words, folder))
    for recording, speaker, channel in words.select("recording", "speaker", "channel").unique().rows():
        assert scales[recording][speaker].seat.channel == channel
