"""DNSMOS P.835 and P.808, with the weights in Microsoft's `speechmos`.

Both are convolutions and then a maximum over time. `speechmos` repeats a short clip to fill
its 9.01 s window, which leaves that maximum as it is, so the repeats are not computed.
"""

from collections.abc import Sequence

import numpy as np
import onnx
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft, signal

from earmark.audio import SAMPLE_RATE
from earmark_export.data.dsp import Signal
from earmark_export.teachers.base import Recording, Span, cut, package_file, run, session_of

_WINDOW = 144_160
_HOP = 160
_FEATURE_HOP = 8 * _HOP
# The makers' mapping from raw outputs to SIG, BAK and OVRL.
_POLYNOMIALS = (
    (-0.08397278, 1.22083953, 0.0052439),
    (-0.13166888, 1.60915514, -0.39604546),
    (-0.06766283, 1.11546468, 0.04602535),
)


def _windows(span: Span) -> list[Span]:
    start, end = span
    count = max(1, (end - start) // SAMPLE_RATE - 9)
    starts = range(start, start + count * SAMPLE_RATE, SAMPLE_RATE)
    return [(first, min(end, first + _WINDOW)) for first in starts]


def _output_before(model: onnx.ModelProto, operator: str) -> str:
    return next(node.input[0] for node in model.graph.node if node.op_type == operator)


def _output_of(model: onnx.ModelProto, operator: str) -> str:
    return next(node.output[0] for node in model.graph.node if node.op_type == operator)


class P835:
    def __init__(self, calibration: Sequence[Signal]) -> None:
        model = onnx.load(package_file("speechmos", "dnsmos_models/sig_bak_ovr.onnx"))
        frames, maximum = _output_of(model, "Concat"), _output_of(model, "ReduceMax")
        self._spectrum = session_of(cut(model, {frames: 3}, {"convolution_output6": 4}))
        body = cut(model, {"convolution_output6": 4}, {_output_before(model, "ReduceMax"): 4})
        self._body = session_of(
            body, [self._first_layer(audio[: SAMPLE_RATE * 2]) for audio in calibration]
        )
        self._head = session_of(cut(model, {maximum: 2}, {"Identity:0": 2}))

    def __call__(self, recording: Recording, spans: Sequence[Span]) -> Signal:
        features = run(self._body, self._first_layer(recording.audio))[0].max(axis=1)
        scores = []
        for span in spans:
            peaks = [
                features[a // _FEATURE_HOP : b // _FEATURE_HOP].max(axis=0)
                for a, b in _windows(span)
            ]
            raw = run(self._head, np.array(peaks))
            scores.append(
                [
                    np.polyval(p, column).mean()
                    for p, column in zip(_POLYNOMIALS, raw.T, strict=True)
                ]
            )
        return np.array(scores)

    def _first_layer(self, audio: Signal) -> Signal:
        return run(self._spectrum, sliding_window_view(audio, 2 * _HOP)[None, ::_HOP].copy())


class P808:
    _FFT = 321

    def __init__(self, calibration: Sequence[Signal]) -> None:
        from transformers.audio_utils import mel_filter_bank

        model = onnx.load(package_file("speechmos", "dnsmos_models/model_v8.onnx"))
        self._network = session_of(cut(model, {"input_1": 3}, {"Identity:0": 2}))
        self._window = signal.get_window("hann", self._FFT).astype(np.float32)
        # An odd transform's top bin lies just under 8 kHz, which this rate accounts for.
        rate = SAMPLE_RATE * (self._FFT - 1) / self._FFT
        bank = mel_filter_bank(self._FFT // 2 + 1, 120, 0, 8000, rate, "slaney", "slaney")  # type: ignore[arg-type]
        self._mel = bank.astype(np.float32)

    def __call__(self, recording: Recording, spans: Sequence[Span]) -> Signal:
        frames = sliding_window_view(np.pad(recording.audio, _HOP), self._FFT)[::_HOP]
        mel = np.abs(fft.rfft(frames * self._window)) ** 2 @ self._mel
        decibels = 10 * np.log10(mel.clip(1e-10))
        return np.array(
            [
                [np.mean([self._rate(decibels[a // _HOP : b // _HOP]) for a, b in _windows(span)])]
                for span in spans
            ]
        )

    def _rate(self, decibels: Signal) -> float:
        relative = (decibels - decibels.max()).clip(-80)
        return float(run(self._network, (relative[None] + 40) / 40).item())
