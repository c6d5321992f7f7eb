import os
import shutil
from dataclasses import dataclass
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True, scope="session")
def _private_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TALKBITS_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="session")
def data():
    """The folder of real corpora."""
    if not os.environ.get("TALKBITS_TEST_DATA"):
        pytest.skip("TALKBITS_TEST_DATA is not set")
    return Path(os.environ["TALKBITS_TEST_DATA"])


@pytest.fixture(scope="session")
def program():
    """Find another program on PATH, or skip."""
    return lambda name: shutil.which(name) or pytest.skip(f"{name} is not on PATH")


@dataclass
class Outcome:
    status: int
    stdout: str
    stderr: str


@pytest.fixture
def talkbits_cli(capsys):
    """Run the command line in this process."""
    from talkbits.cli.main import main

    def run(*arguments):
        capsys.readouterr()
        with pytest.raises(SystemExit) as ending:
            main([str(argument) for argument in arguments])
        return Outcome(ending.value.code or 0, *capsys.readouterr())

    return run
