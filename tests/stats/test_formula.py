import contextlib

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from talkbits.errors import TalkbitsError
from talkbits.stats.design import Design
from talkbits.stats.fitting import fit_model
from talkbits.stats.formula import parse_formula
from talkbits.stats.syntax import parse_tree
from talkbits.stats.variables import Variables, usable_rows
from tests.stats.peers import RIGHT_SIDES, pinned, speech

TABLE = speech()


@pytest.mark.parametrize("right", RIGHT_SIDES)
def test_columns_are_those_of_r(right):
    formula, variables = parse_formula(f"y ~ {right}"), Variables(TABLE)
    rows, _ = usable_rows(variables, formula.variables())
    design = Design.learn(formula, variables, rows)
    columns, theirs = design.columns(formula.fixed), pinned("matrices")[right]
    assert [design.name(column) for column in columns] == theirs["names"]
    sums = np.cos(np.arange(rows.sum()) + 1) @ design.matrix(columns, variables, rows)
    assert sums == pytest.approx(theirs["sums"], rel=1e-8, abs=1e-8)


def test_levels_follow_the_dictionary_or_the_enum():
    labels = ["zebra", "Bee", "éclair", "ant", "bee"]
    table = TABLE.with_columns(f=pl.Series(labels * 300))
    assert list(fit_model(table, "y ~ 0 + f").terms) == ["fant", "fbee", "fBee", "féclair", "fzebra"]
    ordered = table.with_columns(pl.col("f").cast(pl.Enum(["unused", *labels])))
    assert list(fit_model(ordered, "y ~ f").terms)[1:] == [f"f{label}" for label in labels[1:]]


def test_a_level_seen_only_in_dropped_rows_is_no_reference():
    table = TABLE.with_columns(y=pl.when(pl.col("kind") != "adjective").then("y"))
    assert list(fit_model(table, "y ~ kind").terms) == ["(Intercept)", "kindverb"]


def test_a_flag_that_is_never_set_is_dropped():
    assert fit_model(TABLE.with_columns(final=False), "y ~ final").dropped == ("finalTRUE",)


def test_groups_that_would_paste_alike_stay_apart():
    table = TABLE.with_columns(a=pl.Series(["p:q", "p"] * 750), b=pl.Series(["r", "q:r"] * 750))
    assert fit_model(table, "y ~ (1 | a:b)").random[0].levels == 2


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("s + x", "has no response"),
        ("y ~ s +", "a column name at its end"),
        ("y ~ two words", "backticks"),
        ("y ~ (s + x", "closing bracket"),
        ("y ~ s + 1 | speaker", "brackets around its random term"),
        ("y ~ s * (1 | speaker)", "Add each random term with"),
        ("y ~ (0 | speaker)", "has no effect"),
        ("y ~ (1 | speaker + token)", "after the bar"),
        ("y ~ s + 2", "inside I"),
        ("y ~ s / 1", "inside I"),
        ("y ~ s^2", r"I\(s\^2\)"),
        ("y ~ y + s", "on both sides"),
        ("y ~ speakr", "Did you mean 'speaker'"),
        ("y ~ poly(s, 2)", "A formula may use"),
        ("y ~ offset(s)", "A formula may use"),
        ("y ~ log(s, 2)", "takes one argument"),
        ("y ~ scale(s, 0)", "the only options"),
        ("y ~ __import__('os')", "needs a column name"),
        ("kind ~ s", "row 1 holds the text"),
        ("y ~ " + "(" * 5000 + "s", "nested too deeply"),
        ("y ~ " + "*".join("abcdefghijklmnopqrstuvwx"), "more than 2,000 terms"),
    ],
    ids=lambda text: text[:25],
)
def test_a_faulty_formula_names_its_fault(formula, message):
    with pytest.raises(TalkbitsError, match=message):
        fit_model(TABLE, formula)


def test_measurements_with_a_stray_cell_are_not_fitted_as_categories():
    table = TABLE.with_columns(TABLE["s"].round(1).cast(pl.String).scatter(7, "n/a"))
    with pytest.raises(TalkbitsError, match="looks like numbers but holds text such as 'n/a'"):
        fit_model(table, "y ~ s")
    assert len(fit_model(table, "y ~ factor(s)").terms) == table["s"].n_unique()


_PIECES = st.recursive(
    st.sampled_from(["s", "x", "kind", "final", "session", "0", "1", "2", "TRUE"]),
    lambda inner: (
        st.builds("{}{}{}".format, inner, st.sampled_from([*"++-*:/^|=~", "||"]), inner)
        | st.builds("{}({})".format, st.sampled_from(["", "", "-", "log", "scale", "factor", "I"]), inner)
    ),
    max_leaves=6,
)


@settings(max_examples=400)
@given(_PIECES)
def test_any_formula_prints_as_itself_and_is_fitted_or_refused(right):
    tree = parse_tree(f"y ~ {right}")
    assert parse_tree(str(tree)) == tree
    with contextlib.suppress(TalkbitsError):
        assert np.isfinite(fit_model(TABLE.head(80), str(tree)).deviance)
