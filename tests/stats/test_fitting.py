import json
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import polars as pl
import pytest

import talkbits
from talkbits.errors import TalkbitsError, TooFewDataError
from talkbits.stats import coupling, equations, fitting, optimise
from talkbits.stats.fitting import fit, fit_model
from tests.stats.peers import MODELS, SPARSE_MODEL, SPARSE_SIZES, lme4, pinned, speech

TABLE = speech()
MAXIMAL = "y ~ s + x + (1 + s | speaker) + (1 + s | token)"


def column(model, name):
    return [getattr(term, name) for term in model.terms.values()]


def assert_agrees(model, theirs, df_within=0.005):
    assert (model.n, list(model.terms), model.singular) == (theirs["n"], theirs["terms"], theirs["singular"])
    assert model.converged
    assert (model.deviance, model.aic) == pytest.approx((theirs["deviance"], theirs["aic"]), abs=1e-4)
    assert column(model, "estimate") == pytest.approx(theirs["estimate"], abs=1e-4)
    assert column(model, "se") == pytest.approx(theirs["se"], abs=1e-4)
    assert np.allclose(column(model, "df"), theirs["df"], rtol=df_within)
    assert column(model, "p") == pytest.approx(theirs["p"], abs=df_within / 10)
    assert model.sigma == pytest.approx(theirs["sigma"], abs=1e-4)
    assert sorted(sd for t in model.random for sd in t.sd.values()) == pytest.approx(theirs["sd"], abs=1e-3)
    assert model.fitted[:5] == pytest.approx(theirs["fitted"], abs=1e-3)
    if not model.singular:
        correlations = sorted(r for term in model.random for r in term.correlations.values())
        assert correlations == pytest.approx(theirs["correlations"], abs=2e-3)


@pytest.mark.parametrize("formula", MODELS)
def test_agrees_with_pinned_lme4(formula):
    assert_agrees(fit_model(TABLE, formula), pinned("models")[formula])


@pytest.mark.parametrize("backfitted", [False, True])
@pytest.mark.parametrize("formula", MODELS[:-1])
def test_the_methods_for_large_models_agree_too(formula, backfitted, monkeypatch):
    monkeypatch.setattr(equations, "MOST_WORK_WHEN_SMALL", -1)
    monkeypatch.setattr(coupling, "DENSE_SHARE", 0.9)
    if backfitted:
        monkeypatch.setattr(fitting, "WORTHWHILE_WIDTH", 1)
        monkeypatch.setattr(fitting, "_TOLERANCE_PER_LEVEL", 1e-9)
    assert_agrees(fit_model(TABLE, formula), pinned("models")[formula], df_within=0.05)


def test_agrees_with_pinned_lme4_on_a_sparse_design():
    model = fit_model(speech(**SPARSE_SIZES), SPARSE_MODEL)
    assert_agrees(model, pinned("models")[SPARSE_MODEL], df_within=0.02)


def test_agrees_with_live_lme4_on_ami(program, data):
    program("Rscript")
    words = talkbits.read(data / "ami.tar.xz")
    table = words.filter(pl.col("kind") == "content", pl.col("duration").is_between(0.01, 2)).gather_every(40)
    table = table.select("duration", "speaker", "token", session=0, letters=pl.col("token").str.len_chars())
    formula = "log(duration) ~ log(letters) + (1 + log(letters) | speaker) + (1 | token)"
    assert_agrees(fit_model(table, formula), lme4(table, [formula])[formula], df_within=0.02)


def plain_deviance(table, covariances):
    """Of y ~ s with an intercept and a slope by each group, from the rows' full covariance."""
    columns, y, n = np.c_[np.ones(table.height), table["s"]], table["y"].to_numpy(), table.height
    covariance = np.eye(n)
    for group, relative in covariances.items():
        labels = table[group].to_numpy()
        covariance += (labels[:, None] == labels) * (columns @ relative @ columns.T)
    root = np.linalg.cholesky(covariance)
    squares = np.linalg.lstsq(np.linalg.solve(root, columns), np.linalg.solve(root, y))[1][0]
    return 2 * np.log(root.diagonal()).sum() + n * (1 + np.log(2 * np.pi * squares / n))


@pytest.mark.parametrize("seed", range(12))
def test_no_nearby_covariance_is_better_even_at_the_boundary(seed):
    table = speech(seed, n=90, speakers=5, tokens=9)
    table = table.with_columns(y=pl.col("noise") + seed % 3 * pl.col("y") / 2)
    model = fit_model(table, "y ~ s + (s | speaker) + (s | token)")
    found = {
        group: term.covariance / model.sigma**2
        for group, term in zip(["speaker", "token"], model.estimates.random, strict=True)
    }
    assert model.converged
    assert plain_deviance(table, found) == pytest.approx(model.deviance, abs=1e-5)
    random = np.random.default_rng(seed)
    for group in [*found] * 15:
        sizes, axes = np.linalg.eigh(found[group])
        root = axes * np.sqrt(sizes.clip(0)) + random.normal(size=(2, 2)) * [[0.02], [0.003]]
        assert plain_deviance(table, found | {group: root @ root.T}) > model.deviance - 1e-5


def test_leaves_a_singular_start():
    flat = fit_model(TABLE.with_columns(y=pl.col("noise")), MAXIMAL)
    assert flat.singular
    assert_agrees(fit_model(TABLE, MAXIMAL, start=flat), pinned("models")[MAXIMAL])


def test_a_lesser_maximum_on_the_boundary_is_passed_over(monkeypatch):
    table, formula = speech(11, n=30, speakers=4, tokens=6), "y ~ s + (s | speaker) + (s | token)"
    best = fit_model(table, formula)
    monkeypatch.setattr(fitting, "confirm_singular", lambda optimum, *_, **__: optimum)
    assert best.deviance < fit_model(table, formula).deviance - 1


def test_a_start_saves_iterations():
    first = fit_model(TABLE, MAXIMAL)
    assert fit_model(TABLE, MAXIMAL, start=first).iterations == 0 < first.iterations


def test_units_and_row_order_do_not_matter():
    plain = fit_model(TABLE, MAXIMAL)
    moved = TABLE.with_columns(pl.col("y") * 1e6 + 1e9, pl.col("s") * 1e-5 + 0.1, pl.col("x") + 1e5).reverse()
    other = fit_model(moved, MAXIMAL)
    assert other.deviance - 2 * other.n * np.log(1e6) == pytest.approx(plain.deviance, abs=1e-5)
    assert column(other, "t")[1:] == pytest.approx(column(plain, "t")[1:], rel=1e-5)
    assert column(other, "df")[1:] == pytest.approx(column(plain, "df")[1:], rel=1e-4)
    assert other.residuals[::-1] / 1e6 == pytest.approx(plain.residuals, abs=1e-5)


@pytest.mark.parametrize("spread", [0.3, 30, 3000])
def test_a_balanced_layout_has_its_textbook_answer(spread):
    random = np.random.default_rng(0)
    y = random.normal(size=(20, 1)) * spread + random.normal(size=(20, 30))
    model = fit_model(pl.DataFrame({"y": y.ravel(), "g": np.arange(600) // 30}), "y ~ (1 | g)")
    within = y.var(axis=1, ddof=1).mean()
    assert model.converged
    assert model.sigma**2 == pytest.approx(within, rel=1e-4)
    assert model.random[0].sd["(Intercept)"] ** 2 == pytest.approx(
        y.mean(axis=1).var() - within / 30, rel=1e-3
    )
    assert model.terms["(Intercept)"].df == pytest.approx(20, rel=1e-3)


def test_a_model_may_have_no_fixed_effect():
    assert fit_model(TABLE, "y ~ 0").deviance == pytest.approx(
        1500 * (1 + np.log(2 * np.pi * (TABLE["y"] ** 2).mean()))
    )
    model = fit_model(TABLE, "y ~ 0 + (1 | speaker) + (1 | token)")
    assert (model.terms, model.parameters, model.converged) == ({}, 3, True)


def test_threads_give_the_same_results():
    with ThreadPoolExecutor(4) as pool:
        threaded = list(pool.map(lambda formula: fit_model(TABLE, formula).deviance, MODELS))
    assert threaded == pytest.approx([pinned("models")[formula]["deviance"] for formula in MODELS], abs=1e-4)


def test_pandas_and_categoricals_give_the_same_results():
    pandas = pytest.importorskip("pandas")
    formula = "y ~ gappy + kind + final + (1 | speaker)"
    frame = pandas.DataFrame(TABLE.to_dict(as_series=False)).astype({"speaker": "category"})
    categorical = TABLE.with_columns(pl.col("kind", "speaker").cast(pl.Categorical))
    expected = talkbits.fit(TABLE, formula).to_json()
    assert fit(frame, formula).to_json() == expected == fit(categorical, formula).to_json()


def test_the_interval_matches_the_p_value():
    term = fit_model(TABLE, MAXIMAL).terms["s"]
    assert min(term.interval(1 - term.p), key=abs) == pytest.approx(0, abs=1e-9)


def test_rows_without_a_finite_value_are_counted():
    table = TABLE.with_columns(TABLE["two words"].clone().scatter([0, 1, 2], [0.0, -1.0, float("inf")]))
    table = table.with_columns(table["speaker"].clone().scatter([2, 3], None))
    model = fit_model(table, "y ~ scale(log(`two words`)) + (1 | speaker)")
    assert (model.n, model.missing) == (1496, {"scale(log(`two words`))": 3, "speaker": 2})
    assert model.fitted + model.residuals == pytest.approx(table["y"].filter(model.rows).to_numpy())
    assert "Left out 4 of 1,500 rows" in str(model)


def test_singular_unconverged_and_rank_deficient_fits_say_so(monkeypatch):
    singular = fit_model(TABLE, "noise ~ s + I(2 * s) + (1 + s | speaker) + (1 + s | token)")
    assert "Singular fit" in str(singular)
    assert singular.dropped == ("I(2 * s)",)
    assert json.loads(json.dumps(singular.to_json(), allow_nan=False))["singular"]
    monkeypatch.setattr(optimise, "MOST_ITERATIONS", 1)
    comparison = fit(TABLE, "y ~ s", MAXIMAL)
    assert "NOT CONVERGED" in str(comparison)
    assert not comparison.tests


@pytest.mark.parametrize(
    ("table", "formula", "message"),
    [
        (TABLE.clear(), "y ~ s", "0 of the table's 0 rows"),
        (TABLE.with_columns(s=None), "y ~ s", "s is missing or not finite in 1,500"),
        (TABLE.head(3), "y ~ s + x", "too few for 3 fixed"),
        (TABLE.with_columns(speaker=pl.lit("a")), "y ~ (1 | speaker)", "only one speaker"),
        (TABLE.head(20), "y ~ (s | token)", "random effects by token"),
        (TABLE.with_columns(kind=pl.lit("a")), "y ~ kind", "kind has the same value"),
        (TABLE.with_columns(s=0.1), "y ~ (s | token)", "slope of s by token"),
        (TABLE.with_columns(s=0.1), "y ~ scale(s)", "does not vary"),
        (TABLE.with_columns(y=0.1), "y ~ s + (1 | token)", "y is constant"),
        (TABLE.with_columns(y=2 * pl.col("s")), "y ~ s", "determine it exactly"),
        (TABLE, "half ~ s + (1 | session)", "determine it exactly"),
    ],
)
def test_too_few_data(table, formula, message):
    with pytest.raises(TooFewDataError, match=message):
        fit(table, formula)


@pytest.mark.parametrize("unit", [1e-200, 1e200])
@pytest.mark.parametrize("formula", ["y ~ s", "s ~ x", "y ~ (s | token)"])
def test_extreme_units_are_refused(formula, unit):
    with pytest.raises(TalkbitsError, match="Rescale it"):
        fit(TABLE.with_columns(pl.col("s") * unit), formula)


def test_a_model_too_large_is_refused():
    rows = np.arange(40_000)
    table = pl.DataFrame({"y": np.cos(rows), "a": rows % 13_000, "b": rows // 3, "c": rows % 30})
    for formula, message in [
        ("y ~ (1 | a) + (1 | b)", "13,000 random effects"),
        ("y ~ factor(a)", "more than 2,000 columns"),
        ("y ~ (factor(a) | c)", "more than 2,000 columns"),
    ]:
        with pytest.raises(TalkbitsError, match=message):
            fit(table, formula)
