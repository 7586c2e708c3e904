"""PLCMOS v2, with the weights in Microsoft's `speechmos`, and fixed raters in place of random ones."""

from collections.abc import Sequence

import numpy as np
import onnx
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft, signal

from earmark_export.data.dsp import Signal
from earmark_export.teachers.base import Recording, Span, cut, package_file, run, session_of

_HOP = 256
_RATERS = 128
_FRAMES = "onnx::Transpose_74"
_SUMMARIES = {"onnx::Concat_335": 2, "onnx::Concat_337": 2}


class Plcmos:
    def __init__(self, calibration: Sequence[Signal]) -> None:
        model = onnx.load(package_file("speechmos", "plcmos_models/plcmos_v2.onnx"))
        self._encoder = session_of(cut(model, {"degraded_audio": 4}, {_FRAMES: 3}))
        self._recurrence = session_of(cut(model, {_FRAMES: 3}, _SUMMARIES))
        self._head = session_of(cut(model, {**_SUMMARIES, "rater_embed": 2}, {"plcmos": 1}))
        self._raters = np.random.default_rng(0).standard_normal((_RATERS, 64), np.float32)
        self._window = signal.get_window("hamming", 2 * _HOP)

    def __call__(self, recording: Recording, spans: Sequence[Span]) -> Signal:
        frames = run(self._encoder, self._log_power(recording.audio)[None, None])
        scores = []
        for start, end in spans:
            heard = frames[:, :, start // _HOP : -(-end // _HOP) + 1].copy()
            summaries = self._recurrence.run(None, {_FRAMES: heard})
            repeated = [summary.repeat(_RATERS, axis=0) for summary in summaries]
            scores.append([run(self._head, *repeated, self._raters).mean()])
        return np.array(scores)

    def _log_power(self, audio: Signal) -> Signal:
        padded = np.pad(audio, (_HOP, _HOP + -len(audio) % _HOP))
        power = np.abs(fft.rfft(sliding_window_view(padded, 2 * _HOP)[::_HOP] * self._window)) ** 2
        # The makers put exact zeros 120 dB under the quietest bin.
        floor = 1e-12 * power.min(initial=1e4, where=power > 0)
        return (np.log(power.clip(floor)) / 20).astype(np.float32)
