"""Word durations from the Flite synthesiser (Black and Lenzo 2001), through its shared library."""

import ctypes
import ctypes.util
import math
from ctypes import c_char_p, c_float, c_int, c_void_p
from functools import cache
from typing import Any

import polars as pl

from talkbits.errors import TalkbitsError
from talkbits.execution.cache import cached_table
from talkbits.progress import track
from talkbits.tables import table_digest

VOICE = "cmu_us_kal16"

# Flite's time grows faster than a sentence's length, and its buffers are not made for endless tokens.
_LONGEST_SENTENCE = 150
_LONGEST_WORD = 40
_START = b"R:SylStructure.daughter1.daughter1.R:Segment.p.end"
_END = b"R:SylStructure.daughtern.daughtern.R:Segment.end"
_SIGNATURES: dict[str, tuple[Any, ...]] = {
    "flite_init": (c_int,),
    "feat_remove": (c_int, c_void_p, c_char_p),
    "flite_synth_text": (c_void_p, c_char_p, c_void_p),
    "utt_relation": (c_void_p, c_void_p, c_char_p),
    "relation_head": (c_void_p, c_void_p),
    "item_next": (c_void_p, c_void_p),
    "item_daughter": (c_void_p, c_void_p),
    "flite_ffeature_float": (c_float, c_void_p, c_char_p),
    "delete_utterance": (None, c_void_p),
}


def flite_durations(words: pl.DataFrame) -> pl.Series:
    """Seconds that Flite gives each word when it speaks the whole sentence; null if it says nothing."""
    require_flite()
    plain = (
        pl.col("word")
        .str.normalize("NFKD")
        .str.replace_all("’", "'")
        .str.replace_all(r"[^A-Za-z0-9'.,-]", "")
    )
    spoken = (
        words.with_row_index()
        .select("index", "sentence", text=plain.str.strip_chars("'.,-"))
        .filter(pl.col("text").str.len_bytes().is_between(1, _LONGEST_WORD))
    )
    part = pl.int_range(pl.len()).over("sentence") // _LONGEST_SENTENCE
    texts = spoken.group_by("sentence", part.alias("part"), maintain_order=True).agg(
        pl.col("text").str.join(" ")
    )

    def synthesise() -> pl.DataFrame:
        durations_of = cache(_word_durations)
        seconds = [
            each for text in track(texts["text"], "Timing words with Flite") for each in durations_of(text)
        ]
        return pl.DataFrame({"seconds": seconds}, {"seconds": pl.Float64})

    seconds = cached_table("flite", table_digest(texts.select("text")), synthesise)["seconds"].fill_nan(None)
    empty = pl.repeat(None, words.height, dtype=pl.Float64, eager=True)
    return empty.scatter(spoken["index"], seconds).alias("expected_duration")


def require_flite() -> None:
    """Raise unless the library is installed."""
    _library()


@cache
def _library() -> tuple[ctypes.CDLL, int]:
    paths = [ctypes.util.find_library(name) for name in ("flite", f"flite_{VOICE}")]
    if not all(paths):
        raise TalkbitsError(
            "The Flite synthesiser's library was not found. On Debian or Ubuntu, run: apt install libflite1. "
            "Or use --expected-duration regression, or name a column of your own durations."
        )
    flite, voices = (ctypes.CDLL(path, ctypes.RTLD_GLOBAL) for path in paths)
    for name, (result, *arguments) in _SIGNATURES.items():
        getattr(flite, name).restype, getattr(flite, name).argtypes = result, arguments
    flite.flite_init()
    register = getattr(voices, f"register_{VOICE}")
    register.restype, register.argtypes = c_void_p, [c_char_p]
    voice = register(None)
    # A voice is a name and then its features. Without this one Flite stops before it makes a waveform.
    flite.feat_remove(ctypes.cast(voice, ctypes.POINTER(c_void_p))[1], b"wave_synth_func")
    return flite, voice


def _word_durations(text: str) -> list[float]:
    """For each token, the summed time of the words that Flite reads it as, such as three for 1998."""
    flite, voice = _library()
    utterance = flite.flite_synth_text(f"{text}.".encode(), voice)
    durations = []
    token = flite.relation_head(flite.utt_relation(utterance, b"Token"))
    while token:
        seconds, word = 0.0, flite.item_daughter(token)
        while word:
            if end := flite.flite_ffeature_float(word, _END):
                seconds += end - flite.flite_ffeature_float(word, _START)
            word = flite.item_next(word)
        durations.append(round(seconds, 4) if seconds > 0 else math.nan)
        token = flite.item_next(token)
    flite.delete_utterance(utterance)
    expected = text.count(" ") + 1
    return durations if len(durations) == expected else [math.nan] * expected
