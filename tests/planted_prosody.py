"""Seeded dialogues in which words are chosen by their prosodic context, as the generator knows it."""

import numpy as np
import polars as pl
import soundfile

from talkbits.words import build_table

RATE = 8000
LINKS = {
    "speaking_rate": "afterslow",
    "volume": "afterloud",
    "pitch_height": "afterhigh",
    "pitch_range": "afterglide",
    "time_into_utterance": "wellinto",
    "time_since_other": "overlapping",
    "own_low_pitch": "longsincelow",
    "other_low_pitch": "afterotherslow",
}
"""Each feature, and the word that is far more common where the column `planted_FEATURE` is true."""
MISMATCH = "wow"
"""It belongs after a fast, loud and high word, and the column `is_mismatch` marks it after the opposite."""

_PITCHES = (115, 205)
_SHORT, _LONG, _QUIET, _LOUD, _LOW, _HIGH = 0.26, 0.44, -32, -14, -5, 4
_FILLING = [f"plain{letter}" for letter in "abcdefghijkl"]


def planted_words(recordings=8, seconds=270, seed=0, mismatches=0):
    """A word table. Timing and sound are drawn first, and the words after them."""
    random = np.random.default_rng(seed)
    parts = []
    for recording in range(recordings):
        sides = [_side(random, seconds) for _ in range(2)]
        for channel, own in enumerate(sides):
            named = {"recording": pl.lit(f"call{recording}"), "speaker": pl.lit(f"voice{recording}{channel}")}
            parts.append(_with_truth(own, sides[1 - channel]).with_columns(channel=channel, **named))
    table = pl.concat(parts)
    weights = np.column_stack(
        [
            np.ones((table.height, len(_FILLING))),
            np.where(table.select(f"planted_{name}" for name in LINKS).to_numpy(), 3.0, 0.6),
            40 * table["suits_wow"].to_numpy(),
        ]
    )
    chosen = (
        weights.cumsum(axis=1) < random.random((table.height, 1)) * weights.sum(axis=1, keepdims=True)
    ).sum(axis=1)
    said = np.array([*_FILLING, *LINKS.values(), MISMATCH])[chosen]
    is_mismatch = np.zeros(table.height, bool)
    is_mismatch[random.choice(table["opposes_wow"].arg_true().to_numpy(), mismatches, replace=False)] = True
    return build_table(
        table.with_columns(word=np.where(is_mismatch, MISMATCH, said), is_mismatch=is_mismatch)
    )


def perform(words):
    """The samples of one recording, shape (samples, 2): a harmonic tone for each word, over faint noise."""
    sound = np.random.default_rng(0).normal(0, 1e-4, (round((words["end"].max() + 0.5) * RATE), 2))
    for channel, start, end, level, height, glide in words[
        "channel", "start", "end", "level", "height", "glide"
    ].rows():
        first, size = round(start * RATE), round((end - start) * RATE)
        # The wobble is centred on the word's pitch, so that range and height are independent.
        semitones = height + glide * np.sin(np.arange(-size, 0) * 2 * np.pi / (0.15 * RATE))
        phase = (2 * np.pi * np.cumsum(_PITCHES[channel] * 2 ** (semitones / 12)) / RATE).astype(np.float32)
        sound[first : first + size, channel] += 10 ** (level / 20) * sum(
            np.sin(k * phase) / k for k in (1, 2, 3)
        )
    return sound


def save_audio(words, folder):
    for (name,), part in words.group_by("recording"):
        soundfile.write(folder / f"{name}.wav", perform(part), RATE)


def _side(random, seconds):
    rows, now = [], random.uniform(0.3, 2)
    while now < seconds:
        # Hesitant starts keep time into the utterance apart from the count of words, which the control sees.
        began, hesitations = now, random.choice([0, 3])
        for place in range(random.integers(5, 18)):
            duration = (_SHORT, 0.35, _LONG)[random.integers(3)]
            level = (_QUIET, -26, -20, _LOUD)[random.integers(4)]
            height = (_LOW, 0, _HIGH)[np.searchsorted([0.24, 0.67], random.random())]
            rows.append(
                (
                    round(now, 2),
                    round(now + duration, 2),
                    place,
                    now - began,
                    level,
                    height,
                    random.random() < 0.33,
                )
            )
            now += duration + 1.0 * (place < hesitations)
        now += round(random.uniform(1.3, 4), 2)
    table = pl.DataFrame(rows, ["start", "end", "place", "elapsed", "level", "height", "glide"], orient="row")
    return table.with_columns(glide=pl.col("glide") * 1.2)


def _with_truth(own, other):
    def before(name):
        return pl.when(pl.col("start") == pl.col("end").shift()).then(pl.col(name).shift())

    def since(side, onsets):
        last = np.searchsorted(side["start"], onsets) - 1
        return pl.Series(
            np.where(last < 0, np.nan, np.maximum(onsets - side["end"].to_numpy()[last], 0))
        ).fill_nan(None)

    onsets, duration = own["start"].to_numpy(), (before("end") - before("start")).round(2)
    truth = {
        "planted_speaking_rate": duration == _LONG,
        "planted_volume": before("level") == _LOUD,
        "planted_pitch_height": before("height") == _HIGH,
        "planted_pitch_range": before("glide") > 0,
        "planted_time_into_utterance": pl.col("elapsed") >= 4,
        "planted_time_since_other": since(other, onsets) == 0,
        "planted_own_low_pitch": since(own.filter(height=_LOW), onsets) >= 2,
        "planted_other_low_pitch": since(other.filter(height=_LOW), onsets).is_between(0.5, 2),
        "suits_wow": (duration == _SHORT) & (before("level") >= -20) & (before("height") == _HIGH),
        "opposes_wow": (duration == _LONG) & (before("level") == _QUIET) & (before("height") == _LOW),
    }
    return own.with_columns(**{name: holds.fill_null(False) for name, holds in truth.items()})
