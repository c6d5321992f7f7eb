import numpy as np
import polars as pl
import pytest

from talkbits.features.controls import context_controls, held_out_log_frequency, of_neighbour
from talkbits.features.density import information_density, informativity
from talkbits.folds import Folds
from talkbits.words import build_table

WORDS = build_table(
    pl.DataFrame(
        [
            ("a", 0.0, 0.2, "the", 1.0),
            ("a", 0.2, 0.6, "cat", 5.0),
            ("a", 0.9, 1.0, "um", None),
            ("a", 1.0, 1.5, "sat.", 2.0),
            ("a", 5.0, 5.1, "cat", 9.0),
            ("a", 5.1, 5.4, "cat.", None),
            ("b", 3.0, 3.3, "cat.", 4.0),
        ],
        ["speaker", "start", "end", "word", "surprisal_x"],
        orient="row",
    )
)


def test_controls_worked_by_hand():
    controls = context_controls(WORDS, pl.Series([0.3] * 7)).to_dict(as_series=False)
    assert controls.pop("local_rate") == pytest.approx([0.6 / 0.9, 0.6 / 0.7, 0.9 / 1.1, 1, 1, 3, None])
    assert controls == {
        "word_length": [3, 3, 2, 3, 3, 3, 3],
        "place_in_sentence": [0, 1, 2, 3, 0, 1, 0],
        "sentence_final": [False, False, False, True, False, True, True],
        "pause_before": [None, 0, 0.3, 0, 3.5, 0, None],
        "pause_after": [0, 0.3, 0, 3.5, 0, None, None],
        "disfluency_before": [False, False, False, True, False, True, False],
        "disfluency_after": [False, True, False, False, True, False, False],
        "earlier_mentions": [0, 0, 0, 0, 2, 3, 1],
    }


def test_neighbours_skip_fillers_and_stay_in_the_sentence():
    assert of_neighbour(WORDS, "surprisal_x", following=True).to_list() == [5, 2, 2, None, None, None, None]
    assert of_neighbour(WORDS, "surprisal_x", following=False).to_list() == [None, 1, 5, 5, None, 9, None]


def test_frequency_comes_from_the_other_folds():
    frequency = held_out_log_frequency(WORDS, Folds(np.array([0] * 6 + [1]), "recordings"))
    assert (10**frequency / 1e6).gather([0, 1, 6]).to_list() == pytest.approx([1 / 2, 2 / 2, 4 / 6])


def test_density_and_informativity_worked_by_hand():
    density = information_density(WORDS, ["surprisal_x"]).select(
        "words", "scored_x", "mean_x", "variance_x", "local_change_x"
    )
    assert density.row(0) == pytest.approx((3, 3, 8 / 3, 13 / 3, (16 + 9) / 2))
    assert density.row(1) == (2, 1, 9, None, None)
    assert informativity(WORDS["token"], WORDS["surprisal_x"]).to_list() == [1, 6, None, 2, 6, 6, 6]
