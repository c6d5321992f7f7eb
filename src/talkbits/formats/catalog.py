"""The formats, and how a file's format is told. A new format needs a reader and a line here."""

import re
from collections.abc import Callable
from dataclasses import dataclass

from talkbits.errors import TalkbitsError
from talkbits.formats import ami, icsi
from talkbits.formats.buckeye import parse_buckeye
from talkbits.formats.ctm import read_ctm
from talkbits.formats.delimited import find_layout
from talkbits.formats.elan import parse_elan
from talkbits.formats.isip import read_isip
from talkbits.formats.maptask import parse_maptask
from talkbits.formats.options import ReadOptions
from talkbits.formats.plain import read_plain
from talkbits.formats.rows import NEEDS_WORD_TIMES, NotATranscriptError, Reader, file_by_file
from talkbits.formats.sources import Source
from talkbits.formats.tables import read_word_tables, word_column_names
from talkbits.formats.textgrid import parse_textgrid
from talkbits.formats.whisper import read_whisper
from talkbits.words import SCHEMA


@dataclass(frozen=True)
class Format:
    name: str
    endings: tuple[str, ...]
    read: Reader
    companions: Callable[[Source], list[Source]] = lambda _: []
    """The other files that the reader consults."""


AMI = Format("AMI", (".words.xml",), ami.read_ami, ami.companions)
ICSI = Format("ICSI", (".words.xml",), file_by_file(icsi.parse_icsi), icsi.companions)
TEXTGRID = Format("TextGrid", (".textgrid",), file_by_file(parse_textgrid))
ELAN = Format("ELAN", (".eaf",), file_by_file(parse_elan))
TABLE = Format("table", (".csv", ".tsv", ".tab", ".parquet", ".pq", ".xlsx", ".xlsm"), read_word_tables)
PLAIN = Format("plain text", (".txt", ".text"), read_plain)
FORMATS = [
    AMI,
    ICSI,
    Format("Map Task", (".timed-units.xml",), file_by_file(parse_maptask)),
    Format("ISIP", ("-word.text",), read_isip),
    Format("Buckeye", (".words",), file_by_file(parse_buckeye)),
    Format("CTM", (".ctm",), read_ctm),
    Format("Whisper JSON", (".json",), read_whisper),
    TEXTGRID,
    ELAN,
    TABLE,
    PLAIN,
]
_ENDINGS = tuple(ending for format in FORMATS for ending in format.endings)
_COMPANIONS = ("meetings.xml", "participants.xml", "speakers.xml", ".segs.xml")
_BY_UTTERANCE = ("-trans.text", ".srt", ".vtt", ".stm")


def is_wanted(filename: str) -> bool:
    """Whether a file in a folder or an archive may be needed."""
    return filename.endswith(_ENDINGS + _COMPANIONS) and not filename.endswith(_BY_UTTERANCE)


def format_of(source: Source, options: ReadOptions) -> Format | None:
    """None for a file that only serves another, such as a corpus's list of speakers."""
    filename = source.filename.lower()
    if filename.endswith(_BY_UTTERANCE):
        raise TalkbitsError(f"{source.name}: has times for whole utterances only. {NEEDS_WORD_TIMES}.")
    format = next((format for format in FORMATS if filename.endswith(format.endings)), None)
    if format is TABLE and _is_among_results(source):
        return None
    if format and format is not PLAIN and source.size == 0:
        raise TalkbitsError(f"{source.name}: is empty. Export or copy it again.")
    if format is AMI:
        return ICSI if re.search(r'<w [^>]*\bc="|nite:id="B[a-z]{2}[0-9]{3}\.', source.head(4096)) else AMI
    if format is PLAIN:
        return _format_of_text(source, options)
    if format or not source.named:
        return format
    if filename.endswith(_COMPANIONS):
        raise NotATranscriptError(f"{source.name}: describes a corpus, but holds no words. Give its folder.")
    raise TalkbitsError(
        f"{source.name}: is not in a known format. Transcripts end in {', '.join(dict.fromkeys(_ENDINGS))}, "
        "and may be compressed or in a zip or tar archive."
    )


def _is_among_results(source: Source) -> bool:
    """Whether a table lies where a study puts its own, some of which have a column of words."""
    folder = source.path.parent
    if source.named or folder == source.argument or folder.name not in ("tables", "R"):
        return False
    return all(source.beside(f"../{name}") for name in ("results.json", "words.parquet"))


def _format_of_text(source: Source, options: ReadOptions) -> Format:
    """Tables and TextGrids are often saved as `.txt`, and must not be read as running text."""
    head = source.head(8192)
    if re.match(r'\s*(File type = )?"ooTextFile', head):
        return TEXTGRID
    keys = word_column_names(options)
    if any(key in head.casefold() for key in keys) and (layout := find_layout(source, keys)):
        names = {cell.strip().casefold() for cell in layout.header}
        ours = {*SCHEMA, *(side.casefold() for pair in options.column_pairs() for side in pair)}
        # In running text, `the word` may stand beside `start` by chance.
        needed = {"\t": 1, " ": max(2, len(names) * 2 // 3)}.get(layout.separator, 2)
        if len(names) > 1 and len(names & ours) >= needed:
            return TABLE
    lines = [line for line in head.split("\n") if line.strip()]
    cells = [re.split(r"[\t;]|,(?!\d+\b(?![.,]))|\s", line) for line in lines]
    with_times = [
        row for row in cells if sum(bool(re.fullmatch(r"[\d:]+[.,]\d+", cell)) for cell in row) >= 2
    ]
    tabbed = [line for line in lines if re.search(r"(^|\t)\d+\t\d+(\t|$)", line)]
    if len(lines) > 1 and max(len(with_times), len(tabbed)) > 0.6 * len(lines):
        return TABLE
    return PLAIN
