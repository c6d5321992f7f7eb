"""The JSON of Whisper, WhisperX, whisper-timestamped, and the services that answer in their shape."""

import json
import re
from collections.abc import Iterator, Sequence
from typing import Any

import polars as pl

from talkbits.errors import TalkbitsError
from talkbits.formats.options import ReadOptions
from talkbits.formats.rows import (
    NEEDS_WORD_TIMES,
    SCOPE,
    NotATranscriptError,
    Track,
    file_by_file,
    holds_phrases,
    in_seconds,
    seconds,
)
from talkbits.formats.sources import Source
from talkbits.words import ORDER, SEGMENT, SPOKEN

_CONFIDENCE = ("probability", "confidence", "score")
_DISFLUENCY_MARK = "[*]"


def read_whisper(sources: Sequence[Source], options: ReadOptions) -> Iterator[pl.DataFrame]:
    for rows in file_by_file(_parse)(sources, options):
        yield in_seconds(rows, [source.name for source in sources], options)


def _parse(source: Source, options: ReadOptions) -> Iterator[Track]:
    segments = _segments(_document(source), source)
    rows: list[tuple[str, float | None, float | None, str | None, float | None, str]] = []
    for number, segment in enumerate(segments, 1):
        place, speaker = f"segment {number}", segment.get("speaker")
        entries = segment.get("words") or [{"word": word} for word in str(segment.get("text") or "").split()]
        if not isinstance(entries, list):
            raise TalkbitsError(f"{source.name}, {place}: `words` is not a list. Export the file again.")
        for entry in entries:
            text = entry.get("word", entry.get("text")) if isinstance(entry, dict) else None
            if not isinstance(text, str):
                raise TalkbitsError(f"{source.name}, {place}: a word has no text. Export the file again.")
            # A diariser leaves out the words that it could not time.
            speaker = entry.get("speaker", speaker)
            score = next((entry[key] for key in _CONFIDENCE if isinstance(entry.get(key), int | float)), None)
            if text.strip() != _DISFLUENCY_MARK:
                start, end = (_time(entry.get(key), source, place) for key in ("start", "end"))
                label = None if speaker is None else _text(speaker)
                rows.append(
                    (
                        _text(text),
                        start,
                        end,
                        label,
                        None if score is None else _time(score, source, place),
                        str(number),
                    )
                )
    if not rows:
        return
    words, starts, ends, speakers, scores, numbers = zip(*rows, strict=True)
    if all(start is None for start in starts) or holds_phrases(words):
        raise TalkbitsError(
            f"{source.name}: has times for whole segments only. {NEEDS_WORD_TIMES}: run Whisper with "
            "--word_timestamps True, or align the text with WhisperX."
        )
    columns: dict[str, Sequence[Any]] = {"word": words, "start": starts, "end": ends, ORDER: range(len(rows))}
    if any(speakers):
        columns["speaker"] = [speaker or "unknown" for speaker in speakers]
    if any(score is not None for score in scores):
        columns["confidence"] = scores
    # Whisper breaks its segments in mid-sentence, so they count only for want of punctuation.
    if not any(re.search(r"[.?!。？！]\W*$", word) for word in words):
        columns[SEGMENT] = numbers
    yield Track(columns, {SCOPE: "recording", SPOKEN: True})


def _document(source: Source) -> Any:
    try:
        return json.loads(source.read_text())
    except (ValueError, RecursionError) as error:
        raise TalkbitsError(
            f"{source.name}: is not valid JSON ({error}). Mend it, or copy it again if it was cut short."
        ) from error


def _segments(document: Any, source: Source) -> list[dict[str, Any]]:
    def are_records(items: Any, *keys: str) -> bool:
        return isinstance(items, list) and all(
            isinstance(i, dict) and any(k in i for k in keys) for i in items
        )

    if document and are_records(document, "word"):
        return [{"words": document}]
    top: dict[str, Any] = document if isinstance(document, dict) else {"segments": document or None}
    segments: Any = top.get("segments")
    has_segments = are_records(segments, "words", "text")
    if not (has_segments and any(segment.get("words") for segment in segments)):
        for key in ("words", "word_segments"):
            if top.get(key) and are_records(top[key], "word", "text"):
                return [{"words": top[key]}]
        if top.get("chunks") and are_records(top["chunks"], "timestamp"):
            return [{"words": [_from_chunk(chunk) for chunk in top["chunks"]]}]
    if has_segments:
        return list(segments)
    if isinstance(top.get("text"), str):
        return [{"text": top["text"]}]
    if segments and isinstance(document, dict):
        raise TalkbitsError(f"{source.name}: each of its `segments` needs `words`. Export the file again.")
    raise NotATranscriptError(f"{source.name}: is not Whisper's JSON, as it has no list of `segments`.")


def _from_chunk(chunk: dict[str, Any]) -> dict[str, Any]:
    """The transformers pipeline gives both times as a pair."""
    times = chunk["timestamp"] if isinstance(chunk["timestamp"], list) else []
    return chunk | dict(zip(("start", "end"), times, strict=False))


def _time(value: Any, source: Source, place: str) -> float | None:
    return None if value is None or value != value else seconds(str(value), source, place)


def _text(value: Any) -> str:
    # JSON can spell half of a surrogate pair, which is no character.
    return str(value).encode(errors="replace").decode()
