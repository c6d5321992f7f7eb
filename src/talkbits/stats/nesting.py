"""Whether one model is a special case of another, judged by their columns' values and not by their names."""

import hashlib
from dataclasses import dataclass

import numpy as np

from talkbits.stats.least_squares import independent_columns
from talkbits.stats.variables import Floats, Indices

_SKETCH_ROWS = 4096
"""Enough for the columns of two models of the largest size."""


@dataclass(frozen=True)
class Fingerprint:
    """Sketches of a model's columns, which keep their linear relations in a fraction of their memory."""

    response: Floats
    fixed: Floats
    random: list[tuple[str, Floats]]
    """For each random term, how it divides the rows, and its columns."""

    def same_response(self, other: "Fingerprint") -> bool:
        if self.response.shape != other.response.shape:
            return False
        return bool(np.linalg.norm(self.response - other.response) <= 1e-10 * np.linalg.norm(self.response))

    def fixed_within(self, other: "Fingerprint") -> bool:
        return _spans(other.fixed, self.fixed)

    def random_within(self, other: "Fingerprint") -> bool:
        return all(
            any(division == theirs and _spans(wider, columns) for theirs, wider in other.random)
            for division, columns in self.random
        )


class Sketcher:
    """Adds rows into a fixed number of buckets, with random weights that depend only on the row's place."""

    def __init__(self, n: int) -> None:
        self.weights = 1 + np.random.default_rng(0).random(n)

    def __call__(self, matrix: Floats) -> Floats:
        sketch = np.zeros((min(len(matrix), _SKETCH_ROWS), matrix.shape[1]), order="F")
        for start in range(0, len(matrix), _SKETCH_ROWS):
            block = matrix[start : start + _SKETCH_ROWS] * self.weights[start : start + _SKETCH_ROWS, None]
            sketch[: len(block)] += block
        return sketch


def division_digest(codes: Indices) -> str:
    """Equal for groupings that divide the rows alike, given codes in order of appearance."""
    return hashlib.sha256(codes.tobytes()).hexdigest()


def _spans(wider: Floats, columns: Floats) -> bool:
    return all(index < wider.shape[1] for index in independent_columns(np.hstack([wider, columns])))
