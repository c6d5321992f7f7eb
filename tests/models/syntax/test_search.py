"""The search against exhaustive enumeration, and the estimates against their formula."""

import math
from collections import Counter
from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from talkbits import train_syntax
from talkbits.models.syntax.brackets import parse_trees, read_trees
from talkbits.models.syntax.grammar import STEP_CHAINS, WORD_CHAINS, step_probabilities, word_probability
from talkbits.models.syntax.search import search
from talkbits.models.syntax.states import CLOSE, EMPTY, LABEL, LAST, WIDTH, WRAP, WRAPPED, replay, take_step
from talkbits.models.syntax.terminals import END

RULES = {
    "S": {("NP", "VP"): 1},
    "NP": {("NP", "PP"): 0.2, ("D", "N"): 0.5, ("N",): 0.3},
    "VP": {("VP", "PP"): 0.25, ("V", "NP"): 0.6, ("V",): 0.15},
    "PP": {("P", "NP"): 1},
}
WORDS = {
    "D": {"the": 1},
    "N": {"cats": 0.6, "fish": 0.4},
    "V": {"fish": 0.3, "like": 0.7},
    "P": {"like": 0.5, "in": 0.5},
}


def open_search(grammar, terminals):
    return search(grammar, np.array(terminals, np.int32), np.array([0, len(terminals)]), math.inf)


@cache
def enumerated_prefix(stack, words, recursions=16):
    """Sum the leftmost derivations of RULES itself. Cutting off left recursion loses under 0.25 ** 16."""
    if not words or not stack:
        return float(not words)
    first, rest = stack[0], stack[1:]
    if first in WORDS:
        return (
            WORDS[first].get(words[0], 0) * enumerated_prefix(rest, words[1:])
            if words[0] in WORDS[first]
            else 0
        )
    # Each symbol yields a word or more, so those past the number of words are never reached.
    return sum(
        chance * enumerated_prefix((right + rest)[: len(words)], words, recursions - (right[0] == first))
        for right, chance in RULES[first].items()
        if recursions or right[0] != first
    )


@pytest.fixture(scope="module")
def context_free(tmp_path_factory):
    """A model whose probabilities are those of RULES and WORDS."""
    path = tmp_path_factory.mktemp("rules") / "rules.mrg"
    path.write_text("(S (NP (D the) (N cats)) (VP (V fish) (PP (P like) (NP (P in)))))")
    model = train_syntax(path)
    number, grammar = model.symbols.names.index, model.grammar
    steps = np.zeros_like(grammar.plain_steps)
    steps[number("ROOT"), EMPTY, number("S")] = steps[number("ROOT"), number("S"), model.symbols.end] = 1
    for label, rules in RULES.items():
        recursion = sum(chance for right, chance in rules.items() if right[0] == label)
        for right, chance in rules.items():
            last, *children = (
                [WRAPPED, *map(number, right[1:])] if right[0] == label else [EMPTY, *map(number, right)]
            )
            for child in children:
                steps[number(label), last, child] += chance
                last = child
            steps[number(label), last, [WRAP, CLOSE]] += [chance * recursion, chance * (1 - recursion)]
    options = [[(model.symbols.end, 1)]] + [
        [(number(tag), WORDS[tag][word]) for tag in WORDS if word in WORDS[tag]]
        for word in model.terminals.words
    ]
    tags, chances = zip(*(option for word in options for option in word), strict=True)
    grammar = grammar._replace(
        plain_steps=steps / np.maximum(steps.sum(axis=2, keepdims=True), 1e-9),
        tag_starts=np.cumsum([0, *map(len, options)], dtype=np.int32),
        tags=np.array(tags, np.int32),
        plain_words=np.array(chances, np.float32),
        steps=grammar.steps._replace(slots=np.zeros_like(grammar.steps.slots)),
        words=grammar.words._replace(slots=np.zeros_like(grammar.words.slots)),
    )
    return replace(model, grammar=grammar)


@pytest.mark.parametrize(
    "sentence",
    [
        "fish like fish like the cats in fish like cats",
        "the cats in the fish fish in cats in fish",
        "fish fish fish",
    ],
)
def test_prefix_probabilities_equal_enumeration_of_a_left_recursive_grammar(context_free, sentence):
    words = tuple(sentence.split())
    found = open_search(context_free.grammar, [context_free.terminals.encode(word) for word in words])
    expected = [enumerated_prefix(("S",), words[: length + 1]) for length in range(len(words))]
    assert expected[-1] > 0
    np.testing.assert_allclose(np.cumprod(found.total), expected, rtol=1e-5)


def test_the_structural_part_is_the_probability_of_the_words_tags(context_free):
    found = open_search(
        context_free.grammar, [context_free.terminals.encode(word) for word in ("cats", "like")]
    )
    # After a noun: a preposition if the noun phrase wraps, else a verb. Both can be "like".
    np.testing.assert_allclose(found.structural, [0.3 / 0.8, 1], rtol=1e-6)
    np.testing.assert_allclose(found.total, [0.3 / 0.8 * 0.6, 0.2 * 0.5 + 0.8 * 0.7], rtol=1e-6)


def test_the_best_tree_is_the_likeliest(context_free):
    # VP -> VP PP has 0.25, and NP -> NP PP 0.2.
    assert [context_free.parse("cats like fish in cats")] == parse_trees(
        "(S (NP (N cats)) (VP (VP (V like) (NP (N fish))) (PP (P in) (NP (N cats)))))"
    )


def step_chances(grammar, state):
    chances, scratch = np.empty((2, grammar.head_ranks.shape[1]), np.float32)
    step_probabilities(grammar.plain_steps, grammar.steps, state, chances, scratch)
    return chances


def word_chance(grammar, state, tag, terminal):
    for option in range(grammar.tag_starts[terminal], grammar.tag_starts[terminal + 1]):
        if grammar.tags[option] == tag:
            return word_probability(grammar.words, state, tag, terminal, grammar.plain_words[option])
    return 0


def test_the_full_model_equals_enumeration_without_merging_or_caching(spoken):
    grammar = spoken.grammar
    terminals = [*map(spoken.terminals.encode, ["the", "dog", "saw", "it"])]
    states, totals = np.zeros((100, WIDTH), np.int32), np.zeros(len(terminals))
    states[0, LABEL] = spoken.symbols.names.index("ROOT")

    def extend(depth, place, mass):
        for symbol, chance in enumerate(step_chances(grammar, states[depth]).tolist()):
            is_tag = symbol >= spoken.symbols.first_tag
            if chance and is_tag:
                chance *= word_chance(grammar, states[depth], symbol, terminals[place])
                totals[place] += mass * chance
            if chance and place + is_tag < len(terminals):
                take_step(
                    states, depth, depth + 1, np.int32(symbol), np.int32(terminals[place]), grammar.head_ranks
                )
                extend(depth + 1, place + is_tag, mass * chance)

    extend(0, 0, 1.0)
    np.testing.assert_allclose(np.cumprod(open_search(grammar, terminals).total), totals, rtol=1e-6)


@pytest.mark.parametrize("prefix", ["", "i", "the dog saw"])
def test_next_terminals_sum_to_one(spoken, prefix):
    before = [spoken.terminals.encode(word) for word in prefix.split()]
    every = range(len(spoken.grammar.tag_starts) - 1)
    assert np.nansum(
        [open_search(spoken.grammar, [*before, last]).total[-1] for last in every]
    ) == pytest.approx(1)


def backed_off(events, state, outcome, chain, plain, discount, caution):
    """The formula, by plain counting. `events` are the (state, outcome) pairs of the shortest context."""
    fields = [[field for level in chain[: depth + 1] for field in level] for depth in range(len(chain))]
    for used, longer in zip(fields, [*fields[1:], None], strict=True):
        here = [
            (tuple(seen[longer]) if longer else n, result)
            for n, (seen, result) in enumerate(events)
            if all(seen[used] == state[used])
        ]
        if counts := Counter(result for _, result in set(here)):
            kept = max(counts[outcome] - discount, 0)
            plain = (kept + (discount + caution) * len(counts) * plain) / (
                counts.total() + caution * len(counts)
            )
    return plain


def test_estimates_follow_the_formula(written, treebank):
    grammar, symbols, settings = written.grammar, written.symbols, written.settings
    trees = parse_trees(treebank.read_text(encoding="utf-8").replace("’", "'"))
    steps = np.array([step for tree in trees for step in symbols.derive(tree)], np.int32)
    words = np.zeros_like(steps)
    words[steps >= symbols.first_tag] = [
        t for tree in trees for t in (*map(written.terminals.encode, tree.words()), END)
    ]
    states = np.empty((len(steps), WIDTH), np.int32)
    replay(states, steps, words, grammar.head_ranks)
    for state, step, word in list(zip(states, steps, words, strict=True))[::5]:
        alike = (states[:, [LABEL, LAST]] == state[[LABEL, LAST]]).all(axis=1)
        events = list(zip(states[alike], steps[alike], strict=True))
        plain = grammar.plain_steps[state[LABEL], state[LAST]].astype(float)
        expected = plain.copy()
        for chain in STEP_CHAINS:
            for symbol in np.flatnonzero(plain):
                estimate = backed_off(
                    events, state, symbol, chain, plain[symbol], settings.step_discount, settings.step_caution
                )
                expected[symbol] *= math.sqrt(estimate / plain[symbol])
        np.testing.assert_allclose(step_chances(grammar, state), expected / expected.sum(), rtol=1e-5)
        if step >= symbols.first_tag:
            events = list(zip(states[steps == step], words[steps == step], strict=True))
            estimates = [
                backed_off(events, state, word, chain, 0.01, settings.word_discount, settings.word_caution)
                for chain in WORD_CHAINS
            ]
            assert word_probability(grammar.words, state, step, word, 0.01) == pytest.approx(
                np.mean(estimates), rel=1e-5
            )


def test_derivations_rebuild_their_trees(written, treebank):
    for tree in [*read_trees(treebank), *parse_trees("(NP (NP (NP (NP (PRP it)) (NN a)) (NN b)))")]:
        assert tuple(written.symbols.build(written.symbols.derive(tree), iter(tree.words()))) == tree.children
