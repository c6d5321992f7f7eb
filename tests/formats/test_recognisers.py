"""CTM and Whisper JSON."""

import json

import pytest

from talkbits import TalkbitsError, read


def test_ctm(put):
    words = read(
        put(
            "all.ctm",
            ";; a comment\nr1 A 0.1 0.2 THE;tag 0.9\nr1\tA\t0.3\t0.2\t<eps>\n\nr1 A * * <ALT_BEGIN>\n"
            "r1 A 0.5 0.1 A\\;S\nr1 A * * <ALT>\nr1 A 0.5 0.1 IS\nr1 A * * <ALT_END>\nr1 B 1 0 read(2)\n"
            "r2 1 0 1 null NA\n",
        )
    )
    assert words.select("speaker", "channel", "word", "end", "confidence").rows() == [
        ("r1_A", 0, "THE", 0.3, 0.9),
        ("r1_A", 0, "A;S", 0.6, None),
        ("r1_B", 1, "read", 1.0, None),
        ("r2_1", 0, "null", 1.0, None),
    ]


@pytest.mark.parametrize("labels", ["01", "12", "AB"])
def test_ctm_channels_count_from_zero(put, labels):
    words = read(put("t.ctm", "".join(f"r {label} 0 1 a\n" for label in labels)))
    assert words["channel"].to_list() == [0, 1]


@pytest.mark.parametrize("line", ["r A 1.5 0.", "r A 1,5 0,2 dog", "r A 1 1 new york", "r A nan 1 dog"])
def test_a_bad_ctm_line_is_named(put, line):
    with pytest.raises(TalkbitsError, match=r"t\.ctm, line 2"):
        read(put("t.ctm", f"r A 0 1 the\n{line}"))


def test_ctm_in_milliseconds(put):
    path = put("t.ctm", "r A 1000 250 dog\n")
    with pytest.raises(TalkbitsError, match="--time-unit ms"):
        read(path)
    assert read(path, time_unit="ms").select("start", "end").row(0) == (1, 1.25)


TIMED = [{"word": " It", "start": 0, "end": 0.2}, {"word": " rained.", "start": 0.2, "end": 0.6}]


@pytest.mark.parametrize(
    "document",
    [
        {"segments": [{"words": TIMED[:1]}, {"words": TIMED[1:]}]},
        {"segments": [{"words": TIMED}], "word_segments": TIMED},
        {"segments": [{"text": "It rained."}], "words": TIMED},
        {
            "segments": [
                {
                    "words": [{"text": w["word"], "start": w["start"], "end": w["end"]} for w in TIMED]
                    + [{"text": "[*]"}]
                }
            ]
        },
        {"chunks": [{"text": w["word"], "timestamp": [w["start"], w["end"]]} for w in TIMED]},
        [{"words": TIMED}],
        TIMED,
    ],
)
def test_the_shapes_of_whisper_output(put, document):
    words = read(put("talk.wav.words.json", json.dumps(document)))
    assert words.select("recording", "sentence", "word", "end").rows() == [
        ("talk", 0, "It", 0.2),
        ("talk", 0, "rained.", 0.6),
    ]


def test_whisperx_words_without_times_stay_in_context(put):
    entries = [
        {**TIMED[0], "speaker": "SPEAKER_01"},
        {"word": "1998,"},
        {**TIMED[1], "speaker": "SPEAKER_01"},
    ]
    document = json.dumps({"segments": [{"words": entries, "speaker": "SPEAKER_00"}]})
    words = read([put("a.json", document), put("b.json", document)])
    assert words["speaker"].to_list() == ["a_SPEAKER_01"] * 3 + ["b_SPEAKER_01"] * 3
    assert words.select("position", "token", "start", "duration").row(1) == (1, "1998", None, None)
    assert words["sentence"].to_list() == [0, 0, 0, 1, 1, 1]


def test_segments_end_sentences_where_there_is_no_punctuation(put):
    segments = [{"words": [{"word": "so", "start": n, "end": n + 1}]} for n in range(2)]
    assert read(put("t.json", json.dumps({"segments": segments})))["sentence"].to_list() == [0, 1]


@pytest.mark.parametrize(
    "document",
    [
        {"segments": [{"start": 0, "end": 2, "text": "It rained."}]},
        {"text": "It rained."},
        {"chunks": [{"text": "It rained all day.", "timestamp": [0, 2]}]},
    ],
)
def test_whisper_without_word_times(put, document):
    with pytest.raises(TalkbitsError, match=r"t\.json.*Word-level times are needed"):
        read(put("t.json", json.dumps(document)))
