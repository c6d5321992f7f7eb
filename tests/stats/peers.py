"""Seeded data, and what R makes of them. `python -m tests.stats.peers` pins R's answers anew."""

import json
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import polars as pl

PINNED = Path(__file__).with_name("pinned.json")

MODELS = [
    "y ~ s + (1 | speaker)",
    "y ~ s + x + (1 + s | speaker) + (1 + s | token)",
    "y ~ s * kind + (1 + s || speaker) + (1 + s || token)",
    "y ~ x:kind + final + (1 | speaker) + (1 | token) + (1 | session)",
    "y ~ 0 + kind + kind:final + (1 | speaker/session)",
    "y ~ s + (1 + kind | speaker) + (0 + s | token)",
    "y ~ s + (1 + s + x | token) + (1 | speaker:session)",
    "log(duration) ~ scale(log(gappy)) * scale(s) + I(x^2) + (1 + scale(s) | speaker) + (1 | token)",
    "y ~ s + I(2 * s) + x + factor(session) + (1 | token)",
    "noise ~ s + (1 + s | speaker) + (1 | token)",
    "y ~ s * kind + log10(gappy)",
]

SPARSE_MODEL = "y ~ s * kind + (1 + s | speaker) + (1 + s | token)"
SPARSE_SIZES = {"seed": 3, "n": 6000, "speakers": 300, "tokens": 1500}

RIGHT_SIDES = [
    "kind * final * x",
    "x:kind",
    "kind:x + x",
    "kind:final",
    "0 + x + kind + final",
    "0 + x:kind + final",
    "final:kind - 1",
    "-1 + final",
    "0 + kind + 1",
    "kind / x",
    "(kind + final) / x",
    "kind / final / x",
    "(s + x + kind + final)^2 - s:x",
    "(s + kind) * (x + final)",
    "x:s + kind:x:s + kind:x",
    "s + (x - s) - (kind - 1)",
    "kind * final - kind",
    "factor(session):x + as.factor(half)",
    "log(x^2+1) + I(-x^2/2*s) + sqrt(duration) + log1p(duration) + I(100000*s - 0.0001)",
    "scale(gappy) + scale(x, scale=FALSE) + scale(s, center = FALSE) + exp(x) + abs(x) + log2(duration)",
    "`two words` * kind + `s` + log(`two words`)",
]


def speech(seed=1, n=1500, speakers=14, tokens=60):
    """Crossed speakers and Zipfian words, each with an intercept and a slope."""
    random = np.random.RandomState(seed)
    speaker, session = random.randint(speakers, size=n), random.randint(4, size=n)
    shares = 1 / np.arange(1, tokens + 1)
    token = random.choice(tokens, n, p=shares / shares.sum())
    kind = random.randint(3, size=n)
    s, x = random.normal(6, 2, n) + random.normal(size=tokens)[token], random.normal(size=n)
    y = 0.1 * s + 0.2 * kind + random.normal(size=n) + random.normal(0, 0.3, (speakers, 4))[speaker, session]
    y += random.normal(0, 0.4, (speakers, 3))[speaker, kind] + 0.3 * session
    for codes, count in [(speaker, speakers), (token, tokens)]:
        y += (random.normal(0, [0.7, 0.2, 0.3], (count, 3))[codes] * np.c_[np.ones(n), s - 6, x]).sum(axis=1)
    gappy = pl.Series(random.lognormal(size=n)).scatter(np.arange(0, n, 17), None)
    return pl.DataFrame(
        {
            "y": y,
            "duration": pl.Series(np.exp(y / 4)).scatter(np.arange(5, n, 23), None),
            "noise": random.normal(size=n),
            "s": s,
            "x": x,
            "gappy": gappy,
            "two words": random.uniform(1, 2, n),
            "kind": np.array(["verb", "adjective", "noun"])[kind],
            "final": random.uniform(size=n) < 0.3,
            "half": session / 2,
            "session": session,
            "speaker": [f"s{code}" for code in speaker],
            "token": [f"w{code}" for code in token],
        }
    )


def curves():
    """Even, long-tailed (with more values than mgcv has knots), discrete and straight."""
    random = np.random.RandomState(2)
    xs = [random.uniform(0, 10, 300), random.lognormal(1, 1, 6000), random.poisson(8, 900) * 1.0]
    pairs = [(x, np.sin(x) + random.normal(0, 0.5, len(x))) for x in xs]
    return [*pairs, (xs[0], xs[0] + random.normal(size=300))]


_MODELS = """
suppressMessages(library(lmerTest))
table$session <- factor(table$session)
answer <- sapply(given, simplify = FALSE, function(text) {
  mixed <- grepl("|", text, fixed = TRUE)
  control <- lmerControl(optimizer = "bobyqa", optCtrl = list(rhoend = 1e-9))
  fit <- if (mixed) lmer(as.formula(text), table, REML = FALSE, control = control) else lm(text, table)
  found <- coef(summary(fit))
  spreads <- if (mixed) as.data.frame(VarCorr(fit))
  list(n = nobs(fit), deviance = -2 * c(logLik(fit)), aic = AIC(fit), sigma = sigma(fit),
       singular = mixed && isSingular(fit), terms = I(rownames(found)), estimate = I(found[, 1]),
       se = I(found[, 2]), p = I(found[, ncol(found)]), df = I(if (mixed) found[, 3] else df.residual(fit)),
       sd = I(c(sort(spreads$sdcor[is.na(spreads$var2) & spreads$grp != "Residual"]), numeric())),
       correlations = I(c(sort(spreads$sdcor[!is.na(spreads$var2)]), numeric())),
       fitted = unname(head(fitted(fit), 5)))
})
"""

_MATRICES = """
answer <- sapply(given, simplify = FALSE, function(text) {
  columns <- model.matrix(as.formula(paste("y ~", text)), table)
  list(names = I(colnames(columns)), sums = I(c(cos(seq_len(nrow(columns))) %*% columns)))
})
"""

_SMOOTH = """
fit <- mgcv::gam(y ~ s(x), data = table)
x <- seq(quantile(table$x, 0.01), quantile(table$x, 0.99), length.out = 25)
found <- predict(fit, data.frame(x), se.fit = TRUE)
answer <- list(x = x, fit = c(found$fit), se = c(found$se.fit), edf = sum(fit$edf) - 1)
"""


def ask_r(code, table, given=()):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        table.write_csv(folder / "table.csv")
        (folder / "given.json").write_text(json.dumps(list(given)))
        (folder / "ask.R").write_text(
            'table <- read.csv("table.csv", check.names = FALSE)\n'
            "if (!is.null(table$final)) table$final <- as.logical(table$final)\n"
            f'given <- jsonlite::fromJSON("given.json")\n{code}\n'
            'jsonlite::write_json(answer, "answer.json", digits = I(11), auto_unbox = TRUE)\n'
        )
        done = subprocess.run(["Rscript", "ask.R"], cwd=folder, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return json.loads((folder / "answer.json").read_text())


def lme4(table, formulas):
    return ask_r(_MODELS, table, formulas)


def mgcv(x, y):
    return ask_r(_SMOOTH, pl.DataFrame({"x": x, "y": y}))


def pinned(topic):
    return json.loads(PINNED.read_text())[topic]


if __name__ == "__main__":
    answers = {
        "models": lme4(speech(), MODELS) | lme4(speech(**SPARSE_SIZES), [SPARSE_MODEL]),
        "matrices": ask_r(_MATRICES, speech(), RIGHT_SIDES),
        "smooths": {str(index): mgcv(*pair) for index, pair in enumerate(curves())},
    }
    topics = (
        f'"{topic}": {{\n'
        + ",\n".join(f" {json.dumps(k)}: {json.dumps(v)}" for k, v in cases.items())
        + "\n}"
        for topic, cases in answers.items()
    )
    PINNED.write_text("{" + ",\n".join(topics) + "}\n")
