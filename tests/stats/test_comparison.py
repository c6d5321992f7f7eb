import json

import numpy as np
import polars as pl
import pytest
from scipy import stats

from talkbits.errors import TalkbitsError, TooFewDataError
from talkbits.stats.fitting import fit, fit_model, likelihood_ratio, variance_inflation
from tests.stats.peers import MODELS, pinned, speech

TABLE = speech()


def test_the_test_follows_from_lme4s_deviances():
    smaller, larger = (pinned("models")[formula]["deviance"] for formula in MODELS[:2])
    chi_square, df, p = fit(TABLE, *MODELS[:2]).tests["model1", "model2"]
    assert (chi_square, df) == (pytest.approx(smaller - larger, abs=1e-4), 6)
    assert np.log(p) == pytest.approx(stats.chi2.logsf(smaller - larger, 6))


@pytest.mark.parametrize(
    ("smaller", "larger", "df"),
    [
        ("s", "scale(s) + x", 1),
        ("I(s + x)", "s + x", 1),
        ("s", "0 + kind + s:kind", 4),
        ("s", "s + (1 | token)", 1),
        ("(1 + s || speaker)", "(1 + s | speaker)", 1),
        ("(1 | speaker:session)", "(1 | speaker/session)", 1),
        ("(1 | speaker)", "(0 + kind | speaker)", 5),
        ("s", "x + kind", None),
        ("s", "I(s^2) + x", None),
        ("s + (1 | speaker)", "s + x + (1 | token)", None),
        ("(1 + s | speaker)", "s + x + (1 + s || speaker)", None),
        ("(1 + s || speaker)", "x + (1 + scale(s) || speaker)", None),
        ("s + x", "s + (1 + x | speaker)", None),
    ],
)
def test_only_nested_models_are_tested(smaller, larger, df):
    comparison = fit(speech(n=5000), f"y ~ {larger}", f"y ~ {smaller}")
    assert {pair: test.df for pair, test in comparison.tests.items()} == (
        {("model2", "model1"): df} if df else {}
    )
    if not df:
        with pytest.raises(TalkbitsError, match="not nested"):
            likelihood_ratio(*comparison.models[::-1])


def test_formulas_share_their_rows():
    first, second = fit(TABLE, "y ~ s", "y ~ s + gappy").models
    assert first.n == second.n == TABLE["gappy"].count()
    assert first.deviance == pytest.approx(fit_model(TABLE.drop_nulls("gappy"), "y ~ s").deviance)


def test_other_rows_responses_or_values_are_refused():
    smaller = fit_model(TABLE.head(1000), "y ~ s")
    for table, formula in [
        (TABLE, "y ~ s + x"),
        (TABLE.tail(1000), "y ~ s + x"),
        (TABLE.head(1000), "noise ~ s + x"),
    ]:
        with pytest.raises(TalkbitsError, match="or responses differ"):
            likelihood_ratio(smaller, fit_model(table, formula))
    with pytest.raises(TalkbitsError, match="not nested"):
        likelihood_ratio(smaller, fit_model(TABLE.head(1000).with_columns(s="noise"), "y ~ s + x"))
    with pytest.raises(TooFewDataError, match="adds nothing"):
        likelihood_ratio(smaller, fit_model(TABLE.head(1000), "y ~ s + scale(s)"))
    assert "AIC cannot be compared" in str(fit(TABLE, "y ~ s", "noise ~ s + x"))


def test_variance_inflation_is_the_inverse_correlations_diagonal():
    names = ["y", "s", "gappy", "final"]
    expected = np.linalg.inv(np.corrcoef(TABLE.select(names).drop_nulls().to_numpy().T)).diagonal()
    assert list(variance_inflation(TABLE, names).values()) == pytest.approx(expected)
    found = variance_inflation(TABLE.with_columns(twice=2 * pl.col("s"), one=1), ["y", "s", "twice", "one"])
    assert found["s"] == found["twice"] == found["one"] == np.inf
    assert found["y"] == pytest.approx(1 / (1 - np.corrcoef(TABLE["y"], TABLE["s"])[0, 1] ** 2))


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_the_command_prints_lme4s_numbers(suffix, tmp_path, talkbits_cli):
    path = tmp_path / f"table.{suffix}"
    getattr(TABLE, f"write_{suffix}")(path)
    formulas = [MODELS[0], MODELS[2]]
    printed = json.loads(talkbits_cli("fit", path, *formulas, "--json").stdout)
    for model, formula in zip(printed, formulas, strict=True):
        theirs = pinned("models")[formula]
        assert (model["formula"], model["n"], model["converged"]) == (formula, 1500, True)
        assert (model["deviance"], model["aic"]) == pytest.approx((theirs["deviance"], theirs["aic"]))
        assert [model["terms"][term]["se"] for term in theirs["terms"]] == pytest.approx(
            theirs["se"], abs=1e-4
        )
    assert [test["against"] for test in printed[1]["tests"]] == ["model1"]
    assert "model2 over model1" in talkbits_cli("fit", path, *formulas).stdout
    assert "Left out 89 of 1,500 rows" in talkbits_cli("fit", path, "y ~ gappy", "--json").stderr


def test_the_command_names_the_file_and_the_fault(tmp_path, talkbits_cli):
    TABLE.write_csv(tmp_path / "table.csv")
    outcome = talkbits_cli("fit", tmp_path / "table.csv", "y ~ surprisal")
    assert outcome.status == 1
    assert "table.csv: The table has no column 'surprisal'" in outcome.stderr
