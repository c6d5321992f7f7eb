import numpy as np
import polars as pl
import pytest

import talkbits
from talkbits.studies.sayeed import is_clean
from tests.simulation import dialogues, markov_sentences, with_durations


@pytest.fixture(scope="module")
def background(tmp_path_factory):
    path = tmp_path_factory.mktemp("background") / "text.txt"
    path.write_text("\n".join(map(" ".join, markov_sentences(3000, types=150, seed=9))))
    return path


def verdicts(results):
    return dict(results.tables["claims"].select("claim", "verdict").rows())


@pytest.mark.parametrize(("slope", "verdict"), [(0.04, "replicates"), (-0.04, "does not replicate")])
def test_verdicts_follow_the_planted_effect(background, tmp_path, slope, verdict):
    words = dialogues(speakers=24)
    bits = talkbits.score(words, talkbits.train_semantic(background))["surprisal_semantic"]
    syntax = pl.Series(np.random.default_rng(7).normal(3, 2, words.height))
    words = with_durations(words, bits + syntax, slope=slope).with_columns(
        mary=0.05 * pl.col("token").str.len_chars(),
        surprisal_syntax=syntax,
        native_language=pl.when(pl.col("speaker") < "s012")
        .then(pl.lit("English"))
        .otherwise(pl.lit("Dutch")),
    )
    results = talkbits.replicate_sayeed(words, tmp_path, background=background, expected_duration="mary")
    found = verdicts(results)
    assert found["Out-of-domain semantic surprisal lengthens words"] == verdict
    assert found["Syntactic surprisal adds to semantic"] == verdict
    assert found["Semantic surprisal lengthens native speakers' words"] == verdict
    assert found["It has no significant effect for non-native speakers"] == "does not replicate"
    assert results.words.height == words.height
    assert {"figure_1.pdf", "figure_2.svg"} <= {path.name for path in (tmp_path / "figures").iterdir()}


def test_without_a_background_no_claim_is_testable(talkbits_cli, tmp_path):
    words = dialogues()
    talkbits.write(with_durations(words, pl.zeros(words.height, eager=True)), tmp_path / "words.csv")
    outcome = talkbits_cli(
        "replicate",
        "sayeed",
        tmp_path / "words.csv",
        "--expected-duration",
        "regression",
        "-o",
        tmp_path / "out",
    )
    assert "0 replicated, 0 not replicated, 18 not testable" in outcome.stdout
    assert "It needs --background" in outcome.stdout


def test_cleaning_drops_fillers_fragments_and_unfinished_sentences():
    lines = {"a": ["Um we ca- can go .", "So we", "Fine!"], "b": ["no marks um", "at all"]}
    rows = [
        (name, f"{name}{n}", word)
        for name, own in lines.items()
        for n, line in enumerate(own)
        for word in line.split()
    ]
    words = talkbits.read(
        pl.DataFrame(rows, ["recording", "sentence", "word"], orient="row"), speaker_scope="recording"
    )
    assert " ".join(words.filter(is_clean(words))["token"]) == "we can go fine no marks at all"


def test_data_that_cannot_tell_give_no_verdict(background):
    words = dialogues(speakers=6, sentences_each=25)
    timed = with_durations(words, pl.zeros(words.height, eager=True))
    found = verdicts(talkbits.replicate_sayeed(timed, background=background, expected_duration="regression"))
    assert found["Long, frequent words are shorter still"] == "not testable"
