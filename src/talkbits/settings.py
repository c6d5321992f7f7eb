"""Settings are frozen dataclasses. A field made here is also a command-line option of the same name."""

from dataclasses import field
from typing import Any, TypeVar

Value = TypeVar("Value")


def setting(default: Value, help: str, **option: Any) -> Value:
    """A dataclass field with its help text. `option` goes to `typer.Option`, such as `min` or `metavar`."""
    return field(default=default, metadata={"help": help, **option})
