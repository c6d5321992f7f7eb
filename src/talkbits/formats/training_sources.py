"""Telling running text from transcripts, among the files that a model is to be trained on."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from talkbits.errors import TalkbitsError
from talkbits.formats.catalog import PLAIN, format_of, is_wanted
from talkbits.formats.options import ReadOptions
from talkbits.formats.sources import Source, find_sources
from talkbits.formats.text import is_gigaword
from talkbits.progress import note

_NOT_PROSE = re.compile(r"\s*(\\data\\\s|\(\s*[A-Z]*\s*\([A-Z][\w=-]*\s)")


@contextmanager
def training_sources(path: Path, options: ReadOptions) -> Iterator[tuple[list[Source], list[Source]]]:
    """The running text in a file, folder or archive, and its transcripts. One of the two is empty."""

    def skip(name: str, error: TalkbitsError) -> None:
        if not options.skip_bad:
            raise error
        note(f"Skipped {error}")

    # Gigaword's files have no suffix but .gz.
    with find_sources(
        path, lambda name: is_wanted(name) or "." not in name, expand=False, on_error=skip
    ) as found:
        gigaword: list[Source] = []
        text: list[Source] = []
        others: list[Source] = []
        for source in found:
            try:
                has_format = is_wanted(source.filename.lower())
                is_text = format_of(source, options) is PLAIN if has_format else source.named
                if (is_text or not has_format) and is_gigaword(source.head(200)):
                    gigaword.append(source)
                elif is_text and _NOT_PROSE.match(source.head(200)):
                    raise TalkbitsError(
                        f"{source.name}: holds an ARPA model or trees, not text to train on. A model goes to "
                        "--model, and trees to `train syntax`."
                    )
                elif is_text or has_format:
                    (text if is_text else others).append(source)
            except TalkbitsError as error:
                skip(source.name, error)
        if gigaword:
            yield gigaword, []
        elif sum(source.size for source in text) > sum(source.size for source in others):
            if others:
                note(
                    f"{path} is read as running text, so {others[0].filename} and its like were passed over."
                )
            yield text, []
        elif others:
            yield [], others
        else:
            raise TalkbitsError(
                f"{path}: holds no text to train on. Give .txt files, Gigaword or transcripts."
            )
