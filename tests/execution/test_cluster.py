import subprocess
import sys
import time
from contextlib import ExitStack

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import talkbits
from talkbits.commands.demo import CORPUS
from talkbits.models import scoring
from talkbits.models.base import ScoreOptions
from tests.simulation import dialogues

distributed = pytest.importorskip("distributed")


@pytest.fixture
def cluster(tmp_path):
    """A scheduler and two workers, each its own process, on loopback."""
    with ExitStack() as stack:

        def start(role, *arguments):
            command = [
                sys.executable,
                "-m",
                "dask",
                role,
                "--host",
                "127.0.0.1",
                "--no-dashboard",
                *arguments,
            ]
            quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
            process = stack.enter_context(subprocess.Popen(command, cwd=tmp_path, **quiet))
            stack.callback(process.kill)
            return process

        contact = ["--scheduler-file", str(tmp_path / "scheduler.json")]
        start("scheduler", "--port", "0", "--dashboard-address", "127.0.0.1:0", *contact)
        workers = [start("worker", "--no-nanny", "--nthreads", "1", *contact) for _ in range(2)]
        deadline = time.monotonic() + 120
        while not (tmp_path / "scheduler.json").exists() and time.monotonic() < deadline:
            time.sleep(0.1)
        with distributed.Client(scheduler_file=contact[1], set_as_default=False) as client:
            client.wait_for_workers(2, timeout=120)
            address = client.scheduler.address
        yield address, workers


def test_losing_a_worker_midway_changes_nothing(cluster, monkeypatch):
    address, workers = cluster
    monkeypatch.setattr(scoring, "_ROWS_PER_PIECE", 200)
    words, models = dialogues(), {"m": talkbits.train_semantic(dialogues(seed=1))}
    pieces = []
    with talkbits.running_on(scheduler=address, cache=False):
        for piece in scoring.score_batches([words], models, ScoreOptions()):
            pieces.append(piece)
            if len(pieces) == 5:
                workers[0].kill()
        voices = talkbits.read(CORPUS)
        prosody = talkbits.train_prosody(voices, method="ward", audio=CORPUS)
        remote = talkbits.score(voices, prosody, audio=CORPUS)
    assert len(pieces) > 30
    assert_frame_equal(pl.concat(pieces), talkbits.score(words, models), check_exact=True)
    assert_frame_equal(remote, talkbits.score(voices, prosody, audio=CORPUS), check_exact=True)
