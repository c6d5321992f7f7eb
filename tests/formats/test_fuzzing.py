"""Each reader gives back what was put in a file, and raises only our own error for a damaged one."""

import contextlib
import json
import os
import random

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from talkbits import TalkbitsError, read, write

ROUNDS = int(os.environ.get("TALKBITS_FUZZ_ROUNDS", "40"))
OPENING = '<?xml version="1.0"?>\n<nite:root xmlns:nite="http://nite.sourceforge.net/">\n'
SPLINTERS = [
    *(bytes([byte]) for byte in b"\"'<>[]{}&,;\t\n\r -.0e\0\xff"),
    b"nan",
    b"1e999",
    b"null",
    b"9" * 30,
    b"[]",
    b"{}",
]


def lines(template, before="", after=""):
    return lambda rows: (
        before + "".join(template.format(word=w, start=s, end=e, span=e - s) for w, s, e in rows) + after
    )


TEXTS = {
    "r.ctm": lines("r A {start} {span} {word} 0.5\n"),
    "sw1A-ms98-a-word.text": lines("sw1A-ms98-a-0001 {start} {end} {word}\n"),
    "s0101a.words": lines(" {start} 121 <SIL>\n {end} 122 {word}; a; b; NN\n", "#\n"),
    "M.A.words.xml": lines(
        '<w nite:id="x" starttime="{start}" endtime="{end}">{word}</w>\n', OPENING, "</nite:root>"
    ),
    "Bro1.A.words.xml": lines(
        '<w starttime="{start}" endtime="{end}" c="W">{word}</w>\n', OPENING, "</nite:root>"
    ),
    "q.g.timed-units.xml": lines('<tu start="{start}" end="{end}">{word}</tu>\n', OPENING, "</nite:root>"),
    "r.json": lambda rows: json.dumps(
        {"segments": [{"words": [{"word": w, "start": s, "end": e, "score": 1} for w, s, e in rows]}]}
    ),
    "r.txt": lines("{word}\t{start}\t{end}\t1\n", "word\tstart\tend\tn\n"),
}
# Not Parquet: damage inside a file can make Polars abort the process, which nothing can catch.
FILES = [*TEXTS, "r.csv", "r.xlsx", "r.TextGrid", "r.eaf"]


def save(rows, path):
    if path.name in TEXTS:
        path.write_text(TEXTS[path.name](rows), encoding="utf-8")
    else:
        write(pl.DataFrame(rows, ["word", "start", "end"], orient="row"), path)


@pytest.mark.parametrize("name", TEXTS)
@settings(max_examples=10)
@given(
    st.lists(
        st.tuples(
            st.sampled_from(
                ["null", "NA", "nan", "true", "007", "None", "=SUM(A1)", "@home", "it’s", "Straße", "語"]
            ),
            st.integers(0, 30),
            st.integers(1, 9),
        ),
        min_size=1,
    )
)
def test_words_and_times_come_back(tmp_path_factory, name, drawn):
    rows, time = [], 0
    for word, gap, length in drawn:
        rows.append((word, (time + gap) / 8, (time := time + gap + length) / 8))
    save(rows, path := tmp_path_factory.mktemp("sound") / name)
    assert read(path).select("word", "start", "end").rows() == rows


@pytest.mark.parametrize("name", FILES)
def test_damage_raises_only_our_error(tmp_path, name):
    save([("The", 0.0, 0.25), ("dog", 0.25, 0.5), ("ran.", 1.0, 1.5)], path := tmp_path / name)
    sound, rng, refused = path.read_bytes(), random.Random(name), ROUNDS
    for _ in range(ROUNDS):
        content = bytearray(sound)
        for _ in range(rng.randint(1, 3)):
            at = rng.randrange(len(content) + 1)
            content[at : at + rng.choice([0, 1, 1, 4, 30])] = rng.choice(
                [*SPLINTERS, b"", sound[at // 2 : at]]
            )
        path.write_bytes(content)
        with contextlib.suppress(TalkbitsError):
            words = read(path)
            assert (words["duration"].drop_nulls() > 0).all()
            refused -= 1
    assert refused
