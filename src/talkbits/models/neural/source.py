"""Where a model's files are, and which version of them."""

import hashlib
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path

from talkbits.errors import TalkbitsError
from talkbits.files import file_digest

_WEIGHTS = "model*.safetensors"
# No code, and no pickled weights, which could run code.
_FILES = ["*.json", "*.model", "merges.txt", _WEIGHTS]


@dataclass(frozen=True)
class Source:
    """A folder, or a name on the Hugging Face Hub. Small, so that it can be sent to a cluster's workers."""

    name: str
    revision: str
    """The Hub's commit, or a digest of the folder's files."""
    is_folder: bool

    def settings_folder(self) -> Path:
        """A folder that holds at least `config.json`."""
        return Path(self.name) if self.is_folder else _fetch_settings(self.name, self.revision)

    def folder(self) -> Path:
        """A folder that holds all the model's files, downloaded if need be."""
        folder = Path(self.name) if self.is_folder else _fetch_files(self.name, self.revision)
        if not any(folder.glob(_WEIGHTS)):
            raise TalkbitsError(
                f"{self.name}: has no model.safetensors. Pickled weights can run code, so talkbits does not "
                "load them. If you trust the model, load it in transformers, write it to a folder with "
                "save_pretrained, and use hf:FOLDER."
            )
        return folder

    def check_unchanged(self) -> None:
        """Raise if a folder, perhaps on another machine, is not the one that `revision` describes."""
        if self.is_folder and _folder_digest(Path(self.name)) != self.revision:
            raise TalkbitsError(
                f"{self.name}: is missing or has changed since the model was opened. Open it again; on a "
                "cluster, give every worker the same folder."
            )


def find_source(name_or_folder: str) -> Source:
    """Pin a folder, a Hub name, or `NAME@REVISION` with a branch, tag or commit."""
    folder = Path(name_or_folder).expanduser()
    if name_or_folder and folder.is_dir():
        if not (folder / "config.json").is_file():
            raise TalkbitsError(f"{folder}: has no config.json. Name a folder written by save_pretrained.")
        return Source(str(folder.resolve()), _folder_digest(folder), is_folder=True)
    name, _, revision = name_or_folder.partition("@")
    if not name or name.startswith((".", "/", "~")) or name.count("/") > 1 or folder.exists():
        raise TalkbitsError(
            f"hf:{name_or_folder}: no such folder. Name a model's folder, or a model on the Hugging Face "
            "Hub, such as hf:openai-community/gpt2."
        )
    # The Hub's cache names each snapshot's folder after its commit.
    return Source(name, _fetch_settings(name, revision or None).name, is_folder=False)


def _fetch_settings(name: str, revision: str | None) -> Path:
    from huggingface_hub import hf_hub_download

    try:
        return Path(hf_hub_download(name, "config.json", revision=revision)).parent
    except Exception as error:
        raise _not_fetched(name, error) from error


def _fetch_files(name: str, revision: str) -> Path:
    from huggingface_hub import snapshot_download
    from huggingface_hub.utils.tqdm import disable_progress_bars

    has_weights = any(_fetch_settings(name, revision).glob(_WEIGHTS))
    try:
        with disable_progress_bars() if has_weights else nullcontext():
            return Path(
                snapshot_download(name, revision=revision, allow_patterns=_FILES, ignore_patterns="*/*")
            )
    except Exception as error:
        raise _not_fetched(name, error) from error


def _not_fetched(name: str, error: Exception) -> TalkbitsError:
    return TalkbitsError(
        f"{name}: is not a folder, and could not be fetched from the Hugging Face Hub ({first_line(error)}). "
        "Check the name and the connection; for a gated model, run: hf auth login"
    )


def first_line(error: Exception) -> str:
    """The gist of a library's long message."""
    return str(error).strip().partition("\n")[0].rstrip(".") or type(error).__name__


def _folder_digest(folder: Path) -> str:
    files = sorted(
        {path for pattern in [*_FILES, "*.safetensors"] for path in folder.glob(pattern) if path.is_file()}
    )
    listing = "".join(f"{file_digest(path)} {path.name}\n" for path in files)
    return f"sha256:{hashlib.sha256(listing.encode()).hexdigest()}"
