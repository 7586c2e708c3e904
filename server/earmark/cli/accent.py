"""`earmark accent`: Japanese pitch accent, without a server."""

from pathlib import Path
from typing import Annotated

import typer

from earmark.cli.common import plain_errors
from earmark.errors import InvalidParameterError, InvalidTextError


def accent(
    file: Annotated[Path, typer.Argument(exists=True, dir_okay=False)],
    said: Annotated[str, typer.Argument(metavar="[TEXT]", help="The same as --text.")] = "",
    text: Annotated[str, typer.Option(help="What is said, in ordinary Japanese.")] = "",
    text_file: Annotated[
        Path | None, typer.Option(exists=True, dir_okay=False, help="Or a UTF-8 file of it.")
    ] = None,
    moras: Annotated[str, typer.Option(help="Or its kana, such as ハ'シヲ/ワタル.")] = "",
    accents: Annotated[str, typer.Option(help="A number per phrase, such as 2,,0.")] = "",
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
) -> None:
    """Score Japanese pitch accent, and show which phrases sound wrong."""
    from earmark.accent.assess import assess_file
    from earmark.cli.contour import show_accents

    with plain_errors():
        if sum(map(bool, (said, text, text_file))) > 1:
            raise InvalidParameterError("give the text only once")
        result = assess_file(file, said or text or _read(text_file), moras, accents)
        typer.echo(result.model_dump_json()) if as_json else show_accents(result)


def _read(path: Path | None) -> str:
    try:
        return path.read_text(encoding="utf-8-sig") if path else ""
    except UnicodeDecodeError as error:
        raise InvalidTextError(f"{path} is not UTF-8 text: save it as UTF-8") from error
