"""Tables as spreadsheets save them."""

import csv
import io
import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from earmark.errors import InvalidTableError

_MOST_TITLE_ROWS = 20
_MISSING = {"", "na", "n/a", "nan", "null", "none", "-", "#n/a"}
_FORMULA = re.compile(r"'*[=+\-@\t\r]")


@dataclass(frozen=True)
class Row:
    table: Path
    line: int
    cells: dict[str, str]

    def get(self, column: str) -> str:
        return self.cells.get(column, "")

    def text(self, column: str) -> str:
        if not self.get(column):
            raise self.error(f"{column} is empty")
        return self.get(column)

    def number(self, column: str) -> float | None:
        text = self.get(column)
        if text.lower() in _MISSING:
            return None
        try:
            # Scores are small, so a comma is a decimal mark and never groups thousands.
            number = float(text.replace(",", ".").replace("\N{MINUS SIGN}", "-"))
        except ValueError:
            number = math.nan
        if not math.isfinite(number):
            raise self.error(f"{column} is {text!r}, which is not a number")
        return number

    def path(self, column: str) -> Path:
        """Relative to the table's own folder."""
        if "\0" in self.text(column):
            raise self.error(f"{column} holds a NUL character")
        return self.table.parent / self.text(column).replace("\\", "/")

    def error(self, cause: str) -> InvalidTableError:
        return InvalidTableError(f"{self.table}, line {self.line}: {cause}")


def read_table(path: Path, required: Sequence[str]) -> list[Row]:
    """The header is the first row that names every required column, in any letter case."""
    try:
        text = path.read_text(encoding="utf-8-sig")
        for delimiter in ",;\t":
            reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
            lines = ([cell.strip() for cell in cells] for cells in reader)
            for _, cells in zip(range(_MOST_TITLE_ROWS), lines, strict=False):
                header = [cell.lower() for cell in cells]
                if set(required) <= set(header):
                    if rows := [_row(path, reader.line_num, header, c) for c in lines if any(c)]:
                        return rows
                    raise InvalidTableError(f"{path} has no rows under its header")
    except UnicodeDecodeError as error:
        raise InvalidTableError(f"{path} is not UTF-8 text: save it as CSV UTF-8") from error
    except csv.Error as error:
        raise InvalidTableError(f"{path} is not a CSV table: {error}") from error
    raise InvalidTableError(f"{path} has no header row with the columns {', '.join(required)}")


def _row(path: Path, line: int, header: list[str], cells: list[str]) -> Row:
    row = Row(path, line, {name: cell for name, cell in zip(header, cells, strict=False) if name})
    if any(cells[len(header) :]):
        raise row.error("it has more cells than the header; quote values that hold the separator")
    if repeated := [name for name in row.cells if header.count(name) > 1]:
        raise row.error(f"the header has two columns named {repeated[0]}")
    return row


def as_text(cell: str) -> str:
    """Keeps a spreadsheet from running a name as a formula."""
    return f"'{cell}" if _FORMULA.match(cell) else cell


def from_text(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell
