"""Whole folders, and reading in parts."""

import json
import shutil

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from talkbits import TalkbitsError, read, write
from talkbits.formats.options import ReadOptions
from talkbits.formats.reading import read_batches, read_corpus
from talkbits.formats.sources import Source
from talkbits.progress import collecting_notes

STORY = ["the", "old", "dog", "ran", "off", "to", "a", "farm", "by", "the", "sea"]


@pytest.fixture
def corpus(put, grid, tmp_path):
    put("corpus/a.TextGrid", grid(("anna - words", STORY)))
    put("corpus/more/b.TextGrid", grid(("ben - words", STORY[::-1])))
    return tmp_path / "corpus"


def test_what_else_a_folder_holds_is_passed_over(corpus, put):
    clean = read(corpus)
    others = {
        "a.wav": b"RIFF",
        "a.txt": " ".join(STORY),
        "README.md": "# Corpus",
        "__MACOSX/._a.TextGrid": b"\0\5",
        "~$open.xlsx": b"lock",
        "people.csv": "speaker,age\nanna,30\n",
        "config.json": '{"beam": 10}',
        "lm.arpa": "\\data\\",
    }
    for name, content in others.items():
        put(f"corpus/{name}", content)
    with collecting_notes() as notes:
        found = read_corpus(corpus)
    assert_frame_equal(found.words, clean)
    assert [file.name for file in found.files] == ["a.TextGrid", "b.TextGrid"]
    assert all(name in " ".join(notes) for name in ("a.txt", "people.csv", "config.json"))


def test_our_own_output_does_not_double_the_corpus(corpus, put):
    clean = read(corpus)
    scored = clean.with_columns(surprisal_x=1.0)
    for name in ("words.parquet", "all.csv", "all.xlsx", "out/words.parquet"):
        write(scored, corpus / name)
    write(scored.head(2).select("recording", "speaker", "position", "word"), corpus / "out/anomalies.csv")
    write(scored.with_columns(recording=pl.lit("other")), corpus / "old/words.parquet")
    write(scored, corpus / "praat", to="textgrid")
    write(scored, corpus, to="elan")
    for folder in ("out", "old"):
        put(f"corpus/{folder}/results.json", '{"models": []}')
    put("corpus/out/tables/typical.csv", "context,word\nloud,dog\n")
    put("corpus/out/stretches.csv", "recording,start,end\na,0,1\n")
    assert_frame_equal(read(corpus), clean)
    assert_frame_equal(read(corpus / "out"), scored)


def test_our_output_beside_plain_text(put, tmp_path):
    write(read(put("a.txt", "one two\n")), tmp_path / "words.csv")
    put("b.txt", "three\n")
    assert read(tmp_path)["word"].to_list() == ["one", "two", "three"]


def test_files_of_one_stem_are_different_recordings(put, grid, tmp_path):
    put("anna/day/01.TextGrid", grid(("words", STORY)))
    put("ben/day/01.TextGrid", grid(("words", STORY[::-1])))
    words = read(tmp_path)
    assert words["recording"].unique().sort().to_list() == ["anna/day/01", "ben/day/01"]
    assert words["speaker"].n_unique() == 2


def test_a_copy_is_read_once(corpus):
    clean = read(corpus)
    shutil.move(shutil.make_archive(str(corpus), "zip", corpus), corpus / "backup.zip")
    with collecting_notes() as notes:
        assert_frame_equal(read(corpus), clean)
    assert "repeats the recording" in notes[0]


@pytest.mark.parametrize("name", ["corrected/a.TextGrid", "a.ctm"])
def test_two_versions_of_a_recording_are_refused(corpus, put, grid, name):
    put(
        f"corpus/{name}",
        "a A 0 1 other\n" if name == "a.ctm" else grid(("anna - words", [*STORY[:-1], "lake"])),
    )
    with pytest.raises(TalkbitsError, match="both transcribe the recording a"):
        read(corpus)


def test_a_recording_may_be_spread_over_files_that_name_it(put, tmp_path):
    for name, row in {"1": "x,5,6,late", "2": "x,0,1,early", "3": "y,0,1,other"}.items():
        put(f"{name}.csv", f"recording,speaker,start,end,word\nr,{row}\n")
    assert read(tmp_path).select("recording", "word").rows() == [
        ("r", "early"),
        ("r", "late"),
        ("r", "other"),
    ]


def test_a_truncated_file_among_good_ones(corpus, put, grid, talkbits_cli, tmp_path):
    clean = read(corpus)
    bad = put("corpus/aa.TextGrid", grid(("words", STORY))[:-12])
    failed = talkbits_cli("convert", corpus, "-o", tmp_path / "w.parquet")
    assert (failed.status, (tmp_path / "w.parquet").exists()) == (1, False)
    assert f"{bad}: ends early" in failed.stderr
    skipping = talkbits_cli("convert", corpus, "-o", tmp_path / "w.parquet", "--skip-bad")
    assert f"Skipped {bad}: ends early" in skipping.stdout
    assert_frame_equal(pl.read_parquet(tmp_path / "w.parquet"), clean)


def test_nothing_is_kept_of_a_file_that_fails_late(put, tmp_path, monkeypatch):
    put("good.csv", "word\ndog\n")
    put("bad.csv", "word,start,end,extra\n" + "cat,0,1,x\n" * 9 + "cat,soon,2,x\n")
    monkeypatch.setattr(Source.blocks, "__defaults__", (40,))
    words = read(tmp_path, skip_bad=True)
    assert (words["word"].to_list(), "extra" in words.columns) == (["dog"], False)


def test_another_language_gets_a_note(put):
    with collecting_notes() as notes:
        read(put("de.txt", "was ich so in der Stadt gesehen habe war ein Hund\n" * 5))
    assert "--function-words" in notes[0]


@pytest.fixture
def mixed(put, grid):
    whisper = [
        {"word": word, "start": n, "end": n + 1, "score": 0.5} for n, word in enumerate(["Go.", "Go", "on."])
    ]
    return [
        put("z.txt", "One. Two\nthree — four\n"),
        put("m.TextGrid", grid(("words", ["a", "", "", "", "b", "c"]))),
        put("b.json", json.dumps({"segments": [{"words": whisper}]})),
        put("t.csv", "recording,sentence,word,n\ny,1,p,1\na,5,q,2\ny,1,r,3\na,6,s,4\n"),
        put("u.tsv", "word\tn\tsentence\nv\t0.5\tfirst\n"),
    ]


def test_sentences_in_a_corpus_of_several_formats(mixed):
    words = read(mixed)
    assert [" ".join(part["word"]) for part in words.partition_by("sentence")] == [
        *["q", "s", "Go.", "Go on.", "a", "b c", "v", "p r", "One. Two", "three four"]
    ]


@pytest.mark.parametrize("rows", [1, 6, 1000])
def test_batches_equal_the_whole(mixed, rows):
    batches = list(read_batches(mixed, ReadOptions(), rows=rows))
    assert_frame_equal(pl.concat(batches), read(mixed))
    assert sum(batch["recording"].n_unique() for batch in batches) == 6
    assert len(batches) == {1: 6, 6: 4, 1000: 1}[rows]


def test_a_long_text_is_cut_between_sentences(put):
    path = put("long.txt", ("extraordinarily " * 20 + ". longwinded\n") * 10_000)
    batches = list(read_batches(path, rows=1000))
    assert len(batches) > 2
    assert_frame_equal(pl.concat(batches), read(path))


@pytest.mark.parametrize("saved", [False, True])
def test_words_filtered_out_of_sentences_are_pointed_out(put, tmp_path, saved):
    words = read(put("story.txt", "dogs chase the cats\nso be it\nbirds sing to us all day\n"))

    def notes_on(table):
        write(table, tmp_path / "table.csv")
        with collecting_notes() as notes:
            read(tmp_path / "table.csv" if saved else table)
        return " ".join(notes)

    assert "lacks 4 of the words" in notes_on(words.filter(kind="content"))
    assert not notes_on(words.filter(pl.col("sentence") != 1))


def test_a_named_pandas_index_is_read():
    pandas = pytest.importorskip("pandas")
    table = pandas.DataFrame({"speaker": ["anna", "ben"], "word": ["hi", "ho"]})
    for indexed in (table.set_index("speaker"), table.set_index("speaker", drop=False)):
        assert read(indexed)["speaker"].to_list() == ["anna", "ben"]
    with pytest.raises(TalkbitsError, match="two columns named word"):
        read(pandas.concat([table, table["word"]], axis=1))


def test_a_full_temporary_folder_is_named(put, monkeypatch):
    def fail(*_, **__):
        raise OSError("No space left on device")

    monkeypatch.setattr(pl.DataFrame, "write_ipc", fail)
    with pytest.raises(OSError, match=r"No space left.*TMPDIR"):
        next(read_batches(put("story.txt", "the end\n"), ReadOptions(skip_bad=True)))
