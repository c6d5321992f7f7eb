"""ELAN's annotation format, EAF. Its times are whole milliseconds."""

import re
from bisect import bisect_right
from datetime import UTC, datetime
from itertools import count
from typing import Any

from lxml import etree

from talkbits.errors import TalkbitsError
from talkbits.formats.options import ReadOptions
from talkbits.formats.rows import Track, holds_phrases, seconds
from talkbits.formats.sources import Source
from talkbits.formats.tiers import Tier, word_tracks
from talkbits.formats.xml import read_xml
from talkbits.words import SEGMENT

Span = tuple[float | None, float | None]

_SCHEMA_LOCATION = "{http://www.w3.org/2001/XMLSchema-instance}noNamespaceSchemaLocation"
_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def parse_elan(source: Source, options: ReadOptions) -> list[Track]:
    return word_tracks(read_tiers(source), options.tier, source)


def read_tiers(source: Source) -> list[Tier]:
    root = read_xml(source)
    if root.tag != "ANNOTATION_DOCUMENT":
        raise TalkbitsError(f"{source.name}: is not an ELAN file, as its root is not ANNOTATION_DOCUMENT.")
    units = next((header.get("TIME_UNITS") for header in root.iter("HEADER")), None) or "milliseconds"
    if units != "milliseconds":
        raise TalkbitsError(f"{source.name}: counts time in {units}. Save it from ELAN, in milliseconds.")
    spans = _spans(root, source)
    tiers = {}
    for element in root.iter("TIER"):
        annotations = list(element.iter("ALIGNABLE_ANNOTATION", "REF_ANNOTATION"))
        times = [spans.get(annotation.get("ANNOTATION_ID"), (None, None)) for annotation in annotations]
        tiers[element] = Tier(
            element.get("TIER_ID", ""),
            [annotation.findtext("ANNOTATION_VALUE") or "" for annotation in annotations],
            [start for start, _ in times],
            [end for _, end in times],
            element.get("PARTICIPANT", "").strip() or None,
        )
    by_name = {tier.name: tier for tier in tiers.values()}
    for element, tier in tiers.items():
        if parent := by_name.get(element.get("PARENT_REF")):
            tier.participant = tier.participant or parent.participant
            if holds_phrases(parent.labels):
                tier.hints[SEGMENT] = _enclosing(tier, parent)
    return list(tiers.values())


def _spans(root: Any, source: Source) -> dict[str, Span]:
    """The times of each annotation that has its own, or is the only one to refer to another."""
    slots = {}
    for slot in root.iter("TIME_SLOT"):
        milliseconds = seconds(slot.get("TIME_VALUE"), source, f"line {slot.sourceline}")
        slots[slot.get("TIME_SLOT_ID")] = None if milliseconds is None else milliseconds / 1000
    spans: dict[str, Span] = {}
    for annotation in root.iter("ALIGNABLE_ANNOTATION"):
        first, last = annotation.get("TIME_SLOT_REF1"), annotation.get("TIME_SLOT_REF2")
        if first not in slots or last not in slots:
            raise TalkbitsError(
                f"{source.name}, line {annotation.sourceline}: an annotation refers to a time slot that the "
                "file lacks. Save it again from ELAN."
            )
        spans[annotation.get("ANNOTATION_ID")] = slots[first], slots[last]
    for tier in root.iter("TIER"):
        references = {
            one.get("ANNOTATION_ID"): one.get("ANNOTATION_REF") for one in tier.iter("REF_ANNOTATION")
        }
        if len(set(references.values())) == len(references):
            spans |= {name: spans[parent] for name, parent in references.items() if parent in spans}
    return spans


def _enclosing(tier: Tier, parent: Tier) -> list[str]:
    """Which of the parent's annotations each word lies in."""
    onsets = sorted(start for start in parent.starts if start is not None)
    numbers, number = [], 0
    for start in tier.starts:
        number = number if start is None else bisect_right(onsets, start)
        numbers.append(str(number))
    return numbers


def elan_text(tiers: list[Tier]) -> str:
    """Each participant's first tier is aligned to time. Their others hang on it, word by word."""
    root = etree.Element(
        "ANNOTATION_DOCUMENT",
        {_SCHEMA_LOCATION: "http://www.mpi.nl/tools/elan/EAFv3.0.xsd"},
        AUTHOR="",
        DATE=datetime.now(UTC).isoformat(timespec="seconds"),
        FORMAT="3.0",
        VERSION="3.0",
    )
    header = _add(root, "HEADER", MEDIA_FILE="", TIME_UNITS="milliseconds")
    order = _add(root, "TIME_ORDER")
    numbers = count(1)
    parents: dict[str | None, tuple[str, list[str]]] = {}
    slots: list[tuple[int, Any, str]] = []
    for tier in tiers:
        element = _add(root, "TIER", TIER_ID=tier.name, PARTICIPANT=tier.participant or "")
        if tier.participant in parents:
            parent, names = parents[tier.participant]
            element.attrib.update({"LINGUISTIC_TYPE_REF": "measure", "PARENT_REF": parent})
            for name, label in zip(names, tier.labels, strict=True):
                if label:
                    _annotate(element, "REF_ANNOTATION", next(numbers), label).set("ANNOTATION_REF", name)
            continue
        element.set("LINGUISTIC_TYPE_REF", "word")
        words = [_annotate(element, "ALIGNABLE_ANNOTATION", next(numbers), label) for label in tier.labels]
        parents[tier.participant] = element.get("TIER_ID"), [word.get("ANNOTATION_ID") for word in words]
        for word, *times in zip(words, tier.starts, tier.ends, strict=True):
            slots += [
                (round(1000 * (time or 0)), word, f"TIME_SLOT_REF{side}")
                for side, time in enumerate(times, 1)
            ]
    for number, (milliseconds, word, attribute) in enumerate(sorted(slots, key=lambda slot: slot[0]), 1):
        _add(order, "TIME_SLOT", TIME_SLOT_ID=f"ts{number}", TIME_VALUE=str(milliseconds))
        word.set(attribute, f"ts{number}")
    _add(header, "PROPERTY", NAME="lastUsedAnnotationId").text = str(next(numbers) - 1)
    _add(root, "LINGUISTIC_TYPE", LINGUISTIC_TYPE_ID="word", TIME_ALIGNABLE="true")
    association = "Symbolic_Association"
    _add(
        root, "LINGUISTIC_TYPE", LINGUISTIC_TYPE_ID="measure", TIME_ALIGNABLE="false", CONSTRAINTS=association
    )
    _add(root, "CONSTRAINT", STEREOTYPE=association, DESCRIPTION="One value for each word")
    return '<?xml version="1.0" encoding="UTF-8"?>\n' + str(
        etree.tostring(root, encoding="unicode", pretty_print=True)
    )


def _add(parent: Any, tag: str, **attributes: str) -> Any:
    return etree.SubElement(
        parent, tag, {name: _NOT_IN_XML.sub("\ufffd", value) for name, value in attributes.items()}
    )


def _annotate(tier: Any, tag: str, number: int, label: str) -> Any:
    annotation = etree.SubElement(etree.SubElement(tier, "ANNOTATION"), tag, ANNOTATION_ID=f"a{number}")
    etree.SubElement(annotation, "ANNOTATION_VALUE").text = _NOT_IN_XML.sub("\ufffd", label)
    return annotation
