import gzip
import io
import textwrap

import pytest

import talkbits
from talkbits.formats import text
from tests.simulation import markov_sentences, untimed

SENTENCES = [
    "Mr. Smith paid $3.50 for tea in the U.S. Senate.",
    '"Was it good?"',
    "Nobody at AT&T knew, e.g. Dr. J. Jones.",
    "Then it rained!",
]


def gigaword(paragraphs, kind="story"):
    body = "".join(f"<P>\n{textwrap.fill(each.replace('&', '&amp;'), 30)}\n</P>\n" for each in paragraphs)
    head = "<HEADLINE>\nNot a sentence\n</HEADLINE>\n<DATELINE>\nPARIS\n</DATELINE>\n"
    return f'<DOC id="AFP_ENG_19940512.0001" type="{kind}" >\n{head}<TEXT>\n{body}</TEXT>\n</DOC>\n'


def sentences_of(content, **sampling):
    lines = "\n".join(
        passage.sentences(**sampling) for passage in text.passages(io.StringIO(content), "file")
    )
    return [line.replace(".", "").split() for line in lines.split("\n") if line.strip()]


@pytest.mark.parametrize("at_once", [300, 1_000_000])
@pytest.mark.parametrize(
    "content",
    [
        "\n".join(SENTENCES) + "\n",
        " ".join(SENTENCES) + "\n",
        textwrap.fill(" ".join(SENTENCES), 35) + "\n\n",
        gigaword([" ".join(SENTENCES[:3]), SENTENCES[3]]) + gigaword(["Scores 1 2 3"], "other"),
    ],
    ids=["sentences", "paragraphs", "wrapped", "gigaword"],
)
def test_every_layout_gives_the_same_sentences(monkeypatch, content, at_once):
    monkeypatch.setattr(text, "_CHARACTERS_AT_ONCE", at_once)
    assert sentences_of(content * 20) == [sentence.replace(".", "").split() for sentence in SENTENCES] * 20


def test_a_sample_is_of_whole_sentences_and_follows_its_seed():
    content = gigaword(f"Number {n} is here. Number {-n} is too." for n in range(1, 1001))
    first, again, other = (sentences_of(content, sample=0.1, seed=seed) for seed in (1, 1, 2))
    assert first == again != other
    assert 150 < len(first) < 250
    assert {len(sentence) for sentence in first} == {4}


def test_the_folder_as_shipped_trains_on_its_stories_only(tmp_path):
    (tmp_path / "data" / "afp_eng").mkdir(parents=True)
    (tmp_path / "docs").mkdir()
    (tmp_path / "docs" / "datastats.txt").write_text("zebra zebra zebra")
    (tmp_path / "data" / "afp_eng" / "afp_eng_199405.gz").write_bytes(
        gzip.compress(gigaword(SENTENCES * 2).encode())
    )
    vocabulary = set(talkbits.train_ngram(tmp_path).vocabulary.words)
    assert {"at&t", "rained"} <= vocabulary
    assert not {"zebra", "paris", "p"} & vocabulary


def test_a_truncated_gigaword_file_is_named():
    with pytest.raises(talkbits.TalkbitsError, match="file: ends inside"):
        sentences_of(gigaword(SENTENCES)[:-20])


def test_text_trains_the_same_model_as_its_table(tmp_path):
    lines = markov_sentences(200)
    messy = ["“" + line[0].upper() + ", um th- —\u00a0" + " \t".join(line[1:]) + "”" for line in lines]
    (tmp_path / "messy.txt").write_bytes(("\ufeff" + "\r\n\r\n… uh\r\n".join(messy)).encode())
    from_text, from_table = (
        talkbits.train_semantic(source).to_stored().arrays
        for source in (tmp_path / "messy.txt", untimed(lines))
    )
    assert all((from_text[name] == from_table[name]).all() for name in from_table)


@pytest.mark.parametrize("content", ["\n\\data\\\nngram 1=3\n", "(ROOT (S (NN a)))\n", "( (S\n  (NN a)))\n"])
def test_models_and_trees_are_not_text(put, content):
    with pytest.raises(talkbits.TalkbitsError, match="not text to train on"):
        talkbits.train_ngram(put("background.txt", content))
    assert talkbits.train_ngram(put("aside.txt", "(Laughs) so (I think) so\n")).training["words"] == 5
