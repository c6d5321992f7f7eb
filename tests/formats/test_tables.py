import gzip
import lzma
import subprocess

import polars as pl
import pytest
import xlsxwriter
from polars.testing import assert_frame_equal

from talkbits import TalkbitsError, read
from talkbits.formats.sources import Source
from talkbits.formats.tables import read_table
from talkbits.progress import collecting_notes

CLEAN = "word,start,end,score\nCafé,0.5,0.75,-1.5\nNA,0.75,1.125,\n007,1.25,1.5,2\n"
HEADER, *ROWS = CLEAN.splitlines(keepends=True)
SAVED_AS = {
    "mark and CRLF": ("t.csv", "\ufeff" + CLEAN.replace("\n", "\r\n")),
    "CR": ("t.csv", CLEAN.replace("\n", "\r")),
    "no last newline": ("t.CSV", CLEAN.strip()),
    "decimal commas": ("t.csv", CLEAN.replace(",", ";").replace(".", ",")),
    "tabs and decimal commas": ("t.tsv", CLEAN.replace(",", "\t").replace(".", ",")),
    "title": ("t.csv", "Each word, timed\nExported 2020,,,\n\n" + CLEAN),
    "separator hint": ("t.csv", "sep=;\n" + CLEAN.replace(",", ";")),
    "empty rows": ("t.csv", CLEAN.replace("\n", "\n,,,\n\n")),
    "empty last column": ("t.csv", CLEAN.replace("\n", ",\n")),
    "short rows": ("t.csv", CLEAN.replace(",\n", "\n")),
    "header case": ("t.csv", CLEAN.replace("word,start", "Word, START ")),
    "header twice": ("t.csv", HEADER + ROWS[0] + HEADER + ROWS[1] + ROWS[2]),
    "shuffled": ("t.csv", HEADER + "".join(reversed(ROWS))),
    "spaces": ("t.csv", CLEAN.replace(",", ", ").replace("−", "-")),
    "minus sign": ("t.csv", CLEAN.replace("-", "−")),
    "clock times": ("t.csv", CLEAN.replace(",0.", ",00:00:00.").replace(",1.", ",0:01.")),
    "tabs as .txt": ("t.txt", CLEAN.replace(",", "\t")),
    "Excel's Unicode text": ("t.txt", CLEAN.replace(",", "\t").encode("utf-16")),
    "gzip": ("t.csv.gz", gzip.compress(CLEAN.encode())),
    "xz": ("t.csv.xz", lzma.compress(CLEAN.encode())),
    "pandas": ("t.csv", "," + HEADER + "".join(f"{index},{row}" for index, row in enumerate(ROWS))),
}


@pytest.mark.parametrize(("name", "content"), SAVED_AS.values(), ids=SAVED_AS)
def test_a_table_as_people_save_it(put, name, content):
    assert read(put(name, content)).select("recording", "word", "start", "end", "score").rows() == [
        ("t", "Café", 0.5, 0.75, -1.5),
        ("t", "NA", 0.75, 1.125, None),
        ("t", "007", 1.25, 1.5, 2.0),
    ]


@pytest.mark.parametrize(
    ("content", "problem"),
    [
        (CLEAN.encode("cp1252"), "Save it as UTF-8"),
        (CLEAN[:-8], "row 4: has 2 cells"),
        (CLEAN + '"unclosed,2,3,4', "ends inside a quoted cell"),
        (CLEAN + "well,,2,3,4\n", "row 5: has 5 cells"),
        (CLEAN.replace("1.25", "soon"), "row 4: 'soon' in the column start"),
        ('word,start,end\na,850,"1,200"\n', "thousands separator"),
        ("word,start,end\na,0,320\nb,320,610\n", "--time-unit ms"),
        ("text,start,end\nthe,0,1\nword,1,2\nis,2,3\n", "--columns"),
        ("word,start,end\nhow are you,0,1\nfine thanks,1,2\n", "Word-level times are needed"),
        ("word,start,start\na,1,2\n", "two columns named start"),
        ("speaker,word\nanna,a\n,b\n", "row 3: the speaker is empty"),
        ("speaker,word\nanna,a\nAnna,b\n", "Spell them alike"),
        ("word,surprisal_x\na,1\nb,2\nc,#REF!\n", "surprisal_x holds '#REF!'"),
        (
            "file,word,start,end\n" + "".join(f"{n % 3},a,{n // 3},{n // 3 + 1}\n" for n in range(30)),
            "--columns rec",
        ),
        ("", "is empty"),
    ],
)
def test_a_bad_table_is_named_with_the_cause(put, content, problem):
    with pytest.raises(TalkbitsError, match=rf"t\.csv.*{problem}"):
        read(put("t.csv", content))


def test_labels_without_a_header_are_not_running_text(put):
    with pytest.raises(TalkbitsError, match="no column named word"):
        read(put("labels.txt", "0.50\t0.75\thello\n0.75\t1.00\tthere\n"))


def test_prose_about_words_is_not_a_table(put):
    words = read(put("t.txt", "the word will start here\nword, end of it\n\n- A line. Two\n"))
    assert words.group_by("sentence", maintain_order=True).len()["len"].to_list() == [5, 4, 3]


@pytest.mark.parametrize(
    "columns", ["word=Wort,start=von,end=bis", {"Wort": "word", "von": "start", "bis": "end"}]
)
def test_own_names_and_milliseconds(put, columns):
    path = put("t.csv", "WORT;von;bis;word\n007;100;350;x\n1;350;600;y\n")
    words = read(path, columns=columns, time_unit="ms")
    assert words.select("word", "start", "duration", "source_word").rows() == [
        ("007", 0.1, 0.25, "x"),
        ("1", 0.35, 0.25, "y"),
    ]


def test_seconds_are_not_taken_for_milliseconds(put):
    with pytest.raises(TalkbitsError, match="leave out --time-unit"):
        read(put("t.csv", CLEAN), time_unit="ms")


def test_what_was_not_understood_is_pointed_out(put):
    with collecting_notes() as notes:
        read(put("t.csv", "word,onset,f0\na,0,100\nb,1,110\nc,2,120\nd,3,high\n"))
    assert "row 5: 'high' is not a plain number" in notes[0]
    assert "--columns 'start=onset'" in notes[1]


def test_quotes_in_a_file_without_quoting(put):
    words = read(put("t.tsv", 'word\tn\n"Hello\t1\nthere"\t2\n5"\t3\n'))
    assert words["word"].to_list() == ['"Hello', 'there"', '5"']


def test_positions_within_sentences_are_kept_under_another_name(put):
    words = read(put("t.csv", "sentence,position,word\n1,1,a\n1,2,b\n2,1,c\n"))
    assert words.select("position", "source_position", "word").rows() == [
        (0, 1, "a"),
        (1, 2, "b"),
        (2, 1, "c"),
    ]


def test_types_and_quoted_cells_hold_across_blocks(put, monkeypatch):
    path = put("t.csv", "word,n,remark\n" + 'a,1,"x\ny"\n' * 20 + "b,1.5,z\n")
    whole = read_table(path)
    monkeypatch.setattr(Source.blocks, "__defaults__", (23,))
    assert_frame_equal(read_table(path), whole)
    assert whole.rows()[-2:] == [("a", 1.0, "x\ny"), ("b", 1.5, "z")]


@pytest.mark.parametrize("writer", ["write.csv", "write.csv2", "write.table"])
def test_tables_written_by_r(tmp_path, program, writer):
    frame = (
        'data.frame(word=c("NA","a, b","c"), y=c(1.5,NA,1e-20), n=1:3, f=c("u",NA,"v"), b=c(TRUE,NA,FALSE))'
    )
    subprocess.run([program("Rscript"), "-e", f'{writer}({frame}, "t.csv")'], cwd=tmp_path, check=True)
    assert read_table(tmp_path / "t.csv").rows() == [
        ("NA", 1.5, 1, "u", True),
        ("a, b", None, 2, None, None),
        ("c", 1e-20, 3, "v", False),
    ]


def workbook(path, **sheets):
    with xlsxwriter.Workbook(path) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for number, row in enumerate(rows):
                sheet.write_row(number, 1, row)
    return path


def test_a_workbook_as_people_keep_it(tmp_path):
    rows = [["Study 1"], [], ["Word", "Start", "End"], [1998, 0.1234567890123, 1], [], ["null", 1, "1.5"]]
    words = read(workbook(tmp_path / "t.xlsx", about=[["Notes"], ["none"]], data=rows))
    assert words.select("word", "start", "end").rows() == [("1998", 0.1234567890123, 1), ("null", 1, 1.5)]


def test_several_sheets_of_words_need_a_choice(tmp_path):
    path = workbook(tmp_path / "t.xlsx", raw=[["word"], ["a"]], clean=[["word"], ["b"]])
    with pytest.raises(TalkbitsError, match=r"raw, clean. Choose one with --sheet"):
        read(path)
    assert read(path, sheet="clean")["word"].to_list() == ["b"]


def test_a_far_off_cell_is_refused_before_loading(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "t.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write("A1", "word")
        sheet.write("XFD1048576", 1)
    with pytest.raises(TalkbitsError, match="past the limit"):
        read(tmp_path / "t.xlsx")


def test_a_frame_takes_the_same_options():
    frame = pl.DataFrame({"Word": ["a", "sil", "b"], "t0": [0, 200, 400], "end": [200, 400, 700]})
    assert read(frame, columns={"start": "t0"}, time_unit="ms")["duration"].to_list() == [0.2, 0.3]
