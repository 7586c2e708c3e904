"""Makes the systems' audio as the paper does: 48 kHz, -28 LUFS, each channel coded separately."""

import tempfile
from collections.abc import Mapping
from pathlib import Path
from urllib.parse import quote

import numpy as np
import pyloudnorm
import soundfile
from rich.progress import track

from earmark.audio import Samples, resample
from earmark.audio.files import read_whole
from earmark.batch.job import errors
from earmark.compare.systems import System
from earmark.errors import EarmarkError
from earmark.measures.recordings import MAX_SECONDS

RATE = 48_000
LOUDNESS_LUFS = -28

_METER_BLOCK_SECONDS = 0.4
# A neural codec loads its model once for this many.
_ITEMS_AT_ONCE = 64


def prepare_references(references: Mapping[str, Path], folder: Path) -> dict[str, Path]:
    prepared = {item: folder / f"{item}.wav" for item in references}
    for item, source in references.items():
        if _is_fresh(prepared[item], source):
            continue
        audio = _read(source)
        long_enough = np.resize(
            audio, (max(len(audio), round(_METER_BLOCK_SECONDS * RATE) + 1), audio.shape[1])
        )
        loudness = pyloudnorm.Meter(RATE).integrated_loudness(long_enough)
        if not np.isfinite(loudness):
            raise EarmarkError(f"{source} is silent")
        _write(
            prepared[item],
            audio * min(10 ** ((LOUDNESS_LUFS - loudness) / 20), 1 / np.abs(audio).max()),
        )
    return prepared


def make_system(system: System, references: Mapping[str, Path], parent: Path) -> Path:
    """Returns its folder. Files made by the same recipe from the same reference are kept."""
    folder = parent / quote(system.name, " ").replace("..", "%2E%2E")
    recipe = folder / "recipe.txt"
    folder.mkdir(parents=True, exist_ok=True)
    if not recipe.exists() or recipe.read_text("utf-8") != system.recipe:
        recipe.write_text(system.recipe, "utf-8")
    targets = {source: folder / f"{item}.wav" for item, source in references.items()}
    stale = [source for source, target in targets.items() if not _is_fresh(target, source, recipe)]
    starts = range(0, len(stale), _ITEMS_AT_ONCE)
    for start in track(
        starts, "Coding", console=errors, transient=True, disable=not errors.is_terminal
    ):
        with tempfile.TemporaryDirectory() as scratch:
            try:
                _code(
                    {source: targets[source] for source in stale[start : start + _ITEMS_AT_ONCE]},
                    system,
                    Path(scratch),
                )
            except EarmarkError as error:
                raise EarmarkError(f"{system.name} failed: {error}") from error
    return folder


def _code(targets: Mapping[Path, Path], system: System, scratch: Path) -> None:
    pairs: list[tuple[Path, Path]] = []
    outputs: dict[Path, list[Path]] = {}
    for source, target in targets.items():
        for channel in _read(source).T:
            pairs.append((scratch / f"{len(pairs)}.wav", scratch / f"{len(pairs)}-decoded.wav"))
            soundfile.write(pairs[-1][0], channel, RATE, "PCM_16")
            outputs.setdefault(target, []).append(pairs[-1][1])
    system.run(pairs)
    for target, paths in outputs.items():
        if not all(path.exists() for path in paths):
            raise EarmarkError("it wrote nothing to {output}")
        channels = [_read(path)[:, 0] for path in paths]
        _write(
            target, np.stack([channel[: min(map(len, channels))] for channel in channels], axis=1)
        )


def _is_fresh(made: Path, *sources: Path) -> bool:
    # A source's change time also moves when an older file is put in its place.
    return made.exists() and all(
        made.stat().st_mtime_ns >= max(s.st_mtime_ns, s.st_ctime_ns)
        for s in map(Path.stat, sources)
    )


def _read(path: Path) -> Samples:
    try:
        return resample(*read_whole(path, MAX_SECONDS), RATE)
    except EarmarkError as error:
        raise EarmarkError(f"{path}: {error}") from error


def _write(path: Path, audio: Samples) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    unfinished = path.with_suffix(".part")
    soundfile.write(unfinished, audio, RATE, "FLOAT", format="WAV")
    unfinished.replace(path)
