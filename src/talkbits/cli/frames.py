from pathlib import Path
from typing import Annotated

import typer

from talkbits.cli.app import OutputFile, app, command
from talkbits.execution.options import RunOptions


@command(app, "frames")
def frames(
    audio: Annotated[Path, typer.Argument(metavar="AUDIO", help="WAV, FLAC, Ogg, MP3, AU or SPHERE.")],
    output: OutputFile,
    run: RunOptions,
    keep_crosstalk: Annotated[
        bool, typer.Option("--keep-crosstalk", help="Keep pitch that is louder on another channel.")
    ] = False,
) -> None:
    """Track energy and pitch every 10 ms, hearing nothing after each frame."""
    from talkbits.audio.frames import frames as track_frames
    from talkbits.files import refuse_overwriting
    from talkbits.formats.writing import table_format, write_table
    from talkbits.progress import step

    table_format(output)
    refuse_overwriting([output], [audio])
    with step("Tracking pitch and energy"):
        table = track_frames(audio, keep_crosstalk=keep_crosstalk)
    write_table(table, output)
