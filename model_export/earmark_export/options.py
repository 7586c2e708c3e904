"""Arguments that the commands share."""

import os
from pathlib import Path
from typing import Annotated, Literal

import typer

CORES = os.cpu_count() or 1

Work = Annotated[Path, typer.Argument(help="Folder for clips, labels and checkpoints.")]
Workers = Annotated[int, typer.Option(min=1, help="Processes to run.")]
Device = Annotated[Literal["cpu", "cuda"], typer.Option(help="Where the networks run.")]
Name = Annotated[str, typer.Option(help="The checkpoint's name in the work folder.")]


def folders(help: str) -> typer.models.OptionInfo:
    return typer.Option(exists=True, file_okay=False, help=f"{help} May be repeated.")
