"""A file's energy and pitch every 10 ms."""

from pathlib import Path

import numpy as np
import polars as pl
import soundfile

from talkbits.audio.crosstalk import leaked_pitch
from talkbits.audio.decoding import blocks, open_sound
from talkbits.audio.tracking import FRAMES_PER_SECOND, LOOK_AHEAD, Track, decibels, track_blocks
from talkbits.execution.cache import cached_table
from talkbits.files import PathLike, file_digest


def frames(path: PathLike, *, keep_crosstalk: bool = False) -> pl.DataFrame:
    """A row for each channel and each 10 ms of an audio file.

    `channel` counts from 0. `time` is the window's centre, and nothing after `available` bears on the row,
    both in seconds. `f0` is in Hz, null where unvoiced. `energy` is in dBFS over 20 ms, null in digital
    silence. Pitch heard on several channels is left to the loudest, unless `keep_crosstalk`.
    """
    tracks = read_tracks(Path(path).expanduser())
    time = pl.Series(np.arange(len(tracks[0].f0)) / FRAMES_PER_SECOND)
    available = (time + LOOK_AHEAD).round(6)
    whole = int((available <= tracks[0].seconds).sum())
    parts = []
    for channel, track in enumerate(tracks):
        f0 = track.f0.astype(np.float64)
        for source in [] if keep_crosstalk else tracks:
            if source is not track:
                f0[leaked_pitch(track, source)] = np.nan
        columns = {
            "channel": np.full(len(f0), channel, dtype=np.int64),
            "time": time,
            "available": available,
            "f0": f0,
            "energy": decibels(track.frame_power()),
        }
        parts.append(pl.DataFrame(columns, nan_to_null=True).head(whole))
    return pl.concat(parts)


def read_tracks(path: Path) -> list[Track]:
    """The track of each channel of a file, cross-talk included. Cached by the file's content."""
    with open_sound(path) as sound:

        def compute() -> pl.DataFrame:
            tracks = track_blocks(blocks(sound), sound.samplerate, sound.channels)
            arrays = [array for track in tracks for array in (track.power, track.f0)]
            table = pl.DataFrame({str(index): array for index, array in enumerate(arrays)})
            return table.with_columns(seconds=tracks[0].seconds)

        stored = cached_table("frames", [file_digest(path), soundfile.__libsndfile_version__], compute)
    *columns, lengths = (column.to_numpy() for column in stored)
    seconds = float(lengths[0]) if len(lengths) else 0.0
    return [Track(power, f0, seconds) for power, f0 in zip(columns[::2], columns[1::2], strict=True)]
