import pytest

from talkbits import TalkbitsError, read, write
from talkbits.progress import collecting_notes


@pytest.fixture
def calls(put):
    def table(*casts):
        rows = [f"r{number},{label},hi\n" for number, cast in enumerate(casts) for label in cast]
        return put("calls.csv", "recording,speaker,word\n" + "".join(rows))

    return table


@pytest.mark.parametrize(
    "casts", [["AB", "AB"], ["AB", "ABC", "A"], [["host", "guest"]] * 2, [["Speaker 1"]] * 2]
)
def test_labels_that_every_recording_has_need_a_scope(calls, casts):
    with pytest.raises(TalkbitsError, match=r"--speaker-scope recording.*--speaker-scope corpus"):
        read(calls(*casts))


@pytest.mark.parametrize(
    ("casts", "people"),
    [(["AB"], 2), ([["anna", "ben"], ["anna", "cleo"]], 3), ([["anna"]] * 3, 1), ([["SPEAKER_00"]] * 2, 2)],
)
def test_labels_whose_scope_is_plain(calls, casts, people):
    assert read(calls(*casts))["speaker"].n_unique() == people


def test_a_scope_is_asked_for_only_once(calls, tmp_path):
    path = calls("AB", "AB")
    assert read(path, speaker_scope="recording")["speaker"].to_list() == ["r0_A", "r0_B", "r1_A", "r1_B"]
    write(read(path, speaker_scope="corpus"), tmp_path / "saved.csv")
    assert read(tmp_path / "saved.csv")["speaker"].to_list() == ["A", "B", "A", "B"]


def test_accents_typed_two_ways_are_one_person(calls):
    assert read(calls(["René", "Rene\u0301"])).select("speaker", "position").rows() == [
        ("René", 0),
        ("René", 1),
    ]


def test_facts_are_joined(calls, put):
    facts = put("facts.csv", "Speaker;age;channel\n007;30,5;1\nnobody;1;0\n")
    with collecting_notes() as notes:
        words = read(calls(["007", "ben"]), speakers=facts)
    assert words.select("speaker", "age", "channel").rows() == [("007", 30.5, 1), ("ben", None, None)]
    assert "does not list 1 of the speakers, such as ben" in notes[0]


def test_sides_become_people(calls, put):
    facts = put("facts.csv", "recording,speaker,person\nr0,A,p1\nr0,B,p2\nr1,A,p3\nr1,B,p1\n")
    assert read(calls("AB", "AB"), speakers=facts)["speaker"].to_list() == ["p1", "p2", "p1", "p3"]


def test_unlabelled_recordings_get_their_speakers(put, grid, tmp_path):
    put("one.TextGrid", grid(("words", ["a"])))
    put("two.TextGrid", grid(("words", ["b"])))
    assert read(tmp_path)["speaker"].to_list() == ["one", "two"]
    facts = put("facts.csv", "recording,speaker\none,anna\ntwo,anna\n")
    assert read(tmp_path, speakers=facts)["speaker"].to_list() == ["anna", "anna"]


@pytest.mark.parametrize(
    ("facts", "problem"),
    [
        ("name,age\nanna,1\n", "needs one column named speaker"),
        ("speaker,age\nanna,1\nanna,2\n", "lists anna twice"),
        ("speaker,age\nzoe,1\n", "lists none"),
        ("speaker,duration\nanna,1\n", "duration would be overwritten"),
    ],
)
def test_bad_facts(calls, put, facts, problem):
    with pytest.raises(TalkbitsError, match=problem):
        read(calls(["anna"]), speakers=put("facts.csv", facts))


def test_remarks_below_the_facts_are_no_speakers(calls, put):
    facts = put("facts.csv", "speaker,age,remark\nanna,30,\n,,asked in May\n,,to be checked\n")
    assert read(calls(["anna"]), speakers=facts)["age"].to_list() == [30]


@pytest.mark.parametrize("option", ["speakers", "function_words", "fillers"])
def test_side_files_are_paths(calls, option):
    with pytest.raises(TalkbitsError, match=f"{option} takes the path of a file, not a list"):
        read(calls(["anna"]), **{option: ["the"]})
