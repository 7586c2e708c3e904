"""Asks the teachers about each clip as a whole, a prefix of it and some of its 2 s chunks."""

from functools import cache, partial
from itertools import pairwise
from pathlib import Path

import numpy as np
from numpy.random import Generator

from earmark.audio import SAMPLE_RATE
from earmark_export.data import BLOCK, BLOCKS_PER_SECOND, CHUNK_BLOCKS, dsp, shards
from earmark_export.data.corpus import Split
from earmark_export.data.dsp import Signal
from earmark_export.teachers.base import Recording
from earmark_export.teachers.table import Panel

_LEAST_SPEECH_BLOCKS = 10
_BAND_EDGES_HZ = (100, 500, 1200, 2400, 4000, 8000)
_FEATURE_FRAMES_POOLED = 10


def label(folder: Path, split: Split, workers: int, cheap_only: bool = False) -> None:
    paths = shards.clip_shards(folder, split)
    if missing := [path for path in paths if not shards.labels_path(path).exists()]:
        work = partial(_write_labels, paths[0], split, cheap_only)
        shards.run_jobs(work, missing, workers, f"Labelling {split}")


@cache
def quantised_panel(calibration_shard: Path, cheap_only: bool = False) -> Panel:
    return Panel(list(shards.to_float(np.load(calibration_shard)["audio"][:24:2])), cheap_only)


def _choose_spans(blocks: int, split: Split, rng: Generator) -> list[tuple[int, int]]:
    """In blocks. The whole clip comes last."""
    if split == "test":
        ends = range(CHUNK_BLOCKS, blocks + 1, CHUNK_BLOCKS)
        return [(end - CHUNK_BLOCKS, end) for end in ends[1::2]] + [(0, end) for end in ends]
    end = int(rng.integers(CHUNK_BLOCKS, blocks + 1))
    prefix = int(rng.integers(BLOCKS_PER_SECOND * 3 // 4, max(CHUNK_BLOCKS, blocks // 2) + 10))
    return [(end - CHUNK_BLOCKS, end), (0, prefix), (0, blocks)]


def _disturbance(audio: Signal, reference: Signal) -> Signal:
    """Per block: loudness added and missing in five bands, as PESQ sees it, and the SNR."""
    audio, reference = audio / dsp.active_rms(audio), reference / dsp.active_rms(reference)
    frames = np.stack([audio, reference]).reshape(2, -1, BLOCK // 2)
    power = np.abs(np.fft.rfft(frames * np.hanning(BLOCK // 2))) ** 2
    loudness = (power[..., :200].reshape(2, -1, 100, 2).mean(-1) + 0.01) ** 0.23
    change = (loudness[0] - loudness[1]).reshape(-1, 2, 100)
    edges = np.array(_BAND_EDGES_HZ) * 200 // SAMPLE_RATE
    bands = [
        np.log1p(4 * (sign * change[..., low:high]).clip(0).mean(axis=(1, 2)))
        for sign in (1, -1)
        for low, high in pairwise(edges)
    ]
    error = audio - reference * (audio @ reference) / (reference @ reference + dsp.TINY)
    return np.stack([*bands, np.log10(dsp.block_rms(error) + 3e-3)], axis=1)


def _write_labels(calibration_shard: Path, split: Split, cheap_only: bool, path: Path) -> None:
    panel, clips = quantised_panel(calibration_shard, cheap_only), dict(np.load(path))
    rng = np.random.default_rng([2, shards.shard_number(path)])
    labels: dict[str, list[Signal]] = {}
    for row in np.flatnonzero(clips["rated"]):
        audio, source = shards.to_float(clips["audio"][row]), shards.to_float(clips["source"][row])
        time_map, speech = clips["time_map"][row], clips["speech"][row]
        spans = np.array(_choose_spans(len(speech), split, rng))
        recording = Recording(audio, source, time_map)
        scores = panel.rate(
            recording,
            [(start * BLOCK, end * BLOCK) for start, end in spans],
            None if split == "test" else rng,
        )
        has_speech = [speech[start:end].sum() >= _LEAST_SPEECH_BLOCKS for start, end in spans]
        features = panel.frame_features(recording)
        clip_labels = {
            **{name: np.where(has_speech, column, np.nan) for name, column in scores.items()},
            "spans": spans,
            "disturbance": _disturbance(audio, source[time_map]).astype(np.float16),
            "features": features.reshape(-1, _FEATURE_FRAMES_POOLED, features.shape[1])
            .mean(1)
            .astype(np.float16),
        }
        for name, values in clip_labels.items():
            labels.setdefault(name, []).append(values)
    shards.save(shards.labels_path(path), labels)
