"""The steps that `analyze` and `replicate sayeed` begin with."""

from collections.abc import Iterable, Mapping
from pathlib import Path

import polars as pl

from talkbits.errors import TalkbitsError
from talkbits.files import PathLike, as_paths
from talkbits.formats.options import ReadOptions
from talkbits.lexicon import looks_foreign
from talkbits.models.base import Model
from talkbits.studies.word_columns import OutsideModels


def require_function_words(words: pl.DataFrame, reading: ReadOptions) -> None:
    """Without the language's function words, every word would be studied as a content word."""
    if looks_foreign(words):
        known = (
            f"those in {reading.function_words}" if reading.function_words else "the English function words"
        )
        raise TalkbitsError(
            f"Almost no word of the corpus is among {known}, so its content words cannot be told from the "
            "rest. Give this language's list, a word a line, with --function-words FILE."
        )


def model_files(models: Mapping[str, Model | PathLike] | None) -> list[Path]:
    named: Iterable[PathLike] = (
        source for source in (models or {}).values() if not isinstance(source, Model)
    )
    return [path for path in as_paths(named) if path.is_file()]


def kinds_of_columns(outside: OutsideModels) -> dict[str, str]:
    """The kind of model behind each column that the user's models add."""
    return {
        column.format(name): model.kind for name, model in outside.named.items() for column in model.columns
    }
