"""The published networks as teachers. Their convolutions run once per clip, for all its spans."""

from collections.abc import Sequence

import numpy as np

from earmark.measures import distillmos, dnsmos, plcmos
from earmark.measures.graphs import run, run_all
from earmark.runtime.quantise import quantise_convolutions
from earmark.runtime.session import open_session
from earmark_export.data.dsp import Signal
from earmark_export.teachers.base import Recording, Span


def _dnsmos_windows(span: Span) -> list[Span]:
    """DNSMOS repeats a short clip, which adds only a seam to its maximum over time. We do not."""
    start, end = span
    return [
        (start + n, min(end, start + n + dnsmos.WINDOW)) for n in dnsmos.window_starts(end - start)
    ]


class P835:
    def __init__(self, calibration: Sequence[Signal]) -> None:
        self._network = dnsmos.P835()

    def __call__(self, recording: Recording, spans: Sequence[Span]) -> Signal:
        network, hop = self._network, 8 * dnsmos.HOP
        features = network.features(network.trunk(network.spectrum(recording.audio)))
        peaks = (
            [features[a // hop : b // hop].max(axis=0) for a, b in _dnsmos_windows(span)]
            for span in spans
        )
        return np.array([network.rate(np.array(rows)) for rows in peaks])


class P808:
    def __init__(self, calibration: Sequence[Signal]) -> None:
        self._network = dnsmos.P808()

    def __call__(self, recording: Recording, spans: Sequence[Span]) -> Signal:
        scores = (
            [self._network.rate(recording.audio[a:b]) for a, b in _dnsmos_windows(span)]
            for span in spans
        )
        return np.array([[np.mean(windows)] for windows in scores])


class Plcmos:
    def __init__(self, calibration: Sequence[Signal]) -> None:
        self._network = plcmos.Plcmos()

    def __call__(self, recording: Recording, spans: Sequence[Span]) -> Signal:
        frames, hop = self._network.encode(recording.audio), plcmos.HOP
        heard = (frames[:, a // hop : -(-b // hop) + 1 - plcmos.LOST_FRAMES] for a, b in spans)
        return np.array([[self._network.rate(part)] for part in heard])


class DistillMos:
    """Gives two scores per span: as published, and on the span alone.

    The published one pads a short span with silence, which pulls it towards 3. That costs a
    whole window, so only prefixes get it; the short ones among them are chunks too.
    """

    def __init__(self, calibration: Sequence[Signal]) -> None:
        network = self._network = distillmos.DistillMos()
        if calibration:
            feeds = [
                {"spectrum": distillmos.spectrum(x[: 100 * distillmos.HOP])} for x in calibration
            ]
            network.body = open_session(quantise_convolutions(network.body_graph, feeds))
        self._silence = network.frames(np.zeros(16 * distillmos.HOP, np.float32))[8]
        self.features = np.empty((0, 0), np.float32)
        """A middle layer's output for the last span rated, every 20 ms, as a dense target."""

    def __call__(self, recording: Recording, spans: Sequence[Span]) -> Signal:
        frames, hop = self._network.frames(recording.audio), distillmos.HOP
        return np.array([self._rate(frames[a // hop : b // hop], a == 0) for a, b in spans])

    def _rate(self, frames: Signal, is_prefix: bool) -> tuple[float, float]:
        head, window = self._network.head, distillmos.WINDOW_FRAMES
        spare = len(frames) - window
        if spare <= 0:
            padded = np.concatenate([frames, np.tile(self._silence, (-spare, 1))])
            alone, self.features = run_all(head, frames)
            return run(head, padded).item() if is_prefix else np.nan, alone.item()
        # A window every 2 s where the makers have one a second, which moves the mean very little.
        starts = np.linspace(0, spare, 3 + spare // 100)[1:-1].astype(int)
        results = [run_all(head, frames[start : start + window]) for start in starts]
        self.features = np.full((len(frames), results[0][1].shape[1]), np.nan, np.float32)
        for start, (_, features) in zip(starts, results, strict=True):
            self.features[start : start + window] = features
        mean = float(np.mean([score for score, _ in results]))
        return mean, mean
