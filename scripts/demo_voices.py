"""A small vocoder: Flite says each word once, and its spectra are replayed at any pace, pitch and volume."""

import ctypes
import ctypes.util
from dataclasses import dataclass
from functools import cache

import numpy as np
import soxr
from numpy.typing import NDArray
from scipy.linalg import solve_toeplitz

Floats = NDArray[np.float64]

RATE = 8000
HOP = 40
STEPS_PER_SECOND = RATE // HOP
_SIZE = 256
BINS = _SIZE // 2 + 1
_ORDER = 12
_WINDOW = np.hanning(_SIZE + 1)[:-1]


@dataclass(frozen=True)
class Template:
    """A word, every 5 ms."""

    spectra: Floats
    voiced: NDArray[np.bool_]


class _Wave(ctypes.Structure):
    _fields_ = (
        ("type", ctypes.c_char_p),
        ("rate", ctypes.c_int),
        ("count", ctypes.c_int),
        ("channels", ctypes.c_int),
        ("samples", ctypes.POINTER(ctypes.c_short)),
    )


@cache
def _library(name: str) -> ctypes.CDLL:
    if (path := ctypes.util.find_library(name)) is None:
        raise SystemExit(f"The library {name} is not installed. On Debian it is in the package libflite1.")
    return ctypes.CDLL(path, ctypes.RTLD_GLOBAL)


@cache
def _flite_voice(name: str) -> ctypes.c_void_p:
    _library("flite").flite_init()
    register = getattr(_library(f"flite_cmu_us_{name}"), f"register_cmu_us_{name}")
    register.restype = ctypes.c_void_p
    return ctypes.c_void_p(register(None))


@cache
def template(word: str, voice: str) -> Template:
    """The all-pole spectra of a word in one of Flite's voices, without the silence around it."""
    speaker, say = _flite_voice(voice), _library("flite").flite_text_to_wave
    say.restype = ctypes.POINTER(_Wave)
    wave = say({"a": "uh", "uh-huh": "uh huh"}.get(word, word).encode(), speaker).contents
    sound = soxr.resample(np.ctypeslib.as_array(wave.samples, (wave.count,)) / 2**15, wave.rate, RATE)
    frames = np.lib.stride_tricks.sliding_window_view(np.pad(sound, _SIZE // 2), _SIZE)[::HOP] * _WINDOW
    correlation = np.fft.irfft(np.abs(np.fft.rfft(frames, 2 * _SIZE)) ** 2)[:, : _ORDER + 1]
    audible = np.flatnonzero(correlation[:, 0] > correlation[:, 0].max() / 300)
    correlation = correlation[audible[0] : audible[-1] + 1] / correlation[:, 0].max()
    correlation[:, 0] = correlation[:, 0] * 1.0001 + 1e-9
    poles = np.array([solve_toeplitz(row[:-1], row[1:]) for row in correlation])
    gain = np.sqrt(correlation[:, 0] - (poles * correlation[:, 1:]).sum(axis=1))
    spectra = gain[:, None] / np.abs(np.fft.rfft(np.column_stack([np.ones(len(poles)), -poles]), _SIZE))
    return Template(spectra, (correlation[:, 1] > 0.5 * correlation[:, 0]) & (correlation[:, 0] > 0.003))


def stretch(word: Template, steps: int, tract: float, share: float = 1.0) -> Template:
    """The first `share` of a word in `steps` steps, its formants multiplied by `tract`."""
    chosen = np.linspace(0, share * (len(word.voiced) - 1), steps).round().astype(int)
    bins = np.minimum(np.arange(BINS) / tract, BINS - 1).round().astype(int)
    return Template(word.spectra[chosen][:, bins], word.voiced[chosen])


def render(spectra: Floats, voiced: NDArray[np.bool_], f0: Floats, seed: int) -> Floats:
    """Samples from a spectrum, a voicing flag and a pitch in Hz for every step."""
    steps = np.arange(len(f0) * HOP) / HOP
    pitch, voicing = (np.interp(steps, np.arange(len(f0)), series) for series in (f0, voiced))
    phase = 2 * np.pi * np.cumsum(pitch) / RATE
    buzz = sum(
        np.cos(k * phase) * np.clip((3700 - k * pitch) / 200, 0, 1) for k in range(1, int(3700 / f0.min()))
    )
    noise = np.random.default_rng(seed).standard_normal(len(steps))
    source = voicing * buzz * np.sqrt(4 * pitch / RATE) + (1.03 - voicing) * noise
    frames = np.lib.stride_tricks.sliding_window_view(np.pad(source, _SIZE // 2), _SIZE)[::HOP][: len(f0)]
    shaped = np.fft.irfft(np.fft.rfft(frames * _WINDOW**4) * spectra) * _WINDOW
    places = np.arange(len(f0))[:, None] * HOP + np.arange(_SIZE)
    return np.bincount(places.ravel(), shaped.ravel())[_SIZE // 2 :][: len(steps)] * HOP / (_WINDOW**5).sum()
