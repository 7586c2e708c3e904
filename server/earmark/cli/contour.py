"""A pitch contour for a terminal, with its accent phrases beneath."""

from collections.abc import Iterator, Sequence

import numpy as np
from rich.cells import cell_len
from rich.table import Table
from rich.text import Text

from earmark.accent.moras import Phrase, notation
from earmark.cli.view import console
from earmark_client.wire import AccentPhrase, AccentResult

_ROWS = 5
_COLUMNS_PER_SECOND = 20
# The bit of each dot in a Braille cell, by row and column.
_DOTS = np.array([[1, 8], [2, 16], [4, 32], [64, 128]])


def show_accents(result: AccentResult) -> None:
    pitch = np.log(np.array(result.pitch_hz, float))
    low, high = np.nanpercentile(pitch, [2, 98])
    heights = ((pitch - low) / max(high - low, 0.3)).clip(0, 1)
    for line in _lines(result.phrases):
        grid = Table.grid(padding=(0, 1))
        grid.add_row(*(_panel(phrase, heights, result.frame_seconds) for phrase in line))
        console.print(grid, "", soft_wrap=False)
    suspects = [phrase for phrase in result.phrases if phrase.suspect]
    console.print(Text(f"Accent score {result.score:.2f} of 5", "bold"))
    for phrase in suspects:
        console.print(
            f"  suspect: {phrase.text} at {phrase.start:.2f} s, expected {_marked(phrase)}",
            style="red",
        )
    if result.accents_from == "guessed":
        console.print("  The accents were guessed from the kana. Give the text, or mark them.")


def _marked(phrase: AccentPhrase) -> str:
    return notation([Phrase(phrase.text, tuple(phrase.moras), phrase.accent)]).rstrip("/")


def _width(phrase: AccentPhrase) -> int:
    drawn = round(_COLUMNS_PER_SECOND * (phrase.end - phrase.start))
    return min(console.width, max(drawn, cell_len(_marked(phrase)), 6))


def _lines(phrases: Sequence[AccentPhrase]) -> Iterator[list[AccentPhrase]]:
    line: list[AccentPhrase] = []
    for phrase in phrases:
        if line and sum(_width(p) + 1 for p in line) + _width(phrase) > console.width:
            yield line
            line = []
        line.append(phrase)
    yield line


def _panel(phrase: AccentPhrase, heights: np.ndarray, frame_seconds: float) -> Text:
    width = _width(phrase)
    frames = np.linspace(phrase.start, phrase.end, 2 * width, endpoint=False) / frame_seconds
    cells = np.zeros((_ROWS, width), int)
    for x, height in enumerate(heights[(frames + 1e-6).astype(int)]):
        if not np.isnan(height):
            y = round((1 - height) * (4 * _ROWS - 1))
            cells[y // 4, x // 2] |= _DOTS[y % 4, x % 2]
    rows = ["".join(chr(0x2800 + dots) if dots else " " for dots in row) for row in cells]
    rule, chance = "^" if phrase.suspect else "─", f"{phrase.error_probability:.0%}"
    return Text("\n".join([*rows, rule * width, _marked(phrase), chance]), "red" * phrase.suspect)
