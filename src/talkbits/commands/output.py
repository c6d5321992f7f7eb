"""The folder of results. It is written aside first, so that a failure leaves earlier results as they were."""

import json
import math
import tempfile
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

import polars as pl

from talkbits.errors import TalkbitsError
from talkbits.files import PathLike, refuse_overwriting
from talkbits.formats.writing import write, write_table
from talkbits.progress import step
from talkbits.report.page import Report
from talkbits.report.rscript import SCRIPT_NAME, RModel, write_r_handover
from talkbits.report.tables import latex_table
from talkbits.studies.provenance import Provenance
from talkbits.studies.regression import Regression

_WORDS, _RESULTS, _REPORT = "words.parquet", "results.json", "report.html"
METHODS = "methods.md"
_LONGEST_LATEX_TABLE = 300


@dataclass(frozen=True, repr=False)
class Results:
    """What `analyze` and `replicate` return. Printing it shows the findings."""

    words: pl.DataFrame
    findings: list[str]
    """The results in plain sentences."""
    results: dict[str, Any]
    """JSON data, as in `results.json`."""
    tables: dict[str, pl.DataFrame]
    report: Report
    provenance: Provenance
    writers: list[Callable[[Path], object]] = field(default_factory=list)
    """Each writes further files into the folder that it is given."""

    def __repr__(self) -> str:
        label = ["Synthetic data: these results say nothing about real speech."] * self.provenance.synthetic
        return "\n\n".join(label + self.findings)

    def save(self, folder: PathLike | None) -> Self:
        """Write `words.parquet`, `results.json`, `report.html`, `tables/` and `figures/`, if given a folder."""
        if folder is None:
            return self
        target = Path(folder).expanduser()
        try:
            target.mkdir(parents=True, exist_ok=True)
            with (
                step("Writing results"),
                tempfile.TemporaryDirectory(prefix=".partial-", dir=target) as aside,
            ):
                names = self._write(Path(aside))
                refuse_overwriting([target / name for name in names], self.provenance.files)
                _refuse_users_files(target, names)
                stale = _files_of_earlier_run(target) - {(target / name).resolve() for name in names}
                for name in names:
                    (target / name).parent.mkdir(exist_ok=True)
                    (Path(aside) / name).replace(target / name)
            for path in stale - {source.resolve() for source in self.provenance.files}:
                path.unlink(missing_ok=True)
        except (OSError, pl.exceptions.PolarsError) as error:
            raise TalkbitsError(f"{folder}: the results could not be written ({error}).") from error
        return self

    def _write(self, folder: Path) -> list[str]:
        write(self.words, folder / _WORDS)
        (folder / _REPORT).write_text(self.report.html, encoding="utf-8")
        for name, table in self.tables.items():
            write_table(table, folder / "tables" / f"{name}.csv")
            if table.height <= _LONGEST_LATEX_TABLE:
                (folder / "tables" / f"{name}.tex").write_text(latex_table(table), encoding="utf-8")
        for name, picture in self.report.figures.items():
            (folder / "figures").mkdir(exist_ok=True)
            (folder / "figures" / f"{name}.svg").write_bytes(picture.svg)
            (folder / "figures" / f"{name}.pdf").write_bytes(picture.pdf)
        for writer in self.writers:
            writer(folder)
        names = sorted(path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file())
        content = {"findings": self.findings, **self.results, **self.provenance.to_json(), "outputs": names}
        text = json.dumps(_without_nan(content), indent=1, ensure_ascii=False, allow_nan=False)
        (folder / _RESULTS).write_text(text + "\n", encoding="utf-8")
        # First, so that it lists the others as ours whenever they are there.
        return [_RESULTS, *names]


def r_handover(table: pl.DataFrame, regressions: Iterable[Regression], folder: Path) -> None:
    """Write `R/refit.R` and its data, with a column for each distinct choice of rows."""
    choices: list[pl.Series] = []
    models = []
    for regression in regressions:
        rows = next((earlier for earlier in choices if earlier.equals(regression.rows)), None)
        if rows is None:
            choices.append(rows := regression.rows.alias(f"rows_{len(choices) + 1}"))
        models.append(RModel(regression.model.name, regression.model.formula, rows.name, regression.model))
    if models:
        write_r_handover(folder / "R", table.with_columns(choices), models)


def check_output(folder: PathLike | None, inputs: Iterable[PathLike]) -> None:
    """Fail before the work, and not after it, if the results could not go here."""
    if folder is None:
        return
    target = Path(folder).expanduser()
    if not next(place for place in (target, *target.resolve().parents) if place.exists()).is_dir():
        raise TalkbitsError(f"{folder}: is a file, or lies under one. Give -o a folder.")
    refuse_overwriting([target / name for name in (_WORDS, _RESULTS, _REPORT)], inputs)
    _refuse_users_files(target, [METHODS, f"R/{SCRIPT_NAME}"])


def _refuse_users_files(folder: Path, names: Iterable[str]) -> None:
    """Besides its three main files, a run replaces only what an earlier run wrote."""
    ours = _files_of_earlier_run(folder)
    for path in (folder / name for name in names if name not in (_WORDS, _RESULTS, _REPORT)):
        if path.exists() and path.resolve() not in ours:
            raise TalkbitsError(
                f"{path}: would be overwritten, and talkbits did not write it. Move it, or change -o."
            )


def _files_of_earlier_run(folder: Path) -> set[Path]:
    """Left in place, a figure of the earlier run would pass for one of this run."""
    try:
        listed = {
            (folder / name).resolve() for name in json.loads((folder / _RESULTS).read_bytes())["outputs"]
        }
    except (OSError, ValueError, KeyError, TypeError):
        return set()
    return {path for path in listed if path.is_relative_to(folder.resolve()) and path.is_file()}


def _without_nan(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _without_nan(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_without_nan(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
