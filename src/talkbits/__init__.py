"""How predictable each spoken word was, in bits, and how that relates to the way it was said."""

from importlib import import_module
from typing import Any

from talkbits.errors import TalkbitsError
from talkbits.version import __version__

# Imported on first use, so that `talkbits --help` loads no numerical library.
_HOMES = {
    "analyze": "commands.analyze",
    "audit": "formats.audit",
    "demo": "commands.demo",
    "download": "formats.download",
    "fit": "stats.fitting",
    "frames": "audio.frames",
    "load_model": "models.loading",
    "read": "formats.reading",
    "replicate_sayeed": "commands.replicate_sayeed",
    "replicate_ward": "commands.replicate_ward",
    "running_on": "execution.workers",
    "score": "models.scoring",
    "train_ngram": "models.ngram.training",
    "train_prosody": "models.prosody.training",
    "train_semantic": "models.semantic.training",
    "train_syntax": "models.syntax.training",
    "write": "formats.writing",
}

__all__ = ["TalkbitsError", "__version__", *_HOMES]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'talkbits' has no attribute {name!r}")
    return getattr(import_module(f"talkbits.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
