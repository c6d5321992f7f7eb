"""Finding each recording's audio files by their names."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from unicodedata import normalize

import polars as pl

from talkbits.errors import TalkbitsError
from talkbits.files import AUDIO_SUFFIXES, PathLike, as_paths
from talkbits.progress import note

_UNREADABLE = {".m4a", ".mp4", ".aac", ".wma", ".webm", ".mov"}
_ROLES = ("agent", "caller")
_HEADSET = re.compile(r"headset-(\d+)")
_MIXES = ("mix-headset", "interaction")
_SEPARATOR = re.compile(r"[._\- ]+")
_MOST_NAMED = 10


@dataclass(frozen=True)
class AudioFile:
    """One file of a recording. With neither `speaker` nor `channel`, it holds everyone."""

    path: Path
    speaker: str | None = None
    """Whose file its name says it is: a speaker of the transcript, or a role such as `agent`."""
    channel: int | None = None
    """The transcript's `channel` that this file holds, as with AMI's headsets."""

    @property
    def is_personal(self) -> bool:
        return self.speaker is not None or self.channel is not None


Audio = Mapping[str, tuple[AudioFile, ...]]
"""The files of each recording that has any."""


def find_audio(
    words: pl.DataFrame, places: PathLike | Sequence[PathLike], *, required: bool = False
) -> dict[str, tuple[AudioFile, ...]]:
    """The audio of each recording in a word table.

    `places` are folders, which are searched to any depth, or files beside which to look. A file that could be
    any of several is an error, and so is finding nothing if audio is `required`. Recordings that lack audio
    while others have it are named in a note.
    """
    folders = as_paths(places)
    if required and (absent := [place for place in folders if not place.exists()]):
        raise TalkbitsError(f"{absent[0]}: no such folder. Give --audio the folder that holds the audio.")
    index = _index(folders)
    speakers = dict(
        words.group_by("recording").agg(pl.col("speaker").unique().sort()).sort("recording").rows()
    )
    taken = {_plain(recording) for recording in speakers}
    found = {
        recording: files
        for recording in speakers
        if (files := _files_of(recording, speakers[recording], index, taken))
    }
    _refuse_sharing(found)
    missing = [recording for recording in speakers if recording not in found]
    if required and missing and not found:
        raise TalkbitsError(
            f"{', '.join(map(str, folders))}: holds no audio for any recording. A file is named after its "
            f"recording, such as {missing[0]}.wav (or .flac, .ogg, .opus, .mp3, .au, .sph)."
        )
    if found and missing:
        names = ", ".join(missing[:_MOST_NAMED])
        more = f" and {len(missing) - _MOST_NAMED} more" if len(missing) > _MOST_NAMED else ""
        note(
            f"No audio was found for {names}{more}, so their acoustic features are empty. "
            f"Expected a file such as {missing[0]}.wav."
        )
    return found


_Index = dict[str, list[tuple[str, Path]]]
"""For each name that a recording could have, the files, each with what is left of its own name."""


def _plain(name: str) -> str:
    """Names that differ in case or Unicode form are one, as are Switchboard's sw02001 and sw2001."""
    return re.sub(r"^sw_?0?(\d{4})(?!\d)", r"sw\1", normalize("NFC", name).casefold())


def _index(places: list[Path]) -> _Index:
    index: _Index = defaultdict(list)
    distinct = {path.resolve(): path for path in _audio_paths(places)}
    for path in sorted(distinct.values()):
        stem = _plain(path.stem)
        index[stem].append(("", path))
        index[_plain(path.parent.name)].append((stem, path))
        for gap in _SEPARATOR.finditer(stem):
            index[stem[: gap.start()]].append((stem[gap.end() :], path))
        if re.fullmatch(r"sw\d{4}[ab]", stem):
            index[stem[:-1]].append((stem[-1], path))
    return index


def _audio_paths(places: list[Path]) -> Iterator[Path]:
    searches = {
        (place.absolute(), True) if place.is_dir() else (place.absolute().parent, False) for place in places
    }
    for top, deep in sorted(searches):
        seen: set[Path] = set()
        for folder, subfolders, names in os.walk(top, followlinks=True):
            if (real := Path(folder).resolve()) in seen:
                subfolders.clear()
                continue
            seen.add(real)
            subfolders[:] = sorted(name for name in subfolders if deep and not name.startswith("."))
            for name in names:
                if not name.startswith(".") and Path(name).suffix.lower() in AUDIO_SUFFIXES | _UNREADABLE:
                    yield Path(folder, name)


def _candidates(recording: str, index: _Index, taken: set[str]) -> list[tuple[str, Path]]:
    """The files with the recording's name, less those of other recordings. `anna/01` prefers its folder."""
    own = _plain(recording)
    folders, _, name = own.rpartition("/")
    candidates = []
    for rest, path in index.get(_plain(name), []):
        parts = [*map(_plain, path.parent.parts), _plain(path.stem)]
        owners = {"/".join(parts[first:]) for first in range(len(parts))} & taken
        if own in owners or not owners:
            candidates.append((rest, path))
    within = [(rest, path) for rest, path in candidates if f"/{folders}/" in _plain(path.as_posix())]
    return within or candidates


def _files_of(recording: str, speakers: list[str], index: _Index, taken: set[str]) -> tuple[AudioFile, ...]:
    candidates = _candidates(recording, index, taken)
    # A speaker who is local to a recording has its name before their label.
    labels = {_plain(who).removeprefix(_plain(recording)).lstrip(":/._- "): who for who in speakers}
    labels = {role: role for role in _ROLES} | labels | {_plain(who): who for who in speakers}
    # One folder named after a participant may well hold their whole interview.
    named = {_plain(path.parent.name) for rest, path in candidates if not rest} & labels.keys()
    personal_folders = named if len(named) > 1 else named & set(_ROLES)
    personal, whole, mixes = [], [], []
    for rest, path in candidates:
        if headset := _HEADSET.fullmatch(rest):
            personal.append(AudioFile(path, channel=int(headset[1])))
        elif rest in labels:
            personal.append(AudioFile(path, speaker=labels[rest]))
        elif not rest and (folder := _plain(path.parent.name)) in personal_folders:
            personal.append(AudioFile(path, speaker=labels[folder]))
        elif not rest:
            whole.append(AudioFile(path))
        elif rest in _MIXES:
            mixes.append(AudioFile(path))
    choices = [personal, whole, mixes] if len(personal) >= len(speakers) else [whole, mixes, personal]
    for files in choices:
        if readable := [file for file in files if file.path.suffix.lower() in AUDIO_SUFFIXES]:
            return _one_of_each(recording, readable)
    for file in (*whole, *personal):
        note(f"{file.path}: this format cannot be read. Convert it with: ffmpeg -i INPUT OUTPUT.flac")
    return ()


def _one_of_each(recording: str, files: list[AudioFile]) -> tuple[AudioFile, ...]:
    chosen: dict[tuple[str | None, int | None], AudioFile] = {}
    for file in files:
        if (first := chosen.setdefault((file.speaker, file.channel), file)).path != file.path:
            raise TalkbitsError(
                f"{recording}: both {first.path} and {file.path} could be its audio. "
                "Remove one, or give --audio a folder that holds only one."
            )
    return tuple(chosen.values())


def _refuse_sharing(found: Audio) -> None:
    users: dict[Path, str] = {}
    for recording, files in found.items():
        for file in files:
            if (first := users.setdefault(file.path, recording)) != recording:
                raise TalkbitsError(
                    f"{file.path}: could be the audio of {first} or of {recording}. "
                    "Give each recording, and its audio, a name of its own."
                )
