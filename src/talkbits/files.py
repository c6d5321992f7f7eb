"""Writing files so that a failure loses nothing, and naming files by their content."""

import hashlib
import os
import secrets
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from talkbits.errors import TalkbitsError

PathLike = str | os.PathLike[str]
AUDIO_SUFFIXES = {".wav", ".flac", ".ogg", ".oga", ".opus", ".mp3", ".au", ".sph", ".aif", ".aiff"}


def as_paths(paths: PathLike | Iterable[PathLike] | None) -> list[Path]:
    """One path, several or none, as a list."""
    if paths is None:
        return []
    return [Path(path).expanduser() for path in ([paths] if isinstance(paths, str | os.PathLike) else paths)]


@contextmanager
def atomic_output(path: PathLike) -> Iterator[Path]:
    """Give a hidden path to write to, which replaces `path` only if the block ends well."""
    target = Path(path).expanduser().resolve()
    if target.exists() and not target.is_file():
        raise TalkbitsError(f"{path}: cannot write here, as it is a folder or a device. Name a file.")
    partial = target.with_name(f".partial-{secrets.token_hex(4)}-{target.name}")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield partial
            with partial.open("rb+") as written:
                os.fsync(written.fileno())
            partial.replace(target)
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        raise TalkbitsError(
            f"{path}: could not be written ({error.strerror or error}). Any earlier file is intact."
        ) from error


def refuse_overwriting(outputs: Iterable[PathLike], inputs: Iterable[PathLike]) -> None:
    """Raise if an output is one of the input files, under any of its names."""
    existing = [path for path in as_paths(outputs) if path.is_file()]
    for source in as_paths(inputs) if existing else []:
        for output in existing:
            if source.is_file() and output.samefile(source):
                raise TalkbitsError(f"{output}: this output is also an input. Choose another path for -o.")


def file_digest(path: PathLike) -> str:
    """The SHA-256 of a file's bytes."""
    with Path(path).open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()
