"""The names and members of archives and compressed files."""

import bz2
import gzip
import lzma
import os
import tarfile
import zipfile
from collections.abc import Callable, Iterator
from pathlib import PurePosixPath
from typing import IO, Any

from talkbits.errors import TalkbitsError

COMPRESSIONS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".xz": lzma.open, ".bz2": bz2.open}
TAR_SUFFIXES = {".tgz": ".gz", ".txz": ".xz", ".tbz2": ".bz2"}


def plain_name(filename: str) -> str:
    """A file's name without a suffix for compression."""
    stem, dot, suffix = filename.rpartition(".")
    return stem if dot + suffix.lower() in COMPRESSIONS else filename


def is_archive(name: str) -> bool:
    return name.endswith((".zip", ".tar", *TAR_SUFFIXES))


def members(name: str, stream: IO[bytes]) -> Iterator[tuple[str, int, Callable[[], Any] | None]]:
    """The name and size of each member, with a way to open it if it is a file."""
    if plain_name(name).lower().endswith(".zip"):
        with zipfile.ZipFile(stream) as zipped:

            def open_entry() -> IO[bytes]:
                try:
                    return zipped.open(entry)
                except RuntimeError as error:  # A password, or a rare method.
                    raise TalkbitsError(f"{name}: cannot be unpacked here ({error}).") from error

            for entry in zipped.infolist():
                yield entry.filename, entry.file_size, None if entry.is_dir() else open_entry
        return
    with tarfile.open(fileobj=stream, mode="r:") as tar:

        def open_member() -> IO[bytes] | None:
            try:
                return tar.extractfile(member)
            except KeyError as error:
                raise tarfile.TarError(f"{member.name} is a link to nothing") from error

        for member in tar:
            if member.issym() or member.islnk():
                folder = PurePosixPath(member.name).parent if member.issym() else PurePosixPath()
                yield os.path.normpath(folder / member.linkname), 0, None
            yield member.name, member.size, open_member if member.isfile() or member.islnk() else None
        # The end-of-archive blocks and the compressor's checksum come last.
        if not stream.read(tarfile.RECORDSIZE * 100):
            raise EOFError("the archive has no end mark")
