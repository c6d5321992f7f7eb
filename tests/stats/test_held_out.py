import numpy as np
import polars as pl
import pytest
from scipy import stats

from talkbits.errors import TalkbitsError, TooFewDataError
from talkbits.stats.fitting import fit_model
from tests.stats.peers import speech

TABLE = speech(n=700, tokens=150)
NEW = TABLE.filter(pl.col("speaker").is_in(["s0", "s1", "s2"]))
OLD = TABLE.join(NEW, "speaker", "anti")


def intercept_and_slope(rows):
    return np.c_[np.ones(rows.height), (rows["s"] - OLD["s"].mean()) / OLD["s"].std()]


def test_equals_the_plain_normal_density():
    model = fit_model(OLD, "y ~ scale(s) + (1 + scale(s) | speaker) + (1 + scale(s) | token)")
    coefficients = np.array([term.estimate for term in model.terms.values()])
    by_speaker, by_token = (term.covariance for term in model.estimates.random)
    assert not set(NEW["token"]) <= set(OLD["token"])
    found = model.held_out_log_likelihood(NEW)
    assert found.height == 3
    for speaker, n, log_likelihood in found.rows():
        rows = NEW.filter(speaker=speaker)
        columns = intercept_and_slope(rows)
        mean, covariance = (
            columns @ coefficients,
            columns @ by_speaker @ columns.T + model.sigma**2 * np.eye(n),
        )
        for index, token in enumerate(rows["token"]):
            if (seen := (OLD["token"] == token).to_numpy()).any():
                mode = by_token @ intercept_and_slope(OLD)[seen].T @ model.residuals[seen] / model.sigma**2
                mean[index] += columns[index] @ mode
            else:
                covariance[index, index] += columns[index] @ by_token @ columns[index]
        assert log_likelihood == pytest.approx(stats.multivariate_normal(mean, covariance).logpdf(rows["y"]))


def test_least_squares_gives_its_own_deviance_back():
    model = fit_model(OLD, "y ~ gappy + kind")
    found = model.held_out_log_likelihood(OLD.with_columns(pl.col("kind").cast(pl.Categorical)))
    assert (found["n"].sum(), -2 * found["log_likelihood"].sum()) == (model.n, pytest.approx(model.deviance))


def test_seen_speakers_and_unseen_categories_are_refused():
    model = fit_model(OLD, "y ~ kind + (1 | speaker)")
    with pytest.raises(TalkbitsError, match="is not held out"):
        model.held_out_log_likelihood(TABLE)
    with pytest.raises(TooFewDataError, match="kind is 'adverb' in the new rows"):
        model.held_out_log_likelihood(NEW.with_columns(kind=pl.lit("adverb")))
