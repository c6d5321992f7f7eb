import pickle

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

from talkbits import TalkbitsError, load_model, score, train_syntax
from talkbits.models.base import ScoreOptions
from talkbits.models.syntax import search as searching
from talkbits.models.syntax.brackets import read_trees
from talkbits.models.syntax.evaluation import score_brackets
from talkbits.progress import collecting_notes
from talkbits.words import as_words

TOTAL, STRUCTURAL, LEXICAL = "surprisal_{}", "surprisal_{}_structural", "surprisal_{}_lexical"
SAMPLE = "I it's saw the dog, zebra in park. don't and um ( well-known"


def table(*sentences):
    rows = [(number, word) for number, sentence in enumerate(sentences) for word in sentence.split()]
    return as_words(pl.DataFrame(rows, ["sentence", "word"], orient="row"))


def scores(model, *sentences):
    return model.score_rows(table(*sentences), ScoreOptions())


@pytest.mark.parametrize(
    ("text", "as_spoken", "as_written"),
    [
        ("Um, I don’t.", "i do n't", "I do n't ."),
        ("It's well-known!", "it 's well known", "It 's well - known !"),
        ("I'm gonna th- cannot", "i 'm gon na can not", "I 'm gon na can not"),
        ("“Mr. Lee's non-dog”...", "mr lee 's non-dog", '" Mr. Lee \'s non-dog " ...'),
        ("you'll see", "you'll see", "you'll see"),
        ("um", "", ""),
    ],
)
def test_words_are_split_as_the_treebank_splits_them(spoken, written, text, as_spoken, as_written):
    assert spoken.parse(text).words() == as_spoken.split()
    assert written.parse(text).words() == as_written.split()


def test_hyphens_stay_if_the_treebank_keeps_them(tmp_path):
    (tmp_path / "a.mrg").write_text("(NP (JJ well-known) (NN dog) (NN park) (RB well))")
    assert train_syntax(tmp_path / "a.mrg").parse("dog-park").words() == ["dog-park"]


def test_transcript_training_drops_case_punctuation_and_fillers(spoken, treebank, tmp_path):
    assert not {"I", "um", ".", ",", "-"} & set(spoken.terminals.words)
    assert "INTJ" not in spoken.symbols.phrases
    (tmp_path / "fillers.txt").write_text("äh")
    assert train_syntax(treebank, fillers=tmp_path / "fillers.txt").parse("äh um").words() == ["um"]


def test_a_contraction_is_one_row_with_the_sum_of_its_tokens(spoken):
    whole, pieces = scores(spoken, "I don't see"), scores(spoken, "I do n't see").to_numpy()
    np.testing.assert_allclose(whole.to_numpy(), [pieces[0], pieces[1] + pieces[2], pieces[3]])


def test_surprisal_is_in_bits_and_is_the_sum_of_its_parts(spoken):
    words = ["i", "saw", "the", "dog"]
    terminals = np.array([*map(spoken.terminals.encode, words)], np.int32)
    found = searching.search(spoken.grammar, terminals, np.array([0, 4]), spoken.settings.beam)
    result = scores(spoken, " ".join(words))
    np.testing.assert_allclose(2 ** -result[TOTAL].to_numpy(), found.total)
    np.testing.assert_allclose(2 ** -result[STRUCTURAL].to_numpy(), found.structural)
    assert (result[TOTAL] == result[STRUCTURAL] + result[LEXICAL]).all()


def test_fillers_and_fragments_are_null_and_change_nothing(spoken):
    result = scores(spoken, "I um saw th- it", "uh")
    assert result[[1, 3, 5]].count().row(0) == (0, 0, 0)
    assert_frame_equal(result.drop_nulls(), scores(spoken, "I saw it"))
    assert scores(spoken, "um").rows() == [(None, None, None)]


def test_an_unknown_word_keeps_its_structural_part(spoken):
    result = scores(spoken, "I saw the zebra in the dog-zebra")
    assert (
        result[TOTAL].is_null().arg_true().to_list()
        == result[LEXICAL].is_null().arg_true().to_list()
        == [3, 6]
    )
    assert result[STRUCTURAL].null_count() == 0


@given(
    st.lists(
        st.sampled_from(SAMPLE.split()),
        max_size=12,
    ),
    st.integers(0, 12),
    st.sampled_from([3, 12]),
)
def test_no_word_depends_on_later_words_or_other_sentences(spoken, written, words, cut, beam):
    for model in (spoken.with_beam(beam), written.with_beam(beam)):
        alone = scores(model, " ".join(["I", *words[:cut]]))
        among = scores(model, "the dog saw", " ".join(["I", *words]), "I walk")
        assert_frame_equal(alone, among[3 : 3 + alone.height], check_exact=True)


def test_punctuation_is_context_but_is_charged_to_no_word(written):
    bare, attached, apart = (scores(written, f"I walk{mark} and I see") for mark in ("", ",", " ,"))
    assert_frame_equal(attached, apart)
    assert_frame_equal(attached[:2], bare[:2])
    assert attached[TOTAL][2] < bare[TOTAL][2]


def test_the_parser_recovers_from_an_empty_beam_and_counts_it(tmp_path):
    (tmp_path / "a.mrg").write_text("(S (NP (D the) (N dog)) (V barks) (. .))\n" * 500)
    model = train_syntax(tmp_path / "a.mrg")
    text = "the dog barks the dog the dog"
    fresh = scores(model, "the dog")[TOTAL].to_list()
    with collecting_notes() as notes:
        result = score(table(text), {"tree": model})
    assert result["surprisal_tree"].is_null().arg_true().to_list() == [3, 5]
    assert result["surprisal_tree"][4] == fresh[1]
    assert any(note.startswith("tree: 2 words fitted no analysis") for note in notes)
    assert [child.words() for child in model.parse(text).children] == [
        ["the", "dog", "barks"],
        ["the", "dog"],
        ["the", "dog"],
    ]
    assert model.parse("barks barks the dog").words() == ["barks", "barks", "the", "dog"]
    # The second full stop fits nowhere, which costs the word after it and not the word before.
    punctuated = train_syntax(tmp_path / "a.mrg", as_written=True)
    assert scores(punctuated, "the dog barks. . the dog")[STRUCTURAL].is_null().arg_true().to_list() == [3]


def test_a_run_on_sentence_neither_underflows_nor_overflows_the_chart(spoken, monkeypatch):
    text = "I saw the dog" + " in the park" * 500
    assert scores(spoken, text)[TOTAL].is_finite().sum() == 1504
    assert str(spoken.parse(text)).count("park") == 500
    monkeypatch.setattr(searching, "MOST_STATES", searching.MOST_STEPS + 1000)
    assert 0 < scores(spoken, text)[TOTAL].null_count() < 300
    assert spoken.parse(text).words() == text.lower().split()


def test_the_beam_is_part_of_the_identity(spoken):
    assert spoken.identity == spoken.with_beam(12).identity != spoken.with_beam(8).identity
    with pytest.raises(TalkbitsError, match="--beam"):
        spoken.with_beam(float("nan"))


def test_command_line_file_and_pickle_give_the_same_model(talkbits_cli, treebank, written, tmp_path):
    outcome = talkbits_cli("train", "syntax", treebank, "-o", tmp_path / "m", "--as-written", "--beam", "9")
    assert (outcome.status, "9 trees" in outcome.stdout) == (0, True)
    loaded = pickle.loads(pickle.dumps(load_model(tmp_path / "m")))
    assert loaded.identity == written.with_beam(9).identity
    assert_frame_equal(scores(loaded, "I saw it"), scores(written.with_beam(9), "I saw it"))
    assert "also an input" in talkbits_cli("train", "syntax", treebank.parent, "-o", treebank).stderr


@pytest.mark.parametrize(
    ("text", "message"),
    [("(S (UH um) (. .))", "no words"), ("".join(f"(S (T{n} a))" for n in range(301)), "301 tags")],
    ids=["empty", "tags"],
)
def test_unusable_treebanks_are_refused(tmp_path, text, message):
    (tmp_path / "a.mrg").write_text(text)
    with pytest.raises(TalkbitsError, match=rf"a\.mrg.*{message}"):
        train_syntax(tmp_path / "a.mrg")


def test_accuracy_on_gum(gum, data):
    gold = read_trees(data / "gum" / "dev.trees")
    assert score_brackets(gold, gum.parse_all([tree.words() for tree in gold], split=False)).f1 > 83


def test_a_garden_path_is_structurally_surprising(gum):
    reduced = scores(gum, "The man asked about the book was")[STRUCTURAL][-1]
    assert reduced > scores(gum, "The man who was asked about the book was")[STRUCTURAL][-1] + 1
