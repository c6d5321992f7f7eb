"""Where work runs."""

from dataclasses import dataclass

from talkbits.settings import setting


@dataclass(frozen=True)
class RunOptions:
    """None of these changes a result."""

    jobs: int | None = setting(None, "Recordings to work on at once. Default: one per core.", min=1)
    scheduler: str | None = setting(None, "Address of a Dask scheduler to work on.", metavar="ADDRESS")
    cache: bool = setting(True, "Keep and reuse the results of costly stages.")
