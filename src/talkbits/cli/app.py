"""The command groups, and what commands share. Command modules import heavy libraries inside functions."""

import inspect
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import fields, is_dataclass
from functools import wraps
from pathlib import Path
from typing import Annotated, Any, Literal, get_type_hints

import typer

from talkbits.execution.options import RunOptions
from talkbits.progress import showing_progress

_PLAIN: dict[str, Any] = {"no_args_is_help": True, "rich_markup_mode": None}

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, **_PLAIN)
train = typer.Typer(help="Train a model and save it.", **_PLAIN)
replicate = typer.Typer(help="Run a paper's analysis, and set the results beside its own.", **_PLAIN)
app.add_typer(train, name="train")
app.add_typer(replicate, name="replicate")

Corpus = Annotated[list[Path], typer.Argument(metavar="CORPUS...", help="Files, folders or archives.")]
OutputFile = Annotated[Path, typer.Option("--output", "-o", metavar="FILE", help="The file to write.")]
OutputFolder = Annotated[Path, typer.Option("--output", "-o", metavar="DIR", help="The folder to write to.")]
Audio = Annotated[
    list[Path] | None, typer.Option(metavar="DIR", help="Where the audio is, if not beside the transcripts.")
]
Background = Annotated[
    list[Path] | None, typer.Option(metavar="TEXT", help="Text to train out-of-domain models on. Repeatable.")
]
Models = Annotated[
    list[str] | None,
    typer.Option("--model", metavar="NAME=MODEL", help="A model file, an ARPA file or hf:NAME. Repeatable."),
]
ModelContext = Annotated[
    Literal["sentence", "speaker", "dialogue"], typer.Option(help="How far back a neural model sees.")
]

Command = Callable[..., None]


def command(group: typer.Typer, name: str) -> Callable[[Command], Command]:
    """Register a command, with progress bars.

    A parameter whose type is a settings dataclass becomes one option for each field. `RunOptions` are in
    force while the command runs.
    """

    def register(function: Command) -> Command:
        parameters = inspect.signature(function, eval_str=True).parameters
        bundles: dict[str, Any] = {
            key: p.annotation for key, p in parameters.items() if is_dataclass(p.annotation)
        }

        @wraps(function)
        def run(**given: Any) -> None:
            for key, bundle in bundles.items():
                given[key] = bundle(**{field.name: given.pop(field.name) for field in fields(bundle)})
            with showing_progress(), ExitStack() as stack:
                for value in given.values():
                    if isinstance(value, RunOptions):
                        from talkbits.execution.workers import running_on

                        stack.enter_context(running_on(**vars(value)))
                function(**given)

        flat = [p.replace(kind=p.KEYWORD_ONLY) for key, p in parameters.items() if key not in bundles]
        flat += [option for bundle in bundles.values() for option in _options(bundle)]
        run.__signature__ = inspect.Signature(flat)  # type: ignore[attr-defined]
        run.__annotations__ = {parameter.name: parameter.annotation for parameter in flat}
        group.command(name)(run)
        return function

    return register


def show_results(results: object, folder: Path) -> None:
    """Print the findings, and where the rest is."""
    typer.echo(f"{results}\n\nThe report is {folder / 'report.html'}")


def named_models(pairs: list[str] | None) -> dict[str, str]:
    """`NAME=MODEL` options as a mapping."""
    models: dict[str, str] = {}
    for pair in pairs or []:
        name, _, source = pair.partition("=")
        if not name or not source:
            raise typer.BadParameter(f"write NAME=MODEL, such as mine={pair}", param_hint="--model")
        if name in models:
            raise typer.BadParameter(f"the name {name} is given twice", param_hint="--model")
        models[name] = source
    return models


def _options(bundle: Any) -> list[inspect.Parameter]:
    types = get_type_hints(bundle)
    return [
        inspect.Parameter(
            field.name,
            inspect.Parameter.KEYWORD_ONLY,
            default=field.default,
            annotation=Annotated[types[field.name], typer.Option(**field.metadata)],
        )
        for field in fields(bundle)
    ]
