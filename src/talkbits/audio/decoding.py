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
_CONVERT = "Convert it to WAV or FLAC, for example with: ffmpeg -i INPUT OUTPUT.flac"


class Sound(soundfile.SoundFile):  # type: ignore[misc]
    """An open audio file that is read straight through."""

    def seekable(self) -> bool:
        # Else soundfile seeks after every read, which restarts the MP3 decoder with a glitch.
        return False


@contextmanager
def open_sound(path: Path) -> Iterator[Sound]:
    """Open WAV, FLAC, Ogg, MP3, AU or uncompressed SPHERE. Decoding errors inside the block name the file."""
    try:
        with path.open("rb") as stream:
            header = stream.read(1024)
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
    if done < sound.frames:
        raise _truncated(path, done / sound.samplerate)


def _holds_less_than_declared(sound: Sound, header: bytes) -> bool:
    """libsndfile reads what there is without an error, and at most logs the difference."""
    if sound.format == "NIST":
        count = re.search(rb"sample_count -i (\d+)", header)
        # Some of the LDC's files count the samples of both channels.
        return count is not None and int(count[1]) > sound.frames and int(count[1]) != 2 * sound.frames
    if sizes := _SHORT_DATA.search(sound.extra_info):
        declared, present = int(sizes[1]), int(sizes[2])
        return declared > present + 1 and not any(declared in unknown for unknown in _UNKNOWN_SIZES)
    return False


def _truncated(path: Path, seconds: float) -> TalkbitsError:
    return TalkbitsError(f"{path}: is truncated: it breaks off at {seconds:.2f} s. Copy the file again.")
