"""The main job: from a corpus to a table, results and a report."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import polars as pl

from talkbits.audio.decoding import open_sound
from talkbits.commands.output import METHODS, Results, check_output, r_handover
from talkbits.commands.preparation import (
    OutsideScores,
    model_files,
    require_function_words,
    score_with_outside_models,
    with_own_ngrams,
)
from talkbits.errors import TalkbitsError, TooFewDataError
from talkbits.features.acoustic import OWN_FEATURES, acoustic_features
from talkbits.features.audio_files import Audio, find_audio
from talkbits.features.flite import require_flite
from talkbits.files import PathLike, as_paths
from talkbits.folds import Folds, make_folds
from talkbits.formats.audit import audit, pauses_are_hidden
from talkbits.formats.options import ReadOptions
from talkbits.formats.reading import read_corpus
from talkbits.models.base import Context, Model
from talkbits.models.options import NgramSettings, SampleSettings, SemanticSettings
from talkbits.models.scoring import column_names, load_models, score_options
from talkbits.progress import collecting_notes, note, step
from talkbits.report.analysis import render_analysis
from talkbits.settings import split_options
from talkbits.studies.analysis import Analysis
from talkbits.studies.analysis_settings import AnalysisSettings
from talkbits.studies.anomalies import anomaly_columns, study_anomalies
from talkbits.studies.anomaly_settings import AnomalySettings
from talkbits.studies.duration_data import check_columns
from talkbits.studies.duration_findings import duration_findings
from talkbits.studies.duration_settings import DurationSettings
from talkbits.studies.durations import group_values, study_durations
from talkbits.studies.language_models import HELD_OUT_COLUMNS, held_out_surprisals
from talkbits.studies.measures import find_measures
from talkbits.studies.methods import methods_paragraph
from talkbits.studies.provenance import Provenance, record_provenance
from talkbits.studies.word_columns import (
    BACKGROUND_COLUMNS,
    add_controls,
    own_columns,
)
from talkbits.tables import add_columns, is_frame, refuse_taken
from talkbits.words import is_timed

_IN_JSON = ("effects", "robustness", "groups", "held_out_gain", "collinearity", "perplexities", "exclusions")


class _Settings(NamedTuple):
    general: AnalysisSettings
    duration: DurationSettings
    anomaly: AnomalySettings
    ngram: NgramSettings
    semantic: SemanticSettings
    sample: SampleSettings
    reading: ReadOptions


def analyze(
    corpus: Any,
    output: PathLike | None = None,
    *,
    background: PathLike | Iterable[PathLike] | None = None,
    models: Mapping[str, Model | PathLike] | None = None,
    context: Context = "sentence",
    audio: PathLike | Iterable[PathLike] | None = None,
    **options: Any,
) -> Results:
    """Run every study that the corpus allows, and write the results to the folder `output` if one is given.

    `corpus` is a data frame or paths. `background` is text for out-of-domain models, and `models` maps names
    to further ones. `options` are those of `talkbits analyze`, such as `only="durations"` or `by="sex"`.
    """
    settings = _Settings(*split_options(options, *_Settings.__annotations__.values()))
    check_output(output, [] if is_frame(corpus) else as_paths(corpus))
    scoring = score_options(corpus, context, audio)
    with collecting_notes() as notes:
        named = load_models(models or {})
        read = read_corpus(corpus, settings.reading)
        sound = _usable_audio(read.words, scoring.audio, settings, required=bool(audio))
        _check(read.words, named, settings, has_background=bool(background), has_audio=bool(sound))
        outside = score_with_outside_models(
            read.words,
            named,
            scoring,
            as_paths(background),
            settings.reading,
            settings.ngram,
            settings.semantic,
            settings.sample,
        )
        analysis = _run_studies(outside, sound, settings)
    faults = [str(finding) for finding in audit(analysis.words, with_audio=set(sound) or None)]
    faults += [f"Skipped {name}: {reason}" for name, reason in read.skipped]
    files = {
        "corpus": read.files,
        "background": outside.background_files,
        "model": model_files(models),
        "audio": sorted({file.path for found in sound.values() for file in found}),
        "setting": settings.reading.side_files(),
    }
    provenance = record_provenance(
        read.words, files, settings, notes=notes, language_models=outside.described
    )
    return _results(analysis, faults, provenance).save(output)


def _needs_own_prosody(words: pl.DataFrame, settings: _Settings) -> bool:
    return settings.duration.response in OWN_FEATURES and settings.duration.response not in words.columns


def _usable_audio(
    words: pl.DataFrame, places: tuple[Path, ...], settings: _Settings, *, required: bool
) -> Audio:
    """Each recording's audio, if a study needs it. It is opened now, so that a bad file stops the run early."""
    if not is_timed(words) or (
        settings.general.only == "durations" and not _needs_own_prosody(words, settings)
    ):
        return {}
    found = find_audio(words, places, required=required)
    for recording, files in list(found.items()):
        try:
            for file in files:
                with open_sound(file.path):
                    pass
        except TalkbitsError as error:
            if not settings.reading.skip_bad:
                raise
            note(f"Skipped the audio of {recording}. {error}")
            del found[recording]
    return found


def _check(
    words: pl.DataFrame,
    models: Mapping[str, Model],
    settings: _Settings,
    *,
    has_background: bool,
    has_audio: bool,
) -> None:
    """Find what would stop the analysis, before its slow parts."""
    duration, only = settings.duration, settings.general.only
    planned = [*column_names(with_own_ngrams(models)), *BACKGROUND_COLUMNS * has_background]
    planned += anomaly_columns(has_audio) if only != "durations" and is_timed(words) else []
    planned += own_columns(duration.expected_duration) if only != "anomalies" else []
    refuse_taken(words.columns, planned)
    if only == "anomalies":
        return
    require_function_words(words, settings.reading)
    if _needs_own_prosody(words, settings):
        if not has_audio:
            raise TalkbitsError(
                f"--response {duration.response} needs audio, and none was found. Give --audio DIR."
            )
        planned.append(duration.response)
    check_columns(words, duration, planned)
    if duration.by in words.columns:
        group_values(words, duration.by)
    if duration.expected_duration == "flite":
        require_flite()


def _run_studies(outside: OutsideScores, sound: Audio, settings: _Settings) -> Analysis:
    words, only = outside.words, settings.general.only
    try:
        folds = make_folds(words, settings.general.folds)
    except TooFewDataError as error:
        return Analysis(words, findings=[f"The data are too few for any study. {error}"])
    analysis = Analysis(words, folds)
    if only != "durations":
        analysis = _with_anomalies(analysis, folds, sound, settings.anomaly)
    if only != "anomalies":
        analysis = _with_durations(analysis, folds, sound, outside, settings)
    is_unusual = folds.scheme == "blocks" or folds.script is not None
    return replace(analysis, findings=analysis.findings + [folds.description] * is_unusual)


def _with_anomalies(analysis: Analysis, folds: Folds, sound: Audio, settings: AnomalySettings) -> Analysis:
    if not is_timed(analysis.words):
        return replace(
            analysis, findings=["The corpus has no word times, so prosodic anomalies cannot be studied."]
        )
    try:
        study = study_anomalies(analysis.words, folds, audio=sound, settings=settings)
    except TooFewDataError as error:
        return replace(analysis, findings=[f"The data are too few to study prosodic anomalies. {error}"])
    return replace(
        analysis, words=add_columns(analysis.words, study.columns), anomalies=study, findings=study.findings
    )


def _with_durations(
    analysis: Analysis, folds: Folds, sound: Audio, outside: OutsideScores, settings: _Settings
) -> Analysis:
    words, response = analysis.words, settings.duration.response
    if _needs_own_prosody(words, settings):
        words = add_columns(words, acoustic_features(words, sound).select(response))
    words = add_columns(words, held_out_surprisals(words, folds, settings.ngram, settings.semantic))
    words = add_controls(words, folds, settings.duration)
    check_columns(words, settings.duration, [])
    measures = find_measures(
        words, outside.kinds, [*HELD_OUT_COLUMNS, *BACKGROUND_COLUMNS * bool(outside.background_files)]
    )
    study, findings = None, [f"No word has a value of {response}, so only predictability is reported."]
    if words[response].count():
        study = study_durations(words, measures, settings.duration)
        findings = duration_findings(study, hidden_pauses=pauses_are_hidden(words))
    return replace(
        analysis, words=words, measures=measures, durations=study, findings=findings + analysis.findings
    )


def _results(analysis: Analysis, faults: list[str], provenance: Provenance) -> Results:
    methods = methods_paragraph(
        provenance, analysis.folds, analysis.durations, has_anomalies=bool(analysis.anomalies)
    )
    with step("Drawing the report"):
        tables = analysis.tables()
        report = render_analysis(analysis, tables, faults, methods, provenance)
    study, folds = analysis.durations, analysis.folds
    regressions = study.regressions if study else []
    results = {
        "rows": analysis.words.height,
        "models": [each.model.to_json() | {"simplified": each.simplified} for each in regressions],
        **{name: tables[name].to_dicts() for name in _IN_JSON if name in tables},
        "anomalies": analysis.anomalies.to_json() if analysis.anomalies else None,
        "folds": {"count": folds.count, "scheme": folds.scheme} if folds else None,
        "audit": faults,
        "methods": methods,
    }
    writers: list[Any] = [lambda folder: (folder / METHODS).write_text(methods + "\n", encoding="utf-8")]
    writers += [partial(r_handover, study.data.table, regressions)] if study else []
    return Results(analysis.words, analysis.findings, results, tables, report, provenance, writers)
