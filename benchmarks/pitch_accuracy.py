"""Pitch errors against the FDA database's laryngograph, beside Praat's, and agreement with Praat elsewhere.

python -m benchmarks.pitch_accuracy DATA
"""

import sys
from collections.abc import Callable, Iterable
from pathlib import Path

import numpy as np
import soundfile
import soxr
from numpy.typing import NDArray
from scipy.signal import butter, sosfilt

from talkbits.audio.tracking import FRAMES_PER_SECOND, track_blocks

Floats = NDArray[np.float64]
Tracker = Callable[[Floats, int], tuple[Floats, Floats]]
"""From samples and their rate to frame times and Hz, 0 where unvoiced."""

REFERENCE_STEP = 0.015
_AGREEMENT_SECONDS = 60


def ours(samples: Floats, rate: int) -> tuple[Floats, Floats]:
    # In blocks, as the decoder hands them over.
    blocks = np.array_split(samples[:, None], len(samples) // 2**19 + 1)
    (track,) = track_blocks((block.astype(np.float32) for block in blocks), rate, 1)
    return np.arange(len(track.f0)) / FRAMES_PER_SECOND, np.nan_to_num(track.f0).astype(float)


def praat(samples: Floats, rate: int) -> tuple[Floats, Floats]:
    import parselmouth

    pitch = parselmouth.Sound(samples, rate).to_pitch_ac(time_step=0.01, pitch_floor=60, pitch_ceiling=600)
    return pitch.xs(), pitch.selected_array["frequency"]


def telephone(samples: Floats, rate: int) -> tuple[Floats, int]:
    band = butter(4, [300, 3400], "band", fs=rate, output="sos")
    return soxr.resample(sosfilt(band, samples), rate, 8000), 8000


def sentences(folder: Path, parity: int | None = None) -> list[tuple[Floats, int, Floats]]:
    """Samples, rate and reference pitch of the FDA sentences, or of those with odd or even numbers."""
    return [
        (*soundfile.read(path), np.loadtxt(path.with_suffix(".f0ref")))
        for path in sorted(folder.glob("*.flac"))
        if parity in (None, int(path.stem[2:]) % 2)
    ]


def nearest(times: Floats, wanted: Floats) -> NDArray[np.int64]:
    return np.searchsorted((times[1:] + times[:-1]) / 2, wanted)


def errors(pairs: Iterable[tuple[Floats, Floats]]) -> tuple[float, float]:
    """Per cent over 20% off among frames that both call voiced, and per cent of all with the wrong voicing."""
    estimate, truth = (np.concatenate(side) for side in zip(*pairs, strict=True))
    both = (estimate > 0) & (truth > 0)
    gross = np.abs(estimate - truth)[both] > 0.2 * truth[both]
    return 100 * gross.mean(), 100 * ((estimate > 0) != (truth > 0)).mean()


def reference_errors(tracker: Tracker, recordings: list[tuple[Floats, int, Floats]]) -> tuple[float, float]:
    tracks = [(*tracker(samples, rate), truth) for samples, rate, truth in recordings]
    return errors(
        (f0[nearest(times, np.arange(len(truth)) * REFERENCE_STEP)], truth) for times, f0, truth in tracks
    )


def disagreement(paths: Iterable[Path]) -> tuple[float, float]:
    """`errors` against Praat, on the beginning of each file's first channel."""
    pairs = []
    for path in paths:
        rate = soundfile.info(path).samplerate
        samples = soundfile.read(path, _AGREEMENT_SECONDS * rate, always_2d=True)[0][:, 0].copy()
        (times, f0), (wanted, truth) = ours(samples, rate), praat(samples, rate)
        pairs.append((f0[nearest(times, wanted)], truth))
    return errors(pairs)


def main(data: Path) -> None:
    everything = sentences(data / "pitch")
    sets = {
        "FDA, odd (tuned on)": sentences(data / "pitch", 1),
        "FDA, even": sentences(data / "pitch", 0),
        "FDA, all": everything,
        "FDA, all, telephone band": [(*telephone(x, rate), truth) for x, rate, truth in everything],
    }
    for name, recordings in sets.items():
        for tracker in (ours, praat):
            gross, voicing = reference_errors(tracker, recordings)
            print(f"{name:<26} {tracker.__name__:<6} gross {gross:.2f}%  voicing {voicing:.2f}%")
    for folder in sorted((data / "speech").iterdir()):
        gross, voicing = disagreement(sorted([*folder.glob("*.opus"), *folder.glob("*.flac")]))
        print(f"{folder.name + ', against Praat':<33} gross {gross:.2f}%  voicing {voicing:.2f}%")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
