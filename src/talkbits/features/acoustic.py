"""What was heard before each word (Ward, Vega and Novick, section 3), and how the word itself sounded.

Given the speakers' scales, a context feature uses no audio, word or time from the word's onset on.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np
import polars as pl

from talkbits.audio.tracking import FRAMES_PER_SECOND
from talkbits.execution.workers import map_on_workers
from talkbits.features import acoustic_windows as windows
from talkbits.features.acoustic_channels import (
    Floats,
    Seat,
    Voice,
    first_step_from,
    read_channels,
    seat_speakers,
    separate_voices,
)
from talkbits.features.acoustic_settings import AcousticSettings
from talkbits.features.audio_files import Audio, AudioFile
from talkbits.progress import note, track
from talkbits.words import DEFAULT_PAUSE

WINDOWS = {"volume_before": 0.05, "pitch_height_before": 0.15, "pitch_range_before": 0.225}
"""Seconds before the word, as in the paper. Each is a rank from 0 to 1 in the speaker's own distribution."""
PAPER_FEATURES = (*WINDOWS, "time_since_low_pitch", "time_since_other_low_pitch")
EXTRA_FEATURES = (
    "volume_lately",
    "volume_change_before",
    "pitch_height_lately",
    "pitch_change_before",
    "voicing_before",
    "other_volume_before",
)
"""Further context, for the learned model."""
OWN_FEATURES = ("pitch", "pitch_range", "intensity")
"""Of the word itself, in Hz, semitones and dBFS. Never a model's input."""
COLUMNS = (*PAPER_FEATURES, *EXTRA_FEATURES, *OWN_FEATURES)
DESCRIPTIONS = {
    "volume_before": "volume over the last 50 ms",
    "pitch_height_before": "pitch height over the last 150 ms",
    "pitch_range_before": "pitch range over the last 225 ms",
    "time_since_low_pitch": "time since the speaker's own last low-pitch region",
    "time_since_other_low_pitch": "time since another speaker's last low-pitch region",
    "volume_lately": "volume over the last 500 ms",
    "volume_change_before": "change of volume over the last 100 ms",
    "pitch_height_lately": "pitch height over the last second",
    "pitch_change_before": "change of pitch over the last 300 ms",
    "voicing_before": "share of the last 150 ms that was voiced",
    "other_volume_before": "the loudest other speaker's volume over the last 500 ms",
}

_RANKS = np.linspace(0, 1, 101)
_SAMPLING = 5
"""Steps between the moments at which a speaker's distributions are sampled."""
_MOST_MOMENTS = 20_000
_DEFAULTS = AcousticSettings()


@dataclass(frozen=True)
class SpeakerScale:
    """All that is taken from a whole recording: where a speaker is heard, and what is usual for them."""

    seat: Seat
    low_pitch: float
    """Hz; NaN for a speaker with no voiced frame."""
    percentiles: dict[str, Floats]
    """Of each measure over the speaker's utterances; empty where it could never be taken."""


Scales = Mapping[str, Mapping[str, SpeakerScale]]
"""By recording, then by speaker."""


def acoustic_features(
    words: pl.DataFrame, audio: Audio, *, scales: Scales | None = None, settings: AcousticSettings = _DEFAULTS
) -> pl.DataFrame:
    """The `COLUMNS` for each row of a word table: floats, null where they cannot be measured.

    `audio` is from `find_audio`. `scales`, from `speaker_scales`, are by default those of these recordings.
    """
    values = np.full((len(COLUMNS), words.height), np.nan)
    for part, measured, _ in _measure_all(words, audio, scales, settings):
        values[:, part["row"].to_numpy()] = measured
    return pl.DataFrame(dict(zip(COLUMNS, values, strict=True)), nan_to_null=True)


def speaker_scales(words: pl.DataFrame, audio: Audio, *, settings: AcousticSettings = _DEFAULTS) -> Scales:
    """Each speaker's channel, and their scales of pitch and volume, in each recording that has audio."""
    return {part["recording"][0]: scales for part, _, scales in _measure_all(words, audio, None, settings)}


_Job = tuple[pl.DataFrame, tuple[AudioFile, ...], Mapping[str, SpeakerScale] | None]


def _measure_all(
    words: pl.DataFrame, audio: Audio, scales: Scales | None, settings: AcousticSettings
) -> Iterator[tuple[pl.DataFrame, Floats, Mapping[str, SpeakerScale]]]:
    timed = words.select("recording", "speaker", "channel", "start", "end").with_row_index("row")
    timed = timed.filter(pl.col("recording").is_in(list(audio)) & pl.col("start").is_not_null())
    jobs: list[_Job] = [
        (part, audio[str(name)], None if scales is None else scales.get(str(name)))
        for (name,), part in timed.partition_by("recording", as_dict=True).items()
    ]
    results = track(
        map_on_workers(_measure_recording, settings, jobs), "Measuring pitch and volume", len(jobs)
    )
    for (measured, used, notes), (part, _, _) in zip(results, jobs, strict=True):
        for message in notes:
            note(message)
        yield part, measured, used


def _measure_recording(
    settings: AcousticSettings, job: _Job
) -> tuple[Floats, Mapping[str, SpeakerScale], list[str]]:
    words, files, scales = job
    channels = read_channels(files)
    if scales is None:
        seats, notes = seat_speakers(words, channels)
    else:
        seats, notes = {speaker: scale.seat for speaker, scale in scales.items()}, []
    voices = separate_voices(words, channels, seats)
    if scales is None:
        scales = {speaker: _scale(voice, seats[speaker], settings) for speaker, voice in voices.items()}
    measured = np.full((len(COLUMNS), words.height), np.nan)
    for speaker, voice in voices.items():
        own = (words["speaker"] == speaker).to_numpy()
        starts, ends = words["start"].to_numpy()[own], words["end"].to_numpy()[own]
        others = [(voices[name], scales[name]) for name in voices if name != speaker]
        columns = _context(voice, scales[speaker], others, starts, settings)
        columns |= _of_words(voice, starts, ends, settings)
        measured[:, own] = [columns[name] for name in COLUMNS]
    return measured, scales, notes


def _local_measures(voice: Voice, times: Floats, settings: AcousticSettings) -> dict[str, Floats]:
    """The measures that are ranked on the speaker's scale, still in dBFS, Hz and semitones."""

    def pitch(seconds: float) -> tuple[Floats, Floats]:
        spans = windows.pitch_spans(times, seconds)
        return windows.pitch_height_and_range(voice.f0, spans, settings.least_voiced_frames)

    return {
        "volume_before": windows.volume(voice.power, windows.power_spans(times, WINDOWS["volume_before"])),
        "pitch_height_before": pitch(WINDOWS["pitch_height_before"])[0],
        "pitch_range_before": pitch(WINDOWS["pitch_range_before"])[1],
        "volume_lately": _volume_lately(voice, times),
        "pitch_height_lately": pitch(1.0)[0],
    }


def _volume_lately(voice: Voice, times: Floats) -> Floats:
    return windows.volume(voice.power, windows.power_spans(times, 0.5))


def _scale(voice: Voice, seat: Seat, settings: AcousticSettings) -> SpeakerScale:
    spoken = np.flatnonzero(voice.speaking)
    # Pauses within an utterance belong to the distribution, since words follow them too.
    moments = np.arange(0, len(voice.speaking), _SAMPLING)
    edges = np.concatenate([[-np.inf], spoken, [np.inf]])
    following = np.searchsorted(edges, moments)
    moments = moments[edges[following] - edges[following - 1] <= DEFAULT_PAUSE * FRAMES_PER_SECOND]
    moments = moments[:: len(moments) // _MOST_MOMENTS + 1]
    measures = _local_measures(voice, moments / FRAMES_PER_SECOND, settings)
    known = {name: values[~np.isnan(values)] for name, values in measures.items()}
    voiced = voice.f0[~np.isnan(voice.f0)]
    return SpeakerScale(
        seat,
        float(np.percentile(voiced, settings.low_pitch_percentile)) if len(voiced) else np.nan,
        {name: np.quantile(values, _RANKS) if len(values) else values for name, values in known.items()},
    )


def _rank(values: Floats, percentiles: Floats) -> Floats:
    if not len(percentiles):
        return np.full(len(values), np.nan)
    levels, tie = np.unique(percentiles, return_inverse=True)
    ranks = np.interp(values, levels, np.bincount(tie, _RANKS) / np.bincount(tie), left=0, right=1)
    return np.where(np.isnan(values), np.nan, ranks)


def _context(
    voice: Voice,
    scale: SpeakerScale,
    others: list[tuple[Voice, SpeakerScale]],
    times: Floats,
    settings: AcousticSettings,
) -> dict[str, Floats]:
    def since_low(whose: Voice, their: SpeakerScale) -> Floats:
        return windows.time_since_low_pitch(whose.f0, times, their.low_pitch, settings.low_pitch_seconds)

    now, earlier = _local_measures(voice, times, settings), times - WINDOWS["pitch_height_before"]
    earlier_pitch, _ = windows.pitch_height_and_range(
        voice.f0, windows.pitch_spans(earlier, 0.15), settings.least_voiced_frames
    )
    earlier_volume = windows.volume(voice.power, windows.power_spans(times - 0.05, 0.05))
    nobody = np.full(len(times), np.nan)
    other_volumes = [
        _rank(_volume_lately(whose, times), their.percentiles["volume_lately"]) for whose, their in others
    ]
    return {name: _rank(values, scale.percentiles[name]) for name, values in now.items()} | {
        "time_since_low_pitch": since_low(voice, scale),
        "time_since_other_low_pitch": np.fmin.reduce([nobody, *(since_low(*other) for other in others)]),
        "volume_change_before": now["volume_before"] - earlier_volume,
        "pitch_change_before": 12 * np.log2(now["pitch_height_before"] / earlier_pitch),
        "voicing_before": windows.voiced_share(voice.f0, voice.power, windows.pitch_spans(times, 0.15)),
        "other_volume_before": np.fmax.reduce([nobody, *other_volumes]),
    }


def _of_words(voice: Voice, starts: Floats, ends: Floats, settings: AcousticSettings) -> dict[str, Floats]:
    spans = first_step_from(starts), first_step_from(np.fmax(starts, ends))
    height, spread = windows.pitch_height_and_range(voice.f0, spans, settings.least_voiced_frames)
    return {"pitch": height, "pitch_range": spread, "intensity": windows.volume(voice.power, spans)}
