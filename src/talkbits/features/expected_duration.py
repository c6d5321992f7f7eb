"""How long a word should take, from its spelling and its place in the sentence."""

import zlib
from itertools import product

import numpy as np
import polars as pl
from numpy.typing import NDArray

from talkbits.folds import Folds

LONGEST_DURATION = 2.0
"""Seconds. Longer words are taken to hold a pause for thought, as in Sayeed et al."""

_MOST_LETTERS = 60
_PENALTY = 30.0
_SHRINKAGE = 2
_SPEAKER_GROUPS = 5
_SPELLING_GROUPS = 10

Floats = NDArray[np.float64]
Codes = NDArray[np.int64]


def expected_durations(words: pl.DataFrame, folds: Folds, *, longest: float = LONGEST_DURATION) -> pl.Series:
    """Seconds, from a ridge regression of log duration on letter counts, length and place in the sentence.

    The regression behind a word's value saw none of its fold, none of its speaker's words (if there are
    other speakers), and no word with the same letters, so it cannot have memorised the word.
    """
    forms = words.select("word", "token").unique().sort("word", "token").with_row_index("form")
    form = words.join(forms, on=["word", "token"], how="left", maintain_order="left")["form"].to_numpy()
    spelling, place = _spelling_features(forms), _place_features(words)
    log_duration = words.select(pl.when(pl.col("duration") <= longest).then(pl.col("duration").log()))
    response = log_duration.to_series().to_numpy()

    speaker = words["speaker"].rank("dense").to_numpy().astype(np.int64) - 1
    letters = np.array([zlib.crc32("".join(sorted(token)).encode()) for token in forms["token"]], np.int64)
    groups = [
        folds.of_row,
        np.zeros_like(speaker) if folds.scheme == "speakers" else speaker % _SPEAKER_GROUPS,
        letters[form] % _SPELLING_GROUPS,
    ]
    predicted = np.full(words.height, np.nan)
    is_content = (words["kind"] == "content").to_numpy()
    for rows in (np.flatnonzero(is_content), np.flatnonzero(~is_content)):
        if np.isfinite(response[rows]).any():
            held_out = [group[rows] for group in groups]
            predicted[rows] = _predict_held_out(spelling, form[rows], place[rows], response[rows], held_out)
    return pl.Series("expected_duration", np.exp(np.minimum(predicted, np.log(longest))), nan_to_null=True)


def typical_durations(
    words: pl.DataFrame, folds: Folds, expected: pl.Series, *, longest: float = LONGEST_DURATION
) -> pl.Series:
    """Seconds: `expected`, corrected by how far this very token departs from it in the other folds."""
    table = words.select("token", "duration", expected=expected, fold=folds.of_row).with_columns(
        excess=pl.when(pl.col("duration") <= longest).then((pl.col("duration") / pl.col("expected")).log())
    )
    total, count = (
        each.over("token") - each.over("token", "fold") for each in (pl.sum("excess"), pl.count("excess"))
    )
    return table.select(pl.col("expected") * (total / (count + _SHRINKAGE)).exp()).to_series()


def _spelling_features(forms: pl.DataFrame) -> Floats:
    token = pl.col("token").str.normalize("NFD")
    characters = forms.select(token.str.split("").explode()).to_series().value_counts()
    common = characters.sort("count", "token", descending=[True, False])["token"].head(_MOST_LETTERS)
    length = token.str.len_chars().cast(pl.Float64)
    # Spelled-out letters take a syllable each.
    capitals = pl.col("word").str.count_matches(r"\p{Lu}")
    is_acronym = (capitals > 1) & (pl.col("word").str.contains(r"\p{Ll}").mean() > 0.5)
    return (
        forms.select(
            *(token.str.count_matches(letter, literal=True).clip(0, 4).alias(letter) for letter in common),
            log_length=length.log(),
            length=length.clip(0, 20),
            vowel_groups=token.str.count_matches("[aeiouy]+").clip(0, 8),
            spelled=pl.when(is_acronym).then(capitals.clip(0, 6)).otherwise(0),
        )
        .cast(pl.Float64)
        .to_numpy(order="c")
    )


def _place_features(words: pl.DataFrame) -> NDArray[np.float32]:
    before = pl.int_range(pl.len()).over("sentence")
    placed = words.select(
        before=before,
        after=pl.len().over("sentence") - 1 - before,
        log_length=pl.col("token").str.len_chars().log(),
    )
    before, after = pl.col("before"), pl.col("after")
    features = placed.select(
        intercept=pl.repeat(1, pl.len()),
        first=before == 0,
        last=after == 0,
        alone=(before == 0) & (after == 0),
        next_to_last=after == 1,
        log_before=before.log1p(),
        log_after=after.log1p(),
        last_by_length=(after == 0) * (pl.col("log_length") - 1.5),
    )
    return features.cast(pl.Float32).to_numpy(order="c")


def _predict_held_out(
    spelling: Floats,
    form: NDArray[np.integer],
    place: NDArray[np.float32],
    response: Floats,
    groups: list[Codes],
) -> Floats:
    """Predict each row from the rows that differ from it in every one of the groupings that varies."""
    groups = [np.unique(group, return_inverse=True)[1] for group in groups]
    shape = tuple(int(group.max()) + 1 for group in groups)
    cell = np.ravel_multi_index(groups, shape)
    members = np.split(
        np.argsort(cell, kind="stable"), np.cumsum(np.bincount(cell, minlength=np.prod(shape)))[:-1]
    )
    cells = dict(zip(product(*map(range, shape)), members, strict=True))

    def design(rows: Codes) -> Floats:
        return np.column_stack([place[rows], spelling[form[rows]], response[rows]])

    width = place.shape[1] + spelling.shape[1]
    products = np.zeros((*shape, width + 1, width + 1))
    for index, rows in cells.items():
        known = design(rows[np.isfinite(response[rows])])
        products[index] = known.T @ known
    for axis, size in enumerate(shape):
        if size > 1:
            products = products.sum(axis, keepdims=True) - products
    penalty = np.diag([0.0] + [_PENALTY] * (width - 1))
    predicted = np.full(len(response), np.nan)
    for index, rows in cells.items():
        others = products[index]
        if len(rows) and others[0, 0] > 0.5:
            weights = np.linalg.solve(others[:width, :width] + penalty, others[:width, width])
            predicted[rows] = design(rows)[:, :width] @ weights
    return predicted
