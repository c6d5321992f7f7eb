"""The n-gram and semantic models that a study trains for itself."""

from dataclasses import asdict
from pathlib import Path

import numpy as np
import polars as pl

from talkbits.errors import TooFewDataError
from talkbits.execution.cache import cached
from talkbits.execution.workers import map_locally
from talkbits.features.controls import log_frequency
from talkbits.files import file_digest
from talkbits.folds import Folds
from talkbits.formats.options import ReadOptions
from talkbits.models.base import ScoreOptions
from talkbits.models.ngram.estimation import estimate_ngram
from talkbits.models.ngram.model import NgramModel
from talkbits.models.options import NgramSettings, SampleSettings, SemanticSettings
from talkbits.models.semantic.estimation import estimate_semantic
from talkbits.models.semantic.model import SemanticModel
from talkbits.models.semantic.training import semantic_model_of
from talkbits.models.sequences import Sequences, beginnings, delimited
from talkbits.models.storage import read_model_file
from talkbits.models.training_text import content_words, training_input
from talkbits.models.vocabulary import UNKNOWN, Vocabulary
from talkbits.progress import track
from talkbits.words import is_lexical

HELD_OUT_COLUMNS = ("surprisal_ngram", "surprisal_semantic", "backward_surprisal")


def held_out_surprisals(
    words: pl.DataFrame, folds: Folds, ngram: NgramSettings, semantic: SemanticSettings
) -> pl.DataFrame:
    """`HELD_OUT_COLUMNS`, each row from models, and a vocabulary, made without its fold.

    `backward_surprisal` is that of a word given the words that follow it in its sentence.
    """
    lexical = words.select("token", "sentence", "kind").with_row_index().filter(is_lexical)
    rows = lexical["index"].to_numpy()
    vocabulary = Vocabulary(lexical["token"].unique())
    ids, sentence = vocabulary.encode(lexical["token"]), lexical["sentence"]

    def score_part(part: tuple[int, int | None]) -> pl.DataFrame | None:
        trains, is_scored = (mask[rows] for mask in folds.split(part))
        training, units, held_out = ids[trains], sentence.filter(trains), lexical.filter(is_scored)
        forward = Sequences(vocabulary, delimited(training, beginnings(units))).restricted(ngram.min_count)
        backward = Sequences(vocabulary, delimited(training[::-1], beginnings(units.reverse())))
        try:
            model = estimate_ngram(forward, ngram.order)
        except TooFewDataError:
            return None
        reweighted = estimate_semantic(forward, model, content_words(lexical.filter(trains)), semantic)
        reversed_model = estimate_ngram(backward.restricted(ngram.min_count), ngram.order)
        scores = [each.score_rows(held_out, ScoreOptions()).to_series() for each in (model, reweighted)]
        scores.append(reversed_model.score_rows(held_out.reverse(), ScoreOptions()).to_series().reverse())
        return pl.DataFrame(dict(zip(HELD_OUT_COLUMNS, scores, strict=True))).with_columns(held_out["index"])

    bits = np.full((words.height, len(HELD_OUT_COLUMNS)), np.nan)
    parts = folds.parts
    for scores in track(map_locally(score_part, parts), "Scoring held-out folds", len(parts)):
        if scores is not None:
            bits[scores["index"].to_numpy()] = scores.select(HELD_OUT_COLUMNS).to_numpy()
    return pl.DataFrame(bits, schema=HELD_OUT_COLUMNS, orient="row").fill_nan(None)


def background_model(
    paths: list[Path],
    reading: ReadOptions,
    ngram: NgramSettings,
    semantic: SemanticSettings,
    sample: SampleSettings,
) -> tuple[SemanticModel, list[Path]]:
    """The semantic model of the background text, which holds its n-gram, and the files that it came from."""
    # The options that describe the corpus's own tables do not describe the background.
    own = ReadOptions(
        function_words=reading.function_words, fillers=reading.fillers, speaker_scope="recording"
    )
    lexicon = own.lexicon()
    with training_input(paths, own) as source:
        key = [
            [path.name for path in source.files],
            list(map_locally(file_digest, source.files)),
            [sorted(lexicon.function_words), sorted(lexicon.fillers)],
            [asdict(settings) for settings in (ngram, semantic, sample)],
        ]
        model = cached(
            "background",
            key,
            lambda: semantic_model_of(source.read(sample, ngram.min_count), ngram, semantic),
            save=SemanticModel.save,
            load=lambda path: SemanticModel.from_stored(read_model_file(path)),
        )
    return model, source.files


def background_log_frequency(words: pl.DataFrame, model: NgramModel) -> pl.Series:
    """Of each token in the model's training text. A word that the model does not know counts as unseen."""
    ids = model.vocabulary.encode(words["token"])
    counts = pl.Series(np.where(ids == UNKNOWN, 0, model.counts[ids]))
    return pl.select(
        log_background_frequency=log_frequency(pl.lit(counts), model.training["words"])
    ).to_series()
