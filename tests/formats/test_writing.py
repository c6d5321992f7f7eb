import csv
import subprocess
import sys
import zipfile

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

from talkbits import TalkbitsError, read, write
from talkbits.formats.sources import Source
from talkbits.formats.tables import read_table
from talkbits.formats.textgrid import read_tiers
from talkbits.formats.writing import write_batches, write_table
from talkbits.progress import collecting_notes
from talkbits.words import build_table

AWKWARD = [
    *["null", "NA", "nan", "true", "007", "None", "1e5", "<script>", "=SUM(A1)", "@home", "+1", "-x", "'=x"],
    *["{=A1}", '"quoted"', "a,b;c", "two\nlines", "_x0041_", "http://example.org", "<r>x</r>", "ʃ&ü", "word"],
]
TABLES = ["parquet", "csv", "tsv", "csv.gz", "tsv.xz", "xlsx"]


def spoken(words, **columns):
    starts = [index / 4 for index in range(len(words))]
    return build_table(
        pl.DataFrame({"word": words, "start": starts, "duration": 0.25, "recording": "r", **columns})
    )


@pytest.mark.parametrize("suffix", TABLES)
def test_tables_read_back_unchanged(tmp_path, suffix):
    words = spoken(AWKWARD, speaker=AWKWARD[::-1], surprisal_x=[None, *[-1.5e-12, 1 / 8, 3.0] * 7], flag=True)
    words = words.with_columns(pl.col("word").alias("=remark"), surprisal_none=pl.lit(None, pl.Float64))
    write(words, tmp_path / f"w.{suffix}")
    assert_frame_equal(read(tmp_path / f"w.{suffix}"), words, check_exact=True)
    assert_frame_equal(read_table(tmp_path / f"w.{suffix}"), words, check_dtypes=suffix != "xlsx")


@pytest.mark.parametrize("to", ["textgrid", "elan"])
def test_tiers_read_back_unchanged(tmp_path, to):
    words = spoken(
        [*AWKWARD, "sp-", "dog"], speaker=[*AWKWARD[::-1], "Jo - Ann", "x - words"], surprisal_x=1.5
    )
    write(words, tmp_path, to=to)
    kept = ["recording", "speaker", "position", "start", "end", "word", "token", "kind"]
    assert_frame_equal(read(tmp_path).select(kept), words.select(kept), check_exact=True)


@pytest.mark.parametrize("suffix", ["parquet", "csv", "tsv", "xlsx", "TextGrid", "eaf"])
@settings(max_examples=15)
@given(
    st.lists(
        st.text(st.sampled_from("aé語'\"=,;\t<&!1-"), max_size=5).map(lambda text: f"{text}x"), min_size=1
    )
)
def test_any_words_read_back(tmp_path_factory, suffix, texts):
    words, path = spoken([*texts, *["dog"] * 3 * len(texts)]), tmp_path_factory.mktemp("any") / f"r.{suffix}"
    write(words, path)
    assert read(path).select("word", "start", "end").rows() == words.select("word", "start", "end").rows()


def test_no_cell_is_a_formula(tmp_path):
    table = pl.DataFrame({"=name": AWKWARD, "number": -1.5}).with_columns(
        level=pl.first().cast(pl.Categorical)
    )
    write_table(table, tmp_path / "t.csv")
    with (tmp_path / "t.csv").open(newline="", encoding="utf-8") as file:
        risky = {cell for row in csv.reader(file) for cell in row if cell[0] in "=+-@"}
    assert risky == {"-1.5"}
    write_table(table, tmp_path / "t.xlsx")
    sheet = zipfile.ZipFile(tmp_path / "t.xlsx").read("xl/worksheets/sheet1.xml")
    assert b"<f" not in sheet
    assert b"hyperlink" not in sheet


@pytest.mark.parametrize("suffix", TABLES)
def test_batches_make_one_file(tmp_path, suffix):
    words = spoken(AWKWARD)
    write_batches(words.iter_slices(5), tmp_path / f"w.{suffix}")
    assert_frame_equal(read(tmp_path / f"w.{suffix}"), words)


@pytest.mark.parametrize("to", ["textgrid", "elan"])
def test_what_tiers_cannot_hold_is_counted(tmp_path, to):
    rows = {"word": list("abcdef"), "start": [0, 0.9, None, 2, 3, 3.0], "end": [1, 2, None, 2, 4, 5.0]}
    with collecting_notes() as notes:
        write(pl.DataFrame(rows, strict=False), tmp_path, to=to)
    assert [note.split(" and ")[0] for note in notes] == [
        "1 of 6 words have no times",
        "1 of 6 words have zero or negative length",
        "1 of 6 words begin with another word of their speaker",
        "1 of 6 words overlap their speaker's next word",
    ]
    assert read(tmp_path).select("word", "end").rows() == [("a", 0.9), ("b", 2), ("e", 4)]


@pytest.mark.parametrize(("flags", "marked"), [({}, "b"), ({"anomaly_prosody": [False, None, True]}, "c")])
def test_the_anomalies_tier(tmp_path, flags, marked):
    write(spoken(list("abc"), ratio_prosody=[1.0, 0.1, None], **flags), tmp_path / "r.TextGrid")
    tiers = {
        tier.name: [label for label in tier.labels if label]
        for tier in read_tiers(Source.of(tmp_path / "r.TextGrid"))
    }
    assert (tiers["r - anomalies"], tiers["r - ratio_prosody"]) == ([marked], ["1.0", "0.1"])


def test_praat_opens_our_textgrid(tmp_path, put, program):
    write(
        spoken(["ʃa", '"b"', "c"], speaker=["x", "x", "y"], surprisal_n=[1.25, None, 3.0], anomaly=True),
        tmp_path,
        to="textgrid",
    )
    script = put(
        "look.praat",
        'Read from file: "r.TextGrid"\nn = Get number of tiers\nfor t to n\n  name$ = Get tier name: t\n'
        "  a$ = Get label of interval: t, 1\n  b$ = Get label of interval: t, 2\n"
        '  appendInfoLine: name$, "|", a$, "|", b$\nendfor\n',
    )
    shown = subprocess.run(
        [program("praat"), "--no-pref-files", "--utf8", "--run", script], check=True, capture_output=True
    )
    assert shown.stdout.decode().splitlines()[:5] == [
        *[
            'x - words|ʃa|"b"',
            "x - kind|content|content",
            "x - surprisal_n|1.25|",
            'x - anomalies|ʃa|"b"',
            "y - words||c",
        ]
    ]


def test_a_recordings_name_cannot_leave_the_folder(tmp_path):
    write(spoken(list("abcd"), recording=["../up", "/root", "A", "a"]), tmp_path / "out", to="textgrid")
    files = sorted(str(path.relative_to(tmp_path / "out")) for path in tmp_path.rglob("*.TextGrid"))
    assert files == ["A.TextGrid", "_./up.TextGrid", "_/root.TextGrid", "a~2.TextGrid"]


def test_an_input_is_never_overwritten(tmp_path, put, grid, talkbits_cli):
    inputs = {put("a.TextGrid", grid(("words", ["dog"]))), put("b.csv", "word,start,end\ncat,0,1\n")}
    before = {path: path.read_bytes() for path in inputs}
    for output in ([tmp_path / "b.csv"], [tmp_path, "--to", "textgrid"]):
        outcome = talkbits_cli("convert", tmp_path, "-o", *output)
        assert (outcome.status, "also an input" in outcome.stderr) == (1, True)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_converting_into_the_corpus_twice(tmp_path, put, talkbits_cli):
    put("a.ctm", "a A 0 1 dog\na A 1 0 cat\n")
    for _ in range(2):
        outcome = talkbits_cli("convert", tmp_path, "-o", tmp_path / "words.csv")
        assert "2 words, 1 recording, 1 speaker\nAudit:\n- 1 word of zero length" in outcome.stdout


@pytest.mark.parametrize("suffix", ["parquet", "csv", "xlsx"])
def test_an_interrupt_leaves_the_earlier_file(put, tmp_path, suffix):
    def batches():
        yield from spoken(AWKWARD).iter_slices(5)
        raise KeyboardInterrupt

    path = put(f"w.{suffix}", "earlier")
    with pytest.raises(KeyboardInterrupt):
        write_batches(batches(), path)
    assert (list(tmp_path.iterdir()), path.read_text()) == ([path], "earlier")


FULL_DISK_THEN_KILL = """
import os, resource, signal, sys
import polars as pl
from talkbits import TalkbitsError
from talkbits.formats.writing import write_batches

words = pl.DataFrame({"word": [f"w{n}" for n in range(3000)], "start": range(3000), "duration": 0.5})
resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000))
for path in sys.argv[1:]:
    try:
        write_batches([words], path)
    except TalkbitsError as error:
        print(error, flush=True)

def batches():
    yield words.head(3)
    os.kill(os.getpid(), signal.SIGKILL)

write_batches(batches(), sys.argv[1])
"""


@pytest.mark.skipif(sys.platform == "win32", reason="needs a limit on file size")
def test_a_full_disk_or_a_kill_leaves_earlier_files(put):
    paths = [put(f"w.{suffix}", "earlier") for suffix in ("csv", "parquet", "xlsx", "TextGrid", "eaf")]
    ended = subprocess.run(
        [sys.executable, "-B", "-c", FULL_DISK_THEN_KILL, *paths], capture_output=True, text=True
    )
    assert (ended.returncode, ended.stdout.count("could not be written"), ended.stderr) == (-9, 5, "")
    assert [path.read_text() for path in paths] == ["earlier"] * 5


@pytest.mark.parametrize(("name", "to"), [("w.json", None), ("w", None), ("w", "praat"), ("w.csv", "xlsx")])
def test_an_unknown_output_format(tmp_path, name, to):
    with pytest.raises(TalkbitsError, match="xlsx"):
        write(spoken(["a"]), tmp_path / name, to=to)


def test_a_table_too_long_for_a_sheet(tmp_path):
    with pytest.raises(TalkbitsError, match="1,048,575 rows"):
        write_table(pl.DataFrame({"n": range(1_048_576)}), tmp_path / "t.xlsx")


@pytest.mark.parametrize(("to", "name"), [("textgrid", "talk.TextGrid"), ("elan", "talk.eaf")])
def test_tiers_replace_only_their_own_kind(put, tmp_path, to, name):
    words = read(put("talk.csv", "word,start,end\nhi,0,1\n"))
    original = put(f"corpus/{name}", "the user's own tiers")
    with pytest.raises(TalkbitsError, match="not written by talkbits"):
        write(words, original.parent, to=to)
    assert original.read_text() == "the user's own tiers"
    write(words, tmp_path / "out", to=to)
    write(words.with_columns(end=2.0, duration=2.0), tmp_path / "out", to=to)
    assert read(tmp_path / "out")["end"].to_list() == [2]
