"""Sayeed, Fischer and Demberg (2015) on a corpus, beside the published figures."""

from collections.abc import Iterable, Mapping
from functools import partial
from typing import Any

import polars as pl

from talkbits.commands.output import Results, check_output, r_handover
from talkbits.commands.preparation import (
    OutsideScores,
    model_files,
    require_function_words,
    score_with_outside_models,
)
from talkbits.errors import TalkbitsError
from talkbits.features.expected_duration import LONGEST_DURATION
from talkbits.features.flite import require_flite
from talkbits.files import PathLike, as_paths
from talkbits.folds import Folds, make_folds
from talkbits.formats.audit import pauses_are_hidden
from talkbits.formats.options import ReadOptions
from talkbits.formats.reading import read_corpus
from talkbits.models.base import Model, ScoreOptions
from talkbits.models.options import NgramSettings, SampleSettings, SemanticSettings
from talkbits.models.scoring import column_names, load_models
from talkbits.progress import collecting_notes
from talkbits.report.sayeed import render_sayeed
from talkbits.settings import split_options
from talkbits.studies.duration_data import check_columns
from talkbits.studies.duration_settings import DurationSettings
from talkbits.studies.language_models import HELD_OUT_COLUMNS, held_out_surprisals
from talkbits.studies.methods import BACKGROUND
from talkbits.studies.provenance import record_provenance
from talkbits.studies.sayeed import fit_sayeed, is_clean
from talkbits.studies.sayeed_verdicts import sayeed_findings, sayeed_tables
from talkbits.studies.word_columns import (
    BACKGROUND_COLUMNS,
    expected_duration_column,
)
from talkbits.tables import add_columns, is_frame, refuse_taken
from talkbits.words import KEY, is_timed

_OWN_SYNTAX = "surprisal_syntax"


def replicate_sayeed(
    corpus: Any,
    output: PathLike | None = None,
    *,
    background: PathLike | Iterable[PathLike] | None = None,
    models: Mapping[str, Model | PathLike] | None = None,
    expected_duration: str = "flite",
    **options: Any,
) -> Results:
    """The paper's tables, figures and claims, written to the folder `output` if one is given.

    Tables 5 and 6 use the first syntax model in `models`, or else a column `surprisal_syntax`.
    `options` are those of reading, of the semantic model, and `sample` and `seed` for the background.
    """
    bundles = semantic, sample, reading = split_options(
        options, SemanticSettings, SampleSettings, ReadOptions
    )
    check_output(output, [] if is_frame(corpus) else as_paths(corpus))
    ngram = NgramSettings()
    with collecting_notes() as notes:
        if expected_duration == "flite":
            require_flite()
        named = load_models(models or {})
        read = read_corpus(corpus, reading)
        words = read.words
        if not is_timed(words):
            raise TalkbitsError("The corpus has no word times, and the paper's models are of word durations.")
        require_function_words(words, reading)
        check_columns(words, DurationSettings(expected_duration=expected_duration), [])
        planned = [*column_names(named), *BACKGROUND_COLUMNS * bool(background), *HELD_OUT_COLUMNS]
        refuse_taken(
            words.columns, planned + ["expected_duration"] * (expected_duration != "expected_duration")
        )

        clean = is_clean(words)
        cleaned = words.filter(clean)
        folds = make_folds(cleaned, consecutive=True)
        outside = score_with_outside_models(
            cleaned, named, ScoreOptions(), as_paths(background), reading, ngram, semantic, sample
        )
        cleaned = add_columns(outside.words, held_out_surprisals(cleaned, folds, ngram, semantic))
        cleaned = cleaned.with_columns(
            expected_duration_column(cleaned, folds, expected_duration, LONGEST_DURATION)
        )
        added = [column for column in cleaned.columns if column not in words.columns]
        words = words.join(cleaned.select(*KEY, *added), on=KEY, how="left", maintain_order="left")
        parsed = [column for column in added if f"{column}_structural" in added]
        syntax = next(iter(parsed), _OWN_SYNTAX if _OWN_SYNTAX in words.columns else None)
        fits = fit_sayeed(words, clean, syntax)

    files = {
        "corpus": read.files,
        "background": outside.background_files,
        "model": model_files(models),
        "setting": reading.side_files(),
    }
    settings = [{"expected_duration": expected_duration}, ngram, *bundles]
    provenance = record_provenance(words, files, settings, notes=notes, language_models=outside.described)
    tables = sayeed_tables(fits, cleaned)
    findings = sayeed_findings(tables["claims"])
    departures = _departures(words, folds, provenance.settings, outside, syntax)
    results = {
        "rows": words.height,
        "models": [regression.model.to_json() for regression in fits.regressions.values()],
        "departures": departures,
        **{name: table.to_dicts() for name, table in tables.items()},
    }
    report = render_sayeed(fits, tables, findings, departures, provenance)
    handover = partial(r_handover, fits.table, fits.regressions.values())
    return Results(words, findings, results, tables, report, provenance, [handover]).save(output)


def _departures(
    words: pl.DataFrame, folds: Folds, settings: Mapping[str, Any], outside: OutsideScores, syntax: str | None
) -> list[str]:
    source = settings["expected_duration"]
    synthesiser = {"flite": "Flite's voice kal16", "regression": "a regression on spelling"}.get(
        source, f"the column {source}"
    )
    background = "none was given"
    if outside.background_files:
        names = sorted(path.name for path in outside.background_files)
        background = (
            f"ours is {outside.described[BACKGROUND]['words']:,} words from {names[0]}"
            + " and other files" * (len(names) > 1)
        )
    native = "the corpus does not give them"
    if "native_language" in words.columns:
        unknown = words.filter(pl.col("native_language").is_null())["speaker"].n_unique()
        native = f"{unknown} of {words['speaker'].n_unique()} speakers have none on record, and are in neither half"
    parser = (
        f"ours is the column {syntax}, from whatever treebank its model was trained on"
        if syntax
        else "no syntax model was given"
    )
    return [
        f"Background: the paper used 1% of English Gigaword 5; {background}.",
        f"Synthesiser: the paper used MARY; ours is {synthesiser}.",
        f"Treebank and parser: the paper took syntactic surprisal from Roark's parser; {parser}. Ours is scaled. "
        "The paper's appears not to be, so compare its sign and t only. We take it for the parser's whole "
        "surprisal, since Table 5's intercept implies a mean of about 8; that table also has the structural part.",
        "Smoothing: equation 1 has none, which gives some words probability 0; "
        f"we add {settings['smoothing']:g} counts. "
        f"The paper leaves open the {settings['dimensions']:,} context words, the window of {settings['window']}, "
        f"the composition ({settings['composition']}), the n-gram's smoothing and the list of function words.",
        f"Native languages: Table 6 needs them; {native}.",
        "Cleaning: fillers stand for the paper's interjections, and a sentence is incomplete if it lacks closing "
        "punctuation in a punctuated recording. Misspellings are not removed.",
        f"Folds: the paper cut the corpus into ten equal segments. Ours: {folds.description}",
        "Rows: all models share the words that both the background and the held-out in-domain model know.",
        "Perplexities: ours are over words that both trigrams know, without sentence ends. The paper does not say.",
        "Speakers: a speaker in each recording counts as one, which matches the paper's 681 in AMI.",
        "The split at 1.5 is read as a base-10 logarithm, which is 4.98 bits. The out-of-domain split, for which the "
        "paper gives no figures, uses the residuals of its controls without the trigram.",
        *["Pauses: this corpus hides them inside words, so a duration includes any pause that follows."]
        * pauses_are_hidden(words),
    ]
