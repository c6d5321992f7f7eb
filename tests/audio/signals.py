"""Sounds with known answers."""

import numpy as np
import polars as pl
import soundfile
from scipy.signal import lfilter

from talkbits.features.audio_files import AudioFile
from talkbits.words import build_table

RATE = 8000


def voice(f0, seconds, rate=RATE, formants=(), decibels=-20):
    """Harmonics of `f0`, a number or a value per sample, at a given dBFS."""
    f0 = np.broadcast_to(f0, round(seconds * rate))
    phase = 2 * np.pi * np.cumsum(f0) / rate
    sound = sum(np.cos(k * phase) / k * (k * f0 < 3800) for k in range(1, 40))
    for formant in formants:
        pole = np.exp(-np.pi * 90 / rate)
        sound = lfilter([1], [1, -2 * pole * np.cos(2 * np.pi * formant / rate), pole**2], sound)
    return sound / np.sqrt(np.mean(sound**2)) * 10 ** (decibels / 20)


def script(seed=0, turns=8):
    """A dialogue of a man, `low`, and a woman, `high`, with each word's true Hz and dBFS."""
    chance, clock, rows = np.random.default_rng(seed), 0.3, []
    for turn in range(turns):
        speaker, usual = [("low", 110), ("high", 250)][turn % 2]
        for _ in range(5):
            end = clock + chance.uniform(0.25, 0.4)
            rows.append(
                (
                    "talk",
                    speaker,
                    "la",
                    clock,
                    end,
                    usual * chance.uniform(0.8, 1.25),
                    chance.uniform(-32, -18),
                )
            )
            clock = end
        clock += chance.choice([-0.2, 0.3])
    columns = ["recording", "speaker", "word", "start", "end", "hz", "dbfs"]
    return build_table(pl.DataFrame(rows, columns, orient="row"))


def perform(words, seconds=None):
    """A channel for each speaker, `high` first, over faint noise."""
    length = round((seconds or words["end"].max() + 0.5) * RATE)
    sound = np.random.default_rng(1).normal(0, 1e-4, (length, 2))
    for speaker, start, end, hz, dbfs in words.select("speaker", "start", "end", "hz", "dbfs").rows():
        first, last = round(start * RATE), round(end * RATE)
        sound[first:last, int(speaker == "low")] += voice(hz, (last - first) / RATE, decibels=dbfs)
    return sound


def saved(path, sound):
    """The audio of the recording `talk`."""
    soundfile.write(path, sound, RATE, subtype="FLOAT")
    return {"talk": (AudioFile(path),)}
