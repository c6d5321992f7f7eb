import numpy as np
import polars as pl
import pytest

from talkbits.errors import TalkbitsError, TooFewDataError
from talkbits.stats.smooth import smooth
from tests.stats.peers import curves, mgcv, pinned


def assert_agrees(x, y, theirs):
    curve = smooth(x, y)
    lower, upper = curve.band(theirs["x"])
    assert curve.predict(theirs["x"]) == pytest.approx(theirs["fit"], abs=0.002 * y.std())
    assert (upper - lower) / (2 * 1.959964) == pytest.approx(theirs["se"], rel=0.01)
    assert curve.edf == pytest.approx(theirs["edf"], abs=0.05)


@pytest.mark.parametrize("index", range(4))
def test_agrees_with_pinned_mgcv(index):
    assert_agrees(*curves()[index], pinned("smooths")[str(index)])


def test_agrees_with_live_mgcv_on_many_values(program):
    program("Rscript")
    random = np.random.default_rng(0)
    x = random.gamma(2, 3, 70_000)
    y = np.sin(x / 2) + random.normal(size=len(x))
    assert_agrees(x, y, mgcv(x, y))


def test_the_grid_holds_the_curve_and_a_straight_line_lies_beyond():
    x, y = curves()[0]
    curve = smooth(pl.Series([*x, None, 3.0]), pl.Series([*y, 1.0, float("inf")]))
    assert (curve.n, curve.grid[0], curve.grid[-1]) == (300, x.min(), x.max())
    assert curve.fit == pytest.approx(smooth(x, y).predict(curve.grid))
    assert np.allclose([curve.lower, curve.upper], curve.band(curve.grid))
    assert np.diff(curve.predict([11, 12, 13]), 2) == pytest.approx(0, abs=1e-8)


def test_units_do_not_matter():
    x, y = curves()[0]
    assert smooth(x * 1e3 + 1e9, y * 1e-6 + 5).fit - 5 == pytest.approx(smooth(x, y).fit * 1e-6, abs=1e-10)


def test_few_values_give_their_means_even_with_rounding_noise():
    random = np.random.default_rng(0)
    x = np.repeat([1.0, 2.0, 5.0], 200) + random.integers(5, size=600) * 1e-15
    curve = smooth(x, np.repeat([0, 3, 1], 200) + random.normal(0, 0.01, 600))
    assert curve.predict([1, 2, 5]) == pytest.approx([0, 3, 1], abs=0.01)
    assert curve.fit.max() < 4


@pytest.mark.parametrize("slope", [0, 2])
def test_exact_lines_stay_lines(slope):
    curve = smooth(np.arange(50), slope * np.arange(50))
    assert curve.fit == pytest.approx(slope * curve.grid, abs=1e-8)


def test_unusable_input_is_refused():
    for x in ([], [1, 1, 1, 1], [1, 2, 1, 2], [1, 2, 3]):
        with pytest.raises(TooFewDataError):
            smooth(x, np.arange(len(x)))
    for x in ([1, 2], list("abcde")):
        with pytest.raises(TalkbitsError, match="x and y must"):
            smooth(x, np.arange(5))
