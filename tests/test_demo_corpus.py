import re
from pathlib import Path

import polars as pl
import pytest

import talkbits
from talkbits.features.acoustic import acoustic_features
from talkbits.features.audio_files import find_audio

FOLDER = Path(talkbits.__file__).parent / "demo_corpus"


@pytest.fixture(scope="module")
def words():
    table = talkbits.read(FOLDER / "dialogues")
    return table.hstack(acoustic_features(table, find_audio(table, FOLDER)))


def test_the_corpus_is_as_its_readme_says(words):
    counts = words["recording"].n_unique(), words["speaker"].n_unique(), words.height
    assert "{} dialogues of {} voices: {:,} words".format(*counts) in (FOLDER / "README.md").read_text()
    assert set(words["kind"]) == {"content", "function", "filler", "fragment"}
    assert sum(path.stat().st_size for path in FOLDER.rglob("*")) < 3e6


def test_the_planted_prosody_can_be_heard(words):
    inside = words.filter(pl.col("start") == pl.col("end").shift())
    for feature in ("volume_before", "pitch_height_before"):
        mean = dict(inside.group_by("kind").agg(pl.col(feature).mean()).rows())
        assert mean["filler"] + 0.1 < mean["function"] < mean["content"] - 0.1
    planted = re.findall(r"\| (synthetic-\d+) \| (\w+) \| ([\d.]+) \|", (FOLDER / "README.md").read_text())
    assert len(planted) == 6
    for recording, speaker, start in planted:
        word = words.filter(recording=recording, speaker=speaker, start=float(start))
        assert word["word"].item() == "uh"
        assert word["pitch_height_before"].item() > 2 / 3
