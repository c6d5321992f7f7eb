"""The one model file format: safetensors, with settings, a format version and a checksum as metadata."""

import hashlib
import json
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save_file

from talkbits.errors import TalkbitsError
from talkbits.files import PathLike, atomic_output
from talkbits.version import __version__

FORMAT_VERSION = 1

Arrays = dict[str, NDArray[Any]]


@dataclass(frozen=True)
class Stored:
    """A model as plain data. `settings` is JSON data."""

    kind: str
    settings: dict[str, Any]
    arrays: Arrays

    @cached_property
    def digest(self) -> str:
        digest = hashlib.sha256(json.dumps([self.kind, self.settings], sort_keys=True).encode())
        for name, array in sorted(self.arrays.items()):
            digest.update(f"{name} {array.dtype} {array.shape}".encode())
            digest.update(np.ascontiguousarray(array).reshape(-1).view(np.uint8).data)
        return digest.hexdigest()

    def holding(self, name: str, part: "Stored") -> "Stored":
        """This model with another inside it, such as its n-gram."""
        arrays = {f"{name}.{key}": array for key, array in part.arrays.items()}
        settings = {name: {"kind": part.kind, "settings": part.settings}}
        return Stored(self.kind, self.settings | settings, self.arrays | arrays)

    def part(self, name: str) -> "Stored":
        """The model that `holding` put inside."""
        prefix = f"{name}."
        arrays = {
            key.removeprefix(prefix): array for key, array in self.arrays.items() if key.startswith(prefix)
        }
        return Stored(self.settings[name]["kind"], self.settings[name]["settings"], arrays)


def pack_strings(strings: list[str]) -> NDArray[np.uint8]:
    """Strings as an array that a model file can hold."""
    return np.frombuffer(json.dumps(strings, ensure_ascii=False).encode(), np.uint8)


def unpack_strings(packed: NDArray[np.uint8]) -> list[str]:
    strings: list[str] = json.loads(packed.tobytes())
    return strings


def write_model_file(stored: Stored, path: PathLike) -> None:
    header = {
        "format_version": FORMAT_VERSION,
        "written_by": __version__,
        "kind": stored.kind,
        "settings": stored.settings,
        "sha256": stored.digest,
    }
    arrays = {name: np.require(array, requirements="C") for name, array in stored.arrays.items()}
    with atomic_output(path) as partial:
        # safetensors makes its files private; a model gets the permissions of any other new file.
        partial.touch()
        permissions = partial.stat().st_mode
        try:
            save_file(arrays, partial, metadata={"talkbits": json.dumps(header)})
        except SafetensorError as error:
            raise OSError(str(error)) from error
        partial.chmod(permissions)


def read_model_file(path: PathLike) -> Stored:
    try:
        with safe_open(path, framework="numpy") as file:
            header = json.loads((file.metadata() or {})["talkbits"])
            if header["format_version"] > FORMAT_VERSION:
                raise TalkbitsError(
                    f"{path}: is in model format {header['format_version']}, from a newer talkbits; this "
                    f"one reads up to format {FORMAT_VERSION}. Upgrade talkbits."
                )
            names = file.keys()
            stored = Stored(
                header["kind"], header["settings"], {name: file.get_tensor(name) for name in names}
            )
            # Compiled code trusts the indices in these arrays.
            if stored.digest != header["sha256"]:
                raise ValueError("its checksum does not match")
    except (SafetensorError, KeyError, TypeError, ValueError) as error:
        raise TalkbitsError(
            f"{path}: is damaged, or is not a talkbits model ({error}). Copy or train it again."
        ) from error
    return stored
