"""Recognising a recording that a model was trained on, whatever it is now called."""

import hashlib

import polars as pl

# Shorter recordings, such as a lone "okay", can be alike by chance.
_FEWEST_WORDS = 20


def fingerprints(words: pl.DataFrame) -> dict[str, str]:
    """By recording, a digest of its bag of tokens. The words cannot be read back from it."""
    bags = (
        words.group_by("recording")
        .agg(pl.col("token").sort().str.join(" "), pl.len())
        .filter(pl.col("len") >= _FEWEST_WORDS)
    )
    return {name: hashlib.sha256(bag.encode()).hexdigest()[:16] for name, bag, _ in bags.iter_rows()}


def seen_recordings(words: pl.DataFrame, seen: frozenset[str]) -> list[str]:
    """The recordings whose fingerprints are among a model's."""
    return sorted(name for name, mark in fingerprints(words).items() if mark in seen) if seen else []
