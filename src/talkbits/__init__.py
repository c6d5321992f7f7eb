"""How predictable each spoken word was, in bits, and how that relates to the way it was said."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from talkbits.errors import TalkbitsError
from talkbits.version import __version__

if TYPE_CHECKING:
    from talkbits.audio.frames import frames as frames
    from talkbits.commands.analyze import analyze as analyze
    from talkbits.commands.demo import demo as demo
    from talkbits.commands.replicate_sayeed import replicate_sayeed as replicate_sayeed
    from talkbits.commands.replicate_ward import replicate_ward as replicate_ward
    from talkbits.execution.workers import running_on as running_on
    from talkbits.formats.audit import audit as audit
    from talkbits.formats.download import download as download
    from talkbits.formats.reading import read as read
    from talkbits.formats.writing import write as write
    from talkbits.models.loading import load_model as load_model
    from talkbits.models.ngram.training import train_ngram as train_ngram
    from talkbits.models.prosody.training import train_prosody as train_prosody
    from talkbits.models.scoring import score as score
    from talkbits.models.semantic.training import train_semantic as train_semantic
    from talkbits.models.syntax.training import train_syntax as train_syntax
    from talkbits.progress import showing_progress as showing_progress
    from talkbits.stats.fitting import fit as fit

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
    "showing_progress": "progress",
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
