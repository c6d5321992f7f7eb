"""Finding the files under folders and in archives, and opening them as text, compressed or not."""

import codecs
import io
import lzma
import os
import re
import tarfile
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePosixPath
from typing import IO

from talkbits.errors import TalkbitsError
from talkbits.files import AUDIO_SUFFIXES, PathLike, as_paths
from talkbits.formats.archives import COMPRESSIONS, TAR_SUFFIXES, is_archive, members, plain_name
from talkbits.progress import note

MEGABYTE = 1 << 20
LARGEST_DOCUMENT = 256 * MEGABYTE
"""For formats that are parsed whole. Tables and lines of text are read in blocks, and have no limit."""
LONGEST_LINE = 16 * MEGABYTE
# Transcripts shrink 5 to 50 times. Past `LARGEST_DOCUMENT`, more than this is taken for a bomb.
GREATEST_EXPANSION = 200
MOST_MEMBERS = 1_000_000
_DEEPEST_ARCHIVE = 3

_DAMAGE = (
    OSError,
    EOFError,
    lzma.LZMAError,
    zlib.error,
    tarfile.TarError,
    zipfile.BadZipFile,
    RuntimeError,
    ValueError,
)
_PAPERWORK = re.compile(r"(?i)^\d*[_-]?(readme|licen[cs]e|copying|changelog|citation)(?![a-z])")


@dataclass(frozen=True, eq=False)
class Source:
    """One file to read."""

    name: str
    """What messages call it: its path, continued through any archive."""
    path: Path
    """Where its bytes are, which for an archive's member is a scratch folder."""
    origin: Path
    """The user's file that holds it."""
    argument: Path
    """The file or folder that the user named."""
    named: bool = True
    """Whether the user named this very file."""

    @classmethod
    def of(cls, path: PathLike) -> "Source":
        given = Path(path).expanduser()
        if not given.is_file():
            problem = "is not a regular file" if given.exists() else "no such file or folder"
            raise TalkbitsError(f"{given}: {problem}.")
        return cls(str(given), given, given, given)

    @property
    def filename(self) -> str:
        """Without a folder or a suffix for compression."""
        return plain_name(self.name.replace(os.sep, "/").rpartition("/")[2])

    @property
    def size(self) -> int:
        return self.path.stat().st_size

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        """The decompressed bytes. Damage that shows while reading is reported with the file's name."""
        suffix = self.path.suffix.lower()
        try:
            with COMPRESSIONS.get(TAR_SUFFIXES.get(suffix, suffix), open)(self.path, "rb") as stream:
                yield stream
        except _DAMAGE as error:
            if reason := getattr(error, "strerror", None):
                raise TalkbitsError(f"{self.name}: cannot be read ({reason}).") from error
            raise TalkbitsError(f"{self.name}: is damaged or cut short ({error}). Copy it again.") from error

    @contextmanager
    def open_text(self, errors: str = "strict") -> Iterator[IO[str]]:
        """UTF-8, or UTF-16 with its byte-order mark, as Praat and Excel write it. Any line ends."""
        with self.open() as stream:
            wide = stream.read(2) in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
            stream.seek(0)
            try:
                yield io.TextIOWrapper(stream, "utf-16" if wide else "utf-8-sig", errors)
            except UnicodeError as error:
                raise TalkbitsError(f"{self.name}: is not UTF-8 text ({error}). Save it as UTF-8.") from error

    def read_bytes(self) -> bytes:
        self._refuse_if_large()
        with self.open() as stream:
            return stream.read()

    def read_text(self) -> str:
        self._refuse_if_large()
        with self.open_text() as stream:
            return self._checked(stream.read())

    def head(self, characters: int = 1 << 16) -> str:
        """The beginning, to tell the format by."""
        with self.open_text(errors="replace") as stream:
            return stream.read(characters)

    def blocks(self, characters: int = 8 * MEGABYTE) -> Iterator[str]:
        """The text in pieces of whole lines."""
        with self.open_text() as stream:
            while block := stream.read(characters):
                rest = stream.readline(LONGEST_LINE)
                if len(rest) == LONGEST_LINE:
                    raise TalkbitsError(
                        f"{self.name}: has a line of over {LONGEST_LINE // MEGABYTE} MB. Break it into lines."
                    )
                yield self._checked(block + rest)

    def beside(self, *relative: str) -> "Source | None":
        """The first of these files that exists, given from this file's folder."""
        folder = self.path.absolute().parent
        for place in relative:
            if (path := Path(os.path.normpath(f"{folder}/{place}"))).is_file():
                name = os.path.normpath(f"{self.name}/../{place}")
                origin = path if self.path == self.origin else self.origin
                return replace(self, name=name, path=path, origin=origin)
        return None

    def _checked(self, text: str) -> str:
        if "\0" in text:
            raise TalkbitsError(f"{self.name}: is not UTF-8 text (it holds zero bytes). Save it as UTF-8.")
        return text

    def _refuse_if_large(self) -> None:
        if self.size > LARGEST_DOCUMENT:
            raise TalkbitsError(
                f"{self.name}: is over the limit of {LARGEST_DOCUMENT // MEGABYTE} MB for one file of this "
                "format. Split it by recording."
            )


def _raise(_name: str, error: TalkbitsError) -> None:
    raise error


@contextmanager
def find_sources(
    paths: PathLike | Iterable[PathLike],
    wanted: Callable[[str], bool],
    *,
    expand: bool = True,
    on_error: Callable[[str, TalkbitsError], None] = _raise,
) -> Iterator[list[Source]]:
    """The named files, and those in folders and archives whose lower-case plain name is `wanted`.

    Hidden files, `__MACOSX`, READMEs and licences are passed over, and each file comes once. Archives are
    unpacked to a scratch folder that lasts as long as the block; with `expand`, compressed files are too.
    """
    with tempfile.TemporaryDirectory(prefix="talkbits-") as scratch:
        finder = _Finder(wanted, expand, on_error, Path(scratch))
        for path in sorted(as_paths(paths), key=Path.is_dir):
            if path.is_dir():
                finder.add_folder(path, path)
            elif finder.is_new(path):
                finder.add(Source.of(path))
        yield finder.found


@contextmanager
def expanded(path: PathLike) -> Iterator[Source]:
    """One file, decompressed if need be."""
    with tempfile.TemporaryDirectory(prefix="talkbits-") as scratch:
        yield _decompressed(Source.of(path), Path(scratch))


@dataclass
class _Finder:
    wanted: Callable[[str], bool]
    expand: bool
    on_error: Callable[[str, TalkbitsError], None]
    scratch: Path
    found: list[Source] = field(default_factory=list)
    seen: set[Path] = field(default_factory=set)

    def is_new(self, path: Path) -> bool:
        known = len(self.seen)
        self.seen.add(Path(os.path.realpath(path)))
        return len(self.seen) > known

    def takes(self, filename: str) -> bool:
        name = plain_name(filename).lower()
        is_paperwork = name.endswith(".txt") and _PAPERWORK.match(name)
        return is_archive(name) or (self.wanted(name) and not is_paperwork)

    def add_folder(self, folder: Path, argument: Path) -> None:
        if not self.is_new(folder):
            return
        try:
            entries = sorted(folder.iterdir())
        except OSError as error:
            return self.on_error(str(folder), TalkbitsError(f"{folder}: cannot be read ({error.strerror})."))
        for path in entries:
            if _is_hidden(path.name):
                continue
            if path.is_dir():
                self.add_folder(path, argument)
            elif self.takes(path.name) and self.is_new(path):
                if path.is_file():
                    self.add(Source(str(path), path, path, argument, named=False))
                else:
                    self.on_error(
                        str(path), TalkbitsError(f"{path}: is a broken link, or not a regular file.")
                    )

    def add(self, source: Source, depth: int = 0, allowance: "_Allowance | None" = None) -> None:
        try:
            if not is_archive(source.filename.lower()):
                self.found.append(_decompressed(source, self.scratch, allowance) if self.expand else source)
                return
            if depth == _DEEPEST_ARCHIVE:
                raise TalkbitsError(f"{source.name}: archives lie over {depth} deep. Unpack them first.")
            allowance = allowance or _Allowance(source)
            unpacked = self.unpack(source, allowance)
        except TalkbitsError as error:
            return self.on_error(source.name, error)
        for member in sorted(unpacked, key=lambda member: member.name.split("/")):
            self.add(member, depth + 1, allowance)

    def unpack(self, archive: Source, allowance: "_Allowance") -> list[Source]:
        folder = Path(tempfile.mkdtemp(dir=self.scratch)) / "members"
        unpacked: dict[Path, Source] = {}
        holds_audio = False
        with archive.open() as stream:
            for count, (name, size, opener) in enumerate(members(archive.name, stream)):
                inner = PurePosixPath(name.replace("\\", "/"))
                if inner.is_absolute() or ".." in inner.parts or re.match("[A-Za-z]:", name):
                    raise TalkbitsError(
                        f"{archive.name}: the member {name} lies outside the archive's folder, so the "
                        "archive is refused. Pack it again with relative paths."
                    )
                if count == MOST_MEMBERS:
                    raise TalkbitsError(f"{archive.name}: has over {MOST_MEMBERS:,} members. Split it.")
                allowance.spend(size)
                if opener and self.takes(inner.name) and not any(map(_is_hidden, inner.parts)):
                    path = folder.joinpath(*inner.parts)
                    path.parent.mkdir(parents=True, exist_ok=True)
                    with opener() as member, path.open("wb") as copy:
                        while chunk := member.read(MEGABYTE):
                            copy.write(chunk)
                    unpacked[path] = replace(archive, name=f"{archive.name}/{inner}", path=path, named=False)
                holds_audio |= inner.suffix.lower() in AUDIO_SUFFIXES
        if holds_audio and unpacked:
            note(f"{archive.name}: audio inside an archive is not used. Unpack it to have pitch and volume.")
        return list(unpacked.values())


class _Allowance:
    """How many more bytes a compressed file may expand to."""

    def __init__(self, source: Source) -> None:
        self.name, self.left = source.name, max(LARGEST_DOCUMENT, GREATEST_EXPANSION * source.size)

    def spend(self, size: int) -> None:
        self.left -= size
        if self.left < 0:
            raise TalkbitsError(
                f"{self.name}: expands to over {GREATEST_EXPANSION} times its size, which is past the limit. "
                "If you trust it, unpack it first."
            )


def _decompressed(source: Source, scratch: Path, allowance: _Allowance | None = None) -> Source:
    if source.path.suffix.lower() not in COMPRESSIONS:
        return source
    allowance = allowance or _Allowance(source)
    path = Path(tempfile.mkdtemp(dir=scratch)) / "expanded"
    with source.open() as stream, path.open("wb") as copy:
        while chunk := stream.read(MEGABYTE):
            allowance.spend(len(chunk))
            copy.write(chunk)
    return replace(source, path=path)


def _is_hidden(name: str) -> bool:
    return name.startswith((".", "~$")) or name == "__MACOSX"
