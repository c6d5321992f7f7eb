import subprocess

import pytest

from talkbits import TalkbitsError, read

WORDS, PHONES = ["the", "", "dog"], ["DH", "AH0", "", "D"]
LONG = '''File type = "ooTextFile"
Object class = "TextGrid"

xmin = -0.5
xmax = 3 ! a comment with "a quote and 12
tiers? <exists>
size = 2
item []:
    item [1]:
        class = "TextTier"
        name = "tones"
        xmin = -0
        xmax = 3
        points: size = 1
        points [1]:
            number = 1
            mark = "H*"
    item [2]:
        class = "IntervalTier"
        name = "words"
        xmin = 0
        xmax = 3
        intervals: size = 4
        intervals [1]:
            xmin = -0.5
            xmax = -0
            text = "naïve!"
        intervals [2]:
            xmin=5e-05
            xmax=1
            text="""so"""
        intervals [3]:
            xmin = 1
            xmax = 1
            text = "xmin=2
"
        intervals [4]:
            xmin = 1
            xmax = 3
            text = "sp"
'''


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_the_long_layout(put, encoding, newline):
    text = "\ufeff" * (encoding == "utf-16-be") + LONG.replace("\n", newline)
    assert read(put("t.TextGrid", text.encode(encoding))).select(
        "word", "start", "end", "duration"
    ).rows() == [
        ("naïve!", -0.5, 0, 0.5),
        ('"so"', 5e-05, 1, 0.99995),
        ("xmin=2", 1, 1, None),
    ]


def test_every_truncation_is_refused(put):
    for length in range(0, len(LONG) - 1, 3):
        with pytest.raises(TalkbitsError, match=r"t\.TextGrid"):
            read(put("t.TextGrid", LONG[:length]))


def test_a_count_that_is_too_small_is_refused(put):
    with pytest.raises(TalkbitsError, match="more than its counts declare"):
        read(put("t.TextGrid", LONG.replace("size = 4", "size = 3")))


@pytest.mark.parametrize(
    ("tiers", "speakers"),
    [
        ([("phones", PHONES), ("words", WORDS)], ["t"]),
        ([("ORT", ["the dog"]), ("KAN-MAU", WORDS), ("ORT-MAU", WORDS), ("MAU", PHONES)], ["t"]),
        ([("Jo-Ann - phone", PHONES), ("Jo-Ann - word", WORDS), ("Ben - word", WORDS)], ["Ben", "Jo-Ann"]),
        ([("word@A", WORDS), ("word@B", WORDS), ("pos@A", WORDS)], ["A", "B"]),
        ([("keywords", ["x"]), ("Words", WORDS)], ["t"]),
        ([("Mary", WORDS), ("segments", PHONES), ("notes", [""])], ["Mary"]),
        ([("speech", ["the dog"]), ("tier 2", WORDS)], ["t"]),
    ],
)
def test_word_tiers_are_found(put, grid, tiers, speakers):
    words = read(put("t.TextGrid", grid(*tiers)))
    assert words.select("speaker", "word").rows() == [(s, word) for s in speakers for word in ("the", "dog")]
    assert words["channel"].count() == 0


@pytest.mark.parametrize(
    ("tiers", "problem"),
    [
        ([("Anna", WORDS), ("Ben", WORDS)], "1 'Anna', 2 'Ben'.*--tier"),
        ([("words", WORDS), ("words", WORDS)], "--tier"),
        ([("phones", PHONES)], "--tier"),
        ([("speech", ["how are you"]), ("act", ["question"])], "--tier"),
        ([("Anna", ["how are you", "", "fine"])], "Word-level times are needed"),
        ([("words", ["how are you", "", "fine thanks"])], "Word-level times are needed"),
    ],
)
def test_no_tier_is_guessed(put, grid, tiers, problem):
    with pytest.raises(TalkbitsError, match=problem):
        read(put("t.TextGrid", grid(*tiers)))


@pytest.mark.parametrize(
    ("tier", "speakers"), [(["Anna - x", "ben*"], ["Anna", "Ben"]), ("x", ["Anna", "Ben"]), (2, ["Ben"])]
)
def test_tiers_by_name_pattern_or_number(put, grid, tier, speakers):
    path = put("t.TextGrid", grid(("Anna - x", ["a"]), ("Ben - x", ["b"]), ("words", ["c"])))
    assert read(path, tier=tier)["speaker"].to_list() == speakers


def test_files_that_praat_saves(tmp_path, put, program):
    script = put(
        "make.praat",
        'Create TextGrid: 0, 2, "words bell", "bell"\nInsert boundary: 1, 0.00005\nInsert boundary: 1, 1\n'
        'Set interval text: 1, 2, "ʃ""a"\nInsert point: 2, 1, "x"\nSave as text file: "long.TextGrid"\n'
        'Save as short text file: "short.TextGrid"\nSave as binary file: "binary.TextGrid"\n',
    )
    subprocess.run([program("praat"), "--no-pref-files", "--run", script], check=True)
    for name in ("long", "short"):
        assert read(tmp_path / f"{name}.TextGrid").select("word", "start", "end").rows() == [
            ('ʃ"a', 5e-05, 1)
        ]
    with pytest.raises(TalkbitsError, match="binary"):
        read(tmp_path / "binary.TextGrid")


def eaf(*tiers):
    slots = {1: 0, 2: 400, 3: None, 4: 900, 5: 1300}
    order = "".join(
        f'<TIME_SLOT TIME_SLOT_ID="t{n}" {"" if t is None else f"TIME_VALUE={str(t)!r}"}/>'
        for n, t in slots.items()
    )
    return f"<ANNOTATION_DOCUMENT><TIME_ORDER>{order}</TIME_ORDER>{''.join(tiers)}</ANNOTATION_DOCUMENT>"


def aligned(attributes, *spans):
    annotations = "".join(
        f'<ANNOTATION><ALIGNABLE_ANNOTATION ANNOTATION_ID="{label[0]}{first}{last}" TIME_SLOT_REF1="t{first}" '
        f'TIME_SLOT_REF2="t{last}"><ANNOTATION_VALUE>{label}</ANNOTATION_VALUE></ALIGNABLE_ANNOTATION></ANNOTATION>'
        for first, last, label in spans
    )
    return f"<TIER {attributes}>{annotations}</TIER>"


UTTERANCES = aligned('TIER_ID="utterance" PARTICIPANT="Anna"', (1, 4, "it is so"), (4, 5, "good"))


def test_elan_words_under_utterances(put):
    words = aligned(
        'TIER_ID="tx" PARENT_REF="utterance"', (1, 2, "it"), (2, 3, "is"), (3, 4, "so"), (4, 5, "good")
    )
    assert read(put("t.eaf", eaf(UTTERANCES, words))).select(
        "speaker", "sentence", "word", "start", "end"
    ).rows() == [
        ("Anna", 0, "it", 0, 0.4),
        ("Anna", 0, "is", 0.4, None),
        ("Anna", 0, "so", None, 0.9),
        ("Anna", 1, "good", 0.9, 1.3),
    ]


def test_elan_words_that_have_no_times(put):
    references = "".join(
        f'<ANNOTATION><REF_ANNOTATION ANNOTATION_ID="{word}" ANNOTATION_REF="i14">'
        f"<ANNOTATION_VALUE>{word}</ANNOTATION_VALUE></REF_ANNOTATION></ANNOTATION>"
        for word in ("it", "is", "so")
    )
    with pytest.raises(TalkbitsError, match="Word-level times are needed"):
        read(
            put("t.eaf", eaf(UTTERANCES, f'<TIER TIER_ID="words" PARENT_REF="utterance">{references}</TIER>'))
        )
