import csv
import os
import subprocess

import numpy as np
import polars as pl
import pytest

from talkbits.errors import TalkbitsError
from talkbits.report.rscript import RModel, write_r_handover
from talkbits.stats.fitting import fit_model
from tests.stats.peers import speech

TEXTS = [
    "NA",
    "007",
    "7",
    "=SUM(A1)",
    "+1",
    'say "hi"',
    "it's",
    "'",
    "",
    " a",
    "a",
    "A",
    "é",
    "a,\\",
    "a\nb",
    "a\r\nb",
]


def awkward_table():
    table = speech(tokens=len(TEXTS))
    number = pl.col("token").str.slice(1).cast(pl.Int64)
    return table.with_columns(
        token=number.replace_strict(dict(enumerate(TEXTS))),
        identifier=number + 2**60,
        order=pl.col("kind").cast(pl.Enum(["verb", "noun", "adjective"])),
        count=pl.col("s").round().clip(0).cast(pl.Int8),
        **{'=durée "s"\\': pl.col("x").cast(pl.Float32)},
        every=True,
        some=pl.col("session") > 0,
    )


def models_of(table):
    return [
        RModel(name, formula, rows, fit_model(table.filter(rows), formula))
        for name, formula, rows in [
            ("maximal", "y ~ scale(s) + final + (1 + scale(s) | speaker) + (1 + scale(s) | token)", "some"),
            ('=wörds "all"', 'y ~ token + order * `=durée "s"\\`', "every"),
            ("gaps", "log(duration) ~ scale(log(count)) + scale(gappy) + (s || identifier)", "every"),
            ("nested", "y ~ factor(session) + factor(order) + (1 | speaker/session)", "some"),
        ]
    ]


def test_the_script_gives_our_estimates(program, tmp_path):
    table = awkward_table()
    models = models_of(table)
    script = write_r_handover(tmp_path / "my results", table, models)

    def run(*names, locale):
        command = [program("Rscript"), script, *names]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, env=os.environ | {"LC_ALL": locale})

    done = run(locale="C")
    assert done.returncode == 0, done.stderr
    found = pl.read_csv(script.with_name("refit-estimates.csv"))
    terms = [(model, term) for model in models for term in model.fitted.terms.values()]
    assert found["estimate"].to_list() == pytest.approx([term.estimate for _, term in terms], abs=1e-3)
    assert found["se"].to_list() == pytest.approx([term.se for _, term in terms], abs=1e-3)
    assert found["deviance"].to_list() == pytest.approx(
        [model.fitted.deviance for model, _ in terms], abs=0.01
    )
    assert {"tokenNA", "token007", "tokené", "token=SUM(A1)", "ordernoun"} <= set(found["term"])
    assert '\'=wörds "all"' in found["model"]
    largest = np.abs(found["estimate"] - found["talkbits_estimate"]).max()
    assert f"Largest difference from talkbits: {largest:.2g} in estimates" in done.stdout.decode()

    assert run("gaps", locale="C.UTF-8").returncode == 0
    assert set(pl.read_csv(script.with_name("refit-estimates.csv"))["model"]) == {"gaps"}
    assert b"No model is named other" in run("other", locale="C.UTF-8").stderr


def test_the_data_hold_only_what_is_used_and_no_cell_is_a_formula(tmp_path):
    table = awkward_table()
    write_r_handover(tmp_path, table, models_of(table))
    with (tmp_path / "refit-data.csv").open(encoding="utf-8-sig", newline="") as stream:
        header, *rows = csv.reader(stream)
    assert "noise" not in header
    assert not any(cell.startswith(("=", "+", "@")) for row in [header, *rows] for cell in row)
    tokens = {row[header.index("token")] for row in rows}
    assert len(tokens) == len(TEXTS)
    assert all(token.startswith("'") for token in tokens)


def test_rows_that_are_not_the_fitted_ones_are_refused(tmp_path):
    table = awkward_table()
    model = models_of(table)[0]
    for models, message in [
        ([model._replace(rows="every")], "selects 1,500 rows"),
        ([model._replace(rows="s")], "boolean column"),
        ([model, model], "a different name"),
    ]:
        with pytest.raises(TalkbitsError, match=message):
            write_r_handover(tmp_path, table, models)
    assert not list(tmp_path.iterdir())
