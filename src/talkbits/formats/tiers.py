"""Which tiers of a TextGrid or an ELAN file hold the words, and whose words they are."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from typing import Any

from talkbits.errors import TalkbitsError
from talkbits.formats.rows import NEEDS_WORD_TIMES, SCOPE, Track, holds_phrases
from talkbits.formats.sources import Source
from talkbits.lexicon import KINDS

KIND_TIER = "kind"
_WORDS = r"words?|ort-mau|ort|wrd|wort|wörter|woord(?:en)?|mots?|palabras?|tokensalign"
_NAMED_FOR_WORDS = [
    re.compile(rf"(?is)(?:(?P<speaker>.*?)\s*[-_:./\s]\s*)??(?P<role>{_WORDS})"),
    re.compile(rf"(?is)(?P<role>{_WORDS})\s*[@(\[]\s*(?P<speaker>.+?)[)\]]?"),
]
_BEGINS_WITH_WORDS = re.compile(rf"(?is)(?:{_WORDS})[-_:./\s]+(?P<speaker>.+)")
_NAMED_FOR_OTHER_THINGS = re.compile(
    r"(?i)(?<![a-z])(phon[a-z]*|phn|mau|kan|mas|segments?|syll[a-z]*|notes?|comments?|pos|gloss(es)?|tones?|"
    r"gestures?|translations?|silences?)(?![a-z])"
)
_NAMED_FOR_NOBODY = re.compile(
    r"(?i)|default|text|tier\s*\d*|labels?|trans[a-z]*|ortho[a-z]*|tokens?|annotations?"
)


@dataclass
class Tier:
    name: str
    labels: list[str]
    starts: Sequence[float | None]
    ends: Sequence[float | None]
    participant: str | None = None
    hints: dict[str, Sequence[Any]] = field(default_factory=dict)

    def is_empty(self) -> bool:
        return not any(label.strip() for label in self.labels)

    def is_timed(self) -> bool:
        return any(start is not None for start in self.starts)


def word_tracks(tiers: list[Tier], wanted: list[str] | None, source: Source) -> list[Track]:
    """The words of the tiers that the user asked for, or that can only be the word tiers."""
    chosen = _asked_for(tiers, wanted, source) if wanted else _evident(tiers, source)
    speakers = [_speaker(tier, alone=len(chosen) == 1) for tier in chosen]
    if len(set(speakers)) < len(speakers):
        raise _ambiguous(tiers, source, "several tiers could hold the same speaker's words")
    tracks = []
    for tier, speaker in zip(chosen, speakers, strict=True):
        if holds_phrases(tier.labels) or not (tier.is_timed() or tier.is_empty()):
            raise _no_word_times(tier, source)
        columns = {"word": tier.labels, "start": tier.starts, "end": tier.ends, **tier.hints}
        kinds = _kinds(tier, tiers)
        tracks.append(
            Track(
                columns | ({"kind": kinds} if kinds else {}),
                {"speaker": speaker, SCOPE: "corpus" if kinds else None},
            )
        )
    return tracks


def _named_for_words(tier: Tier) -> re.Match[str] | None:
    name = re.sub(r'^"(.*)"$', r"\1", tier.name.strip())
    return next((match for pattern in _NAMED_FOR_WORDS if (match := pattern.fullmatch(name))), None)


def _speaker(tier: Tier, alone: bool) -> str | None:
    if tier.participant:
        return tier.participant
    if named := _named_for_words(tier):
        return named["speaker"] or None
    if begun := _BEGINS_WITH_WORDS.fullmatch(tier.name):
        return None if alone else begun["speaker"]
    if " - " in tier.name:
        return tier.name.rpartition(" - ")[0]
    return None if alone and _NAMED_FOR_NOBODY.fullmatch(tier.name.strip()) else tier.name.strip()


def _asked_for(tiers: list[Tier], wanted: list[str], source: Source) -> list[Tier]:
    chosen: list[Tier] = []
    for name in wanted:
        pattern = name.casefold()
        chosen += (
            [tier for tier in tiers if tier.name == name]
            or [tier for tier in tiers if fnmatchcase(tier.name.strip().casefold(), pattern)]
            or [tier for tier in tiers if tier.name.casefold().endswith(f" - {pattern}")]
            or [tier for number, tier in enumerate(tiers, 1) if str(number) == name and tier.labels]
        )
    if not chosen:
        raise _ambiguous(tiers, source, f"has no tier {' or '.join(map(repr, wanted))}")
    return list({id(tier): tier for tier in chosen}.values())


def _evident(tiers: list[Tier], source: Source) -> list[Tier]:
    filled = [tier for tier in tiers if not tier.is_empty()]
    named = [(tier, match["role"].lower()) for tier in tiers if (match := _named_for_words(tier))]
    # MAUS keeps its input tier beside the one that it aligned.
    aligned = [tier for tier, role in named if role == "ort-mau"]
    if named:
        return [tier for tier in aligned or [tier for tier, _ in named] if not tier.is_empty()]
    possible = [
        tier for tier in filled if not _NAMED_FOR_OTHER_THINGS.search(tier.name) and not _holds_phones(tier)
    ]
    single_words = [tier for tier in possible if tier.is_timed() and not holds_phrases(tier.labels)]
    begun = [tier for tier in single_words if _BEGINS_WITH_WORDS.fullmatch(tier.name)]
    found = begun or single_words
    # Beside whole sentences, a tier of no telling name may as well hold speech acts or speakers' names.
    complete = bool(begun) or len(found) == len(possible) or _spells_out(found, possible)
    if found and complete and (len(found) == 1 or all(tier.participant for tier in found)):
        return found
    if possible and not found:
        raise _no_word_times(possible[0], source)
    if not filled:
        return []
    raise _ambiguous(tiers, source, "it is not plain which tiers hold the words")


def _spells_out(found: list[Tier], possible: list[Tier]) -> bool:
    """Whether the found tiers hold most of the words of the other possible ones."""

    def words(tiers: list[Tier]) -> set[str]:
        return {word for tier in tiers for label in tier.labels for word in re.findall(r"\w+", label.lower())}

    others = words([tier for tier in possible if not any(tier is one for one in found)])
    return len(words(found) & others) > 0.8 * len(others)


def _holds_phones(tier: Tier) -> bool:
    labels = [label.strip().rstrip("012:ː") for label in tier.labels if label.strip() not in ("", "sil")]
    spans = zip(tier.starts, tier.ends, strict=True)
    lengths = sorted(end - start for start, end in spans if start is not None and end is not None)
    short = sum(len(label) <= 2 for label in labels) >= 0.9 * len(labels)
    return short and bool(lengths) and lengths[len(lengths) // 2] < 0.15


def _kinds(words: Tier, tiers: list[Tier]) -> list[str | None]:
    """The classes of the words, if the file is one that talkbits wrote."""
    name = f"{words.name.rpartition(' - ')[0]} - {KIND_TIER}"
    kinds = {
        (start, end): label
        for tier in tiers
        if tier.name == name
        for start, end, label in zip(tier.starts, tier.ends, tier.labels, strict=True)
        if label in KINDS
    }
    return [kinds.get(span) for span in zip(words.starts, words.ends, strict=True)] if kinds else []


def _no_word_times(tier: Tier, source: Source) -> TalkbitsError:
    held = "whole sentences" if tier.is_timed() else "words without times of their own"
    return TalkbitsError(
        f"{source.name}: the tier {tier.name!r} holds {held}. {NEEDS_WORD_TIMES}: align it first, with the "
        "Montreal Forced Aligner or WebMAUS for instance, or name a word tier with --tier."
    )


def _ambiguous(tiers: list[Tier], source: Source, problem: str) -> TalkbitsError:
    listed = ", ".join(f"{number} {tier.name!r}" for number, tier in enumerate(tiers[:30], 1))
    return TalkbitsError(
        f"{source.name}: {problem}. Its tiers are {listed}. Give each speaker's word tier with --tier, by "
        "name or number."
    )
