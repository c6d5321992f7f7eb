"""Information density by sentence, and each word's informativity."""

import polars as pl

from talkbits.words import is_lexical


def information_density(words: pl.DataFrame, columns: list[str]) -> pl.DataFrame:
    """A row per sentence, with four columns for each of the surprisal `columns`.

    They are the number of scored words, their mean (bits), their variance (bits squared, divided by n - 1)
    and their local change: the mean squared difference between neighbours that both have a score.
    """
    measures = []
    for column in columns:
        name, bits = column.removeprefix("surprisal_"), pl.col(column)
        measures += [
            bits.count().alias(f"scored_{name}"),
            bits.mean().alias(f"mean_{name}"),
            bits.var().alias(f"variance_{name}"),
            bits.diff().pow(2).mean().alias(f"local_change_{name}"),
        ]
    return (
        words.filter(is_lexical)
        .group_by("sentence", maintain_order=True)
        .agg(
            pl.col("recording", "speaker").first(),
            pl.col("start").min(),
            pl.col("end").max(),
            pl.len().alias("words"),
            *measures,
        )
    )


def informativity(tokens: pl.Series, surprisal: pl.Series) -> pl.Series:
    """The mean surprisal of each row's token over all its scored occurrences in the corpus, in bits."""
    return (
        pl.DataFrame({"token": tokens, "bits": surprisal})
        .select(pl.col("bits").mean().over("token"))
        .to_series()
    )
