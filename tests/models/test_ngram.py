import math
import pickle
import subprocess
from collections import Counter, defaultdict

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import talkbits
from talkbits.lexicon import ENGLISH
from talkbits.models.ngram import counting
from tests.simulation import markov_sentences, untimed

FOUR_LINES = [line.split() for line in ("the cat sat", "the cat ran off", "a dog sat", "the dog")]
small_corpora = st.lists(st.lists(st.sampled_from("bcdfg"), min_size=1, max_size=7), min_size=1, max_size=12)


def plain_kneser_ney(sentences, order):
    """Chen and Goodman's formulas with dictionaries."""
    raw = Counter()
    for sentence in sentences:
        padded = ("<s>", *sentence, "</s>")
        raw.update(padded[i : i + n] for n in range(1, order + 1) for i in range(len(padded) - n + 1))
    preceded = Counter(gram[1:] for gram in raw)
    counts = {gram: raw[gram] if len(gram) == order or gram[0] == "<s>" else preceded[gram] for gram in raw}
    del counts["<s>",]
    successors = defaultdict(dict)
    for gram, count in counts.items():
        successors[gram[:-1]][gram[-1]] = count

    def discounts(n):
        t = Counter(count for gram, count in counts.items() if len(gram) == n)
        if t[1] and t[2] and t[3]:
            found = [k - (k + 1) * t[1] / (t[1] + 2 * t[2]) * t[k + 1] / t[k] for k in (1, 2, 3)]
            if min(found) > 0:
                return [0, *found]
        return [0, 0.5, 1, 1.5]

    by_order = [discounts(n) for n in range(1, order + 1)]

    def probability(word, context):
        context = context[max(len(context) - order + 1, 0) :]
        lower = probability(word, context[1:]) if context else 1 / (len(successors[()]) + 1)
        seen, discount = successors[context], by_order[len(context)]
        if not seen:
            return lower
        count, spared = seen.get(word, 0), sum(discount[min(c, 3)] for c in seen.values())
        return (count - discount[min(count, 3)] + spared * lower) / sum(seen.values())

    return probability


def bits(model, sentences):
    return talkbits.score(untimed(sentences), {"m": model})["surprisal_m"].to_numpy()


@given(small_corpora, small_corpora, st.integers(1, 5))
def test_scores_follow_the_plain_formula(training, test, order):
    model = talkbits.train_ngram(untimed(training), order=order, min_count=1)
    probability, known = plain_kneser_ney(training, order), {word for line in training for word in line}
    expected = [
        -math.log2(probability(word, ("<s>", *line[:at]))) if word in known else np.nan
        for line in test
        for at, word in enumerate(line)
    ]
    np.testing.assert_allclose(bits(model, test), expected, atol=1e-4)


@pytest.mark.parametrize("order", range(1, 6))
@pytest.mark.parametrize("min_count", [1, 2])
def test_every_context_of_a_four_line_corpus_sums_to_one(order, min_count):
    model = talkbits.train_ngram(untimed(FOUR_LINES), order=order, min_count=min_count)
    contexts = [line[:at] for line in [*FOUR_LINES, ["sat", "zebra", "the", "cat"]] for at in range(5)]
    for context in contexts:
        assert model.distribution(context)["probability"].sum() == pytest.approx(1, abs=1e-6)


def assert_equals_kenlm(program, folder, training, test, order):
    (folder / "train.txt").write_text("\n".join(map(" ".join, training)) + "\n")
    subprocess.run(
        [
            program("lmplz"),
            "-o",
            str(order),
            "-S",
            "300M",
            "-T",
            folder,
            "--discount_fallback",
            "--text",
            folder / "train.txt",
            "--arpa",
            folder / "theirs.arpa",
        ],
        check=True,
        capture_output=True,
    )
    ours = talkbits.train_ngram(folder / "train.txt", order=order, min_count=1)
    ours.save(folder / "ours.arpa")
    for arpa in ("theirs.arpa", "ours.arpa"):
        text = "\n".join(map(" ".join, test)) + "\n"
        query = [program("query"), "-v", "word", folder / arpa]
        printed = subprocess.run(query, input=text, text=True, capture_output=True, check=True).stdout
        entries = [entry.split() for entry in printed.split("\t") if entry.strip() and "</s>=" not in entry]
        theirs = [
            np.nan if word.endswith("=0") else -float(score) * math.log2(10) for word, _, score in entries
        ]
        np.testing.assert_allclose(bits(ours, test), theirs, atol=1e-3)
    np.testing.assert_allclose(bits(folder / "theirs.arpa", test), theirs, atol=1e-3)


@pytest.mark.parametrize("order", [3, 5])
def test_equals_kenlm_on_real_speech(program, data, tmp_path, order):
    program("lmplz")
    words = talkbits.read(data / "ami.tar.xz").filter(~pl.col("token").is_in(list(ENGLISH.fillers)))
    sentences = words.group_by("sentence", maintain_order=True).agg("token")["token"].to_list()
    assert_equals_kenlm(program, tmp_path, sentences[:30_000], sentences[-3000:], order)


def test_keys_that_would_overflow_and_split_counting_change_nothing(monkeypatch):
    table = untimed(markov_sentences(400))
    whole = talkbits.train_ngram(table, order=5)
    monkeypatch.setattr(counting, "_KEY_BITS", 20)
    monkeypatch.setattr(counting, "_WORDS_PER_PART", 300)
    assert talkbits.train_ngram(table, order=5).identity == whole.identity


def test_fillers_and_fragments_are_skipped_and_rare_words_are_null():
    model = talkbits.train_ngram(untimed(FOUR_LINES))
    fluent, hesitant = (
        bits(model, [["the", "cat", "off"]]),
        bits(model, [["the", "um", "ca-", "Cat,", "off"]]),
    )
    np.testing.assert_array_equal(hesitant, [fluent[0], np.nan, np.nan, fluent[1], np.nan])
    assert np.isfinite(fluent[:2]).all()


@pytest.mark.parametrize("name", ["m.model", "m.arpa", "m.arpa.gz"])
@pytest.mark.parametrize("order", [1, 3, 5])
def test_a_saved_model_scores_the_same(tmp_path, name, order):
    test = markov_sentences(50, seed=1)
    model = talkbits.train_ngram(untimed(markov_sentences(300)), order=order)
    model.save(tmp_path / name)
    np.testing.assert_allclose(bits(tmp_path / name, test), bits(model, test), atol=1e-5)
    np.testing.assert_array_equal(bits(pickle.loads(pickle.dumps(model)), test), bits(model, test))


@pytest.mark.parametrize(
    ("options", "message"),
    [({"order": 6}, "from 1 to 5"), ({"min_count": 9}, "often enough"), ({"oder": 2}, "no option oder")],
)
def test_bad_settings_are_named(options, message):
    with pytest.raises(talkbits.TalkbitsError, match=message):
        talkbits.train_ngram(untimed(FOUR_LINES), **options)
