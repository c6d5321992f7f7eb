"""Fit the pitch tracker's voicing weights on the FDA database's odd-numbered sentences.

    python -m scripts.fit_voicing FDA_FOLDER

Each sentence is also heard over a telephone band, in noise, shifted in pitch, and in turn with the other voice.
"""

import sys
from collections.abc import Iterator
from pathlib import Path
from unittest.mock import patch

import numpy as np
from scipy.signal import butter, sosfilt
from scipy.special import expit

from benchmarks.pitch_accuracy import REFERENCE_STEP, Floats, nearest, ours, sentences, telephone
from talkbits.audio import pitch


def conditions(folder: Path) -> Iterator[tuple[Floats, int, Floats, float]]:
    """Samples, rate, reference pitch, and how many times faster than recorded they are played."""
    chance, originals = np.random.default_rng(0), sentences(folder, 1)
    half, joined = len(originals) // 2, []
    for pair in zip(originals[:half], originals[half:], strict=True):
        for (samples, rate, truth), speed in zip(pair, (0.75, 1.6), strict=True):
            noise = sosfilt(butter(1, 500, fs=rate, output="sos"), chance.standard_normal(len(samples)))
            yield samples, rate, truth, 1
            yield *telephone(samples, rate), truth, 1
            yield samples + noise / noise.std() * samples.std() * 10 ** (-15 / 20), rate, truth, 1
            yield samples, int(rate * speed), truth * speed, speed
            step = round(REFERENCE_STEP * rate)
            whole = min(len(truth), len(samples) // step)
            joined.append((samples[: whole * step] * 10 ** chance.uniform(-0.4, 0.4), truth[:whole]))
    samples, truth = (np.concatenate(side) for side in zip(*joined, strict=True))
    yield samples, rate, truth, 1
    yield *telephone(samples, rate), truth, 1


def main(folder: Path) -> None:
    rows, labels, voicing = [], [], []
    for samples, rate, truth, speed in conditions(folder):
        with patch.object(pitch, "is_voiced", return_value=np.True_) as decision:
            times, f0 = ours(samples, rate)
        (cues,) = decision.call_args.args
        frames = nearest(times[: len(cues)], np.arange(len(truth)) * REFERENCE_STEP / speed)
        rows.append(cues[frames])
        labels.append(np.abs(f0[frames] - truth) < 0.2 * truth)
        voicing.append(truth > 0)
    design, is_right = np.concatenate(rows), np.concatenate(labels)
    # A wrong pitch does more harm than a missing one.
    cost = np.where(np.concatenate(voicing) & ~is_right, 2, 1)
    weights = np.zeros(design.shape[1])
    for _ in range(20):
        chance = expit(design @ weights)
        weights += np.linalg.solve(
            (design.T * cost * chance * (1 - chance)) @ design, design.T @ (cost * (is_right - chance))
        )
    for name, weight in zip(pitch.VOICING_WEIGHTS, weights, strict=True):
        print(f'    "{name}": {weight:.3g},')


if __name__ == "__main__":
    main(Path(sys.argv[1]))
