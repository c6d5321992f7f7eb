"""Settings are frozen dataclasses. A field made here is also a command-line option of the same name."""

from collections.abc import Mapping
from dataclasses import field, fields
from typing import Any, TypeVar

from talkbits.errors import TalkbitsError

Value = TypeVar("Value")


def setting(default: Value, help: str, **option: Any) -> Value:
    """A dataclass field with its help text. `option` goes to `typer.Option`, such as `min` or `metavar`."""
    return field(default=default, metadata={"help": help, **option})


def split_options(options: Mapping[str, Any], *bundles: Any) -> list[Any]:
    """An instance of each settings class, from keyword arguments that name their fields."""
    names = [[each.name for each in fields(bundle)] for bundle in bundles]
    known = [name for own in names for name in own]
    if unknown := [name for name in options if name not in known]:
        raise TalkbitsError(f"There is no option {unknown[0]}. The options are {', '.join(known)}.")
    return [
        bundle(**{name: options[name] for name in own if name in options})
        for bundle, own in zip(bundles, names, strict=True)
    ]


def join_options(*bundles: Any) -> dict[str, Any]:
    """The keyword arguments that `split_options` turns back into these settings."""
    return {name: value for bundle in bundles for name, value in vars(bundle).items()}
