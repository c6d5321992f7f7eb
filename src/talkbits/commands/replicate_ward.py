"""Ward, Vega and Novick on a corpus, beside the published figures."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import asdict
from typing import Any

import polars as pl

from talkbits.commands.output import Results, check_output
from talkbits.commands.preparation import model_files, score_with_outside_models
from talkbits.files import PathLike, as_paths
from talkbits.formats.audit import pauses_are_hidden
from talkbits.formats.options import ReadOptions
from talkbits.formats.reading import read_corpus
from talkbits.models.base import Model
from talkbits.models.options import NgramSettings, SampleSettings, SemanticSettings
from talkbits.models.prosody.training import audio_for
from talkbits.models.scoring import column_names, load_models, score_options
from talkbits.progress import collecting_notes
from talkbits.report.ward import render_ward
from talkbits.settings import split_options
from talkbits.studies.anomalies import corpus_id
from talkbits.studies.provenance import record_provenance
from talkbits.studies.ward import SETTINGS, replicate_on, ward_columns
from talkbits.studies.ward_verdicts import missing_features, ward_departures, ward_findings, ward_tables
from talkbits.studies.word_columns import BACKGROUND_COLUMNS
from talkbits.tables import add_columns, is_frame, refuse_taken
from talkbits.words import KEY


def replicate_ward(
    corpus: Any,
    output: PathLike | None = None,
    *,
    background: PathLike | Iterable[PathLike] | None = None,
    models: Mapping[str, Model | PathLike] | None = None,
    audio: PathLike | Iterable[PathLike] | None = None,
    clips: bool = True,
    **options: Any,
) -> Results:
    """The paper's figures and claims beside ours, written to the folder `output` if one is given.

    `models`, and those trained on `background`, score the test words for comparison; they do not change the
    paper's model. `options` are those of reading, and `sample` and `seed` for the background.
    """
    bundles = sample, reading = split_options(options, SampleSettings, ReadOptions)
    check_output(output, [] if is_frame(corpus) else as_paths(corpus))
    with collecting_notes() as notes:
        named, read = load_models(models or {}), read_corpus(corpus, reading)
        recordings = audio_for(corpus, read.words, audio)
        others = [*BACKGROUND_COLUMNS * bool(background), *column_names(named)]
        refuse_taken(read.words.columns, [*ward_columns(bool(recordings)), *others])
        study = replicate_on(read.words, recordings, clips=clips)
        words = add_columns(read.words, study.columns)
        tables = ward_tables(study, words["start"])
        outside = score_with_outside_models(
            words.filter((pl.col("part") == "test").any().over("recording")),
            named,
            score_options(corpus, "sentence", audio),
            as_paths(background),
            reading,
            NgramSettings(),
            SemanticSettings(),
            sample,
        )
        if others:
            words = words.join(outside.words.select(*KEY, *others), on=KEY, how="left", maintain_order="left")
            tables["other_models"] = _beside(words, others)

    files = {
        "corpus": read.files,
        "background": outside.background_files,
        "model": model_files(models),
        "audio": sorted({file.path for found in recordings.values() for file in found}),
        "setting": reading.side_files(),
    }
    settings = [{"prosody": vars(SETTINGS), "clips": clips}, *bundles]
    provenance = record_provenance(
        read.words, files, settings, notes=notes, language_models=outside.described
    )
    findings = ward_findings(study, tables["claims"])
    departures = ward_departures(study, hidden_pauses=pauses_are_hidden(words))
    results = {
        "fall": asdict(study.fall),
        "spare_fall": asdict(study.spare_fall) if study.spare_fall else None,
        "share_improved": study.share_improved.value,
        "perplexities": study.perplexities,
        "lowest_ratios": [case.ratio for case in study.cases],
        "features_without_audio": missing_features(study),
        **{name: table.to_dicts() for name, table in tables.items()},
        "departures": departures,
    }
    report = render_ward(study.cases, corpus_id(words), tables, findings, departures, provenance)
    return Results(words, findings, results, tables, report, provenance).save(output)


def _beside(words: pl.DataFrame, columns: list[str]) -> pl.DataFrame:
    """Each other model's perplexity and the paper's model's, on the test words that both score."""
    rows = []
    for column in filter(lambda name: name.startswith("surprisal_"), columns):
        both = words.filter(part="test").select(column, "surprisal_prosody").drop_nulls()
        rows.append((column, both.height, *both.select((pl.all().mean() * math.log(2)).exp()).row(0)))
    schema = {"model": pl.String, "words": pl.Int64, "perplexity": pl.Float64, "ward_perplexity": pl.Float64}
    return pl.DataFrame(rows, schema, orient="row")
