"""Results as CSV or JSON Lines, in a file that an interrupted run goes on from."""

import csv
import io
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Protocol

from earmark.batch.runner import Key, Record, Task
from earmark.batch.tables import as_text, from_text
from earmark.errors import InvalidParameterError


class Format(Protocol):
    header: str

    def write(self, record: Record) -> str: ...

    def read(self, text: str) -> Iterator[tuple[Key, str, str]]:
        """Each entry's key, stamp and text. Raises `ValueError` on what it did not write."""


class JsonLines:
    header = ""

    def write(self, record: Record) -> str:
        return record.model_dump_json() + "\n"

    def read(self, text: str) -> Iterator[tuple[Key, str, str]]:
        for line in io.StringIO(text):
            record = Record.model_validate_json(line)
            yield record.key, record.stamp, line


class Csv:
    """A row per channel. Estimates keep their names; measured metrics start with `measured_`."""

    def __init__(self, task: Task) -> None:
        self._estimated, self._measured = task.manifest.metrics, task.metrics
        self.header = csv_line(
            [
                *("file", "reference", "channel", "duration", "speech_seconds", "level_dbfs"),
                *self._estimated,
                *("mos_low", "mos_high", "issues"),
                *(f"measured_{name}" for name in self._measured),
                *("delay", "discarded_above_hz", "unavailable", "stamp"),
            ]
        )

    def write(self, record: Record) -> str:
        return "".join(
            csv_line(
                [
                    *(
                        record.file,
                        record.reference,
                        c.channel,
                        record.duration,
                        c.speech_seconds,
                        c.level_dbfs,
                    ),
                    *((c.scores or {}).get(name) for name in self._estimated),
                    *(c.mos_interval or (None, None)),
                    " ".join(c.issues),
                    *(c.measured.get(name) for name in self._measured),
                    record.alignment and record.alignment.delay,
                    *(_listed(record.discarded_above_hz), _listed(c.unavailable), record.stamp),
                ]
            )
            for c in record.channels
        )

    def read(self, text: str) -> Iterator[tuple[Key, str, str]]:
        if text and not text.startswith(self.header):
            raise ValueError("its columns differ")
        for cells in csv.reader(io.StringIO(text.removeprefix(self.header))):
            line = io.StringIO()
            csv.writer(line, lineterminator="\n").writerow(cells)
            yield (from_text(cells[0]), from_text(cells[1])), cells[-1], line.getvalue()


def csv_line(cells: Iterable[object]) -> str:
    line = io.StringIO()
    csv.writer(line, lineterminator="\n").writerow(
        as_text(c) if isinstance(c, str) else c for c in cells
    )
    return line.getvalue()


def _listed(pairs: Mapping[str, object]) -> str:
    return " | ".join(f"{name}: {value}" for name, value in pairs.items())


def resume(path: Path, format: Format, stamps: Mapping[Key, str]) -> set[Key]:
    """Drop the file's stale entries and any half-written line, and say which are done."""
    try:
        data = path.read_bytes() if path.exists() else b""
        # A file with no whole line was not begun by us, so all of it must parse.
        entries = list(format.read((data[: data.rfind(b"\n") + 1] or data).decode()))
    except (ValueError, IndexError, csv.Error) as error:
        raise InvalidParameterError(
            f"{path} holds something other than results with these metrics; choose another --output"
        ) from error
    kept = [(key, text) for key, stamp, text in entries if stamps.get(key, stamp) == stamp]
    path.parent.mkdir(parents=True, exist_ok=True)
    unfinished = path.with_name(f"{path.name}.part")
    unfinished.write_bytes((format.header + "".join(text for _, text in kept)).encode())
    unfinished.replace(path)
    return {key for key, _ in kept}
