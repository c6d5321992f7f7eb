import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

from talkbits.errors import TalkbitsError
from talkbits.lexicon import Lexicon
from talkbits.words import ORDER, SCHEMA, SEGMENT, as_words, build_table, is_complete, utterances


def spoken(text, gaps=None, **columns):
    """Words of half a second, with a pause before those whose index is in `gaps`."""
    words = text.split()
    starts = [
        index / 2 + sum(gap for at, gap in (gaps or {}).items() if at <= index) for index in range(len(words))
    ]
    return pl.DataFrame({"word": words, "start": starts, "end": [start + 0.5 for start in starts], **columns})


def sentences(table):
    return [" ".join(part["word"]) for part in table.partition_by("sentence")]


def test_only_words_are_needed():
    table = build_table(pl.DataFrame({"word": ["Hello", "there"]}))
    assert table.schema == SCHEMA
    assert table.select("position", "token", "duration").rows() == [(0, "hello", None), (1, "there", None)]


def test_punctuation_ends_sentences_and_so_does_trailing_off():
    table = build_table(spoken("Ask Dr. Lee . So if we Never mind?", {2: 1.5, 7: 5}))
    assert sentences(table) == ["Ask Dr. Lee", "So if we", "Never mind?"]
    assert table["following_punctuation"].to_list() == [None, None, ".", *[None] * 5]


def test_bare_punctuation_belongs_to_the_same_speakers_word_before():
    table = build_table(spoken('a ? " - b ,', speaker=list("xxxyyy")))
    assert table.select("word", "following_punctuation").rows() == [("a", '? "'), ("b", ",")]


def test_each_recording_is_cut_by_what_it_has():
    table = build_table(
        pl.concat(
            [
                spoken("a b. c d", {1: 1.5}, recording="1"),
                spoken("a b c d", {1: 1.2, 3: 1.19}, recording="2"),
                spoken("a b c d", recording="3", **{SEGMENT: ["x", "x", "x", "y"]}),
                spoken("a. b c d", recording="4", sentence=[7, 7, 8, 8]),
            ],
            how="diagonal",
        )
    )
    assert sentences(table) == ["a b.", "c d", "a", "b c d", "a b c", "d", "a. b", "c d"]


def test_sentence_labels_that_repeat_are_renumbered_and_kept():
    table = build_table(spoken("a b c d", speaker=["x", "x", "y", "y"], sentence=[1, 2, 1, 2]))
    assert table["sentence"].to_list() == [0, 1, 2, 3]
    assert table["source_sentence"].to_list() == [1, 2, 1, 2]


def test_unique_sentence_numbers_stay():
    table = build_table(spoken("a b c d", speaker=["x", "y", "x", "y"], sentence=[10, 11, 12, 13]))
    assert table["sentence"].to_list() == [10, 12, 11, 13]
    assert "source_sentence" not in table.columns


def test_faulty_intervals_stay_in_place_without_a_duration():
    rows = {"word": list("abcde"), "start": [0, 1, 2, None, 2.0], "end": [1, 1, 1.5, None, 3.0]}
    table = build_table(pl.DataFrame(rows, strict=False))
    assert table.select("word", "duration").rows() == [
        ("a", 1),
        ("b", None),
        ("c", None),
        ("d", None),
        ("e", 1),
    ]


def test_a_stated_order_holds_against_the_times():
    assert build_table(spoken("a b c", **{ORDER: [2, 1, 0]}))["word"].to_list() == ["c", "b", "a"]


@pytest.mark.parametrize("label", ["", " ", "sp", "SIL", "<eps>", "<p:>", "{LG}", "[noise]", None])
def test_silence_is_a_pause(label):
    table = build_table(pl.DataFrame({"word": ["a", label, "b"], "start": [0, 1, 3], "end": [1, 3, 4]}))
    assert table["word"].to_list() == ["a", "b"]
    assert utterances(table).to_list() == [0, 1]


def test_the_users_lists_overrule_saved_kinds_but_not_fragments():
    saved = build_table(spoken("um die Ka- the"))
    again = build_table(saved, lexicon=Lexicon(frozenset({"um", "die"}), frozenset()))
    assert again["kind"].to_list() == ["function", "function", "fragment", "content"]


@pytest.mark.parametrize(
    ("column", "problem"),
    [
        ({"kind": ["noun", "verb"]}, "kind holds 'noun'"),
        ({"duration": [500, 500]}, "duration says 500"),
        ({"channel": ["left", "right"]}, "channel holds 'left'"),
        ({"channel": [0.5, 1.0]}, "channel holds '0.5'"),
        ({"position": [3, 3]}, "position 3 twice"),
        ({"token": [1, 2]}, "token is not"),
    ],
)
def test_a_column_that_only_shares_a_name_is_refused(column, problem):
    with pytest.raises(TalkbitsError, match=problem):
        build_table(spoken("a b", **column))


def test_pandas_frames():
    pd = pytest.importorskip("pandas")
    frame = pd.DataFrame({"word": ["a", "b"], "speaker": [7.0, 7.0], "channel": [1, None], "^x.*$": [1, 2]})
    assert as_words(frame).select("speaker", "channel").rows() == [("7", 1), ("7", None)]
    assert as_words(frame).columns[-1] == "^x.*$"


@st.composite
def corpora(draw):
    size = draw(st.integers(1, 25))

    def column(*values):
        return draw(st.lists(st.sampled_from(values), min_size=size, max_size=size))

    text = " ".join(column("the", "dog.", "um", "ca-", "NA", "Straße"))
    return spoken(
        text, dict(enumerate(column(0, 0, 1.5, 3))), recording=column("r", "É"), speaker=column("a", "B")
    )


@given(corpora(), st.integers(0, 99))
def test_the_order_of_rows_does_not_matter(rows, seed):
    table = build_table(rows)
    assert table.height == rows.height
    assert is_complete(table)
    assert_frame_equal(build_table(rows.sample(fraction=1, shuffle=True, seed=seed)), table)
    assert_frame_equal(as_words(table.reverse()), table)


@given(corpora())
def test_a_filtered_table_keeps_its_keys_and_sentences(rows):
    part = build_table(rows).gather_every(2)
    assert_frame_equal(build_table(part), part)
