"""Clips on disk, in shards of equal length. A shard is written whole or not at all."""

import json
import multiprocessing
import os
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any, TypeVar, get_args

import numpy as np
from rich.progress import track

from earmark.audio import SAMPLE_RATE
from earmark_export.data import BLOCK, CHUNK_BLOCKS, dsp, simulate
from earmark_export.data.corpus import Corpus, Split
from earmark_export.data.dsp import TINY, Signal
from earmark_export.data.sources import draw_source

PAIRS_PER_SHARD = 14
"""Neighbouring clips share a source, so that training can compare them."""
SHORT_MULTIPLE = 4
"""A shard or a batch of 2 s clips holds so many times the clips of another."""

_SECONDS, _TEST_SECONDS = (4, 8, 6, 10, 8, 10, 6, 8), (8, 10, 6, 10)
# Clips without speech need no teachers, so they are cheap, and some shards hold little else.
_RATED_PAIRS, _RATED_PAIRS_IF_SPARSE, _SPARSE_ONE_IN = 12, 1, 11
_SPARE_SECONDS = 2
# Like audio that was made at a higher rate. It is inaudible, but PLCMOS likes it.
_RESAMPLED_SHARE = 0.5
_FIRST_SHORT = 100_000  # the number of the first short shard

Job = TypeVar("Job")


def degrade(
    folder: Path, corpus: Corpus, split: Split, shards: int, workers: int, short_shards: int = 0
) -> None:
    """Write the shards that are missing. Each depends only on its number and the corpus."""
    (folder / split).mkdir(parents=True, exist_ok=True)
    numbers = [*range(shards), *range(_FIRST_SHORT, _FIRST_SHORT + short_shards)]
    paths = [folder / split / f"{number:05}.clips.npz" for number in numbers]
    missing = [path for path in paths if not path.exists()]
    run_jobs(partial(_write_clips, corpus, split), missing, workers, f"Degrading {split}")


def clip_shards(folder: Path, split: Split) -> list[Path]:
    return sorted((folder / split).glob("*.clips.npz"))


def labels_path(clips: Path) -> Path:
    return clips.with_name(clips.name.replace(".clips.", ".labels."))


def shard_number(path: Path) -> int:
    return int(path.name.split(".")[0])


def save(path: Path, arrays: dict[str, Any]) -> None:
    unfinished = path.with_suffix(f".{os.getpid()}.part")
    with unfinished.open("wb") as file:
        np.savez(file, **arrays)
    unfinished.replace(path)


def to_float(pcm: Signal) -> Signal:
    return pcm.astype(np.float32) / 32768


def run_jobs(work: Callable[[Job], None], jobs: Sequence[Job], workers: int, title: str) -> None:
    # Workers inherit these, and so keep to one core each.
    os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")
    with ProcessPoolExecutor(workers, multiprocessing.get_context("spawn")) as pool:
        for _ in track(pool.map(work, jobs), title, total=len(jobs)):
            pass


def _to_pcm(audio: Signal) -> Signal:
    return np.round(audio * 32768).clip(-32768, 32767).astype(np.int16)


def _layout(split: Split, number: int) -> tuple[int, int, int, int]:
    """Samples in a clip, and to spare in its source; pairs in all, and with speech."""
    if number >= _FIRST_SHORT:
        length = CHUNK_BLOCKS * BLOCK
        return length, length // 4, SHORT_MULTIPLE * PAIRS_PER_SHARD, SHORT_MULTIPLE * _RATED_PAIRS
    lengths = _TEST_SECONDS if split == "test" else _SECONDS
    sparse = split == "train" and (number + 1) % _SPARSE_ONE_IN == 0
    rated_pairs = _RATED_PAIRS_IF_SPARSE if sparse else _RATED_PAIRS
    length = lengths[number % len(lengths)] * SAMPLE_RATE
    return length, _SPARE_SECONDS * SAMPLE_RATE, PAIRS_PER_SHARD, rated_pairs


def _write_clips(corpus: Corpus, split: Split, path: Path) -> None:
    number = shard_number(path)
    rng = np.random.default_rng([get_args(Split).index(split), number])
    length, spare, pairs, rated_pairs = _layout(split, number)
    clips, folders = [], []
    for pair in range(pairs):
        source, folder = draw_source(corpus, rng, length + spare, number >= _FIRST_SHORT)
        for _ in range(2):
            if pair < rated_pairs:
                clips.append(
                    simulate.degrade(source, length, simulate.draw_chain(rng), rng, corpus)
                )
            else:
                clips.append(simulate.without_speech(source, length, rng, corpus))
            if rng.random() < _RESAMPLED_SHARE:
                clips[-1].audio = dsp.roll_off(clips[-1].audio, rng)
            folders.append(folder)
    arrays = {
        "audio": [_to_pcm(clip.audio) for clip in clips],
        "source": [
            _to_pcm(0.9 * clip.source / (np.abs(clip.source).max() + TINY)) for clip in clips
        ],
        "time_map": [clip.time_map.astype(np.int32) for clip in clips],
        "speech": [clip.speech for clip in clips],
        "tracks": [clip.tracks for clip in clips],
        "rated": np.arange(len(clips)) < 2 * rated_pairs,
        "log": [json.dumps(clip.log) for clip in clips],
        "folder": folders,
    }
    save(path, arrays)
