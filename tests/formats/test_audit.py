import numpy as np
import polars as pl

from talkbits import audit
from talkbits.formats.audit import pauses_are_hidden
from talkbits.words import build_table


def speech(recording="r", size=400, seed=0, pauses=True):
    """The same words each time, in a rhythm that depends on the seed."""
    rng = np.random.default_rng(seed)
    durations, gaps = rng.uniform(0.1, 0.6, size), pauses * 0.2 * (rng.random(size) < 0.1)
    ends = np.cumsum(durations + gaps)
    words = [f"w{index}" for index in range(size)]
    return pl.DataFrame({"recording": recording, "word": words, "start": ends - durations, "end": ends})


def counts(rows, **options):
    return {finding.name: finding.count for finding in audit(rows, **options)}


def test_sound_speech_gives_no_finding():
    assert audit(pl.concat([speech("a"), speech("b", seed=1)]), with_audio={"a", "b"}) == []


def test_faulty_times_are_counted():
    rows = {"word": list("abcdef"), "start": [0, 1, 2.5, None, 3, 3.5], "end": [1, 1, 2.0, None, 4, 5]}
    findings = audit(pl.DataFrame(rows, strict=False))
    assert [(finding.name, finding.count, finding.examples[0][1]) for finding in findings] == [
        *[("untimed", 1, "d"), ("zero_length", 1, "b"), ("reversed", 1, "c"), ("self_overlapping", 1, "f")]
    ]


def test_hidden_pauses():
    assert pauses_are_hidden(build_table(speech(pauses=False)))
    assert counts(speech(pauses=False)) == {"hidden_pauses": 400}
    assert not pauses_are_hidden(build_table(speech()))
    assert not pauses_are_hidden(build_table(speech(size=20, pauses=False)))
    assert not pauses_are_hidden(build_table(speech().select("word")))


def test_times_shared_out_by_word_or_by_letter():
    words = ["a", "long", "afternoon", "in", "the", "garden"]
    for lengths in ([1 / 3] * 6, [0.07 * len(word) for word in words]):
        bounds = np.cumsum([0, *lengths]).round(3)
        assert counts(pl.DataFrame({"word": words, "start": bounds[:-1], "end": bounds[1:]})) == {
            "interpolated": 6
        }


def test_unknown_words_leave_fillers_out():
    rows = speech(size=5).with_columns(
        word=pl.Series(["the", "um", "zyx", "dog", "ran"]), surprisal_n=pl.Series([1.0, None, None, 2.0, 3.0])
    )
    (finding,) = audit(rows)
    assert (finding.count, finding.examples, "25.0%" in finding.sentence) == (1, ("zyx",), True)


def test_a_recording_under_two_names_even_if_trimmed_and_shifted():
    copy = speech("copy")[50:].with_columns(pl.col("start", "end") + 7)
    (finding,) = audit(pl.concat([speech("a"), copy, speech("reread", seed=1)]))
    assert (finding.name, finding.examples) == ("repeated_recording", ("copy repeats a",))


def test_transcripts_without_audio():
    (finding,) = audit(pl.concat([speech("a"), speech("b", seed=1)]), with_audio={"a"})
    assert str(finding) == "No audio was found for 1 of 2 recordings. For example: b."
