"""Scores files in worker processes, and hands back their records in order."""

import hashlib
import os
from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field
from functools import cache, cached_property
from pathlib import Path

from earmark.audio.files import open_path
from earmark.errors import EarmarkError, InvalidAudioError
from earmark.measures.catalogue import FAMILY_OF
from earmark.measures.measure import Measuring, measure
from earmark.measures.recordings import Files
from earmark.measures.workers import Pool, Worker
from earmark.runtime.manifest import Manifest
from earmark.runtime.model import SHIPPED_MODEL, DeviceChoice, Model, read_manifest
from earmark.scoring.upload import score_now
from earmark_client.wire import MAX_CHANNELS, FileResult

CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1

Key = tuple[str, str]


class Record(FileResult):
    file: str
    reference: str | None
    stamp: str
    """Changes with the files, the model or the metrics, so that stale results are redone."""

    @property
    def key(self) -> Key:
        return self.file, self.reference or ""


@dataclass(frozen=True)
class Task:
    metrics: Sequence[str] = ()
    measuring: Measuring = field(default_factory=Measuring)
    model: Path = SHIPPED_MODEL
    device: DeviceChoice = "auto"
    timeline: bool = False
    jobs: int = CORES

    @cached_property
    def manifest(self) -> Manifest:
        return read_manifest(self.model)

    @cached_property
    def _settings(self) -> object:
        installed = {
            name: not FAMILY_OF[name].remedy(self.measuring.weights) for name in self.metrics
        }
        return self.manifest.sha256, self.timeline, self.measuring.seconds, installed

    def stamp(self, files: Files) -> str:
        found = [path.stat() for path in (files.audio, files.reference) if path and path.exists()]
        facts = (self._settings, [(stat.st_size, stat.st_mtime_ns) for stat in found])
        return "s" + hashlib.sha256(repr(facts).encode()).hexdigest()[:12]


def display_name(path: Path | None) -> str:
    """Bytes that are not text become escapes."""
    return os.fsencode(path or "").decode(errors="backslashreplace")


def key_of(files: Files) -> Key:
    return display_name(files.audio), display_name(files.reference)


def score_files(
    all_files: Sequence[Files], task: Task
) -> Iterator[tuple[Files, Record | EarmarkError]]:
    with Pool(task.jobs) as pool:
        # Enough ahead to keep every core busy behind one slow file, and no more held in memory.
        waiting: deque[Future[tuple[Files, Record | EarmarkError]]] = deque()
        for files in all_files:
            waiting.append(pool.submit(_score, files, task, len(all_files) == 1))
            if len(waiting) >= 16 * task.jobs:
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()


def _score(
    worker: Worker, files: Files, task: Task, alone: bool
) -> tuple[Files, Record | EarmarkError]:
    stamp, (file, reference) = task.stamp(files), key_of(files)
    try:
        # Starting a process would take longer than one file does.
        result = (
            _estimate(files.audio, task) if alone else worker.call(_estimate, files.audio, task)
        )
        measure(worker, result, files, task.metrics, task.measuring)
    except EarmarkError as error:
        return files, error
    return files, Record(**dict(result), file=file, reference=reference or None, stamp=stamp)


_model = cache(Model)


def _estimate(path: Path, task: Task) -> FileResult:
    try:
        with open_path(path) as file:
            return score_now(_model(task.model, task.device, MAX_CHANNELS), file, task.timeline)
    except OSError as error:
        raise InvalidAudioError(error.strerror) from error
