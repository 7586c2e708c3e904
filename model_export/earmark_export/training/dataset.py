"""Labelled shards in memory, and batches drawn from them."""

from dataclasses import dataclass, fields, replace
from pathlib import Path

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor

from earmark_export.data import BLOCKS_PER_SECOND, CHUNK_BLOCKS, shards
from earmark_export.data.corpus import Split
from earmark_export.data.diagnosis import chunk_faults
from earmark_export.data.dsp import Signal
from earmark_export.metrics import METRICS, with_mos

_TWIN_SHARE = 0.2


@dataclass
class Clips:
    """Clips of one length. NaN marks a missing label."""

    audio: Tensor
    report_at: Tensor
    scores: Tensor
    """Clips, reports, resolutions, metrics."""
    faults: Tensor
    """Clips, blocks, faults: of the chunk that ends there."""
    speech: Tensor
    tracks: Tensor
    disturbance: Tensor
    features: Tensor

    def __len__(self) -> int:
        return len(self.audio)

    def __getitem__(self, rows: list[int]) -> "Clips":
        return Clips(*(getattr(self, field.name)[rows] for field in fields(self)))

    @staticmethod
    def join(parts: list["Clips"]) -> "Clips":
        return Clips(
            *(torch.cat([getattr(p, field.name) for p in parts]) for field in fields(Clips))
        )

    @property
    def samples(self) -> Tensor:
        return self.audio / 32768

    def with_more_reports(self, count: int, rng: Generator) -> "Clips":
        """The faults and the forecast are known at every block, with no teacher to pay."""
        ends = rng.integers(BLOCKS_PER_SECOND, self.speech.shape[1] + 1, (len(self), count))
        scores = self.scores[:, -1:].repeat(1, count, 1, 1)
        scores[:, :, :-1] = torch.nan
        return replace(
            self,
            report_at=torch.cat([torch.from_numpy(ends), self.report_at], dim=1),
            scores=torch.cat([scores, self.scores], dim=1),
        )


def load_shard(path: Path) -> Clips:
    clips, labels = np.load(path), dict(np.load(shards.labels_path(path)))
    speech, tracks, spans = clips["speech"], clips["tracks"], labels["spans"]
    unrated = len(speech) - len(spans)

    def padded(values: Signal) -> Signal:
        return np.concatenate([values, np.full((unrated, *values.shape[1:]), np.nan, values.dtype)])

    columns = with_mos(labels)
    rated = np.stack([columns[name] for name in METRICS], axis=2).astype(np.float32)
    start, end = spans[..., :1], spans[..., 1:]
    chunk = np.where(end - start <= CHUNK_BLOCKS, rated, np.nan)
    prefix = np.where(start == 0, rated, np.nan)
    scores = np.stack([chunk, prefix, np.broadcast_to(rated[:, -1:], rated.shape)], axis=2)
    report_at = np.resize(spans[..., 1], (len(speech), spans.shape[1]))
    faults = [chunk_faults(tracks[row], speech[row]) for row in range(len(spans))]
    arrays = (
        clips["audio"],
        report_at,
        padded(scores),
        padded(np.array(faults)),
        speech,
        tracks,
        padded(labels["disturbance"]),
        padded(labels["features"]),
    )
    return Clips(*map(torch.from_numpy, arrays))


class Dataset:
    def __init__(self, folder: Path, split: Split) -> None:
        self._folder, self._split = folder, split
        self.shards: dict[Path, Clips] = {}
        self.refresh()
        if not self.shards:
            raise FileNotFoundError(
                f"no labelled {split} clips in {folder}: run `degrade` and `label`"
            )

    def refresh(self) -> None:
        """Take in the shards labelled since, so that labelling and training can run together."""
        for path in shards.clip_shards(self._folder, self._split):
            if path not in self.shards and shards.labels_path(path).exists():
                self.shards[path] = load_shard(path)

    def draw(self, rng: Generator, pairs: int) -> Clips:
        loaded = list(self.shards.values())
        length = loaded[rng.integers(len(loaded))].audio.shape[1]
        alike = [shard for shard in loaded if shard.audio.shape[1] == length]
        parts = []
        for index in rng.integers(len(alike), size=pairs):
            first = 2 * int(rng.integers(len(alike[index]) // 2))
            # Twins differ only by augmentation, and must score alike.
            second = first if rng.random() < _TWIN_SHARE else first + 1
            rows = [first, second] if rng.random() < 0.5 else [first + 1, second ^ 1]
            parts.append(alike[index][rows])
        return Clips.join(parts)
