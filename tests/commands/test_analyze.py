import json
import shutil
import subprocess
import textwrap
from pathlib import Path

import lxml.html
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import talkbits
from talkbits.commands import output
from talkbits.commands.demo import CORPUS
from talkbits.formats.tables import read_table
from tests.simulation import dialogues, markov_sentences, with_durations

QUICK = {"only": "durations", "robustness": False}


def timed(**size):
    words = dialogues(**size)
    return with_durations(words, pl.zeros(words.height, eager=True))


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    folder = tmp_path_factory.mktemp("demo")
    return talkbits.demo(folder), folder


def test_the_demo_keeps_every_row_and_is_labelled_synthetic(demo):
    results, folder = demo
    read, written = talkbits.read(CORPUS), pl.read_parquet(folder / "words.parquet")
    assert_frame_equal(written.select(read.columns), read)
    assert {"surprisal_ngram", "surprisal_background_semantic", "ratio_prosody", "expected_duration"} <= set(
        written.columns
    )
    assert all(
        "synthetic" in text.lower()
        for text in (str(results), results.report.html, (folder / "methods.md").read_text())
    )
    assert "more surprising words were longer" in results.findings[1]


def test_the_report_is_one_offline_file_and_the_results_list_their_files(demo):
    _, folder = demo
    links = [link for _, _, link, _ in lxml.html.parse(folder / "report.html").getroot().iterlinks()]
    assert links
    assert all(link.startswith(("data:", "#")) for link in links)
    results = json.loads((folder / "results.json").read_text())
    assert {folder / name for name in [*results["outputs"], "results.json"]} == set(contents(folder))
    assert {
        "figures/effects.svg",
        "figures/effects.pdf",
        "tables/effects.tex",
        "tables/sentences.csv",
    } <= set(results["outputs"])
    assert {"name", "formula", "n", "deviance", "aic", "converged", "terms"} <= set(results["models"][0])


def test_lme4_refits_the_exported_models_to_our_estimates(demo, program, tmp_path):
    results, folder = demo
    for path in (folder / "R").iterdir():
        (tmp_path / path.name).write_bytes(path.read_bytes())
    subprocess.run([program("Rscript"), tmp_path / "refit.R"], check=True, capture_output=True)
    theirs = pl.read_csv(tmp_path / "refit-estimates.csv")
    ours = {
        (model["name"], name): term["estimate"]
        for model in results.results["models"]
        for name, term in model["terms"].items()
    }
    assert {
        (model, term): value for model, term, value in theirs.select("model", "term", "estimate").rows()
    } == pytest.approx(ours, abs=1e-3)


def test_results_do_not_depend_on_the_number_of_workers(demo):
    with talkbits.running_on(jobs=1, cache=False):
        alone = talkbits.demo()
    assert_frame_equal(alone.words, demo[0].words, rel_tol=1e-9)
    assert alone.findings == demo[0].findings


@pytest.mark.parametrize(
    ("size", "message"),
    [
        ({"speakers": 1, "sentences_each": 1}, "too few for any study"),
        ({"speakers": 1, "sentences_each": 2}, "too few to test"),
        ({"speakers": 2, "sentences_each": 8}, "too few to test"),
        ({"speakers": 1, "sentences_each": 300}, "no speaker effect"),
        ({"speakers": 2, "sentences_each": 20}, "too few to test"),
        ({"speakers": 2, "sentences_each": 150}, "contiguous blocks"),
    ],
)
def test_a_small_corpus_gets_a_report_that_says_what_it_cannot_do(tmp_path, size, message):
    talkbits.analyze(timed(**size), tmp_path)
    assert message in (tmp_path / "report.html").read_text()


def test_an_untimed_corpus_gets_predictability_only():
    results = talkbits.analyze(dialogues())
    assert results.results["models"] == []
    assert results.tables["perplexities"].height == 4


def test_another_language_needs_its_function_words(tmp_path):
    words = timed().drop("token", "kind").with_columns(pl.col("word") + "ux")
    with pytest.raises(talkbits.TalkbitsError, match="--function-words"):
        talkbits.analyze(words, **QUICK)
    (tmp_path / "list.txt").write_text("theux aux ofux andux")
    assert talkbits.analyze(words, function_words=tmp_path / "list.txt", **QUICK).results["models"]


def test_no_model_scores_a_recording_that_it_saw(tmp_path):
    words = timed()
    half = words.filter(pl.col("recording") < "r005")
    scored = talkbits.analyze(words, models={"m": talkbits.train_ngram(half)}, **QUICK).words
    assert set(scored.drop_nulls("surprisal_m")["recording"]) == set(words["recording"]) - set(
        half["recording"]
    )
    talkbits.write(half, tmp_path / "half.csv")
    with pytest.raises(talkbits.TalkbitsError, match="background holds recordings of the corpus"):
        talkbits.analyze(words, background=tmp_path / "half.csv", **QUICK)


def test_the_corpus_is_recognised_in_background_text_however_it_is_cut(tmp_path):
    words = timed()
    for last, name in (("r001", "two.txt"), ("r009", "all.txt")):
        text = " ".join(words.filter(pl.col("recording") <= last)["word"])
        (tmp_path / name).write_text(textwrap.fill(text, 200))
    scored = talkbits.analyze(words, background=tmp_path / "two.txt", **QUICK).words
    assert scored.drop_nulls("surprisal_background_ngram")["recording"].min() == "r002"
    with pytest.raises(talkbits.TalkbitsError, match="background holds recordings of the corpus"):
        talkbits.analyze(words, background=tmp_path / "all.txt", **QUICK)


def test_a_semantic_model_is_tested_over_its_own_ngram():
    results = talkbits.analyze(timed(), models={"s": talkbits.train_semantic(dialogues(seed=8))}, **QUICK)
    (formula,) = (
        model["formula"]
        for model in results.results["models"]
        if model["name"] == "surprisal_s: over the n-gram"
    )
    assert "scale(surprisal_s_ngram)" in formula
    assert "scale(surprisal_ngram)" not in formula


def test_a_changed_background_is_not_served_from_the_cache(tmp_path):
    def background_bits(seed):
        (tmp_path / "text.txt").write_text(
            "\n".join(map(" ".join, markov_sentences(300, types=150, seed=seed)))
        )
        return talkbits.analyze(dialogues(), background=tmp_path / "text.txt").words[
            "surprisal_background_semantic"
        ]

    first, second, again = map(background_bits, (1, 2, 1))
    assert first.equals(again)
    assert not first.equals(second)


def test_users_text_stays_text(tmp_path):
    hostile = ["<script>alert(1)</script>", "=SUM(A1)", "@home $x$ \\input{y}"]
    words = timed(speakers=12)
    label = pl.col("speaker").str.tail(2).cast(int).mod(3).replace_strict(dict(enumerate(hostile)))
    words = words.with_columns(
        group=label,
        speaker=label + pl.col("speaker"),
        **{f"surprisal_{hostile[2]}": pl.int_range(pl.len()) % 7},
    )
    talkbits.analyze(words, tmp_path, by="group", **QUICK)
    page = lxml.html.parse(tmp_path / "report.html").getroot()
    assert not page.findall(".//script")
    assert all(text in page.text_content() for text in hostile)
    assert "\\input" not in (tmp_path / "tables" / "groups.tex").read_text()
    assert "\n=SUM" not in (tmp_path / "tables" / "groups.csv").read_text()
    assert set(read_table(tmp_path / "tables" / "groups.csv")["group"]) == set(hostile)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"by": "nothing"}, "no such column"),
        ({"by": "word"}, "limit is 50"),
        ({"response": "speaker"}, "must hold numbers"),
        ({"response": "pitch"}, "needs audio"),
        ({"expected_duration": "position"}, "too large to be seconds"),
        (
            {"models": {"ngram": talkbits.train_ngram(dialogues(seed=3))}},
            "surprisal_ngram would be overwritten",
        ),
    ],
)
def test_bad_settings_are_named(options, message):
    with pytest.raises(talkbits.TalkbitsError, match=message):
        talkbits.analyze(timed(), **options, **QUICK)


@pytest.mark.parametrize(
    ("failure", "raised"),
    [(OSError(28, "No space left"), talkbits.TalkbitsError), (KeyboardInterrupt(), KeyboardInterrupt)],
)
def test_a_failed_write_keeps_the_earlier_results(tmp_path, monkeypatch, demo, failure, raised):
    def fail(*_):
        raise failure

    talkbits.analyze(dialogues(), tmp_path)
    before = contents(tmp_path)
    monkeypatch.setattr(output, "write_r_handover", fail)
    with pytest.raises(raised):
        demo[0].save(tmp_path)
    assert contents(tmp_path) == before


def test_a_new_run_removes_its_own_stale_files_and_no_other(tmp_path, demo, talkbits_cli):
    demo[0].save(tmp_path)
    (tmp_path / "figures" / "mine.svg").write_text("mine")
    talkbits.analyze(dialogues(), tmp_path)
    assert list((tmp_path / "figures").iterdir()) == [tmp_path / "figures" / "mine.svg"]
    before = contents(tmp_path)
    outcome = talkbits_cli("analyze", tmp_path / "words.parquet", "-o", tmp_path)
    assert outcome.status == 1
    assert "also an input" in outcome.stderr
    assert contents(Path(tmp_path)) == before


def test_a_users_own_file_is_not_overwritten(tmp_path, demo):
    (tmp_path / "figures").mkdir()
    (tmp_path / "figures" / "effects.pdf").write_text("mine")
    with pytest.raises(talkbits.TalkbitsError, match="talkbits did not write it"):
        demo[0].save(tmp_path)
    assert list(contents(tmp_path).values()) == [b"mine"]


def test_a_parser_joins_the_study_and_a_prosody_model_does_not(tmp_path):
    trees = [
        "(ROOT (S " + " ".join(f"(NP (NN {word}))" for word in line) + "))"
        for line in markov_sentences(500, types=150, seed=4)
    ]
    (tmp_path / "train.trees").write_text("\n".join(trees))
    models = {
        "parser": talkbits.train_syntax(tmp_path / "train.trees"),
        "timing": talkbits.train_prosody(timed(seed=5), method="ward"),
    }
    results = talkbits.analyze(timed(), models=models, **QUICK)
    tested = set(results.tables["effects"].filter(test="over the n-gram")["surprisal"])
    assert tested == {"In-domain semantic", "parser", "parser_structural", "parser_lexical"}
    assert ["syntactic" in finding for finding in results.findings[3:6]] == [False, True, False]
    assert "ratio_timing" in results.words.columns


def test_bad_audio_stops_the_run_or_is_skipped(tmp_path):
    corpus = shutil.copytree(CORPUS, tmp_path / "corpus")
    (corpus / "synthetic-03.opus").write_bytes(b"not audio")
    with pytest.raises(talkbits.TalkbitsError, match=r"synthetic-03\.opus"):
        talkbits.analyze(corpus, only="anomalies")
    results = talkbits.analyze(corpus, only="anomalies", skip_bad=True, top=1, prosody_method="ward")
    assert set(results.words.drop_nulls("pitch")["recording"]) == set(results.words["recording"]) - {
        "synthetic-03"
    }
    assert "Skipped the audio of synthetic-03" in results.report.html
