"""Asks the teachers about each clip as a whole, some prefixes and some of its 2 s chunks."""

from functools import cache, partial
from itertools import pairwise
from pathlib import Path

import numpy as np
from numpy.random import Generator

from earmark.audio import SAMPLE_RATE
from earmark_export.data import BLOCK, BLOCKS_PER_SECOND, CHUNK_BLOCKS, dsp, shards
from earmark_export.data.corpus import Split
from earmark_export.data.dsp import Signal
from earmark_export.teachers.base import Recordings
from earmark_export.teachers.table import Panel

_LEAST_SPEECH_BLOCKS = 10
_BAND_EDGES_HZ = (100, 500, 1200, 2400, 4000, 8000)
_FEATURE_FRAMES_POOLED = 10


def label(
    folder: Path, split: Split, workers: int, device: str = "cpu", cheap_only: bool = False
) -> None:
    paths = shards.clip_shards(folder, split)
    if missing := [path for path in paths if not shards.labels_path(path).exists()]:
        work = partial(_write_labels, split, device, cheap_only)
        shards.run_jobs(work, missing, workers, f"Labelling {split}")


shared_panel = cache(Panel)


def _choose_spans(blocks: int, split: Split, rng: Generator) -> list[tuple[int, int]]:
    """In blocks. The whole clip comes last."""
    if split == "test":
        ends = range(CHUNK_BLOCKS, blocks + 1, CHUNK_BLOCKS)
        return [(end - CHUNK_BLOCKS, end) for end in ends[1::2]] + [(0, end) for end in ends]
    if blocks == CHUNK_BLOCKS:
        return [(0, blocks)]
    chunks = [
        (int(end) - CHUNK_BLOCKS, int(end)) for end in rng.integers(CHUNK_BLOCKS, blocks + 1, 3)
    ]
    middle = max(CHUNK_BLOCKS, blocks // 2)
    short, long = rng.integers([BLOCKS_PER_SECOND * 3 // 4, middle], [middle, blocks + 1]).tolist()
    return [(0, long), *chunks, (0, short), (0, blocks)]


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


def _write_labels(split: Split, device: str, cheap_only: bool, path: Path) -> None:
    rough = split == "train" and device == "cpu"
    panel, stored = shared_panel(device, cheap_only, rough), np.load(path)
    rng = np.random.default_rng([2, shards.shard_number(path)])
    audio, source, time_map, speech = (
        stored[name][stored["rated"]] for name in ("audio", "source", "time_map", "speech")
    )
    audio, source = shards.to_float(audio), shards.to_float(source)
    # The same for all of a shard's clips, so that the networks can take them together.
    spans = _choose_spans(speech.shape[1], split, rng)
    clips, in_samples = (
        Recordings(audio, source, time_map),
        [(a * BLOCK, b * BLOCK) for a, b in spans],
    )
    scores = panel.rate(clips, in_samples, None if split == "test" else rng)
    has_speech = np.array([speech[:, a:b].sum(1) for a, b in spans]).T >= _LEAST_SPEECH_BLOCKS
    aligned = np.take_along_axis(source, time_map, axis=1)
    labels = {
        **{name: np.where(has_speech, column, np.nan) for name, column in scores.items()},
        "spans": np.tile(spans, (len(audio), 1, 1)),
        "disturbance": np.array(list(map(_disturbance, audio, aligned)), np.float16),
        "features": panel.frame_features(clips, _FEATURE_FRAMES_POOLED).astype(np.float16),
    }
    shards.save(shards.labels_path(path), labels)
