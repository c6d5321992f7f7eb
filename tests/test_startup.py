import os
import subprocess
import sys

import talkbits


def test_the_help_loads_no_numerical_library():
    code = "import sys, talkbits.cli.main; print({'numpy', 'polars', 'matplotlib'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_every_public_name_exists():
    assert all(callable(getattr(talkbits, name)) for name in talkbits.__all__ if name != "__version__")


def test_only_the_first_run_says_what_it_compiles(tmp_path):
    (tmp_path / "text.txt").write_text("the cat sat\nthe cat ran\n")
    command = [sys.executable, "-m", "talkbits", "train", "ngram", "text.txt", "-o", "model"]
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "compiled")}
    first, second = (
        subprocess.run(
            command, cwd=tmp_path, env=environment, capture_output=True, text=True, check=True
        ).stderr
        for _ in range(2)
    )
    assert "Compiling talkbits.models.ngram" in first
    assert "Compiling" not in second
