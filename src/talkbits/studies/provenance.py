"""What a result was made from."""

import json
import platform
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, field
from importlib.metadata import version
from pathlib import Path
from typing import Any

import polars as pl

from talkbits.execution.workers import map_locally
from talkbits.files import file_digest
from talkbits.tables import table_digest
from talkbits.version import __version__
from talkbits.wording import counted

_LIBRARIES = ("numba", "numpy", "polars", "scipy", "soundfile")
_DEMO_STREAM = r"^synthetic-\d\d/voice\d\d$"


@dataclass(frozen=True)
class Provenance:
    corpus: str
    """Its size, in words."""
    synthetic: bool
    versions: dict[str, str]
    settings: dict[str, Any]
    language_models: dict[str, Any]
    inputs: list[dict[str, str]]
    notes: list[str]
    files: list[Path] = field(repr=False)
    """The inputs on disk, which no output may replace. Reports show their names only."""

    def to_json(self) -> dict[str, Any]:
        return {name: value for name, value in asdict(self).items() if name != "files"}


def record_provenance(
    words: pl.DataFrame,
    files: Mapping[str, Iterable[Path]],
    settings: Iterable[Any],
    *,
    notes: Iterable[str] = (),
    language_models: dict[str, Any] | None = None,
) -> Provenance:
    """`files` maps a role, such as `corpus` or `audio`, to files. `settings` are dataclasses or dictionaries."""
    roles = [(role, path) for role, paths in files.items() for path in paths]
    digests = map_locally(file_digest, [path for _, path in roles])
    inputs = [
        {"role": role, "name": path.name, "sha256": digest}
        for (role, path), digest in zip(roles, digests, strict=True)
    ]
    if not any(role == "corpus" for role, _ in roles):
        inputs.insert(0, {"role": "corpus", "name": "a data frame", "sha256": table_digest(words)})
    merged = {
        name: value
        for part in settings
        for name, value in (part if isinstance(part, dict) else asdict(part)).items()
    }
    sizes = [
        counted(words.height, "word"),
        counted(words["speaker"].n_unique(), "speaker"),
        counted(words["recording"].n_unique(), "recording"),
    ]
    return Provenance(
        corpus=", ".join(sizes),
        synthetic=words.select("recording", "speaker")
        .unique()
        .select(pl.concat_str(pl.all(), separator="/").str.contains(_DEMO_STREAM).all())
        .item(),
        versions={"talkbits": __version__, "Python": platform.python_version()}
        | {n: version(n) for n in _LIBRARIES},
        settings=json.loads(json.dumps(merged, default=lambda value: getattr(value, "name", str(value)))),
        language_models=language_models or {},
        inputs=inputs,
        notes=list(notes),
        files=[path for _, path in roles],
    )
