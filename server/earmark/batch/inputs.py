"""From files, folders and manifests to files paired with their references."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from earmark.audio.files import audio_files
from earmark.batch.tables import read_table
from earmark.errors import InvalidParameterError
from earmark.measures.recordings import Files


def by_item(folder: Path) -> dict[str, Path]:
    """Audio by its path in the folder, without the extension, which codecs tend to change."""
    items: dict[str, Path] = {}
    for path in audio_files(folder):
        item = _item(path, folder)
        if items.setdefault(item, path) != path:
            raise InvalidParameterError(f"{items[item]} and {path} differ only in their extension")
    if not items:
        raise InvalidParameterError(f"{folder} holds no audio files")
    return items


def collect(inputs: Sequence[Path], reference: Path | None) -> list[Files]:
    """`reference` is one file for all, or a folder with the same names."""
    references = by_item(reference) if reference and reference.is_dir() else None

    def pair(path: Path, root: Path) -> Files:
        return Files(path, reference if references is None else references.get(_item(path, root)))

    def expand(given: Path) -> Iterator[Files]:
        if given.is_dir():
            if not (paths := audio_files(given)):
                raise InvalidParameterError(f"{given} holds no audio files")
            yield from (pair(path, given) for path in paths)
        elif given.suffix.lower() in (".csv", ".tsv"):
            for row in read_table(given, ["file"]):
                path = row.path("file")
                yield (
                    Files(path, row.path("reference"))
                    if row.get("reference")
                    else pair(path, path.parent)
                )
        else:
            yield pair(given, given.parent)

    return list(dict.fromkeys(files for given in inputs for files in expand(given)))


def _item(path: Path, root: Path) -> str:
    return path.relative_to(root).with_suffix("").as_posix()
