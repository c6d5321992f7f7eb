"""The pitch tracker beside Praat's, `talkbits frames` on a long recording, and the acoustic features."""

from collections.abc import Callable, Iterator
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import polars as pl
import soundfile

import talkbits
from benchmarks import pitch_accuracy
from benchmarks.harness import TALKBITS, Bench, Row, time_command, time_python
from talkbits.features.acoustic import acoustic_features
from talkbits.features.audio_files import find_audio

_RATE = 16_000
_TRACKED_MINUTES = {"small": 1, "real": 10, "tenfold": 100}
_FILE_MINUTES = {"small": 1, "real": 18, "tenfold": 180}
_INTERVIEWS = {"small": 2, "real": 8, "tenfold": 80}


def run(bench: Bench) -> Iterator[Row]:
    minutes = _TRACKED_MINUTES[bench.size]
    for name in ["ours", *(["praat"] if find_spec("parselmouth") else [])]:
        timing = time_python(_tracking, name, bench.data, minutes, cores=1)
        through = "Python" if name == "ours" else "Praat (Parselmouth)"
        yield Row(
            "pitch", f"{minutes} min, 16 kHz", through, timing, f"one core, {_pace(minutes, timing.seconds)}"
        )

    minutes, path = _FILE_MINUTES[bench.size], bench.scratch / "long.wav"
    speech = _speech(bench.data, 1)
    with soundfile.SoundFile(path, "w", _RATE, 2, "ULAW") as sound:
        for minute in range(minutes):
            sound.write(np.column_stack([speech, np.roll(speech, (minute + 7) * _RATE)]))
    timing = time_command([*TALKBITS, "frames", path, "-o", bench.scratch / "frames.parquet"])
    path.unlink()
    yield Row("frames", f"{minutes} min, two channels", "command", timing, _pace(minutes, timing.seconds))

    count = _INTERVIEWS[bench.size]
    one, two = (time_python(_measuring, bench.data, count, cores=cores) for cores in (1, 2))
    label = f"{count} interviews, Opus"
    yield Row("acoustic features", label, "Python", one, "one core")
    yield Row(
        "acoustic features", label, "Python", two, f"two cores, {one.seconds / two.seconds:.2f} times one"
    )


def _pace(minutes: int, seconds: float) -> str:
    return f"{60 * minutes / seconds:,.0f} times real time"


def _speech(data: Path, minutes: int) -> pitch_accuracy.Floats:
    samples, _ = soundfile.read(
        min((data / "speech/librispeech").glob("*.opus")), 60 * min(minutes, 10) * _RATE
    )
    return np.resize(samples, 60 * minutes * _RATE)


def _tracking(name: str, data: Path, minutes: int) -> Callable[[], int]:
    tracker, samples = getattr(pitch_accuracy, name), _speech(data, minutes)
    tracker(samples[:_RATE], _RATE)
    return lambda: len(tracker(samples, _RATE)[1])


def _measuring(data: Path, count: int) -> Callable[[], int]:
    folder = data / "speech/interviews"
    words = talkbits.read(folder)
    audio, parts = find_audio(words, folder), words.partition_by("recording")
    sources = {str(number): parts[number % len(parts)] for number in range(count)}
    copies = pl.concat(part.with_columns(recording=pl.lit(name)) for name, part in sources.items())
    files = {name: audio[part["recording"][0]] for name, part in sources.items()}
    pitch_accuracy.ours(np.zeros(_RATE), _RATE)

    def measure() -> int:
        # The cache would serve the copies of a recording.
        with talkbits.running_on(cache=False):
            return acoustic_features(copies, files).height

    return measure
