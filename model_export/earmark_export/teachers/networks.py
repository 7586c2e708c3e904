"""The published networks as teachers. Their convolutions run once per clip, for all its spans."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from earmark.measures import distillmos, dnsmos, plcmos
from earmark.measures.graphs import run
from earmark.runtime.quantise import quantise_convolutions
from earmark.runtime.session import open_session
from earmark.samples import add_noise, speech
from earmark_export.data import BLOCK, CHUNK_BLOCKS
from earmark_export.data.dsp import Signal
from earmark_export.teachers.base import Recordings, Span
from earmark_export.teachers.torch_graph import TorchGraph

# Clips whose convolutions run together. DNSMOS needs 17 MB for each second of them.
_AT_ONCE = {"cpu": 1, "cuda": 4}


def _dnsmos_windows(span: Span) -> list[Span]:
    """DNSMOS repeats a short clip, which adds only a seam to its maximum over time. We do not."""
    start, end = span
    return [
        (start + n, min(end, start + n + dnsmos.WINDOW)) for n in dnsmos.window_starts(end - start)
    ]


class P835:
    def __init__(self, device: str) -> None:
        self._on_cpu, self._network = device == "cpu", dnsmos.P835()
        self._body = TorchGraph(self._network.body_graph, device, _AT_ONCE[device])

    def __call__(self, clips: Recordings, spans: Sequence[Span]) -> Signal:
        by_time = self._features(clips.audio)
        return np.array([[self._rate(clip, span) for span in spans] for clip in by_time])

    def _features(self, audio: Signal) -> Signal:
        network = self._network
        if self._on_cpu:  # where skipping the zeros is faster
            return np.array([network.features(network.trunk(network.spectrum(x))) for x in audio])
        frames = torch.from_numpy(audio).unfold(1, 2 * dnsmos.HOP, dnsmos.HOP)
        return self._body(frames[:, None])[0][:, 0].amax(2).numpy(force=True)

    def _rate(self, features: Signal, span: Span) -> Signal:
        hop = 8 * dnsmos.HOP
        peaks = [features[a // hop : b // hop].max(axis=0) for a, b in _dnsmos_windows(span)]
        return self._network.rate(np.array(peaks))


class P808:
    def __init__(self, device: str) -> None:
        self._network = dnsmos.P808()
        self._graph = TorchGraph(self._network.graph, device, 6 * _AT_ONCE[device])

    def __call__(self, clips: Recordings, spans: Sequence[Span]) -> Signal:
        windows = ([self._rate(clips.audio[:, a:b]) for a, b in _dnsmos_windows(s)] for s in spans)
        return torch.stack([torch.stack(rows).mean(0) for rows in windows], 1).numpy(force=True)

    def _rate(self, audio: Signal) -> Tensor:
        return self._graph(np.array([self._network.spectrum(clip) for clip in audio]))[0][:, 0]


class Plcmos:
    def __init__(self, device: str) -> None:
        self._on_cpu, self._network = device == "cpu", plcmos.Plcmos()
        self._encoder = TorchGraph(self._network.encoder_graph, device, _AT_ONCE[device])

    def __call__(self, clips: Recordings, spans: Sequence[Span]) -> Signal:
        frames, hop = self._features(clips.audio), plcmos.HOP
        heard = [slice(a // hop, -(-b // hop) + 1 - plcmos.LOST_FRAMES) for a, b in spans]
        return np.array(
            [[[self._network.rate(clip[:, part])] for part in heard] for clip in frames]
        )

    def _features(self, audio: Signal) -> Signal:
        if self._on_cpu:
            return np.array([self._network.encode(clip) for clip in audio])
        spectra = np.array([self._network.spectrum(clip) for clip in audio])
        return self._encoder(spectra[:, None, None])[0][:, 0].numpy(force=True)


class DistillMos:
    """Gives two scores per span: as published, and on the span alone.

    The published one pads a short span with silence, which pulls it towards 3. That costs a
    whole window, so only the prefixes of longer clips get it; the short ones are chunks too.
    """

    def __init__(self, device: str) -> None:
        body, head = distillmos.graphs()
        self._body, self._head = (
            TorchGraph(body, device, _AT_ONCE[device]),
            TorchGraph(head, device),
        )
        self._silence = self._frames(np.zeros((1, 16 * distillmos.HOP), np.float32))[0, 8]
        self.features = torch.empty(0)
        """A middle layer's output for the last span rated, every 20 ms, as a dense target."""

    def __call__(self, clips: Recordings, spans: Sequence[Span]) -> Signal:
        frames, hop = self._frames(clips.audio), distillmos.HOP
        pads = frames.shape[1] * hop > CHUNK_BLOCKS * BLOCK
        scores = [self._rate(frames[:, a // hop : b // hop], pads and a == 0) for a, b in spans]
        return torch.cat(scores, dim=1).numpy(force=True)

    def _frames(self, audio: Signal) -> Tensor:
        return (
            self._body(np.array([distillmos.spectrum(clip) for clip in audio]))[0].flatten(1, 3).mT
        )

    def _rate(self, frames: Tensor, pads: bool) -> Tensor:
        window = distillmos.WINDOW_FRAMES
        spare = frames.shape[1] - window
        if spare <= 0:
            padded = torch.cat([frames, self._silence.expand(len(frames), -spare, -1)], dim=1)
            alone, self.features = self._head(frames)
            return torch.cat([self._head(padded)[0] if pads else alone * torch.nan, alone], 2)
        # A window every 2 s where the makers have one a second, which moves the mean very little.
        starts = np.linspace(0, spare, 3 + spare // 100)[1:-1].astype(int)
        self.features = frames.new_full((*frames.shape[:2], distillmos.WIDTH), torch.nan)
        scores = []
        for start in starts:
            heard = slice(start, start + window)
            score, self.features[:, heard] = self._head(frames[:, heard])
            scores.append(score)
        return torch.stack(scores).mean(0).repeat(1, 1, 2)


class RoughDistillMos(DistillMos):
    """With 8-bit convolutions, for a CPU."""

    def __init__(self, device: str) -> None:
        clips = speech()[: 800 * distillmos.HOP].reshape(8, -1)
        typical = [add_noise(clip, 60 - 8 * n) for n, clip in enumerate(clips)]
        feeds = [{"spectrum": distillmos.spectrum(clip)} for clip in typical]
        self._rough = open_session(quantise_convolutions(distillmos.graphs()[0], feeds))
        super().__init__(device)

    def _frames(self, audio: Signal) -> Tensor:
        encoded = np.array([run(self._rough, distillmos.spectrum(clip)) for clip in audio])
        return torch.from_numpy(encoded).flatten(1, 3).mT
