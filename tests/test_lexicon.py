import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from talkbits.errors import TalkbitsError
from talkbits.lexicon import ENGLISH, load_lexicon, looks_foreign, normalize
from talkbits.words import build_table

GERMAN = (
    "also was ich so in der Stadt am Abend an dem Fluss gesehen habe war ein Hund und er will in den Park "
    "weil es da so viele Bäume gibt die im Herbst ihre Blätter verlieren was ihm immer große Freude macht"
)
DUTCH = (
    "dat is wat we in de stad hebben gezien en het was een hond of een kat die me over de brug had gevolgd "
    "want er is daar een park met veel bomen waar ze in de herfst graag spelen als het niet regent buiten"
)
SPANISH = (
    "no sé si a mi hermano le gusta ir a la playa pero me dijo que ya no quiere volver porque hace mucho "
    "calor y he visto que hay demasiada gente en verano cuando todos los niños tienen vacaciones largas"
)
PLAIN_ENGLISH = (
    "Photosynthesis converts light energy into chemical energy. Green plants, algae and certain bacteria "
    "capture sunlight using chlorophyll pigments, producing glucose molecules from carbon dioxide while "
    "releasing oxygen, which sustains the vast majority of complex animal life."
)


def tokens(*words):
    return pl.select(normalize(pl.lit(pl.Series(words, dtype=pl.String)))).to_series().to_list()


@pytest.mark.parametrize(
    ("written", "token"),
    [
        (["Café", "cafe\u0301", "CAFÉ,"], "café"),
        (["it's", "It’s", "“it’s”"], "it's"),
        (["'Cause", "’cause,"], "'cause"),
        (["'cause'd", "cause'd"], "cause'd"),
        (["...", "—", " ", ""], ""),
        (["New York", "new\u00a0york"], "new_york"),
        (["007."], "007"),
        (["&"], "&"),
        (["हिंदी।"], "हिंदी"),
    ],
)
def test_spellings_of_one_word_give_one_token(written, token):
    assert set(tokens(*written)) == {token}


@given(st.lists(st.text(max_size=8), min_size=1, max_size=30))
def test_a_token_is_its_own_token(words):
    once = tokens(*words)
    assert tokens(*once) == once


def test_kinds():
    described = ENGLISH.describe(
        pl.Series(["The", "dog", "Um,", "th-", "dis--", "well-known", "<unk>", "we've"])
    )
    assert described["kind"].to_list() == [
        *["function", "content", "filler", "fragment", "fragment", "content", "fragment", "function"]
    ]
    assert described["word"].to_list()[3:6] == ["th", "dis", "well-known"]


def test_another_language_brings_its_own_lists(tmp_path):
    (tmp_path / "de.txt").write_bytes("\ufeff# Wörter\r\nUm er\r\nfür, der\r\n".encode())
    described = load_lexicon(tmp_path / "de.txt").describe(pl.Series(["um", "Für", "the", "uh"]))
    assert described["kind"].to_list() == ["function", "function", "content", "content"]


@pytest.mark.parametrize(("content", "problem"), [(b"# nothing\n", "holds no word"), (b"f\xfcr", "UTF-8")])
def test_a_bad_list_is_named(tmp_path, content, problem):
    (tmp_path / "list.txt").write_bytes(content)
    with pytest.raises(TalkbitsError, match=rf"list\.txt.*{problem}"):
        load_lexicon(tmp_path / "list.txt")


@pytest.mark.parametrize(
    ("text", "foreign"),
    [(GERMAN, True), (DUTCH, True), (SPANISH, True), (PLAIN_ENGLISH, False), ("red green blue", False)],
)
def test_looks_foreign(text, foreign):
    assert looks_foreign(build_table(pl.DataFrame({"word": text.split()}))) is foreign


def test_a_corpus_with_its_own_list_is_not_foreign(tmp_path):
    (tmp_path / "de.txt").write_text("ich der dem ein und er es die in so was")
    words = build_table(pl.DataFrame({"word": GERMAN.split()}), lexicon=load_lexicon(tmp_path / "de.txt"))
    assert not looks_foreign(words)
