"""The sound around chosen words: a clip, pitch and energy tracks, and signs of a fault in the corpus."""

import io
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl
import soundfile
import soxr

from talkbits.audio.decoding import read_span
from talkbits.audio.tracking import FRAMES_PER_SECOND, decibels
from talkbits.execution.workers import map_on_workers
from talkbits.features.acoustic import WINDOWS
from talkbits.features.acoustic_channels import (
    Floats,
    Seat,
    Voice,
    first_step_from,
    read_channels,
    seat_speakers,
    separate_voices,
)
from talkbits.features.audio_files import Audio, AudioFile
from talkbits.progress import track
from talkbits.words import DEFAULT_PAUSE, starts_stream

SECONDS_BEFORE, SECONDS_AFTER = 3.0, 1.2
CLIP_TYPE = "audio/mpeg"
_LONGEST_WORD = 2.0
_SHORTEST_WORD, _SHORTEST_LETTER = 0.02, 0.012
_LEAST_LEAKED_FRAMES = 5
_SILENCE_BELOW_VOICE, _SILENCE_ABOVE_NOISE = 25.0, 3.0
_CLIP_PEAK = 0.8


@dataclass(frozen=True)
class Trace:
    """One speaker's frames, as the features saw them. None where unvoiced, silent or not theirs."""

    speaker: str
    time: list[float]
    f0: list[float | None]
    """Hz."""
    energy: list[float | None]
    """dBFS."""


@dataclass(frozen=True)
class Excerpt:
    """A few seconds about one word. Times are seconds into the recording."""

    start: float
    end: float
    flags: tuple[str, ...] = ()
    """Likely corpus faults, in words."""
    windows: tuple[tuple[str, float, float], ...] = ()
    """Each local acoustic feature, with the start and end of its window."""
    traces: tuple[Trace, ...] = ()
    """The word's speaker, then others who speak nearby. Empty without audio."""
    clip: bytes | None = None
    """All channels mixed, of type `CLIP_TYPE`."""


def excerpts(words: pl.DataFrame, rows: Sequence[int], audio: Audio, *, clips: bool = True) -> list[Excerpt]:
    """An excerpt for each of the given row numbers of a whole word table. The rows must have a start."""
    table = words.select(
        "recording",
        "speaker",
        "channel",
        "start",
        "end",
        "word",
        *(
            pl.when(~starts_stream).then(pl.col(name).shift()).alias(f"last_{name}")
            for name in ("start", "end", "word")
        ),
    ).with_row_index("row")
    chosen = table[list(rows)]
    found = {
        word["row"]: Excerpt(
            max(word["start"] - SECONDS_BEFORE, 0.0),
            float(np.clip(word["end"] or 0, word["start"], word["start"] + _LONGEST_WORD)) + SECONDS_AFTER,
            _timing_flags(word),
        )
        for word in chosen.iter_rows(named=True)
    }
    jobs = [
        (
            table.filter((pl.col("recording") == name) & pl.col("start").is_not_null()),
            audio[str(name)],
            {row: found[row] for row in part["row"]},
        )
        for (name,), part in chosen.partition_by("recording", as_dict=True).items()
        if name in audio
    ]
    for heard in track(map_on_workers(_listen, clips, jobs), "Cutting excerpts", len(jobs)):
        found |= heard
    return [found[row] for row in chosen["row"]]


def _timing_flags(word: dict[str, Any]) -> tuple[str, ...]:
    """The word before counts too, since its duration is the speaking rate."""
    flags = []
    gap = None if word["last_end"] is None else word["start"] - word["last_end"]
    for prefix, which in [("", "the word"), ("last_", "the word before")]:
        start, end, written = (word[prefix + name] for name in ("start", "end", "word"))
        if start is None or end is None or (prefix and gap is not None and gap >= DEFAULT_PAUSE):
            continue
        if not max(_SHORTEST_WORD, _SHORTEST_LETTER * len(written)) <= round(end - start, 6) <= _LONGEST_WORD:
            flags.append(f"Impossible duration: {which}, “{written}”, lasts {end - start:.3f} s.")
    if gap is not None and gap < -_SHORTEST_WORD:
        flags.append(f"Impossible duration: the word starts {-gap:.3f} s before the speaker's last one ends.")
    return tuple(flags)


def _listen(
    clips: bool, job: tuple[pl.DataFrame, tuple[AudioFile, ...], dict[int, Excerpt]]
) -> dict[int, Excerpt]:
    words, files, wanted = job
    channels = read_channels(files)
    seats, _ = seat_speakers(words, channels)
    voices = separate_voices(words, channels, seats)
    heard = {}
    for word in words.filter(pl.col("row").is_in(list(wanted))).iter_rows(named=True):
        speaker, onset, excerpt = word["speaker"], word["start"], wanted[word["row"]]
        if speaker not in voices:
            continue
        end = min(excerpt.end, max(len(voices[speaker].power) / FRAMES_PER_SECOND, onset + 0.1))
        span = slice(*first_step_from(np.array([excerpt.start, end])))
        others = [name for name, voice in voices.items() if name != speaker and voice.speaking[span].any()]
        heard[word["row"]] = replace(
            excerpt,
            end=end,
            flags=excerpt.flags + _sound_flags(voices[speaker], seats[speaker], onset, word["end"] or onset),
            windows=tuple((name, onset - seconds, onset) for name, seconds in WINDOWS.items()),
            traces=tuple(_trace(name, voices[name], span) for name in (speaker, *others)),
            clip=_clip(files, excerpt.start, end) if clips else None,
        )
    return heard


def _sound_flags(voice: Voice, seat: Seat, start: float, end: float) -> tuple[str, ...]:
    flags = []
    early, first, last = first_step_from(np.array([start - max(WINDOWS.values()), start, end])).clip(0)
    if voice.leaked[early:last].sum() >= _LEAST_LEAKED_FRAMES:
        flags.append("Bleed: another speaker is heard on this speaker's channel, in or just before the word.")
    if voice.shared[early:first].any():
        flags.append("Overlap: another speaker is talking on the same channel just before the word.")
    power, usual = voice.power[first:last], seat.levels[seat.channel]
    # Where nothing is much quieter than speech, the quietest sound is no measure of the noise.
    noise = seat.noise + _SILENCE_ABOVE_NOISE if usual - seat.noise > 4 * _SILENCE_ABOVE_NOISE else -np.inf
    if (
        len(power)
        and not np.isnan(power).any()
        and power.mean() < 10 ** (max(usual - _SILENCE_BELOW_VOICE, noise) / 10)
    ):
        flags.append("A word in silence: the speaker's channel is quiet where the transcript has the word.")
    return tuple(flags)


def _trace(speaker: str, voice: Voice, span: slice) -> Trace:
    def listed(values: Floats) -> list[float | None]:
        return pl.Series(values.round(1), nan_to_null=True).to_list()

    f0 = voice.f0[span]
    time = (span.start + np.arange(len(f0))) / FRAMES_PER_SECOND
    return Trace(speaker, time.tolist(), listed(f0), listed(decibels(voice.power[span])))


def _clip(files: Sequence[AudioFile], start: float, end: float) -> bytes:
    """MP3, which every browser plays."""
    spans = [read_span(file.path, start, end) for file in files]
    rate = 16_000 if max(rate for _, rate in spans) >= 16_000 else 8_000
    parts = [soxr.resample(samples.mean(axis=1), source, rate) for samples, source in spans]
    mix = np.sum([part[: min(map(len, parts))] for part in parts], axis=0)
    encoded = io.BytesIO()
    soundfile.write(
        encoded,
        mix * _CLIP_PEAK / max(np.abs(mix).max(), 1e-4),
        rate,
        format="MP3",
        bitrate_mode="CONSTANT",
        compression_level=0.85 if rate > 8_000 else 0.7,
    )
    return encoded.getvalue()
