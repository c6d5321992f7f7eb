"""What each word sees."""

import random

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from talkbits import TalkbitsError
from talkbits.models.neural.model import NeuralModel
from talkbits.models.neural.texts import spellings, texts
from talkbits.models.neural.tree import Pieces, build_tree
from talkbits.words import as_words

CONTEXTS = ["sentence", "speaker", "dialogue"]


def spoken(rows, **columns):
    schema = {"speaker": pl.String, "word": pl.String, "start": pl.Float64, "end": pl.Float64}
    return as_words(pl.DataFrame(rows, schema=schema, orient="row").with_columns(**columns))


def conversation(seed, length=40):
    """Three speakers on a coarse clock, so that words overlap, coincide and have no length."""
    chance, rows = random.Random(seed), []
    for speaker in "ABC":
        time = 0
        for _ in range(length):
            time += chance.choice([0, 0, 0, 1, 9])
            end = time + chance.choice([0, 1, 1, 2, 5])
            rows.append((speaker, chance.choice(["so", "um", "i", "we", "think", "jump"]), time, end))
            time = end
    return spoken(rows, recording=pl.lit(f"meeting {seed}"))


def seen_rows(words, context, window=1024):
    """The rows before each row in the tree, when every word is one token: its row number."""
    pieces = [Pieces((row,), (row,)) for row in range(words.height)]
    tree = build_tree(texts(words, context), pieces, start_token=-1, window=window)
    return [tree.token[tree.path(node)][1:].tolist() for node in tree.before]


def test_speech_is_read_without_case_or_punctuation():
    said = ["So,", '"Bring', "th-", "LONDON.", "?", "well, yes", "now.I'm", "a.m.", "3,000", "don’t"]
    words = spoken([("A", word, at, at + 1) for at, word in enumerate(said)])
    forms, marks = spellings(words)
    assert forms.to_list() == ["so", "bring", "th-", "london", "well yes", "now i'm", "a.m", "3,000", "don't"]
    assert set(marks) == {""}


def test_timed_and_untimed_recordings_are_each_read_their_own_way():
    words = spoken([("A", "So,", 0, 1), ("B", "So,", None, None)], recording=pl.col("speaker"))
    assert spellings(words)["form"].to_list() == ["so", "So,"]


@given(st.integers(0, 10_000))
def test_in_dialogue_a_word_sees_its_speakers_earlier_words_and_others_finished_ones(seed):
    words = conversation(seed, 12)
    rows = words.rows(named=True)
    for at, (word, seen) in enumerate(zip(rows, seen_rows(words, "dialogue"), strict=True)):
        allowed = [
            index
            for index, other in enumerate(rows)
            if (
                index < at
                if other["speaker"] == word["speaker"]
                else other["start"] < word["start"] and other["end"] <= word["start"]
            )
        ]
        assert sorted(seen) == allowed
        ends = [rows[index]["end"] for index in seen]
        assert ends == sorted(ends)


def test_an_untimed_word_is_hidden_from_others_until_it_has_surely_ended():
    own = [("A", "so", 0, 1), ("A", "um", None, None), ("A", "we", 5, 6), ("A", "i", None, None)]
    words = spoken([*own, ("B", "yeah", 2, 3), ("B", "okay", 7, 8)])
    assert seen_rows(words, "dialogue") == [[], [0], [0, 4, 1], [0, 4, 1, 2], [0], [0, 4, 1, 2]]


def test_an_untimed_dialogue_is_refused():
    words = spoken([("A", "so", None, None), ("B", "yeah", None, None)])
    with pytest.raises(TalkbitsError, match="several speakers and no times"):
        list(texts(words, "dialogue"))


def test_sentence_and_speaker_contexts():
    words = spoken([("A", "so.", 0, 1), ("A", "we", 3, 4), ("A", "went.", 4, 5), ("B", "yeah.", 1, 2)])
    assert seen_rows(words, "sentence") == [[], [], [1], []]
    assert seen_rows(words, "speaker") == [[], [0], [0, 1], []]


@given(st.integers(0, 10_000), st.integers(16, 40))
def test_a_window_keeps_the_latest_context_and_at_least_half_its_length(seed, window):
    words = conversation(seed, 20)
    for kept, whole in zip(seen_rows(words, "dialogue", window), seen_rows(words, "dialogue"), strict=True):
        assert kept == whole[len(whole) - len(kept) :]
        assert min(len(whole), window // 2 - 1) <= len(kept) <= window - 2


@pytest.mark.parametrize("fast", [True, False])
def test_dialogue_scores_follow_the_formula(tiny, by_formula, scores, fast):
    words = conversation(1, 15)
    forms = words["token"].to_list()
    expected = [
        by_formula(tiny(), [forms[index] for index in seen], form, window=32)
        for form, seen in zip(forms, seen_rows(words, "dialogue"), strict=True)
    ]
    assert scores(tiny(), words, "dialogue", window=32, fast=fast) == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize("context", CONTEXTS)
def test_no_score_depends_on_later_words_or_other_recordings(tiny, scores, context):
    model = NeuralModel(tiny(), window=32)
    words = as_words(pl.concat(conversation(seed).drop("sentence") for seed in range(3)))
    whole = words.with_columns(bits=pl.Series(scores(model, words, context)))
    for moment in (0, 31, 77):
        early = whole.filter(pl.col("start") <= moment, recording="meeting 1")
        assert scores(model, early, context) == pytest.approx(early["bits"].to_list(), abs=1e-4)


@pytest.mark.parametrize("context", CONTEXTS)
def test_packed_rows_may_be_cut_anywhere(tiny, scores, context, monkeypatch):
    words = conversation(4)
    plain = scores(tiny(), words, context, fast=False)
    monkeypatch.setattr("talkbits.models.neural.packed._LONGEST_ROW", 5)
    assert scores(tiny(), words, context) == pytest.approx(plain, abs=1e-3)
