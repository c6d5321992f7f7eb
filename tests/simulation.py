"""Seeded corpora whose true effects are known."""

import numpy as np
import polars as pl

from talkbits.words import build_table

FUNCTION_WORDS = ["the", "a", "of", "and", "to", "it", "we", "is"]


def markov_sentences(count, *, types=300, seed=0):
    """Sentences from a bigram chain with Zipfian words, so that predictability varies within each word."""
    language = np.random.default_rng(0)
    syllables = [c + v for c in "bdfgklmnprstvz" for v in "aeiou"]
    spellings = dict.fromkeys(
        "".join(language.choice(syllables, language.integers(2, 5))) for _ in range(2 * types)
    )
    vocabulary = FUNCTION_WORDS + list(spellings)[:types]
    weights = 1 / np.arange(2, len(vocabulary) + 2) * language.lognormal(0, 2, (len(vocabulary),) * 2)
    cumulative = np.cumsum(weights / weights.sum(1, keepdims=True), 1)
    rng = np.random.default_rng(seed)
    sentences = []
    for length in rng.integers(3, 14, count):
        state, sentence = 0, []
        for draw in rng.random(length):
            state = min(np.searchsorted(cumulative[state], draw), len(vocabulary) - 1)
            sentence.append(vocabulary[state])
        sentences.append(sentence)
    return sentences


def untimed(sentences):
    rows = [(number, word) for number, sentence in enumerate(sentences) for word in sentence]
    return build_table(pl.DataFrame(rows, ["sentence", "word"], orient="row"))


def dialogues(*, speakers=20, sentences_each=50, types=150, seed=0):
    """An untimed table of two-person recordings."""
    rows = [
        (f"r{number // sentences_each // 2:03}", f"s{number // sentences_each:03}", number, word)
        for number, sentence in enumerate(markov_sentences(speakers * sentences_each, types=types, seed=seed))
        for word in sentence
    ]
    return build_table(pl.DataFrame(rows, ["recording", "speaker", "sentence", "word"], orient="row"))


def with_durations(words, bits, *, slope=0.0, slope_sd=0.0, seed=0):
    """Time the words. Speakers and words each get an intercept, and a slope around `slope` per bit, in logs."""
    rng = np.random.default_rng(seed)
    centred = (bits - bits.mean()).fill_null(0).to_numpy()
    log_duration = np.log(0.05 * words["token"].str.len_chars().to_numpy()) + rng.normal(
        0, 0.25, words.height
    )
    log_duration += slope * centred
    for group, sd in (("speaker", slope_sd / 3), ("token", slope_sd)):
        level = words[group].rank("dense").to_numpy() - 1
        intercepts, slopes = rng.normal(0, [[0.12], [sd]], (2, level.max() + 1))
        log_duration += intercepts[level] + slopes[level] * centred
    timed = words.with_columns(
        duration=np.exp(log_duration),
        pause=rng.exponential(0.4, words.height) * (rng.random(words.height) < 0.15),
    )
    end = (pl.col("duration") + pl.col("pause")).cum_sum().over("recording", "speaker")
    return timed.with_columns(start=end - pl.col("duration"), end=end).drop("pause")
