"""ARPA files, in and out. They hold base-10 logarithms."""

import gzip
import lzma
import math
import re
import zlib
from itertools import pairwise
from pathlib import Path
from typing import IO, cast

import numpy as np
import polars as pl
from numpy.typing import NDArray

from talkbits.errors import TalkbitsError
from talkbits.files import atomic_output
from talkbits.lexicon import normalize
from talkbits.models.ngram.counting import Level, shape_of
from talkbits.models.ngram.model import NgramModel
from talkbits.models.ngram.trie import Trie
from talkbits.models.vocabulary import END, START, SYMBOLS, UNKNOWN, Vocabulary
from talkbits.progress import note, step, track

ARPA_ENDINGS = (".arpa", ".arpa.gz", ".arpa.xz")

_BITS_PER_DIGIT = math.log2(10)
_NEVER = -99.0
_LINES_AT_ONCE = 1_000_000
_UNREADABLE = (EOFError, gzip.BadGzipFile, lzma.LZMAError, zlib.error)


def is_arpa(path: Path) -> bool:
    """By name, or else by the `\\data\\` line near its top."""
    try:
        with _open(path, "rb") as stream:
            return path.name.lower().endswith(ARPA_ENDINGS) or b"\\data\\" in stream.read(4096).split()
    except _UNREADABLE:
        return True


def write_arpa(model: NgramModel, path: Path) -> None:
    trie, spans = model.trie, list(pairwise(model.level_starts))
    pieces = [
        (order, np.arange(first, min(first + _LINES_AT_ONCE, high)), first == low)
        for order, (low, high) in enumerate(spans, 1)
        for first in range(low, max(high, low + 1), _LINES_AT_ONCE)
    ]
    with atomic_output(path) as partial, _open(partial, "wb") as stream:
        sizes = "".join(f"ngram {order}={high - low}\n" for order, (low, high) in enumerate(spans, 1))
        stream.write(f"\\data\\\n{sizes}".encode())
        for order, nodes, opens_section in track(pieces, "Writing ARPA"):
            if opens_section:
                stream.write(f"\n\\{order}-grams:\n".encode())
            chain = [nodes]
            while len(chain) < order:
                chain.insert(
                    0, np.searchsorted(trie.first_child, chain[0].astype(np.int32), side="right") - 1
                )
            tokens = [pl.lit(model.vocabulary.tokens.gather(trie.word[link])) for link in chain]
            lines = pl.select(
                probability=pl.Series(np.maximum(trie.log_probability[nodes] / _BITS_PER_DIGIT, _NEVER)),
                ngram=pl.concat_str(tokens, separator=" "),
            )
            if order < model.order:
                lines = lines.with_columns(backoff=trie.log_backoff[nodes] / _BITS_PER_DIGIT)
            stream.write(lines.write_csv(separator="\t", include_header=False, quote_style="never").encode())
        stream.write(b"\n\\end\\\n")


def read_arpa(path: Path) -> NgramModel:
    with step(f"Reading {path.name}"):
        sections = _sections(path)
        unigrams = _with_symbols(_entries(path, sections[0], 1), path)
        vocabulary = Vocabulary(unigrams["word0"][len(SYMBOLS) :])
        entries = [unigrams]
        keys = [np.arange(len(vocabulary))]
        for order, lines in enumerate(sections[1:], 2):
            found = _entries(path, lines, order)
            found = found.with_columns(key=_keys(path, found, vocabulary, keys)).sort("key")
            _refuse(path, found.filter(pl.col("key").diff() == 0), "this n-gram is listed twice")
            keys.append(found["key"].to_numpy())
            entries.append(found.select("probability", "backoff"))

    size = len(vocabulary)
    children = [np.bincount(longer // size, minlength=len(key)) for key, longer in pairwise(keys)]
    levels = [
        Level((key % size).astype(np.int32), np.asarray(counts, np.int32))
        for key, counts in zip(keys, [*children, []], strict=True)
    ]
    shape = shape_of(levels, [len(key) for key in keys])
    probability, backoff = (
        (np.concatenate([part[name].to_numpy() for part in entries]) * _BITS_PER_DIGIT).astype(np.float32)
        for name in ("probability", "backoff")
    )
    probability[START] = -np.inf
    trie = Trie(shape.word, probability, shape.suffix, shape.first_child, backoff[: shape.level_starts[-2]])
    source = {"source": path.name}
    return NgramModel(_as_tokens(vocabulary, path), trie, shape.level_starts, np.empty(0, np.int64), source)


def _open(path: Path, mode: str) -> IO[bytes]:
    opener = {".gz": gzip.open, ".xz": lzma.open}.get(path.suffix.lower(), open)
    return cast(IO[bytes], opener(path, mode))  # type: ignore[operator]


def _sections(path: Path) -> list[pl.DataFrame]:
    """Each order's `text` and `line` numbers, checked against the sizes that the file declares."""
    try:
        with _open(path, "rb") as stream:
            text = pl.Series("text", [stream.read().decode("utf-8-sig")]).str.split("\n").explode()
    except (UnicodeDecodeError, *_UNREADABLE) as error:
        raise TalkbitsError(f"{path}: is damaged, or is not UTF-8 text ({error}).") from error
    lines = text.str.strip_chars(" \t\r").to_frame().with_row_index("line", 1).filter(pl.col("text") != "")
    marks = lines["text"].str.contains(r"^\\(data\\|end\\|\d+-grams:)$").arg_true().to_list()
    titles = lines["text"].gather(marks).to_list()
    if len(marks) < 3 or titles != [
        "\\data\\",
        *(f"\\{n}-grams:" for n in range(1, len(marks) - 1)),
        "\\end\\",
    ]:
        raise TalkbitsError(
            f"{path}: is cut short, or is not an ARPA file. It needs \\data\\, a section for each order, and \\end\\."
        )
    header, *sections = (lines[first + 1 : last] for first, last in pairwise(marks))
    declared = [re.sub(r"\s", "", line) for line in header["text"]]
    if declared != (actual := [f"ngram{order}={part.height}" for order, part in enumerate(sections, 1)]):
        raise TalkbitsError(
            f"{path}: holds {', '.join(actual).replace('ngram', 'ngram ')}, which is not what its \\data\\ "
            "section declares. Copy it again."
        )
    return sections


def _entries(path: Path, lines: pl.DataFrame, order: int) -> pl.DataFrame:
    field = pl.col("fields").list
    entries = lines.with_columns(fields=pl.col("text").str.extract_all(r"[^ \t]+")).select(
        "line",
        *(field.get(place + 1, null_on_oob=True).alias(f"word{place}") for place in range(order)),
        probability=field.first().cast(pl.Float64, strict=False),
        backoff=field.get(order + 1, null_on_oob=True).fill_null("0").cast(pl.Float64, strict=False),
        fits=field.len().is_between(order + 1, order + 2),
    )
    sound = pl.col("fits") & (pl.col("probability") <= 1e-6) & (pl.col("backoff").abs() <= -_NEVER)
    expected = f"expected a log probability, {order} words, and perhaps a back-off weight"
    _refuse(path, entries.filter(~sound.fill_null(False)), expected)
    return entries.drop("fits").with_columns(
        pl.selectors.starts_with("word").replace({symbol.upper(): symbol for symbol in SYMBOLS}),
        pl.col("probability").clip(_NEVER, 0),
    )


def _with_symbols(unigrams: pl.DataFrame, path: Path) -> pl.DataFrame:
    """The unigrams in order of id. A model with a closed vocabulary gets an `<unk>` that never occurs."""
    word = pl.col("word0")
    _refuse(path, unigrams.filter(~word.is_first_distinct()), "this word is listed twice")
    if not {SYMBOLS[START], SYMBOLS[END]} <= set(unigrams.filter(word.is_in(SYMBOLS))["word0"]):
        raise TalkbitsError(f"{path}: has no <s> or no </s>. Train it with sentence boundaries.")
    symbols = pl.DataFrame({"word0": SYMBOLS}).join(unigrams, on="word0", how="left", maintain_order="left")
    symbols = symbols.with_columns(pl.col("probability").fill_null(_NEVER), pl.col("backoff").fill_null(0))
    return pl.concat([symbols.select(unigrams.columns), unigrams.filter(~word.is_in(SYMBOLS))])


def _keys(
    path: Path, entries: pl.DataFrame, vocabulary: Vocabulary, shorter: list[NDArray[np.int64]]
) -> NDArray[np.int64]:
    """For each n-gram, its context's rank times the vocabulary's size, plus its last word."""
    key = np.zeros(entries.height, np.int64)
    for place in range(len(shorter) + 1):
        if place:
            rank = np.searchsorted(shorter[place - 1], key)
            absent = np.append(shorter[place - 1], -1)[rank] != key
            _refuse(path, entries.filter(absent), "the n-gram's first words are not listed as an n-gram")
            key = rank * len(vocabulary)
        word = entries[f"word{place}"]
        ids = vocabulary.encode(word)
        ids[(word == SYMBOLS[START]).to_numpy()], ids[(word == SYMBOLS[END]).to_numpy()] = START, END
        unlisted = pl.Series(ids == UNKNOWN) & (word != SYMBOLS[UNKNOWN])
        _refuse(path, entries.filter(unlisted), "a word is not among the 1-grams")
        key += ids
    return key


def _as_tokens(vocabulary: Vocabulary, path: Path) -> Vocabulary:
    """Respell words as tokens where that merges none, so that a model in capitals can be used."""
    word, token = pl.col("word"), pl.col("token")
    spelled = vocabulary.words.to_frame("word").with_columns(token=normalize(word))
    only_case = word.str.to_lowercase().str.normalize("NFC").str.replace_all("’", "'") == token
    spelled = spelled.select(
        word=pl.when(only_case & ~token.is_in(word.implode()) & (only_case.sum().over("token") == 1))
        .then(token)
        .otherwise(word),
        token=token,
    )
    if (unreachable := (spelled["word"] != spelled["token"]).sum()) > spelled.height / 10:
        note(
            f"{path.name}: {unreachable:,} of its {spelled.height:,} words have capitals or punctuation that no "
            "token has, so its surprisals will be too high. Train it on lower-case text without punctuation."
        )
    return Vocabulary(spelled["word"])


def _refuse(path: Path, faulty: pl.DataFrame, fault: str) -> None:
    if faulty.height:
        raise TalkbitsError(f"{path}, line {faulty['line'][0]}: {fault}. Mend it, or copy the file again.")
