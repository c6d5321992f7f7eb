"""Write the synthetic demo corpus. Needs Flite's shared libraries (Debian: libflite1).

python scripts/make_demo_corpus.py src/talkbits/demo_corpus
"""

import math
import random
import sys
from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path

import demo_grammar as grammar
import demo_voices as voices
import numpy as np
import soundfile
from scipy.ndimage import gaussian_filter1d

from talkbits.lexicon import ENGLISH

DIALOGUES = 12
WORDS_PER_DIALOGUE = 455
LOG_DURATION_PER_BIT = 0.04
MISMATCHED_DIALOGUES = range(0, DIALOGUES, 2)
_TAIL_SECONDS = 0.16
# Any more compression, and Opus mixes the two channels into one.
_OPUS_LEVEL = 0.99


@dataclass(frozen=True)
class Lead:
    """How the end of a word sounds, against the speaker's usual."""

    decibels: float
    semitones: float
    log_duration: float


# What each class of word is heard after.
LEADS = {
    "filler": Lead(-8, -4, 0.3),
    "content": Lead(4, 3, -0.05),
    "function": Lead(-2, -0.5, 0),
    "end": Lead(-4, -4.5, 0.25),
    "mismatch": Lead(7, 5, -0.25),
}


@dataclass(frozen=True)
class Speaker:
    name: str
    voice: str
    pitch: float
    tract: float
    log_pace: float
    per_bit: float


@dataclass(frozen=True)
class Word:
    text: str
    bits: float = 0.0
    is_mismatch: bool = False
    start: float = 0.0
    end: float = 0.0
    tail: Lead = LEADS["end"]
    whole: str = ""
    """What a fragment would have been."""

    @property
    def kind(self) -> str:
        if self.text in ENGLISH.fillers:
            return "filler"
        return "function" if self.text in ENGLISH.function_words else "content"


def make_speaker(number: int, chance: random.Random) -> Speaker:
    voice, pitch = chance.choice([("rms", 108), ("awb", 122), ("slt", 195), ("slt", 215)])
    return Speaker(
        f"voice{number:02}",
        voice,
        pitch * chance.lognormvariate(0, 0.07),
        chance.uniform(0.95, 1.06),
        chance.gauss(0, 0.07),
        chance.gauss(LOG_DURATION_PER_BIT, 0.008),
    )


def with_disfluencies(sentence: list[str], bits: list[float], chance: random.Random) -> list[Word]:
    words = []
    for text, surprisal in zip(sentence, bits, strict=True):
        if chance.random() < 0.055:
            words.append(Word(chance.choice(["uh", "uh", "um"])))
        elif len(text) > 5 and chance.random() < 0.025:
            words.append(Word(f"{text[:3]}-", whole=text))
        words.append(Word(text, surprisal))
    return words


def with_times(words: list[Word], speaker: Speaker, clock: float, chance: random.Random) -> list[Word]:
    timed = []
    for word, following in zip(words, [*words[1:], None], strict=True):
        role = "end" if following is None else "mismatch" if following.is_mismatch else following.kind
        lead, spread = LEADS[role], role != "mismatch"
        own = random.Random(word.text)
        citation = len(voices.template(word.whole or word.text, "rms").voiced) / voices.STEPS_PER_SECOND
        pace = 0.3 if word.whole else {"filler": 0.8, "function": 0.42, "content": 0.52}[word.kind]
        log_duration = (
            math.log(citation * pace)
            + (speaker.per_bit + own.gauss(0, 0.008)) * (word.bits - 2)
            + (speaker.log_pace + own.gauss(0, 0.06) + lead.log_duration + chance.gauss(0, 0.1))
        )
        end = round(clock + max(math.exp(log_duration), 0.07), 2)
        tail = Lead(
            lead.decibels + spread * chance.gauss(0, 2), lead.semitones + spread * chance.gauss(0, 1), 0
        )
        timed.append(replace(word, start=round(clock, 2), end=end, tail=tail))
        hesitates = (word.kind == "filler" or word.whole) and chance.random() < 0.5
        clock = end + (chance.uniform(0.06, 0.25) if hesitates else 0)
    return timed


def converse(
    number: int, speakers: list[Speaker], meter: Callable[[list[str]], list[float]], chance: random.Random
) -> list[list[Word]]:
    """Each speaker's timed words."""
    topic = list(grammar.TOPICS)[number % len(grammar.TOPICS)]
    said: list[list[Word]] = [[], []]
    clock, owes_mismatch = 0.3, number in MISMATCHED_DIALOGUES
    for index, turn in enumerate(grammar.dialogue(topic, WORDS_PER_DIALOGUE, chance)):
        talker, listener = index % 2, 1 - index % 2
        clock = max([clock, *(word.end + 0.05 for word in said[talker][-1:])])
        for sentence in turn:
            words = with_disfluencies(sentence, meter(sentence), chance)
            hosts = [at for at, pair in enumerate(pairwise(words)) if {w.kind for w in pair} == {"content"}]
            if owes_mismatch and clock > 40 and hosts:
                words.insert(hosts[0] + 1, Word("uh", is_mismatch=True))
                owes_mismatch = False
            said[talker] += with_times(words, speakers[talker], clock, chance)
            clock = said[talker][-1].end
            if sentence is not turn[-1]:
                if chance.random() < 0.45:
                    nod = [Word(chance.choice(grammar.BACKCHANNELS), 2)]
                    said[listener] += with_times(nod, speakers[listener], clock + 0.08, chance)
                    clock = said[listener][-1].end - 0.15
                clock += chance.uniform(0.1, 0.3)
        clock += chance.uniform(0.03, 0.35)
    return said


def sound_of(words: list[Word], speaker: Speaker, seconds: float, chance: random.Random) -> voices.Floats:
    steps = round(seconds * voices.STEPS_PER_SECOND)
    spectra, voiced = np.zeros((steps, voices.BINS)), np.zeros(steps, dtype=np.bool_)
    decibels, semitones = np.zeros((2, steps))
    for word in words:
        first, last = (round(time * voices.STEPS_PER_SECOND) for time in (word.start, word.end))
        whole = voices.template(word.whole or word.text, speaker.voice)
        # In running speech a word gives way to the next before it has died down.
        shape = voices.stretch(whole, last - first, speaker.tract, 0.5 if word.whole else 0.88)
        spectra[first:last], voiced[first:last] = shape.spectra, shape.voiced
        tail = max(first + (last - first) // 4, last - round(_TAIL_SECONDS * voices.STEPS_PER_SECOND))
        semitones[first:] = chance.gauss(0.5, 1)
        semitones[tail:], decibels[tail:last] = word.tail.semitones, word.tail.decibels
    gain = 10 ** (gaussian_filter1d(decibels, 2) / 20)
    f0 = speaker.pitch * 2 ** (gaussian_filter1d(semitones, 5) / 12)
    sound = voices.render(spectra * gain[:, None], voiced, f0, chance.getrandbits(32))
    return sound * chance.uniform(0.6, 0.85) / np.abs(sound).max()


def textgrid(tiers: dict[str, list[Word]], seconds: float) -> str:
    """Praat's short layout, with the tier names of the Montreal Forced Aligner."""
    lines = ['File type = "ooTextFile"', 'Object class = "TextGrid"', "", 0, seconds, "<exists>", len(tiers)]
    for name, words in tiers.items():
        labels = {word.start: word.text for word in words}
        edges = sorted({0, seconds, *labels, *(word.end for word in words)})
        lines += ['"IntervalTier"', f'"{name} - words"', 0, seconds, len(edges) - 1]
        for start, end in pairwise(edges):
            lines += [start, end, f'"{labels.get(start, "")}"']
    return "".join(f"{line}\n" for line in lines)


def main(folder: Path) -> None:
    (folder / "dialogues").mkdir(parents=True, exist_ok=True)
    background = grammar.sentences(2500, random.Random("background"))
    (folder / "background.txt").write_text("".join(f"{' '.join(words)}\n" for words in background))
    meter = grammar.surprisal_meter(random.Random("surprisal"))
    for number in range(DIALOGUES):
        chance, name = random.Random(number), f"synthetic-{number + 1:02}"
        speakers = [make_speaker(2 * number + side, chance) for side in (1, 2)]
        said = dict(zip(speakers, converse(number, speakers, meter, chance), strict=True))
        seconds = round(max(words[-1].end for words in said.values()) + 0.3, 2)
        stem = folder / "dialogues" / name
        stem.with_suffix(".TextGrid").write_text(textgrid({s.name: said[s] for s in speakers}, seconds))
        # The order of the tiers says nothing about the channels.
        chance.shuffle(speakers)
        sound = np.column_stack([sound_of(said[speaker], speaker, seconds, chance) for speaker in speakers])
        soundfile.write(
            stem.with_suffix(".opus"),
            sound,
            voices.RATE,
            format="OGG",
            subtype="OPUS",
            compression_level=_OPUS_LEVEL,
        )
        for speaker, words in said.items():
            for word in words:
                if word.is_mismatch:
                    print(f"| {name} | {speaker.name} | {word.start:.2f} |")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
