"""Who is who: from the labels in files to one name for one person, and the facts about each."""

import re
import unicodedata
from collections import Counter, defaultdict
from pathlib import Path

import polars as pl

from talkbits.errors import TalkbitsError
from talkbits.formats.collecting import Strand
from talkbits.formats.options import ReadOptions
from talkbits.formats.tables import read_table
from talkbits.progress import note
from talkbits.words import STREAM

PERSON = "person"
_FROM_A_DIARISER = re.compile(r"SPEAKER_\d\d")
_ROLE = re.compile(
    r"(?i)[ab012]|(?:speaker|spk|talker|channel|ch)[\s_-]*[a-d\d]|left|right|interviewe[er]|participant|"
    r"respondent|subject|doctor|patient|caller|agent|child|mother|chi|mot|giver|follower"
)


def speaker_table(strands: list[Strand], options: ReadOptions) -> pl.DataFrame:
    """A row for each strand: its `recording`, its `speaker` as named corpus-wide, and any facts."""
    facts = _read_facts(options.speakers) if options.speakers else pl.DataFrame()
    names = [_name(strand, options.speaker_scope) for strand in strands]
    table = pl.DataFrame(
        {"recording": [s.recording for s in strands], "speaker": names}, dict.fromkeys(STREAM, pl.String)
    )
    settled = [False] * len(strands)
    if options.speakers:
        matches = _matching_rows(strands, names, facts, options.speakers)
        joined = facts[matches]
        people = (
            joined[PERSON]
            if PERSON in facts.columns
            else pl.Series(dtype=pl.String).extend_constant(None, len(names))
        )
        if "speaker" in facts.columns:
            unlabelled = pl.Series([strand.speaker is None for strand in strands])
            people = people.fill_null(joined["speaker"].set(~unlabelled, None))
        table = table.with_columns(speaker=people.fill_null(table["speaker"]))
        table = table.hstack(joined.drop(*STREAM, PERSON, strict=False).get_columns())
        settled = (
            people.is_not_null() | (matches.is_not_null() & ("recording" not in facts.columns))
        ).to_list()
    _check_spellings(strands)
    if options.speaker_scope is None:
        _refuse_unclear_scope([strand for strand, known in zip(strands, settled, strict=True) if not known])
    return table


def _scope(strand: Strand) -> str | None:
    return strand.scope or ("recording" if _FROM_A_DIARISER.fullmatch(strand.speaker or "") else None)


def _name(strand: Strand, scope: str | None) -> str:
    recording, label = strand.recording or "", strand.speaker
    if label is None:
        return "speaker" if scope == "corpus" else recording
    is_local_already = label == recording or label.startswith(f"{recording}_")
    return (
        f"{recording}_{label}" if (scope or _scope(strand)) == "recording" and not is_local_already else label
    )


def _check_spellings(strands: list[Strand]) -> None:
    """Labels such as `Anna` and `anna.` are nearly always one person, typed twice."""
    in_recording: dict[tuple[str | None, str], str] = {}
    in_corpus: dict[str, str] = {}
    for strand in strands:
        if (label := strand.speaker) is None or strand.scope is not None:
            continue
        plain = "".join(unicodedata.normalize("NFKC", label).casefold().rstrip(".:").split())
        if (other := in_recording.setdefault((strand.recording, plain), label)) != label:
            raise TalkbitsError(
                f"{strand.source.name}: the recording {strand.recording} has the speakers {other!r} and "
                f"{label!r}. Spell them alike if they are one person, and more differently if not."
            )
        if (other := in_corpus.setdefault(plain, label)) != label:
            note(
                f"The speakers {other!r} and {label!r} count as two people. Spell them alike if they are one."
            )


def _refuse_unclear_scope(strands: list[Strand]) -> None:
    labels = defaultdict(set)
    for strand in strands:
        if strand.speaker is not None and _scope(strand) is None:
            labels[strand.recording].add(strand.speaker)
    uses = Counter(label for own in labels.values() for label in own)
    everywhere = len(labels) > 1 and len(uses) > 1 and min(uses.values()) == len(labels)
    roles = [label for label, n in uses.items() if n > max(1, len(labels) / 2) and _ROLE.fullmatch(label)]
    # `1` and `2` among many numbered speakers are people.
    if everywhere or (roles and (len(uses) <= 5 or not all(map(str.isdigit, roles)))):
        raise TalkbitsError(
            f"The recordings share the speaker labels {', '.join(sorted(uses if everywhere else roles)[:6])}. "
            "Pass --speaker-scope recording if these are other people in each recording, or "
            "--speaker-scope corpus if a label is always the same person."
        )


def _read_facts(path: Path) -> pl.DataFrame:
    facts = read_table(path, text=[PERSON])
    keys = {name: name.casefold() for name in facts.columns if name.casefold() in (*STREAM, PERSON)}
    if not {*STREAM} & {*keys.values()} or len({*keys.values()}) < len(keys):
        raise TalkbitsError(
            f"{path}: needs one column named speaker, or recording, but has {', '.join(facts.columns)}."
        )
    facts = (
        facts.rename(keys).with_columns(pl.col(*keys.values()).cast(pl.String)).unique(maintain_order=True)
    )
    facts = facts.filter(pl.any_horizontal(pl.selectors.by_name(STREAM, require_all=False).is_not_null()))
    named = facts.select(name for name in STREAM if name in facts.columns)
    if (twice := named.filter(named.is_duplicated())).height:
        raise TalkbitsError(
            f"{path}: lists {' '.join(map(str, twice.row(0)))} twice, with different facts. Keep one row."
        )
    return facts


def _matching_rows(strands: list[Strand], names: list[str], facts: pl.DataFrame, path: Path) -> pl.Series:
    """The row of `facts` for each strand, by its name, or by its recording and label."""
    recordings, speakers = (
        facts[key].to_list() if key in facts.columns else [None] * facts.height for key in STREAM
    )
    rows = {key: index for index, key in enumerate(zip(recordings, speakers, strict=True))}
    listed = Counter(recordings)
    only = {recording: index for index, recording in enumerate(recordings) if listed[recording] == 1}
    matches = []
    for strand, name in zip(strands, names, strict=True):
        keys = [
            (strand.recording, name),
            (strand.recording, strand.speaker),
            (None, name),
            (None, strand.speaker),
            (strand.recording, None),
        ]
        found = next((rows[key] for key in keys if key in rows and any(key)), None)
        matches.append(only.get(strand.recording) if found is None and strand.speaker is None else found)
    absent = sorted({name for name, match in zip(names, matches, strict=True) if match is None})
    examples = ", ".join(absent[:5])
    if all(match is None for match in matches):
        raise TalkbitsError(
            f"{path}: lists none of the corpus's speakers, such as {examples}. Use those names."
        )
    if absent:
        note(
            f"{path} does not list {len(absent)} of the speakers, such as {examples}. Their facts are empty."
        )
    return pl.Series(matches, dtype=pl.UInt32)
