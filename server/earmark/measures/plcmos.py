"""PLCMOS v2, with the weights in Microsoft's `speechmos`.

The makers run the whole network for each of 15 random raters. Here the audio is encoded once, and
the raters are many and fixed, so that a score is the same every time.
"""

import numpy as np
import onnx
from numpy.lib.stride_tricks import sliding_window_view

from earmark.audio import Samples
from earmark.measures import Array
from earmark.measures.graphs import cut, part, run, run_all
from earmark.measures.weights import package_file
from earmark.runtime.session import open_session

HOP = 256
LOST_FRAMES = 6
"""The dilated convolutions return this many fewer frames than they take."""

_RATERS = 2048
_FRAMES = "onnx::Transpose_74"
_SUMMARIES = {"onnx::Concat_335": 2, "onnx::Concat_337": 2}
_RATER_FEATURES = {"input.76": 2}
# Frames encoded at once, which keeps the work in the cache, and the context that they need.
_PIECE, _CONTEXT = 256, 3


class Plcmos:
    def __init__(self) -> None:
        model = onnx.load(package_file("speechmos", "plcmos_models/plcmos_v2.onnx"))
        self.encoder_graph = part(model, {"degraded_audio": 4}, {_FRAMES: 3})
        self._encoder = open_session(self.encoder_graph)
        self._recurrence = cut(model, {_FRAMES: 3}, _SUMMARIES)
        self._head = cut(model, _SUMMARIES | _RATER_FEATURES, {"plcmos": 1})
        raters = np.random.default_rng(0).standard_normal((_RATERS, 64), np.float32)
        self._raters = run(cut(model, {"rater_embed": 2}, _RATER_FEATURES), raters)
        self._window = np.hamming(2 * HOP + 1)[:-1]

    def __call__(self, audio: Samples) -> float:
        return self.rate(self.encode(audio))

    def spectrum(self, audio: Samples) -> Array:
        padded = np.pad(audio, (HOP, HOP + -len(audio) % HOP))
        power = np.abs(np.fft.rfft(sliding_window_view(padded, 2 * HOP)[::HOP] * self._window)) ** 2
        # The makers put exact zeros 120 dB under the quietest bin.
        floor = 1e-12 * power.min(initial=1e4, where=power > 0)
        return (np.log(power.clip(floor)) / 20).astype(np.float32)

    def encode(self, audio: Samples) -> Array:
        """Features by frames."""
        spectrum, pieces = self.spectrum(audio), []
        for start in range(0, len(spectrum) - LOST_FRAMES, _PIECE):
            lead = min(start, _CONTEXT)
            end = start + _PIECE + LOST_FRAMES + _CONTEXT
            encoded = run(self._encoder, spectrum[None, None, start - lead : end])
            pieces.append(encoded[0, :, lead : lead + _PIECE])
        return np.concatenate(pieces, axis=1)

    def rate(self, frames: Array) -> float:
        summaries = [
            x.repeat(_RATERS, axis=0) for x in run_all(self._recurrence, frames[None].copy())
        ]
        return float(run(self._head, *summaries, self._raters).mean())
