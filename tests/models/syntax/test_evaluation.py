import pytest

from talkbits import TalkbitsError
from talkbits.models.syntax.brackets import parse_trees
from talkbits.models.syntax.evaluation import score_brackets


def test_punctuation_roots_and_tags_do_not_count_and_prt_is_advp():
    gold = parse_trees("(ROOT (S (NP (PRP I)) (VP (VBD gave) (PRT (RP up))) (. .)))")
    parsed = parse_trees("(TOP (S (NP (NN I)) (VP (VBD gave) (ADVP (RB up) (X (NN .))))))")
    assert score_brackets(gold, parsed).f1 == 100


def test_each_bracket_matches_once():
    gold = parse_trees("(S (NP (NP (A a))) (VP (B b) (NP (C c))))")
    parsed = parse_trees("(S (NP (A a)) (VP (B b)) (NP (C c)))")
    score = score_brackets(gold, parsed)
    assert (score.precision, score.recall, score.f1) == pytest.approx((75, 60, 200 / 3))


def test_other_words_are_refused():
    with pytest.raises(TalkbitsError, match="other words"):
        score_brackets(parse_trees("(S (A a))"), parse_trees("(S (A a) (A a))"))
