"""An R script and its data, which refit our models in lme4 and say how far the results differ."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

import polars as pl

from talkbits.errors import TalkbitsError
from talkbits.files import PathLike, atomic_output
from talkbits.stats.formula import parse_formula
from talkbits.stats.model import FittedModel
from talkbits.stats.variables import Variables

SCRIPT_NAME, DATA_NAME = "refit.R", "refit-data.csv"
# R's reader turns the first into a line feed and stops at the second.
_UNREADABLE = {"\r": "\N{SYMBOL FOR CARRIAGE RETURN}", "\0": "\N{SYMBOL FOR NULL}"}

_HEAD = """\
# Refits talkbits' models with lme4, by maximum likelihood, and compares the results.
#
#     Rscript refit.R              every model; a large one can take many minutes
#     Rscript refit.R NAME...      only these
#
# Reads refit-data.csv and writes refit-estimates.csv, both beside this script. Each text cell of the
# data starts with an apostrophe, so that no spreadsheet takes a word for a number or a formula.

if (!l10n_info()[["UTF-8"]]) {
  for (locale in c("en_US.UTF-8", "C.UTF-8")) suppressWarnings(Sys.setlocale("LC_CTYPE", locale))
}
"""

_BODY = r"""
script <- sub("^--file=", "", grep("^--file=", commandArgs(), value = TRUE))
folder <- if (length(script)) dirname(gsub("~+~", " ", script[1], fixed = TRUE)) else getwd()
chosen <- commandArgs(trailingOnly = TRUE)
if (!length(chosen)) chosen <- names(models)
if (!all(chosen %in% names(models))) {
  stop("No model is named ", setdiff(chosen, names(models))[1], ". Choose from: ",
       toString(names(models)), call. = FALSE)
}

words <- read.csv(file.path(folder, "refit-data.csv"), colClasses = unname(columns), na.strings = "",
                  encoding = "UTF-8", check.names = FALSE)
names(words) <- names(columns)
for (column in names(columns)[columns == "character"]) words[[column]] <- sub("^'", "", words[[column]])

# As in talkbits, a value such as log(0) counts as missing and does not spoil its whole column.
scale <- function(x, ...) base::scale(replace(x, !is.finite(x), NA), ...)

refit <- function(model) {
  rows <- words[words[[model$rows]], , drop = FALSE]
  for (column in names(model$levels)) {
    rows[[column]] <- factor(rows[[column]], union(model$levels[[column]], rows[[column]]))
  }
  arguments <- list(as.formula(model$formula), data = quote(rows), subset = as.name(model$complete))
  if (!model$mixed) return(do.call(lm, arguments))
  control <- lme4::lmerControl(optCtrl = list(xtol_rel = 0, xtol_abs = 1e-7, ftol_abs = 1e-9))
  do.call(lme4::lmer, c(arguments, list(REML = FALSE, control = control)))
}

results <- NULL
for (name in chosen) {
  model <- models[[name]]
  fit <- refit(model)
  found <- coef(summary(fit))
  if (nobs(fit) != model$n || nrow(found) != length(model$estimate)) {
    stop(name, " has other rows or terms than in talkbits. Was the data file changed?", call. = FALSE)
  }
  deviance <- -2 * as.numeric(logLik(fit))
  cat(sprintf("%s: deviance %.3f here and %.3f in talkbits; estimates differ by at most %.2g\n",
              name, deviance, model$deviance, max(0, abs(found[, 1] - model$estimate))))
  if (!nrow(found)) next
  results <- rbind(results, data.frame(
    model = name, term = rownames(found), estimate = found[, 1], se = found[, 2], deviance = deviance,
    talkbits_estimate = model$estimate, talkbits_se = model$se, talkbits_deviance = model$deviance
  ))
  shown <- results
  for (text in c("model", "term")) shown[[text]] <- sub("^([-=+@\t\r])", "'\\1", shown[[text]])
  write.csv(shown, file.path(folder, "refit-estimates.csv"), row.names = FALSE, fileEncoding = "UTF-8")
}
cat(sprintf("Largest difference from talkbits: %.2g in estimates, %.2g in standard errors\n",
            max(0, abs(results$estimate - results$talkbits_estimate)),
            max(0, abs(results$se - results$talkbits_se))))
"""


class RModel(NamedTuple):
    name: str
    formula: str
    rows: str
    """A boolean column that selects the rows of the table that `fitted` was given, in the same order."""
    fitted: FittedModel


def write_r_handover(folder: PathLike, data: pl.DataFrame, models: Sequence[RModel]) -> Path:
    """Write `refit.R` and `refit-data.csv`, which holds the rows and columns in use. Returns the script."""
    models = [RModel(*model) for model in models]
    if not models or len({model.name for model in models}) < len(models):
        raise TalkbitsError("The R script needs at least one model, and a different name for each.")
    flags, entries = {}, []
    for number, model in enumerate(models, 1):
        selected, complete = _selection(data, model), model.rows
        flags[model.rows] = selected
        if selected.sum() != model.fitted.n:
            complete = f"complete_{number}"
            while complete in data.columns:
                complete += "_"
            flags[complete] = selected.clone().scatter(selected.arg_true(), model.fitted.rows)
        entries.append(f"  {_string(model.name)} = {_model_entry(model, complete)}")
    variables = Variables(data)
    trees = [parse_formula(model.formula).tree for model in models]
    used = {node.text: variables.labels(node) for tree in trees for node in tree.columns()}
    table = pl.DataFrame(used | flags).filter(pl.any_horizontal(flags.values()))
    table = pl.DataFrame([_exported(column) for column in table])
    kinds = {pl.String(): "character", pl.Boolean(): "logical"}
    columns = (f'  {_string(name)} = "{kinds.get(kind, "numeric")}"' for name, kind in table.schema.items())
    listing = "\ncolumns <- c(\n{}\n)\n\nmodels <- list(\n{}\n)\n".format(
        ",\n".join(columns), ",\n".join(entries)
    )
    script = Path(folder) / SCRIPT_NAME
    with atomic_output(script) as script_file, atomic_output(Path(folder) / DATA_NAME) as data_file:
        script_file.write_text(_HEAD + listing + _BODY, encoding="ascii")
        table.rename(_header).write_csv(data_file, include_bom=True)
    return script


def _selection(data: pl.DataFrame, model: RModel) -> pl.Series:
    if data.schema.get(model.rows) != pl.Boolean:
        raise TalkbitsError(f"The rows of {model.name} need a boolean column named {model.rows!r}.")
    selected = data[model.rows].fill_null(False)
    if selected.sum() not in (len(model.fitted.rows), model.fitted.n):
        raise TalkbitsError(
            f"{model.rows} selects {selected.sum():,} rows, but {model.name} was given {len(model.fitted.rows):,}."
        )
    return selected


def _model_entry(model: RModel, complete: str) -> str:
    formula, fitted = parse_formula(model.formula), model.fitted
    # R orders levels by the locale, so ours are spelt out.
    orders = [
        f"{_string(factor.columns()[0].text)} = {_vector(map(_string, _readable(levels)))}"
        for factor, levels in fitted.design.levels.items()
        if not levels.dtype.is_numeric() and levels.dtype != pl.Boolean
    ]
    fields = [
        f"formula = {_string(str(formula.tree))}",
        f"rows = {_string(model.rows)}, complete = {_string(complete)}, mixed = {str(bool(formula.random)).upper()}",
        f"levels = list({', '.join(orders)})",
        f"n = {fitted.n}, deviance = {fitted.deviance!r}",
        f"estimate = {_vector(f'{term.estimate:.12g}' for term in fitted.terms.values())}",
        f"se = {_vector(f'{term.se:.12g}' for term in fitted.terms.values())}",
    ]
    return "list(\n    " + ",\n    ".join(fields) + "\n  )"


def _exported(column: pl.Series) -> pl.Series:
    if column.dtype == pl.Boolean:
        return column
    # R has no 64-bit integers, and would merge long identifiers.
    is_identifier = column.dtype.is_integer() and (column.cast(pl.Float64).abs() >= 1e15).any()
    if column.dtype.is_numeric() and not is_identifier:
        return column if column.dtype.is_integer() else column.cast(pl.Float64)
    return ("'" + _readable(column)).alias(column.name)


def _readable(text: pl.Series) -> pl.Series:
    return text.cast(pl.String).str.replace_many(_UNREADABLE)


def _header(name: str) -> str:
    return name if name[:1].isalpha() else "'" + name


def _vector(items: Iterable[str]) -> str:
    return f"c({', '.join(items)})"


def _string(text: str) -> str:
    """An R string literal in ASCII."""
    escaped = text.replace("\\", "\\\\").replace('"', '\\"')
    return '"' + "".join(c if " " <= c <= "~" else f"\\U{{{ord(c):04x}}}" for c in escaped) + '"'
