"""The manual's `sh` and `python` examples run, and what it names exists."""

import os
import re
import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

import talkbits
from talkbits.commands.demo import BACKGROUND, CORPUS

ROOT = Path(__file__).parents[1]
PAGES = sorted((ROOT / "docs").glob("*.md"))


def examples(page):
    return re.findall(r"^```(sh|python)\n(.*?)^```", page.read_text(), re.S | re.M)


@pytest.mark.parametrize("page", [page for page in PAGES if examples(page)], ids=lambda page: page.name)
def test_a_pages_examples_run_in_order(page, tmp_path, monkeypatch):
    shutil.copytree(CORPUS, tmp_path / "corpus")
    shutil.copy(BACKGROUND, tmp_path)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    namespace = {}
    for language, code in examples(page):
        if ("hf:" in code or "NeuralModel" in code) and not find_spec("transformers"):
            pytest.skip("the rest needs the extra neural")
        if "Rscript" in code and not shutil.which("Rscript"):
            pytest.skip("the rest needs R")
        if language == "python":
            exec(code, namespace)
        else:
            outcome = subprocess.run(["bash", "-e", "-c", code], capture_output=True, text=True)
            assert outcome.returncode == 0, code + outcome.stderr


@pytest.mark.parametrize("page", [ROOT / "README.md", *PAGES], ids=lambda page: page.name)
def test_links_lead_to_files(page):
    targets = re.findall(r"\]\((?!http|#)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_every_column_of_the_demo_is_documented():
    documented = set(re.findall(r"`(\w+)`", (ROOT / "docs" / "columns.md").read_text()))
    assert set(talkbits.demo().words.columns) <= documented


def test_ci_runs_the_readmes_test_command():
    (command,) = re.findall(r"^python3 .*pytest$", (ROOT / "README.md").read_text(), re.M)
    assert command in (ROOT / ".ci" / "run").read_text()
