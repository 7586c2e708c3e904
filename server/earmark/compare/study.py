"""What is compared: each system's version of each item, and the numbers gathered for it."""

import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from earmark.batch.inputs import by_item
from earmark.batch.tables import Row, read_table
from earmark.errors import InvalidParameterError, InvalidTableError
from earmark.measures.recordings import Files

LISTENERS = "listeners"
GIVEN = " (given)"
"""Ends the name of a score that was computed elsewhere."""
_RATING_COLUMNS = ("rating", "mushra", "mos")
_SYSTEM_COLUMNS = ("system", "condition")


@dataclass
class Clip:
    system: str
    item: str
    content: str
    files: Files | None
    """None for a system that listeners rated but whose audio is not at hand."""
    values: dict[str, float] = field(default_factory=dict)
    keeps_high_band: bool | None = None

    @property
    def is_hidden_reference(self) -> bool:
        return self.files is not None and self.files.audio == self.files.reference


@dataclass
class Study:
    clips: list[Clip] = field(default_factory=list)
    kbps: dict[str, float] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    _spellings: dict[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        for clip in self.clips:
            self.system_named(clip.system)

    def system_named(self, typed: str) -> str:
        """The first spelling that was seen of this name."""
        return self._spellings.setdefault(loosely(typed), typed)

    def system_of(self, row: Row) -> str:
        for column in _SYSTEM_COLUMNS:
            if column in row.cells:
                return self.system_named(row.text(column))
        raise InvalidTableError(f"{row.table} needs a column named system or condition")

    def add_folder(self, system: str, folder: Path, references: Mapping[str, Path]) -> None:
        """A reference's subfolder names its kind of content."""
        system = self.system_named(system)
        if any(clip.system == system for clip in self.clips):
            raise InvalidParameterError(f"two systems are named {system!r}")
        found = by_item(folder)
        shared = [item for item in references if item in found]
        if not shared:
            raise InvalidParameterError(f"no file in {folder} has the name of a reference")
        if len(shared) < len(references):
            self.notes.append(f"{system} lacks {len(references) - len(shared)} of the references.")
        for item in shared:
            content = item.split("/")[0] if "/" in item else ""
            self.clips.append(Clip(system, item, content, Files(found[item], references[item])))

    def add_manifest(self, path: Path) -> None:
        seen = set()
        for row in read_table(path, ["file", "reference"]):
            item = (
                row.get("item")
                or Path(row.text("reference").replace("\\", "/")).with_suffix("").as_posix()
            )
            clip = Clip(
                self.system_of(row),
                item,
                row.get("content"),
                Files(row.path("file"), row.path("reference")),
            )
            if (clip.system, item) in seen:
                raise row.error(f"{clip.system} has a second file for {item}")
            seen.add((clip.system, item))
            if (rating := rating_of(row, _RATING_COLUMNS)) is not None:
                clip.values[LISTENERS] = rating
            if kbps := row.number("kbps"):
                self.kbps[clip.system] = kbps
            self.clips.append(clip)

    def add_columns(self, path: Path) -> None:
        """Scores computed elsewhere, by system and item."""
        clips = {(clip.system, clip.item): clip for clip in self.clips}
        for row in read_table(path, ["item"]):
            system, item = self.system_of(row), row.text("item")
            clip = clips.get((system, item)) or clips.get(
                (system, Path(item).with_suffix("").as_posix())
            )
            if clip is None:
                raise row.error(f"the system {system!r} has no item {item!r}")
            for column in row.cells:
                if (
                    column not in ("item", *_SYSTEM_COLUMNS)
                    and (value := row.number(column)) is not None
                ):
                    clip.values[column + GIVEN] = value


def loosely(name: str) -> str:
    """Without the differences that typing makes: case, width, spacing and a final full stop."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split()).rstrip(".")


def rating_of(row: Row, columns: tuple[str, ...]) -> float | None:
    return next((row.number(column) for column in columns if column in row.cells), None)
