"""One anomaly, with all that the browser shows of it."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from talkbits.features.excerpts import Excerpt


@dataclass(frozen=True)
class NearbyWord:
    """A word of any speaker near the anomaly. Times are seconds into the recording."""

    speaker: str
    word: str
    start: float
    end: float
    is_anomaly: bool


@dataclass(frozen=True)
class Factor:
    """What one feature did to the word's probability."""

    feature: str
    """Such as `volume`; the last factor of a case is `normalisation`."""
    description: str
    """The feature's value in words, such as "the volume was quiet"."""
    factor: float


@dataclass(frozen=True)
class FavouredWord:
    """A word that gained probability from the context in which the anomaly lost it."""

    token: str
    ratio: float
    probability: float


@dataclass(frozen=True)
class UsualContext:
    """A context in which the word is more common than elsewhere."""

    description: str
    times_as_common: float
    count: int


@dataclass(frozen=True)
class AnomalyCase:
    """A word whose prosodic context made it unlikely. The `factors` multiply to `ratio`."""

    rank: int
    """From 1, the lowest ratio."""
    recording: str
    speaker: str
    position: int
    word: str
    start: float
    end: float
    ratio: float
    surprisal: float
    """Bits, with prosody."""
    nearby: list[NearbyWord]
    """In order of their starts; the anomaly itself is among them."""
    factors: list[Factor]
    favoured: list[FavouredWord]
    usual: list[UsualContext]
    flags: list[str]
    """Likely corpus faults, in words."""
    excerpt: "Excerpt | None"
    """Pitch, energy and the clip; None without audio."""
