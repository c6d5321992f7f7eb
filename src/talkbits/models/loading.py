"""From what a user names to a model."""

from importlib import import_module
from pathlib import Path

from talkbits.errors import TalkbitsError
from talkbits.files import PathLike
from talkbits.models.base import Model
from talkbits.models.storage import read_model_file

# Imported on first use, so that each model pays for its own libraries only.
_CLASSES = {
    "ngram": ("ngram.model", "NgramModel"),
    "semantic": ("semantic.model", "SemanticModel"),
    "syntax": ("syntax.model", "SyntaxModel"),
    "prosody": ("prosody.model", "ProsodyModel"),
}


def load_model(source: Model | PathLike) -> Model:
    """Open a talkbits model file, an ARPA file (also compressed), `hf:NAME` or `hf:FOLDER`."""
    if isinstance(source, Model):
        return source
    if str(source).startswith("hf:"):
        from talkbits.models.neural.model import NeuralModel

        return NeuralModel(str(source).removeprefix("hf:"))
    path = Path(source).expanduser()
    if not path.is_file():
        raise TalkbitsError(
            f"{source}: no such model file. For a Hugging Face model or folder, write hf:{source}."
        )
    from talkbits.models.ngram.arpa import is_arpa, read_arpa

    if is_arpa(path):
        return read_arpa(path)
    stored = read_model_file(path)
    if stored.kind not in _CLASSES:
        raise TalkbitsError(
            f"{source}: holds a {stored.kind} model, from a newer talkbits. Upgrade talkbits."
        )
    module, name = _CLASSES[stored.kind]
    model: Model = getattr(import_module(f"talkbits.models.{module}"), name).from_stored(stored)
    return model
