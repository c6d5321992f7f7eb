"""Reading audio in blocks, and refusing files that would be read wrongly."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import soundfile
from numpy.typing import NDArray

from talkbits.errors import TalkbitsError

Samples = NDArray[np.float32]

LOWEST_RATE = 8_000
HIGHEST_RATE = 384_000
_BLOCK_SAMPLES = 1 << 19
# Programs that write to a pipe leave a size of about 2 or 4 GiB in the header, meaning "unknown".
_UNKNOWN_SIZES = (range(0x7FFF0000, 0x80000100), range(0xFFFF0000, 0x100000000))
_SHORT_DATA = re.compile(r"^\s*(?:data|SSND|Data Size)\s*: (\d+) \(should be (\d+)\)", re.MULTILINE)
_UNKNOWN_LENGTH = 1 << 62
_LONGEST_OGG_PAGE = 65_307
_MP3_TAG_BYTES = 2048
_CONVERT = "Convert it to WAV or FLAC, for example with: ffmpeg -i INPUT OUTPUT.flac"


class Sound(soundfile.SoundFile):  # type: ignore[misc]
    """An open audio file that is read straight through."""

    def seekable(self) -> bool:
        # Else soundfile seeks after every read, which restarts the MP3 decoder with a glitch.
        return False


@contextmanager
def open_sound(path: Path) -> Iterator[Sound]:
    """Open WAV, FLAC, Ogg, MP3, AU or uncompressed SPHERE. Errors inside the block name the file."""
    try:
        header = _header(path)
    except OSError as error:
        raise TalkbitsError(f"{path}: cannot be read ({error.strerror}).") from error
    if header.startswith(b"NIST_1A") and b"shorten" in header:
        raise TalkbitsError(
            f"{path}: is shorten-compressed SPHERE. Convert it with: sph2pipe -f wav INPUT.sph OUTPUT.wav"
        )
    try:
        sound = Sound(path)
    except soundfile.LibsndfileError as error:
        raise TalkbitsError(f"{path}: is damaged, or is not audio that can be read. {_CONVERT}") from error
    with sound:
        if not LOWEST_RATE <= sound.samplerate <= HIGHEST_RATE:
            raise TalkbitsError(
                f"{path}: has {sound.samplerate} samples a second, and {LOWEST_RATE} to {HIGHEST_RATE} are "
                "needed. Use the original recording."
            )
        if _holds_less_than_declared(sound, header):
            raise _truncated(path, sound.frames / sound.samplerate)
        try:
            yield sound
        except soundfile.LibsndfileError as error:
            raise TalkbitsError(
                f"{path}: is truncated or damaged ({error.error_string}). Copy the file again."
            ) from error


def blocks(sound: Sound) -> Iterator[Samples]:
    """Yield the whole file as arrays of shape (samples, channels), full scale being 1."""
    path, done = Path(sound.name), 0
    while len(block := sound.read(_BLOCK_SAMPLES // sound.channels, dtype="float32", always_2d=True)):
        if sound.subtype in ("FLOAT", "DOUBLE") and not np.isfinite(block).all():
            place = (done + np.isfinite(block).all(axis=1).argmin()) / sound.samplerate
            raise TalkbitsError(f"{path}: the sample at {place:.3f} s is not a number. Export it again.")
        done += len(block)
        yield block
    if sound.format == "MP3" and not re.search(b"Xing|Info", _header(path)[:64]):
        if done == sound.frames:
            _refuse_unread_mp3(path)
    elif done < sound.frames < _UNKNOWN_LENGTH:
        raise _truncated(path, done / sound.samplerate)


def read_span(path: Path, start: float, end: float) -> tuple[Samples, int]:
    """The samples between two times, of shape (samples, channels) and padded with silence, and their rate."""
    with open_sound(path) as sound:
        first, last = round(start * sound.samplerate), round(end * sound.samplerate)
        # A compressed stream is exact only some way after a seek.
        early = min(max(first - sound.samplerate, 0), sound.frames)
        sound.seek(early)
        samples = sound.read(last - early, dtype="float32", always_2d=True, fill_value=0)
        return samples[first - early :], sound.samplerate


def _header(path: Path) -> bytes:
    """The first bytes, after any ID3 tag."""
    with path.open("rb") as stream:
        tag = stream.read(10)
        size = sum(byte << 7 * place for place, byte in enumerate(reversed(tag[6:])))
        stream.seek(10 + size if tag.startswith(b"ID3") else 0)
        return stream.read(1024)


def _holds_less_than_declared(sound: Sound, header: bytes) -> bool:
    """libsndfile reads what there is without an error, and at most logs the difference."""
    if sound.format == "NIST":
        count = re.search(rb"sample_count -i (\d+)", header)
        # A header may count the samples of all channels together.
        return count is not None and sound.frames < int(count[1]) != sound.channels * sound.frames
    if sound.format == "OGG":
        return not _ends_with_whole_page(Path(sound.name))
    if sound.format == "RF64":
        return bool(int.from_bytes(header[36:44], "little") > sound.frames)
    if sizes := _SHORT_DATA.search(sound.extra_info):
        declared, present = int(sizes[1]), int(sizes[2])
        return declared > present + 1 and not any(declared in unknown for unknown in _UNKNOWN_SIZES)
    return False


def _ends_with_whole_page(path: Path) -> bool:
    """Ogg's end-of-stream flag cannot serve instead, since live recorders leave it out."""
    with path.open("rb") as stream:
        stream.seek(max(path.stat().st_size - _LONGEST_OGG_PAGE, 0))
        tail = stream.read()
    page = tail[tail.rfind(b"OggS\0") :]
    return len(page) > 27 and len(page) >= 27 + page[26] + sum(page[27 : 27 + page[26]])


def _refuse_unread_mp3(path: Path) -> None:
    """Without a length in its header, libsndfile guesses one from the first frame's bitrate, and stops there."""
    with path.open("rb", buffering=0) as stream, Sound(stream.fileno(), closefd=False) as sound:
        while len(sound.read(_BLOCK_SAMPLES, dtype="int16")):
            pass
        unread = len(stream.read())
    if unread > _MP3_TAG_BYTES + path.stat().st_size / 200:
        raise TalkbitsError(f"{path}: is an MP3 file of variable bitrate that lacks its length. {_CONVERT}")


def _truncated(path: Path, seconds: float) -> TalkbitsError:
    return TalkbitsError(f"{path}: is truncated: it breaks off at {seconds:.2f} s. Copy the file again.")
