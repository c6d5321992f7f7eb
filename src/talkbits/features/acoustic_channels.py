"""Whose channel is whose, and which frames are each speaker's own."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np
import polars as pl
from numpy.typing import NDArray

from talkbits.audio.crosstalk import leaked_pitch
from talkbits.audio.frames import read_tracks
from talkbits.audio.tracking import FRAMES_PER_SECOND, Track, decibels
from talkbits.errors import TalkbitsError
from talkbits.features.audio_files import AudioFile

Floats = NDArray[np.float64]
Mask = NDArray[np.bool_]

_SILENCE = -120.0
# The rest are in decibels. Two speakers have a microphone each if their advantages on them add up to this.
_LEAST_SEPARATION = 10.0
_LEAST_SPEECH_OVER_NOISE = 6.0
_LEAK_MARGIN = 6.0
_LARGEST_ADVANTAGE = 20.0
_TIE_WEIGHT = 0.2
"""How much plain loudness counts beside being a channel's loudest speaker, which no gain setting affects."""
_OVERRUN = 0.5
"""Seconds by which a transcript may outlast its audio: recognisers round the last word up."""
_SHORTEST_AUDIO = 0.1


@dataclass(frozen=True)
class Channel:
    file: AudioFile
    index: int
    """Within the file."""
    track: Track


@dataclass(frozen=True)
class Seat:
    """Where a speaker is heard."""

    channel: int
    """An index into the recording's channels."""
    levels: tuple[float, ...]
    """Each channel's median dBFS while this speaker alone talks."""
    noise: float
    """The dBFS of this speaker's channel when it is quiet."""


@dataclass(frozen=True)
class Voice:
    """One speaker's share of the audio, in the steps of a `Track`. NaN where it cannot be told."""

    power: Floats
    f0: Floats
    speaking: Mask
    shared: Mask
    """Somebody else is speaking on the same channel."""
    leaked: Mask
    """What the channel holds has come from another speaker's."""


def read_channels(files: Sequence[AudioFile]) -> list[Channel]:
    return [Channel(file, *numbered) for file in files for numbered in enumerate(read_tracks(file.path))]


def speaking_steps(words: pl.DataFrame, steps: int) -> dict[str, Mask]:
    """For each speaker, the frames whose centres lie in one of their words."""
    masks = {}
    for (speaker,), own in words.partition_by("speaker", as_dict=True).items():
        timed = own.filter(pl.col("end") > pl.col("start"))
        masks[str(speaker)] = covered(timed["start"].to_numpy(), timed["end"].to_numpy(), steps)
    return masks


def first_step_from(times: Floats) -> NDArray[np.int64]:
    """The number of the first frame that is centred at or after each time."""
    return np.ceil(np.round(np.clip(times, -1e9, 1e9) * FRAMES_PER_SECOND, 6)).astype(np.int64)


def covered(starts: Floats, ends: Floats, steps: int) -> Mask:
    """The frames whose centres lie in any of the spans."""
    opened, closed = (
        np.bincount(first_step_from(times).clip(0, steps), minlength=steps + 1) for times in (starts, ends)
    )
    return np.cumsum(opened - closed)[:steps] > 0


def seat_speakers(words: pl.DataFrame, channels: Sequence[Channel]) -> tuple[dict[str, Seat], list[str]]:
    """Each speaker's seat in one recording, and notes for the user. A speaker without audio has none.

    File names and the transcript's `channel` decide; failing those, where the speaker's words are loud.
    Speakers whom the channels do not separate, as in a stereo recording of a room, share one.
    """
    recording, notes = words["recording"][0], []
    if brief := [channel for channel in channels if channel.track.seconds < _SHORTEST_AUDIO]:
        return {}, [
            f"{brief[0].file.path}: is too short to measure, so {recording} has no acoustic features."
        ]
    levels, noise = _levels(words, channels)
    loudest = np.max(list(levels.values()), axis=0)
    is_live = loudest - noise >= _LEAST_SPEECH_OVER_NOISE
    chosen: dict[str, int] = {}
    for speaker, level in levels.items():
        fit = level - loudest + _TIE_WEIGHT * level + 1000 * is_live
        allowed = _allowed_channels(words.filter(pl.col("speaker") == speaker), channels, level >= loudest)
        if allowed:
            chosen[speaker] = max(allowed, key=lambda channel: fit[channel])
        else:
            notes.append(f"{recording}: no audio file is {speaker}'s, so their acoustic features are empty.")
    for first, second in combinations(chosen, 2):
        one, other = chosen[first], chosen[second]
        separation = _advantage(levels[first], one, other) + _advantage(levels[second], other, one)
        if separation <= -_LEAST_SEPARATION:
            notes.append(
                f"{recording}: {first} and {second} are each louder on the other's channel. "
                f"Check that the channels of {channels[one].file.path} are not swapped."
            )
        elif separation < _LEAST_SEPARATION and channels[one].file is channels[other].file:
            chosen = {speaker: one if channel == other else channel for speaker, channel in chosen.items()}
    seats = {
        speaker: Seat(channel, tuple(levels[speaker].tolist()), float(noise[channel]))
        for speaker, channel in chosen.items()
    }
    return seats, notes


def separate_voices(
    words: pl.DataFrame, channels: Sequence[Channel], seats: Mapping[str, Seat]
) -> dict[str, Voice]:
    """Each seated speaker's voice. Given the seats, no step depends on later audio or later word times."""
    steps = max(len(channel.track.power) for channel in channels)
    speaking = dict.fromkeys(seats, np.zeros(steps, dtype=np.bool_)) | speaking_steps(words, steps)
    voices = {}
    for speaker, seat in seats.items():
        track = channels[seat.channel].track
        _refuse_short_audio(words.filter(pl.col("speaker") == speaker), channels[seat.channel])
        power, f0 = _padded(track.power, steps), _padded(track.f0, steps)
        shared, leaked, foreign = np.zeros((3, steps), dtype=np.bool_)
        for name, other in seats.items():
            if other.channel != seat.channel:
                source = channels[other.channel].track
                balance = _balance(seat, other)
                loss = _advantage(np.array(other.levels), other.channel, seat.channel)
                ceiling = 10 ** (min(_LEAK_MARGIN - loss, -balance - _LEAK_MARGIN / 2) / 10)
                leaked |= power < ceiling * _padded(source.power, steps)
                foreign[: len(track.f0)] |= leaked_pitch(track, source, balance=balance)
            elif name != speaker:
                shared |= speaking[name]
        power[leaked] = np.minimum(power[leaked], 10 ** (seat.noise / 10))
        power[shared] = np.nan
        f0[shared | leaked | foreign | ~speaking[speaker]] = np.nan
        audible = _padded(track.power, steps) > 10 ** ((seat.noise + 2 * _LEAK_MARGIN) / 10)
        voices[speaker] = Voice(power, f0, speaking[speaker], shared, (leaked & audible) | foreign)
    return voices


def _levels(words: pl.DataFrame, channels: Sequence[Channel]) -> tuple[dict[str, Floats], Floats]:
    steps = max(len(channel.track.power) for channel in channels)
    energy = np.array([decibels(_padded(channel.track.power, steps)) for channel in channels], np.float32)
    energy = np.fmax(energy, _SILENCE)
    speaking = speaking_steps(words, steps)
    talkers = np.sum(list(speaking.values()), axis=0)
    levels: dict[str, Floats] = {}
    for speaker, own in speaking.items():
        alone = own & (talkers == 1)
        heard = energy[:, alone if alone.any() else own]
        levels[speaker] = (
            np.median(heard, axis=1).astype(float) if own.any() else np.full(len(channels), _SILENCE)
        )
    return levels, np.percentile(energy, 5, axis=1)


def _allowed_channels(own: pl.DataFrame, channels: Sequence[Channel], is_loudest: Mask) -> list[int]:
    recording, speaker = own["recording"][0], own["speaker"][0]
    stated = own["channel"].drop_nulls().unique().to_list()
    files = [channel.file for channel in channels]
    if not files[0].is_personal:
        if len(stated) != 1 or len(channels) == 1:
            return list(range(len(channels)))
        if not 0 <= stated[0] < len(channels):
            raise TalkbitsError(
                f"{files[0].path}: has channels 0 to {len(channels) - 1}, but the transcript of {recording} "
                f"puts {speaker} on channel {stated[0]}. Mend the transcript, or use the original audio."
            )
        return stated
    named = [index for index, file in enumerate(files) if file.speaker == speaker or file.channel in stated]
    if named or (stated and files[0].channel is not None):
        return named
    return [index for index in range(len(channels)) if is_loudest[index]]


def _advantage(levels: Floats, own: int, other: int) -> float:
    return float(levels[own] - levels[other])


def _balance(seat: Seat, other: Seat) -> float:
    """How much louder the other's channel is, midway between when they talk and when this speaker does."""
    leads = [_advantage(np.array(who.levels), other.channel, seat.channel) for who in (seat, other)]
    # A channel without any leak has a boundless advantage, which says nothing of its gain.
    low, high = min(leads), max(leads)
    clearance = min(_LARGEST_ADVANTAGE, (high - low) / 2)
    return float(np.clip(0, low + clearance, high - clearance))


def _refuse_short_audio(own: pl.DataFrame, channel: Channel) -> None:
    last = own.select(pl.max_horizontal("start", "end").max()).item()
    if last is not None and last > channel.track.seconds + _OVERRUN:
        raise TalkbitsError(
            f"{channel.file.path}: lasts {channel.track.seconds:.2f} s, but the words of "
            f"{own['speaker'][0]} in {own['recording'][0]} run to {last:.2f} s. "
            "Check that it is the whole of the right recording."
        )


def _padded(values: NDArray[np.float32], steps: int) -> Floats:
    padded = np.full(steps, np.nan)
    padded[: len(values)] = values
    return padded
