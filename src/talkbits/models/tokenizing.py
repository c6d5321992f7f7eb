"""Large amounts of running text to ids. Each distinct written form is normalised once, as in a transcript."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

from talkbits.compiled import compiled
from talkbits.errors import TalkbitsError
from talkbits.execution.workers import local_jobs, map_locally
from talkbits.formats.options import ReadOptions
from talkbits.formats.sources import Source
from talkbits.formats.text import Passage, passages
from talkbits.lexicon import too_few_function_words
from talkbits.models.options import SampleSettings
from talkbits.models.sequences import Sequences, count_ids
from talkbits.models.vocabulary import END, START, SYMBOLS, UNKNOWN, Ids, Vocabulary
from talkbits.progress import note, track
from talkbits.words import is_lexical

_SKIPPED = _LINE_END = -1
_SPACE, _NEWLINE = b" \n"
_MIXER = np.uint64(0x9E3779B97F4A7C15)
_FORMS_AT_ONCE = 100_000


def tokenize(
    sources: list[Source], reading: ReadOptions, sample: SampleSettings
) -> tuple[Sequences, pl.Series]:
    """The text's sentences without fillers and fragments, and its content words."""
    forms = pl.Categories.random()

    def split(passage: Passage) -> tuple[pl.Series, Ids]:
        lines = pl.Series([passage.sentences(sample=sample.sample, seed=sample.seed) + "\n"])
        spaced = np.frombuffer(lines.str.replace_all(r"[^\S\n ]", " ").cast(pl.Binary).item(), np.uint8)
        numbers, spellings = _number_forms(spaced)
        distinct = pl.Series([spellings.tobytes()]).cast(pl.String).str.split(" ").explode()
        return distinct.cast(pl.Categorical(forms)), numbers

    # With enough files each core decompresses its own; with few, the cores share a file's passages.
    jobs_per_file = max(local_jobs() // len(sources), 1)

    def split_file(source: Source) -> list[tuple[pl.Series, Ids]]:
        try:
            with source.open_text() as stream:
                return list(map_locally(split, passages(stream, source.name), jobs=jobs_per_file))
        except TalkbitsError as error:
            if not reading.skip_bad:
                raise
            note(f"Skipped {error}")
            return []

    by_file = track(map_locally(split_file, sources), "Reading training text", len(sources))
    chunks = [chunk for own in by_file for chunk in own]
    written, lexicon = forms.to_series(), reading.lexicon()
    slices = (written.slice(first, _FORMS_AT_ONCE) for first in range(0, len(written) + 1, _FORMS_AT_ONCE))
    described = pl.concat(map_locally(lexicon.describe, slices))
    kept = described.select(pl.when(is_lexical & (pl.col("token") != "")).then("token")).to_series()
    vocabulary = Vocabulary(kept.drop_nulls().unique())
    id_of_form = vocabulary.encode(kept)
    id_of_form[id_of_form == UNKNOWN] = _SKIPPED

    # Room for the worst case, sentences of one word. Pages that are never written cost nothing.
    ids = np.empty(sum(len(numbers) * 3 // 2 + 3 for _, numbers in chunks), np.int32)
    used = 0
    while chunks:
        distinct, numbers = chunks.pop(0)
        used += _delimit(numbers, id_of_form[distinct.to_physical().to_numpy()], ids[used:])
    text = Sequences(vocabulary, ids[:used])
    is_function = vocabulary.tokens.is_in(sorted(lexicon.function_words)).to_numpy()
    counts = count_ids(text.ids, len(vocabulary))
    if too_few_function_words(int(counts[is_function].sum()), used - 2 * int(counts[START])):
        note(
            "Almost no word of the training text matches the function-word list. Is it in the corpus's language?"
        )
    return text, vocabulary.words.filter(~is_function[len(SYMBOLS) :])


@compiled
def _number_forms(text: NDArray[np.uint8]) -> tuple[Ids, NDArray[np.uint8]]:
    """A number for each form and `_LINE_END` for each line's end, and the distinct forms, each with a space after it.

    `text` ends in a line end, and has no other white space than spaces. This takes a third of the time of
    splitting it into strings first.
    """
    most = 1
    for byte in text:
        most += (byte == _SPACE) + 2 * (byte == _NEWLINE)
    numbers, spellings, starts = (
        np.empty(most, np.int32),
        np.empty(len(text), np.uint8),
        np.zeros(most, np.int32),
    )
    mask = (1 << int(np.log2(most) + 1.5)) - 1
    slots = np.zeros(mask + 1, np.int32)
    used, distinct, at = 0, 0, 0
    while at < len(text):
        first = at + 0
        digest = np.uint64(0)
        while text[at] != _SPACE and text[at] != _NEWLINE:
            digest = (digest + text[at]) * _MIXER
            at += 1
        size = at - first
        if size:
            slot = np.int64(digest >> np.uint64(33)) & mask
            while slots[slot]:
                known, same = starts[slots[slot] - 1], 0
                while same < size and spellings[known + same] == text[first + same]:
                    same += 1
                if same == size and spellings[known + size] == _SPACE:
                    break
                slot = (slot + 1) & mask
            if not slots[slot]:
                for offset in range(size):
                    spellings[starts[distinct] + offset] = text[first + offset]
                spellings[starts[distinct] + size] = _SPACE
                distinct += 1
                starts[distinct], slots[slot] = starts[distinct - 1] + size + 1, distinct
            numbers[used] = slots[slot] - 1
            used += 1
        if text[at] == _NEWLINE:
            numbers[used] = _LINE_END
            used += 1
        at += 1
    return numbers[:used], spellings[: starts[distinct]]


@compiled
def _delimit(numbers: Ids, id_of_number: Ids, out: Ids) -> int:
    """Write each sentence that has a word between `START` and `END`, and say how much was written."""
    used, is_open = 0, False
    for number in numbers:
        word = END if number == _LINE_END else id_of_number[number]
        if word == _SKIPPED or (word == END and not is_open):
            continue
        if not is_open:
            out[used] = START
            used += 1
        out[used] = word
        used += 1
        is_open = word != END
    return used
