"""Results of costly stages, kept under a hash of everything that went into them.

An entry is one file, written atomically, so runs can share a cache without locks.
"""

import hashlib
import json
import os
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import platformdirs
import polars as pl

from talkbits.errors import TalkbitsError
from talkbits.execution.workers import cache_is_on
from talkbits.files import atomic_output
from talkbits.progress import logger

Value = TypeVar("Value")

_SUFFIX = ".talkbits-cache"


def cache_folder() -> Path:
    """`TALKBITS_CACHE`, or the user's cache folder."""
    return Path(os.environ.get("TALKBITS_CACHE") or platformdirs.user_cache_dir("talkbits"))


def cached(
    stage: str,
    key: Any,
    compute: Callable[[], Value],
    *,
    save: Callable[[Value, Path], object],
    load: Callable[[Path], Value],
) -> Value:
    """The stored result for `key`, or else a computed one, which is then stored.

    `key` is JSON data that holds every setting, and a digest of every input, that `compute` depends on.
    """
    if not cache_is_on():
        return compute()
    name = hashlib.sha256(json.dumps([_code_digest(), key], sort_keys=True).encode()).hexdigest()
    path = cache_folder() / stage / f"{name}{_SUFFIX}"
    try:
        return load(path)
    except (OSError, TalkbitsError, pl.exceptions.PolarsError):
        pass  # Absent or damaged.
    value = compute()
    try:
        save(value, path)
    except (TalkbitsError, pl.exceptions.PolarsError) as error:
        logger.info(f"Going on without the cache. {error}")
    return value


def cached_table(stage: str, key: Any, compute: Callable[[], pl.DataFrame]) -> pl.DataFrame:
    """`cached`, for a data frame."""
    return cached(stage, key, compute, save=_save_table, load=_load_table)


def cache_sizes() -> dict[str, int]:
    """Bytes used, by stage."""
    sizes: dict[str, int] = {}
    for entry in _entries():
        sizes[entry.parent.name] = sizes.get(entry.parent.name, 0) + entry.stat().st_size
    return sizes


def clear_cache() -> None:
    """Delete every entry, and nothing else that the folder holds."""
    for entry in _entries():
        entry.unlink(missing_ok=True)


def _entries() -> list[Path]:
    return sorted(cache_folder().glob(f"*/*{_SUFFIX}"))


def _save_table(table: pl.DataFrame, path: Path) -> None:
    content = table.write_ipc(None, compression="lz4").getvalue()
    with atomic_output(path) as partial:
        partial.write_bytes(hashlib.sha256(content).digest() + content)


def _load_table(path: Path) -> pl.DataFrame:
    stored = path.read_bytes()
    digest, content = stored[:32], stored[32:]
    if hashlib.sha256(content).digest() != digest:
        raise TalkbitsError(f"{path}: is damaged.")
    return pl.read_ipc(content)


@cache
def _code_digest() -> str:
    """The source and not the version number, which stays the same between commits."""
    digest = hashlib.sha256(f"{np.__version__} {pl.__version__}".encode())
    for source in sorted(Path(__file__).parents[1].rglob("*.py")):
        digest.update(source.read_bytes())
    return digest.hexdigest()
