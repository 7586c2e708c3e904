"""Labelled shards in memory, and batches drawn from them."""

from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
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

_TWIN_SHARE = 0.25
# Distill-MOS of a whole clip from that of its first 2 s, unpadded: a line fitted in training.
_DISTILLMOS_FORECAST = (0.825, 0.63)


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

    def __getitem__(self, rows: Tensor | slice) -> "Clips":
        return Clips(*(tensor[rows] for tensor in self.tensors()))

    def tensors(self) -> list[Tensor]:
        return [getattr(self, field.name) for field in fields(self)]

    def to(self, device: str) -> "Clips":
        return Clips(*(tensor.to(device) for tensor in self.tensors()))

    @staticmethod
    def join(parts: list["Clips"]) -> "Clips":
        most = max(part.report_at.shape[1] for part in parts)
        columns = zip(*(part._padded_to(most).tensors() for part in parts), strict=True)
        return Clips(*map(torch.cat, columns))

    @property
    def samples(self) -> Tensor:
        return self.audio / 32768

    def with_more_reports(self, count: int) -> "Clips":
        """At random times, but the first a whole chunk past the end, as if silence followed."""
        blocks = self.speech.shape[1]
        ends = torch.randint(BLOCKS_PER_SECOND, blocks + 1, (len(self), count))
        ends[:, 0].fill_(blocks + CHUNK_BLOCKS)
        return self._with_reports(ends)

    def _padded_to(self, reports: int) -> "Clips":
        """Shards from version 0.2 have fewer spans."""
        missing = reports - self.report_at.shape[1]
        return self._with_reports(self.report_at[:, :1].repeat(1, missing))

    def _with_reports(self, ends: Tensor) -> "Clips":
        """The faults and the forecast are known at every block, with no teacher to pay."""
        scores = self.scores[:, -1:].repeat(1, ends.shape[1], 1, 1)
        scores[:, :, :-1].fill_(torch.nan)
        return replace(
            self,
            report_at=torch.cat([ends, self.report_at], dim=1),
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
    whole = np.broadcast_to(rated[:, -1:], rated.shape)
    if speech.shape[1] == CHUNK_BLOCKS:
        whole = _forecast_for_short_clips(columns)
    scores = np.stack([chunk, prefix, whole], axis=2)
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


def _forecast_for_short_clips(columns: dict[str, Signal]) -> Signal:
    """Unknown, as they stand for the start of a clip. But Distill-MOS has no other label there."""
    unpadded = columns["distillmos_unpadded"]
    forecast = np.full((*unpadded.shape, len(METRICS)), np.nan, np.float32)
    forecast[..., METRICS.index("distillmos")] = np.polyval(_DISTILLMOS_FORECAST, unpadded)
    return forecast


def labelled_shards(folder: Path, split: Split) -> list[Path]:
    paths = [p for p in shards.clip_shards(folder, split) if shards.labels_path(p).exists()]
    if not paths:
        raise FileNotFoundError(f"no labelled {split} clips in {folder}: run `degrade` and `label`")
    return paths


def load_split(folder: Path, split: Split) -> list[Clips]:
    return [load_shard(path) for path in labelled_shards(folder, split)]


class TrainingSet:
    """Every training clip, on the device. It takes in new shards as they are labelled."""

    def __init__(self, folder: Path, device: str) -> None:
        self._folder, self._device = folder, device
        self._seen: set[Path] = set()
        self._reader = ThreadPoolExecutor(1)
        self._arriving = self._reader.submit(self._read_new)
        self.by_length: dict[int, Clips] = {}
        self.refresh(wait=True)

    def __len__(self) -> int:
        return sum(map(len, self.by_length.values()))

    def refresh(self, wait: bool = False) -> None:
        """Add the shards that have been read meanwhile, and look for more."""
        if not (wait or self._arriving.done()):
            return
        for length, parts in self._arriving.result().items():
            held = [self.by_length[length]] if length in self.by_length else []
            self.by_length[length] = Clips.join(held + [part.to(self._device) for part in parts])
        torch.cuda.empty_cache()  # the smaller copies, whose room `label` may need
        self._arriving = self._reader.submit(self._read_new)

    def draw(self, rng: Generator, pairs: int) -> Clips:
        groups = list(self.by_length.values())
        clips = groups[rng.choice(len(groups), p=[len(group) / len(self) for group in groups])]
        if clips.speech.shape[1] == CHUNK_BLOCKS:
            pairs *= shards.SHORT_MULTIPLE
        first = rng.integers(len(clips), size=pairs)
        # Twins differ only by augmentation, and must score alike.
        second = np.where(rng.random(pairs) < _TWIN_SHARE, first, first ^ 1)
        rows = torch.from_numpy(np.column_stack([first, second]).ravel())
        return clips[rows.to(self._device, non_blocking=True)]

    def _read_new(self) -> dict[int, list[Clips]]:
        found = defaultdict(list)
        for path in labelled_shards(self._folder, "train"):
            if path not in self._seen:
                self._seen.add(path)
                clips = load_shard(path)
                found[clips.audio.shape[1]].append(clips)
        return found
