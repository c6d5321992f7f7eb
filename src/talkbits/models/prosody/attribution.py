"""A word's ratio as a product of one factor for each feature, and a rest."""

import numpy as np

from talkbits.models.prosody.booster import MISSING
from talkbits.models.prosody.mixture import Batch
from talkbits.models.prosody.model import ProsodyModel
from talkbits.models.prosody.ward import WardBooster

_ORDERS = 12


def feature_factors(model: ProsodyModel, word: Batch) -> tuple[dict[str, float], float]:
    """For a batch of one word, each feature's factor, and what their product lacks of the word's ratio.

    For `ward` these are the paper's factors and its normaliser. For `learned` they are rescaled Shapley
    values, which leave a rest of 1. A missing feature has a factor of 1.
    """
    booster, log_ratio = model.booster, model.log_probabilities(word).log_ratio[0]
    if isinstance(booster, WardBooster):
        own_class = booster.class_of_word[word.ids[0]]
        buckets = dict(zip(booster.edges, word.codes[0], strict=True))
        factors = [booster.factors[name][buckets[name], own_class] for name in model.features]
    else:
        shares = np.array(_shapley_values(model, word))
        # The network with nothing shown is not quite its control. The features that pull the ratio's way
        # take up the difference, each in proportion to its pull.
        if (pulls := shares * (shares * log_ratio > 0)).any():
            shares += (log_ratio - shares.sum()) * pulls / pulls.sum()
        factors = np.exp(shares).tolist()
    return dict(zip(model.features, map(float, factors), strict=True)), float(
        np.exp(log_ratio) / np.prod(factors)
    )


def _shapley_values(model: ProsodyModel, word: Batch) -> list[float]:
    """The mean change in log probability as each feature is revealed, over fixed orders and their reverses."""
    names, random = model.features, np.random.default_rng(0)
    turns = np.array([random.permutation(len(names)) for _ in range(_ORDERS)])
    turns = np.concatenate([turns, len(names) - 1 - turns])
    # Shape (orders, stages, features): at stage k, the features whose turn is below k are known.
    is_hidden = turns[:, None, :] >= np.arange(len(names) + 1)[:, None]
    measures = np.array([[name == own for own in model.booster.feature_of_code] for name in names])
    codes = np.where(is_hidden.reshape(-1, len(names)) @ measures, MISSING, word.codes)
    stages = word.take(np.zeros(len(codes), np.intp))._replace(codes=codes)
    changes = np.diff(model.log_probabilities(stages).log_ratio.reshape(len(turns), -1))
    values: list[float] = np.take_along_axis(changes, turns, axis=1).mean(axis=0).round(10).tolist()
    return values
