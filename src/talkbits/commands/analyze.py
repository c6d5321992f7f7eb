"""The main job: from a corpus to a table, results and a report."""

from collections.abc import Iterable, Mapping
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import polars as pl

from talkbits.commands.output import Results, check_output, r_handover
from talkbits.commands.preparation import kinds_of_columns, model_files, require_function_words
from talkbits.errors import TalkbitsError, TooFewDataError
from talkbits.features.audio_files import find_audio
from talkbits.features.flite import require_flite
from talkbits.files import PathLike, as_paths
from talkbits.folds import Folds, make_folds
from talkbits.formats.audit import audit, pauses_are_hidden
from talkbits.formats.options import ReadOptions
from talkbits.formats.reading import read_corpus
from talkbits.models.base import Context, Model
from talkbits.models.options import NgramSettings, SampleSettings, SemanticSettings
from talkbits.models.scoring import load_models, score_options
from talkbits.progress import collecting_notes, step
from talkbits.report.analysis import render_analysis
from talkbits.settings import split_options
from talkbits.studies.analysis import Analysis
from talkbits.studies.analysis_settings import AnalysisSettings
from talkbits.studies.anomaly_settings import AnomalySettings
from talkbits.studies.duration_data import check_columns
from talkbits.studies.duration_findings import duration_findings
from talkbits.studies.duration_settings import DurationSettings
from talkbits.studies.durations import group_values, study_durations
from talkbits.studies.language_models import HELD_OUT_COLUMNS, background_model, held_out_surprisals
from talkbits.studies.measures import find_measures
from talkbits.studies.provenance import record_provenance
from talkbits.studies.word_columns import BACKGROUND_COLUMNS, OutsideModels, add_controls, planned_columns
from talkbits.tables import add_columns, is_frame, refuse_taken
from talkbits.words import is_timed

if TYPE_CHECKING:
    from talkbits.studies.anomalies import AnomalyStudy

_BUNDLES = (
    AnalysisSettings,
    DurationSettings,
    AnomalySettings,
    NgramSettings,
    SemanticSettings,
    SampleSettings,
    ReadOptions,
)
_OWN_PROSODY = ("pitch", "pitch_range", "intensity")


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
    bundles = split_options(options, *_BUNDLES)
    general, duration, anomaly, ngram, semantic, sample, reading = bundles
    check_output(output, [] if is_frame(corpus) else as_paths(corpus))
    scoring = score_options(corpus, context, audio)
    with collecting_notes() as notes:
        named = load_models(models or {})
        read = read_corpus(corpus, reading)
        words = read.words
        studies_durations = general.only != "anomalies"
        studies_anomalies = general.only != "durations" and is_timed(words)
        needs_prosody = duration.response in _OWN_PROSODY and duration.response not in words.columns
        recordings = (
            find_audio(words, scoring.audio, required=bool(audio))
            if studies_anomalies or needs_prosody
            else {}
        )
        _check(
            words,
            named,
            reading,
            duration,
            bool(background),
            studies_durations,
            studies_anomalies,
            bool(recordings),
        )

        trained, text = (
            background_model(as_paths(background), reading, ngram, semantic, sample)
            if background
            else (None, [])
        )
        outside = OutsideModels(named, scoring, trained, text)
        words, described = outside.add_scores(words), outside.describe()
        kinds = kinds_of_columns(outside)
        del outside, trained

        folds = durations = anomalies = None
        findings, anomaly_findings, measures = [], [], []
        try:
            folds = make_folds(words, general.folds)
        except TooFewDataError as error:
            findings.append(f"The data are too few for any study. {error}")
        if folds and studies_anomalies:
            anomalies, anomaly_findings = _study_anomalies(words, folds, scoring.audio, anomaly)
            words = add_columns(words, anomalies.columns) if anomalies else words
        elif general.only != "durations" and not is_timed(words):
            anomaly_findings = ["The corpus has no word times, so prosodic anomalies cannot be studied."]
        if folds and studies_durations:
            if needs_prosody and not anomalies:
                from talkbits.features.acoustic import acoustic_features

                words = add_columns(words, acoustic_features(words, recordings).select(duration.response))
            words = add_controls(
                add_columns(words, held_out_surprisals(words, folds, ngram, semantic)), folds, duration
            )
            measures = find_measures(
                words, kinds, [*HELD_OUT_COLUMNS, *BACKGROUND_COLUMNS * bool(background)]
            )
            check_columns(words, duration, [])
            if words[duration.response].count():
                durations = study_durations(words, measures, duration)
                findings += duration_findings(durations, hidden_pauses=pauses_are_hidden(words))
            else:
                findings.append(
                    f"No word has a value of {duration.response}, so only predictability is reported."
                )
        findings += anomaly_findings
        if folds and folds.scheme == "blocks":
            findings.append(folds.description)

    faults = [str(finding) for finding in audit(words, with_audio=set(recordings) or None)]
    faults += [f"Skipped: {reason}" for _, reason in read.skipped]
    files = {
        "corpus": read.files,
        "background": text,
        "model": model_files(models),
        "audio": sorted({file.path for found in recordings.values() for file in found}),
        "setting": reading.side_files(),
    }
    provenance = record_provenance(words, files, bundles, notes=notes, language_models=described)
    return _results(
        Analysis(words, folds, measures, durations, anomalies, findings, faults, provenance)
    ).save(output)


def _check(
    words: pl.DataFrame,
    models: Mapping[str, Model],
    reading: ReadOptions,
    duration: DurationSettings,
    has_background: bool,
    studies_durations: bool,
    studies_anomalies: bool,
    has_audio: bool,
) -> None:
    """Find what would stop the analysis, before its slow parts."""
    planned = planned_columns(
        models, has_background=has_background, expected_duration=duration.expected_duration
    )
    if studies_anomalies:
        from talkbits.studies.anomalies import anomaly_columns

        planned += anomaly_columns(has_audio)
    refuse_taken(words.columns, planned)
    if not studies_durations:
        return
    require_function_words(words, reading)
    if duration.response in _OWN_PROSODY and duration.response not in words.columns and not has_audio:
        raise TalkbitsError(
            f"--response {duration.response} needs audio, and none was found. Give --audio DIR."
        )
    check_columns(words, duration, planned + [duration.response] * (duration.response in _OWN_PROSODY))
    if duration.by in words.columns:
        group_values(words, duration.by)
    if duration.expected_duration == "flite":
        require_flite()


def _study_anomalies(
    words: pl.DataFrame, folds: Folds, audio: tuple[Path, ...], settings: AnomalySettings
) -> tuple["AnomalyStudy | None", list[str]]:
    from talkbits.studies.anomalies import study_anomalies

    try:
        study = study_anomalies(words, folds, audio=audio, settings=settings)
    except TooFewDataError as error:
        return None, [f"The data are too few to study prosodic anomalies. {error}"]
    return study, study.findings


def _results(analysis: Analysis) -> Results:
    with step("Drawing the report"):
        tables = analysis.tables()
        report = render_analysis(analysis, tables)
    study, folds = analysis.durations, analysis.folds
    regressions = study.regressions if study else []
    results = {
        "rows": analysis.words.height,
        "models": [each.model.to_json() | {"simplified": each.simplified} for each in regressions],
        **{name: tables[name].to_dicts() for name in _IN_JSON if name in tables},
        "anomalies": analysis.anomalies.to_json() if analysis.anomalies else None,
        "folds": {"count": folds.count, "scheme": folds.scheme} if folds else None,
        "audit": analysis.audit,
        "methods": analysis.methods,
    }
    writers: list[Any] = [
        lambda folder: (folder / "methods.md").write_text(analysis.methods + "\n", encoding="utf-8")
    ]
    writers += [partial(r_handover, study.data.table, regressions)] if study else []
    return Results(analysis.words, analysis.findings, results, tables, report, analysis.provenance, writers)


_IN_JSON = ("effects", "robustness", "groups", "held_out_gain", "collinearity", "perplexities", "exclusions")
