"""Mixed models beside lme4 and mixedlm, and the smooth beside mgcv, on AMI's content words."""

import json
import shutil
from importlib.util import find_spec

import numpy as np
import polars as pl

import talkbits
from benchmarks.harness import TALKBITS, Row, Timing, time_command, time_python

LAGS = (-3, -2, -1, 1, 2, 3)
CONTROLS = [("frequency", 0), ("letters", 0)]
CONTROLS += [(name, lag) for name in ("frequency", "letters", "y") for lag in LAGS]
FORMULA = f"y ~ {' + '.join(f'c{index}' for index in range(len(CONTROLS)))} + s + (1 + s | speaker) + (1 + s | token)"

LME4 = """
given <- commandArgs(TRUE); table <- read.csv(given[1]); invisible(loadNamespace("lme4"))
seconds <- system.time(fit <- lme4::lmer(as.formula(given[2]), table, REML = FALSE))[["elapsed"]]
cat(sprintf("%.10f", c(seconds, deviance(fit), coef(summary(fit))[, 1:2])))
"""
MGCV = """
table <- read.csv(commandArgs(TRUE)[1]); invisible(loadNamespace("mgcv"))
seconds <- system.time(fit <- mgcv::gam(y ~ s(s), data = table))[["elapsed"]]
grid <- seq(quantile(table$s, 0.01), quantile(table$s, 0.99), length.out = 200)
cat(sprintf("%.10f", c(seconds, predict(fit, data.frame(s = grid)))))
"""


def run(bench):
    ami = content_words(talkbits.read(bench.data / "ami.tar.xz"))
    if bench.size == "tenfold":
        copies = pl.concat(ami.with_columns(pl.col("speaker") + 1000 * copy) for copy in range(10))
        yield from mixed_models(bench, copies, "AMI ten times")
        yield from smooths(bench, copies, "AMI ten times", beside_mgcv=False)
    elif bench.size == "real":
        # lme4 takes minutes on the whole corpus.
        yield from mixed_models(bench, ami.head(15_000), "part of AMI", "lme4")
        yield from mixed_models(bench, ami, "AMI", "mixedlm")
        yield from smooths(bench, ami, "AMI", beside_mgcv=True)
    else:
        yield from mixed_models(bench, ami.gather_every(100), "a sample of AMI", "lme4", "mixedlm")
        yield from smooths(bench, ami.gather_every(100), "a sample of AMI", beside_mgcv=True)


def content_words(words):
    """A table shaped like the duration study's, from plain counts, so that no language model is needed."""
    words = words.with_columns(previous=pl.col("token").shift()).with_columns(
        s=-(pl.len().over("previous", "token") / pl.len().over("previous")).log(2),
        frequency=pl.len().over("token").log(),
        letters=pl.col("token").str.len_chars(),
        y=pl.col("duration").clip(0.01, 2).log(),
    )
    controls = {f"c{index}": pl.col(name).shift(lag) for index, (name, lag) in enumerate(CONTROLS)}
    return (
        words.with_columns(**controls)
        .filter(pl.col("kind") == "content", pl.col("duration").is_between(0, 2, closed="right"))
        .select("y", "s", *controls, pl.col("speaker", "token").rank("dense"))
        .drop_nulls()
    )


def mixed_models(bench, table, name, *peers):
    path, feature = bench.scratch / "model.parquet", "Mixed model, 22 terms, crossed slopes"
    table.write_parquet(path)
    name += f" ({table.height:,} rows, {table['speaker'].n_unique():,} speakers)"
    ours = time_python(prepare_fit, path)
    yield Row(feature, name, "Python", ours, "with Satterthwaite's tests")
    command = time_command([*TALKBITS, "fit", path, FORMULA, "--json"])
    yield Row(feature, name, "command", command, f"converged: {json.loads(command.value)[0]['converged']}")
    deviance, *estimates = ours.value
    if "lme4" in peers and shutil.which("Rscript"):
        theirs = time_r(bench, LME4, table, FORMULA)
        remark = f"deviance {theirs.value[0] - deviance:+.4f} from ours; "
        remark += f"estimates and errors within {np.abs(theirs.value[1:] - estimates).max():.1g}"
        yield Row(feature, name, "lme4", theirs, remark)
    if "mixedlm" in peers and find_spec("mixedlm"):
        theirs = time_python(prepare_mixedlm, path)
        yield Row(feature, name, "mixedlm", theirs, f"deviance {theirs.value - deviance:+.4f} from ours")


def smooths(bench, table, name, *, beside_mgcv):
    path, name, table = (
        bench.scratch / "smooth.parquet",
        f"{name} ({table.height:,} rows)",
        table.select("s", "y"),
    )
    table.write_parquet(path)
    ours = time_python(prepare_smooth, path)
    yield Row("Smooth", name, "Python", ours)
    if beside_mgcv and shutil.which("Rscript"):
        theirs = time_r(bench, MGCV, table)
        distance = np.abs(theirs.value - ours.value).max() / table["y"].std()
        yield Row("Smooth", name, "mgcv", theirs, f"within {distance:.1g} SD of ours over the central 98%")


def time_r(bench, code, table, *arguments):
    """The fit alone, by R's clock, without starting R or reading the table."""
    table.write_csv(bench.scratch / "table.csv")
    (bench.scratch / "peer.R").write_text(code)
    whole = time_command(["Rscript", bench.scratch / "peer.R", bench.scratch / "table.csv", *arguments])
    seconds, *numbers = map(float, whole.value.split())
    return Timing(seconds, whole.peak_mb, np.array(numbers))


def prepare_fit(path):
    table, fit = pl.read_parquet(path), talkbits.fit

    def work():
        model = fit(table, FORMULA).model
        terms = model.terms.values()
        return [model.deviance, *(term.estimate for term in terms), *(term.se for term in terms)]

    return work


def prepare_mixedlm(path):
    import mixedlm
    import pandas

    table = pandas.DataFrame({column.name: column.to_numpy() for column in pl.read_parquet(path)})
    return lambda: float(mixedlm.lmer(FORMULA, table, REML=False).deviance)


def prepare_smooth(path):
    from talkbits.stats.smooth import smooth

    x, y = (column.to_numpy() for column in pl.read_parquet(path))
    grid = np.linspace(*np.quantile(x, [0.01, 0.99]), 200)
    return lambda: smooth(x, y).predict(grid)
