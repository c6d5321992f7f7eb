"""What the demo's speakers say: a small grammar of everyday talk, and how predictable it makes each word."""

import math
import random
import re
from collections import Counter
from collections.abc import Callable, Iterable

Turn = list[list[str]]
"""Sentences of words."""

# A topic's things turn up both in its set phrases, where they are predictable, and anywhere else.
TOPICS = {
    "garden": {
        "thing": "tomatoes|roses|beans|weeds|seeds|apples|herbs|pots",
        "place": "garden|shed|greenhouse|yard|market",
        "do": "water the tomatoes|prune the roses|pick the beans|pull the weeds|plant the seeds|clear the shed",
        "doing": "digging|planting|gardening|watering",
    },
    "cooking": {
        "thing": "onions|noodles|potatoes|spices|eggs|pans|tomatoes|recipes",
        "place": "kitchen|oven|market|fridge|restaurant",
        "do": "chop the onions|boil the noodles|peel the potatoes|beat the eggs|wash the pans|heat the oven",
        "doing": "cooking|baking|shopping|eating",
    },
    "travel": {
        "thing": "tickets|bags|trains|maps|hotels|photos|boats|beaches",
        "place": "station|airport|mountains|city|village",
        "do": "book the tickets|pack the bags|catch the trains|read the maps|take some photos|see the city",
        "doing": "walking|driving|camping|flying",
    },
    "music": {
        "thing": "songs|records|drums|lessons|strings|concerts|tickets|singers",
        "place": "studio|hall|church|garage|school",
        "do": "learn the songs|play the drums|tune the strings|take some lessons|buy old records|hire the hall",
        "doing": "singing|playing|dancing|listening",
    },
    "house": {
        "thing": "boxes|shelves|windows|chairs|walls|curtains|books|lamps",
        "place": "attic|kitchen|bedroom|garage|cellar",
        "do": "pack the boxes|paint the walls|clean the windows|hang the curtains|build the shelves|sort the books",
        "doing": "painting|moving|cleaning|building",
    },
    "sport": {
        "thing": "games|shoes|bikes|races|players|goals|lessons|boats",
        "place": "park|pool|club|field|school",
        "do": "watch the games|ride the bikes|win the races|coach the players|score some goals|join the club",
        "doing": "running|swimming|training|cycling",
    },
}

RULES = {
    "question": "do you ever <do>|so what about the <thing>|did you <do> <then>|how do you find the <thing>"
    "|have you been <doing> much|do you still like <doing>|where do you keep the <thing>"
    "|is the <place> any good|and who gets to <do>|how many <thing> do you need",
    "sentence": "<clause>|<opener> <clause>|<clause> <link> <clause>|<opener> <clause> <link> <clause>",
    "clause": "<we> <modal> <do> <when>|<we> <often> <do>|i <think> the <thing> are <quality>"
    "|<person> likes to <do>|<we> had <number> <thing> in the <place>|it is <quality> in the <place>"
    "|<we> <went> the <place> <then>|<person> <got> some <good> <thing>|i <like> <doing> with <person>"
    "|the <thing> were <quality>|<we> <got> <number> <good> <thing> <then>|there are <thing> all over the <place>"
    "|i <think> <we> <modal> <do>|<doing> is <quality>|<we> talked about <thing> and <thing>"
    "|it takes <number> <span> to <do>|<person> never has time for <doing>|i don't know much about <thing>",
    "opener": "well|so|yeah|and|oh|but|you know|i mean|actually",
    "link": "and|but|because|so|and then",
    "we": "we|i|they",
    "modal": "have to|try to|want to|should|might|need to|used to",
    "often": "usually|always|never|sometimes|just",
    "think": "think|guess|suppose|reckon",
    "like": "like|love|enjoy|miss",
    "went": "went to|looked at|stayed in|walked past",
    "got": "got|found|bought|wanted|lost|borrowed",
    "person": "my sister|my brother|my friend|my mother|our neighbour|my father|the teacher",
    "when": "every day|on sunday|in the morning|at the weekend|in the summer|after work",
    "then": "last week|last year|yesterday|on sunday|in the summer|this morning",
    "quality": "really <good>|<good>|pretty <good>|a bit <bad>|too <bad>|quite <good>",
    "good": "nice|good|great|lovely|cheap|new|old|small",
    "bad": "expensive|slow|hard|strange|noisy|old|small",
    "number": "two|three|four|five|six|ten|twenty",
    "span": "hours|days|weeks|minutes",
    "reaction": "oh really|that sounds <good>|yeah i know|oh that is <good>|i <think> so|yeah me too",
}
BACKCHANNELS = ["yeah", "uh-huh", "right", "okay"]


def expand(symbol: str, topic: str, chance: random.Random) -> list[str]:
    """Words for a symbol. Earlier alternatives are likelier."""
    options = (RULES | TOPICS[topic])[symbol].split("|")
    (choice,) = chance.choices(options, [1 / (rank + 2) for rank in range(len(options))])
    return re.sub(r"<(\w+)>", lambda slot: " ".join(expand(slot[1], topic, chance)), choice).split()


def dialogue(topic: str, least_words: int, chance: random.Random) -> list[Turn]:
    """Turns of two speakers in alternation."""
    turns: list[Turn] = []
    asked = False
    while sum(len(sentence) for turn in turns for sentence in turn) < least_words:
        symbols = ["reaction"] if turns and not asked and chance.random() < 0.5 else []
        symbols += ["sentence"] * chance.choice([1, 1, 2, 3])
        asked = chance.random() < 0.4
        turns.append([expand(symbol, topic, chance) for symbol in symbols + ["question"] * asked])
    return turns


def sentences(count: int, chance: random.Random) -> Iterable[list[str]]:
    """Sentences on all topics, as they occur in dialogues."""
    made: list[list[str]] = []
    while len(made) < count:
        made += [sentence for turn in dialogue(chance.choice(list(TOPICS)), 100, chance) for sentence in turn]
    return made[:count]


def surprisal_meter(chance: random.Random) -> Callable[[list[str]], list[float]]:
    """Bits for each word of a sentence given the two before it, counted in a large sample of the grammar."""
    triples = Counter(triple for sentence in sentences(40_000, chance) for triple in _triples(sentence))
    pairs: Counter[tuple[str, str]] = Counter()
    for (first, second, _), count in triples.items():
        pairs[first, second] += count
    return lambda sentence: [
        -math.log2((triples[triple] + 0.5) / (pairs[triple[:2]] + 1)) for triple in _triples(sentence)
    ]


def _triples(sentence: list[str]) -> Iterable[tuple[str, str, str]]:
    return zip(["", "", *sentence], ["", *sentence], sentence, strict=False)
