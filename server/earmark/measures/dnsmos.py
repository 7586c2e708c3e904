"""DNSMOS P.835 and P.808, with the weights in Microsoft's `speechmos`."""

from collections.abc import Iterator

import numpy as np
import onnx
from numpy.lib.stride_tricks import sliding_window_view

from earmark.audio import SAMPLE_RATE, Samples
from earmark.measures import Array, sparse_convolution
from earmark.measures.graphs import cut, part, run
from earmark.measures.weights import package_file
from earmark.runtime.session import Device, Session, open_session

WINDOW = 144_160
HOP = 160

_WINDOW_FRAMES = 900
_WINDOWS_AT_ONCE = 8
_FRAMES_PER_SECOND = SAMPLE_RATE // HOP
# How far the zero padding of the four full-size layers reaches into a window.
_EDGE = 4
# The makers' mapping from raw outputs to SIG, BAK and OVRL.
_POLYNOMIALS = (
    (-0.08397278, 1.22083953, 0.0052439),
    (-0.13166888, 1.60915514, -0.39604546),
    (-0.06766283, 1.11546468, 0.04602535),
)


def repeated(audio: Samples) -> Samples:
    while len(audio) < WINDOW:
        audio = np.tile(audio, 2)
    return audio


def window_starts(length: int) -> range:
    """As the makers count them. A rounding error makes them skip those at 7 to 23 s; we do not."""
    return range(0, max(1, length // SAMPLE_RATE - 9) * SAMPLE_RATE, SAMPLE_RATE)


class P835:
    def __init__(self, device: Device = "cpu") -> None:
        model = onnx.load(package_file("speechmos", "dnsmos_models/sig_bak_ovr.onnx"))
        first = {node.op_type: node for node in reversed(model.graph.node)}
        self._spectrum = cut(
            model, {first["Concat"].output[0]: 3}, {first["Unsqueeze"].output[0]: 4}
        )
        self._tail = cut(model, {first["MaxPool"].output[0]: 4}, {first["ReduceMax"].input[0]: 4})
        self._head = cut(model, {first["ReduceMax"].output[0]: 2}, {"Identity:0": 2})
        frames = {first["Concat"].output[0]: 3}
        self.body_graph = part(model, frames, {first["ReduceMax"].input[0]: 4})
        """Frames of two hops to features, by 80 ms and by band."""
        ends = frames, {first["ReduceMax"].output[0]: 2}
        self._on_card = cut(model, *ends, device) if device == "cuda" else None
        weights = {w.name: onnx.numpy_helper.to_array(w) for w in model.graph.initializer}
        layers = ("conv2d", "conv2d_1", "conv2d_2", "conv2d_3")
        self._kernels = tuple(sparse_convolution.arrange(weights[f"{n}/kernel:0"]) for n in layers)
        self._biases = tuple(weights[f"{name}/bias:0"].copy() for name in layers)

    def __call__(self, audio: Samples) -> Array:
        """SIG, BAK and OVRL."""
        audio = repeated(audio)
        if self._on_card:
            return self.rate(_peaks_in_batches(self._on_card, audio))
        peaks = [self.features(window).max(axis=0) for window in self._windows(audio)]
        return self.rate(np.array(peaks))

    def spectrum(self, audio: Samples) -> Array:
        return run(self._spectrum, sliding_window_view(audio, 2 * HOP)[None, ::HOP].copy())[0]

    def trunk(self, spectrum: Array) -> Array:
        """The four full-size layers, which are nearly all of the work, and their pooling."""
        full = sparse_convolution.convolve(spectrum[..., 0], self._kernels, self._biases)
        in_time = np.maximum(full[:-1:2], full[1::2])
        return np.maximum(in_time[:, :-1:2], in_time[:, 1::2])

    def features(self, trunk: Array) -> Array:
        """One row per 80 ms. The network goes on with their maximum."""
        return run(self._tail, trunk.transpose(2, 0, 1)[None].copy())[0].max(axis=1)

    def rate(self, peaks: Array) -> Array:
        raw = run(self._head, peaks).T
        return np.array([np.polyval(p, x).mean() for p, x in zip(_POLYNOMIALS, raw, strict=True)])

    def _windows(self, audio: Samples) -> Iterator[Array]:
        """Each window's trunk. Only its new second, and its padded edges, are computed."""
        edge, step, trunk = _EDGE // 2, _FRAMES_PER_SECOND // 2, None
        for start in window_starts(len(audio)):
            if trunk is None:
                trunk = self.trunk(self.spectrum(audio[:WINDOW]))
            else:
                window = audio[start : start + WINDOW]
                opening = self.trunk(self.spectrum(window[: (2 * _EDGE + 1) * HOP]))
                closing = self.trunk(
                    self.spectrum(window[(_WINDOW_FRAMES - _FRAMES_PER_SECOND - 2 * _EDGE) * HOP :])
                )
                trunk = np.concatenate([opening[:edge], trunk[step + edge : -edge], closing[edge:]])
            yield trunk


def _peaks_in_batches(network: Session, audio: Samples) -> Array:
    """A card runs the published layers on whole windows faster than a CPU can share their work."""
    frames = sliding_window_view(audio, 2 * HOP)[::HOP]
    windows = [frames[start // HOP :][:_WINDOW_FRAMES] for start in window_starts(len(audio))]
    batches = (windows[n : n + _WINDOWS_AT_ONCE] for n in range(0, len(windows), _WINDOWS_AT_ONCE))
    return np.concatenate([run(network, np.array(batch)) for batch in batches])


class P808:
    _SIZE = 321

    def __init__(self) -> None:
        model = onnx.load(package_file("speechmos", "dnsmos_models/model_v8.onnx"))
        self.graph = part(model, {"input_1": 3}, {"Identity:0": 2})
        self._network = open_session(self.graph)
        # 321 has a large prime factor, so a matrix product beats the FFT.
        basis = np.fft.rfft(np.diag(np.hanning(self._SIZE + 1)[:-1]))
        self._basis = basis.astype(np.complex64).view(np.float32)
        self._mel = _slaney_filters(np.fft.rfftfreq(self._SIZE, 1 / SAMPLE_RATE), 120).repeat(
            2, axis=0
        )

    def __call__(self, audio: Samples) -> float:
        audio = repeated(audio)
        return float(
            np.mean(
                [
                    self.rate(audio[start : start + WINDOW - HOP])
                    for start in window_starts(len(audio))
                ]
            )
        )

    def rate(self, window: Samples) -> float:
        return run(self._network, self.spectrum(window)).item()

    def spectrum(self, window: Samples) -> Array:
        frames = sliding_window_view(np.pad(window, HOP), self._SIZE)[::HOP].copy()
        decibels = 10 * np.log10((np.square(frames @ self._basis) @ self._mel).clip(1e-10))
        relative = (decibels - decibels.max()).clip(-80)
        return (relative[None] + 40) / 40


def _slaney_filters(hertz: Array, bands: int) -> Array:
    """Triangles of equal area on Slaney's mel scale: linear to 1 kHz, logarithmic above."""
    per_mel = np.log(6.4) / 27
    mels = np.linspace(0, 15 + np.log(SAMPLE_RATE / 2000) / per_mel, bands + 2)
    edges = np.where(mels < 15, mels * 200 / 3, 1000 * np.exp((mels - 15) * per_mel))
    triangles = [
        np.interp(hertz, corners, [0, 2 / np.ptp(corners), 0])
        for corners in sliding_window_view(edges, 3)
    ]
    return np.array(triangles, np.float32).T
