"""AMI, ICSI, Map Task, Switchboard and Buckeye, in small and as published."""

import shutil

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

from talkbits import TalkbitsError, read
from talkbits.formats.audit import audit, pauses_are_hidden
from talkbits.formats.reading import read_corpus
from talkbits.progress import collecting_notes


def nxt(*lines):
    opening = (
        '<?xml version="1.0" encoding="ISO-8859-1"?>\n<nite:root xmlns:nite="http://nite.sourceforge.net/">'
    )
    return "\n   ".join([opening, *lines]) + "\n</nite:root>\n"


def w(text, start, end, more="", name="x"):
    return f'<w nite:id="{name}" starttime="{start}" endtime="{end}"{more}>{text}</w>'


AMI_LINES = [
    w("I&#39;m", 0, 0.5),
    w("sp", 0.5, 0.6, ' trunc="true"'),
    '<vocalsound nite:id="x" starttime="1" endtime="1" type="laugh"/>',
    '<transformerror nite:id="x" starttime="1" endtime="1" w="noise]"/>',
    w("U_S_", 0.6, 1),
    w(".", 1, 1, ' punc="true"'),
    '<w nite:id="x">S_P_</w>',
    w("T_V_s", 2, 2.5),
    w("Right", 9, 9.5),
]


@pytest.fixture
def ami(put, tmp_path):
    put("ami/words/ES1a.A.words.xml", nxt(*AMI_LINES))
    put("ami/words/ES1a.B.words.xml", '<nite:root xmlns:nite="http://nite.sourceforge.net/"/>')
    speaker = '<speaker nxt_agent="A" channel="2" global_name="FEE1"/>'
    put(
        "ami/corpusResources/meetings.xml",
        nxt(f'<meeting observation="ES1a"><!-- remark -->{speaker}</meeting>'),
    )
    put("ami/corpusResources/participants.xml", nxt('<participant nite:id="FEE1" native_language="Wolof"/>'))
    put("ami/00README_MANUAL.txt", "Not a transcript.")
    return tmp_path / "ami"


@pytest.mark.parametrize("packing", ["folder", "file", "zip", "tar", "gztar", "xztar"])
def test_ami(ami, packing):
    unpacked = {"folder": ami, "file": ami / "words/ES1a.A.words.xml"}
    words = read(unpacked.get(packing) or shutil.make_archive(str(ami), packing, ami.parent, "ami"))
    assert words.select("recording", "speaker", "channel", "native_language").unique().rows() == [
        ("ES1a", "FEE1", 2, "Wolof")
    ]
    assert words.select("word", "kind", "sentence", "start", "following_punctuation").rows() == [
        ("I'm", "function", 0, 0, None),
        ("sp", "fragment", 0, 0.5, None),
        ("US", "content", 0, 0.6, "."),
        ("SP", "content", 1, None, None),
        ("TVs", "content", 1, 2, None),
        ("Right", "content", 2, 9, None),
    ]


def test_ami_metadata_counts_as_input(ami):
    assert {file.name for file in read_corpus(ami).files} >= {"meetings.xml", "participants.xml"}


def test_ami_without_metadata_says_so(ami):
    shutil.rmtree(ami / "corpusResources")
    with collecting_notes() as notes:
        assert set(read(ami)["speaker"]) == {"ES1a_A"}
    assert "meetings.xml" in notes[0]


@given(
    st.lists(
        st.sampled_from([*AMI_LINES, f"<!-- {w('no', 1, 2)} -->", "", w("a", 1, 2) + w("b", "2e0", 3)]),
        max_size=9,
    )
)
def test_ami_reads_the_same_in_any_layout(tmp_path_factory, lines):
    path = tmp_path_factory.mktemp("ami") / "ES1a.A.words.xml"
    path.write_text(nxt(w("so", 0, 0), *lines))
    as_published = read(path)
    path.write_text(path.read_text().replace("\n", "").replace('"', "'"))
    assert_frame_equal(read(path), as_published)


@pytest.mark.parametrize(
    "damage", [lambda text: text[:-20], lambda text: text.replace("Right</w>", "R&ight</w>")]
)
def test_a_damaged_ami_file_is_named(ami, put, damage):
    put("ami/words/ES1b.A.words.xml", damage(nxt(*AMI_LINES)))
    with pytest.raises(TalkbitsError, match=r"ES1b\.A\.words\.xml: is not well-formed XML.*line \d+"):
        read(ami)


def test_icsi(put, tmp_path):
    pieces = [
        *[
            ("that", 1, "", "W"),
            ("'s", "", 1.2, "APOSS"),
            ("fo", 1.2, 1.3, "TRUNCW"),
            ("forty", 1.3, "", "W"),
        ],
        *[
            ("-", "", "", "HYPH"),
            ("four", "", 2, "W"),
            (".", 2, 2, "."),
            ("six", "", "", "W"),
            ("@", "", "", "SYM"),
        ],
    ]
    put("Words/Bro1.A.words.xml", nxt(*(w(*p[:3], f' c="{p[3]}"', f"w.{n}") for n, p in enumerate(pieces))))
    segment = '<segment participant="{}"><nite:child href="f#id(w.{})..id(w.{})"/></segment>'
    put("Segments/Bro1.A.segs.xml", nxt(segment.format("fn002", 0, 6), segment.format("me001", 7, 8)))
    spanish = "<language><native><language>Spanish</language></native></language>"
    put("speakers.xml", nxt(f'<speaker tag="fn002">{spanish}</speaker><speaker tag="me001"/>'))
    assert read(tmp_path).select("speaker", "native_language", "word", "kind", "start", "end").rows() == [
        ("fn002", "Spanish", "that's", "function", 1, 1.2),
        ("fn002", "Spanish", "fo", "fragment", 1.2, 1.3),
        ("fn002", "Spanish", "forty-four", "content", 1.3, 2),
        ("me001", "English", "six", "content", None, None),
    ]


def test_map_task_invents_no_time_inside_a_unit(put):
    units = '<tu start="0" end="1">going to</tu><sil start="1" end="2"/><tu start="2" end="3">dis--</tu>'
    assert read(put("q1.g.timed-units.xml", nxt(units))).select(
        "speaker", "word", "kind", "start", "end"
    ).rows() == [
        ("q1_g", "going", "content", 0, None),
        ("q1_g", "to", "function", None, 1),
        ("q1_g", "dis", "fragment", 2, 3),
    ]


def test_switchboard_markup(put):
    said = {
        "th[e]-": "th-", "-[o]kay": "kay-", "i-": "i-", "[laughter-word]": "word", "them_1's": "them's",
        "{neologism}": "neologism", "[said/meant]": "said", "20/20": "20/20", "[laughter-ye[ah]-]": "ye-",
        "[laughter-ba[ck]]-": "ba-", "[cha[pe]-/shape]": "cha-", "[tack/talking]-": "tack-", "[silence]": None,
        "[vocalized-noise]": None, "<b_aside>": None,
    }  # fmt: skip
    lines = [f"sw2005B-ms98-a-0001\t {n}.0  {n}.5\t{label}\n" for n, label in enumerate(said)]
    put("sw/sw2005B-ms98-a-trans.text", "sw2005B-ms98-a-0001 0.0 9.0 the whole utterance\n")
    words = read(put("sw/sw2005B-ms98-a-word.text", "".join(lines)).parent)
    marked = [word + "-" * (kind == "fragment") for word, kind in words.select("word", "kind").rows()]
    assert marked == [word for word in said.values() if word]
    assert words.select("recording", "speaker", "channel").unique().rows() == [("sw2005", "sw2005_B", 1)]


BUCKEYE = """signal s0101a
nfields 1
#
    0.10  121 {B_TRANS}; B; B; null
    0.50  122 okay; ow k ey; k ey; NN
    2.00  122 <IVER>; S; S; null
    2.10  122 <CUTOFF-th=the>; U; U; null
    2.60  122 <LAUGH-you_know>; U; U; null
    2.90  122 so; s ow; s ow; RB
    3.00  121 {E_TRANS}; E; E; null
"""


def test_buckeye_times_are_ends(put):
    words = read(put("s0101a.words", BUCKEYE))
    assert words.select("speaker", "word", "start", "end", "spoken_phones").rows() == [
        ("s01", "okay", 0.1, 0.5, "k ey"),
        ("s01", "th", 2, 2.1, None),
        ("s01", "you", 2.1, None, None),
        ("s01", "know", None, 2.6, None),
        ("s01", "so", 2.6, 2.9, "s ow"),
    ]
    assert words["kind"][1] == "fragment"
    with pytest.raises(TalkbitsError, match="cut short"):
        read(put("s0101a.words", BUCKEYE[:-50]))


def test_all_of_ami(data):
    words = read(data / "ami.tar.xz")
    assert abs(words.height - 978_214) <= 100
    assert (words["recording"].n_unique(), words["speaker"].n_unique()) == (171, 190)
    assert words.filter(pl.col("word") == "TV").height >= 877
    assert pauses_are_hidden(words)
    counts = {finding.name: finding.count for finding in audit(words)}
    assert (counts["untimed"], counts["reversed"], counts.get("repeated_recording")) == (2, 1, None)


def test_all_of_switchboard(data):
    words = read(data / "switchboard.tar.xz")
    assert (words.height, words["recording"].n_unique()) == (1_456_224, 1126)
    assert words["duration"].null_count() == 113
    assert not words["word"].str.contains(r"[\[\]{}<>_]").any()
    assert not pauses_are_hidden(words)


@pytest.mark.parametrize(
    ("sample", "rows", "speakers"),
    [
        ("formats/ctm/lvc_hyp.ctm", 1724, 4),
        ("formats/ctm/overlap.ctm", 18, 1),
        ("formats/elan/sample_2.8.eaf", 1995, 1),
        ("formats/icsi", 5189, 5),
        ("formats/maptask", 533, 2),
        ("formats/textgrid/bobby_words_with_newlines.TextGrid", 4, 1),
        ("formats/textgrid/fave_stereo.TextGrid", 7, 2),
        ("formats/textgrid/mary.TextGrid", 4, 1),
        ("formats/textgrid/mfa_michael.TextGrid", 3, 1),
        ("formats/textgrid/mfa_test.TextGrid", 3, 1),
        ("formats/textgrid/mfa_test_phones_speaker1_speaker2_yes.TextGrid", 6, 2),
        ("formats/textgrid/overlapped.TextGrid", 118, 2),
        ("formats/whisper/large_apollo11.mp3.words.json", 146, 1),
        ("formats/whisper/whisperx_output.json", 360, 1),
        ("speech/interviews", 8518, 16),
        ("speech/librispeech", 23902, 14),
    ],
)
def test_other_tools_files(data, sample, rows, speakers):
    words = read(data / sample)
    assert (words.height, words["speaker"].n_unique()) == (rows, speakers)


def test_tiers_of_one_name_are_chosen_by_number(data):
    path = data / "formats/textgrid/all_tiers_have_the_same_name.TextGrid"
    with pytest.raises(TalkbitsError, match="--tier"):
        read(path)
    assert read(path, tier=3)["word"].to_list() == ["Bob"]
