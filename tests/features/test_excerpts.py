import io

import numpy as np
import polars as pl
import pytest
import soundfile

from talkbits.features.excerpts import excerpts
from tests.audio.signals import RATE, perform, saved, script

WORDS = script()
ROWS = range(WORDS.height)


def flagged(found, fault):
    return [row for row, excerpt in enumerate(found) if any(flag.startswith(fault) for flag in excerpt.flags)]


def test_the_clip_and_the_traces_are_of_the_span(tmp_path):
    sound = perform(WORDS)
    late, early = excerpts(WORDS, [12, 0], saved(tmp_path / "talk.wav", sound))
    word = WORDS.row(12, named=True)
    assert (early.start, late.start, late.end) == pytest.approx((0, word["start"] - 3, word["end"] + 1.2))
    assert [start - end for _, start, end in late.windows] == pytest.approx([-0.05, -0.15, -0.225])
    assert [trace.speaker for trace in late.traces] == ["high", "low"]
    middle = np.searchsorted(late.traces[0].time, word["start"] + 0.1)
    assert late.traces[0].f0[middle] == pytest.approx(word["hz"], rel=0.01)
    assert late.traces[0].energy[middle] == pytest.approx(word["dbfs"], abs=1.5)
    clip, rate = soundfile.read(io.BytesIO(late.clip))
    assert rate == RATE
    assert (
        np.corrcoef(clip, sound.sum(axis=1)[round(late.start * RATE) : round(late.end * RATE)])[0, 1] > 0.95
    )
    assert len(late.clip) < 20_000


def test_a_sound_corpus_has_no_flag_and_clips_can_be_left_out(tmp_path):
    found = excerpts(WORDS, ROWS, saved(tmp_path / "talk.wav", perform(WORDS)), clips=False)
    assert all(excerpt.traces and not excerpt.flags and excerpt.clip is None for excerpt in found)


def test_a_word_in_silence_and_bleed_are_flagged(tmp_path):
    sound = perform(WORDS.filter(pl.int_range(pl.len()) != 7))
    assert flagged(
        excerpts(WORDS, ROWS, saved(tmp_path / "a.wav", sound), clips=False), "A word in silence"
    ) == [7]
    bleeding = saved(tmp_path / "b.wav", perform(WORDS) @ [[1, 0.1], [0.1, 1]])
    rows = flagged(excerpts(WORDS, ROWS, bleeding, clips=False), "Bleed")
    assert rows
    assert all(row % 5 in (0, 1, 4) for row in rows), "only where turns meet"


def test_impossible_durations_are_flagged_without_audio():
    row = pl.int_range(pl.len())
    words = WORDS.with_columns(
        end=pl.when(row == 1).then("start").when(row == 19).then(99.0).otherwise("end")
    )
    found = excerpts(words, ROWS, {})
    assert flagged(found, "Impossible duration") == [1, 2, 19]
    assert "the word before" in found[2].flags[0]
    assert not any(excerpt.traces or excerpt.clip for excerpt in found)
    assert excerpts(words, [], {}) == []
