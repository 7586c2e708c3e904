"""Distill-MOS, with the weights in Microsoft's `distillmos`. Its convolutions run once per clip."""

import contextlib
import io
import sys
import types
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
import onnx
import torch

from earmark_export.data.dsp import TINY, Signal
from earmark_export.teachers.base import Recording, Span, run, session_of

_HOP = 320
_WINDOW_FRAMES = 384
_FRAMES_BETWEEN_WINDOWS = 50
_TAPPED_LAYER = 3


def load_published() -> Any:
    # Its command line alone uses torchaudio, whose builds often do not match PyTorch's.
    sys.modules.setdefault("torchaudio", types.ModuleType("torchaudio"))
    from distillmos import ConvTransformerSQAModel

    with contextlib.redirect_stdout(io.StringIO()):
        model = ConvTransformerSQAModel().eval()
    del sys.modules["torchaudio"]
    return model


class DistillMos:
    """Gives two scores per span: as published, and on the span alone.

    The published one pads a short span with silence, which pulls it towards 3. That costs a
    whole window, so only prefixes get it; the short ones among them are chunks too.
    """

    def __init__(self, calibration: Sequence[Signal]) -> None:
        model = load_published()
        self._head = model.transformer_pool_attn
        self._taps: list[torch.Tensor] = []
        tapped = self._head.transformer.transformer_encoder.layers[_TAPPED_LAYER]
        tapped.register_forward_hook(lambda _, __, output: self._taps.append(output[0]))
        self._positions = self._head.transformer.position_encoding.pe
        exported, silence = io.BytesIO(), _spectrum(np.zeros(16 * _HOP, np.float32))
        with warnings.catch_warnings(action="ignore"):
            torch.onnx.export(
                model.cnn.cnn,
                (torch.from_numpy(silence),),
                exported,  # type: ignore[arg-type]
                input_names=["spectrum"],
                dynamic_axes={"spectrum": {3: "time"}},
                opset_version=17,
                dynamo=False,
            )
        examples = [_spectrum(audio[: 100 * _HOP]) for audio in calibration]
        self._body = session_of(onnx.load_from_string(exported.getvalue()), examples)
        self._silence = self._frames(silence)[8]
        self.features = np.empty((0, 0), np.float32)
        """A middle layer's output for the last span rated, every 20 ms, as a dense target."""

    def __call__(self, recording: Recording, spans: Sequence[Span]) -> Signal:
        frames = self._frames(_spectrum(recording.audio))
        return np.array([self._rate_span(frames[a // _HOP : b // _HOP], a == 0) for a, b in spans])

    def _rate_span(self, frames: torch.Tensor, is_prefix: bool) -> tuple[float, float]:
        spare = len(frames) - _WINDOW_FRAMES
        if spare <= 0:
            padded = torch.cat([frames, self._silence.expand(-spare, -1)])
            published = self._rate(padded) if is_prefix else np.nan
            alone = self._rate(frames)
            self.features = self._taps[0].numpy()
            return published, alone
        # Half as many windows as the makers use, which moves the mean very little.
        count = 1 + spare // (2 * _FRAMES_BETWEEN_WINDOWS)
        starts = np.linspace(0, spare, count + 2)[1:-1].astype(int)
        self.features = np.full((len(frames), self._positions.shape[-1]), np.nan, np.float32)
        scores = []
        for start in starts:
            scores.append(self._rate(frames[start : start + _WINDOW_FRAMES]))
            self.features[start : start + _WINDOW_FRAMES] = self._taps[0].numpy()
        return float(np.mean(scores)), float(np.mean(scores))

    def _frames(self, spectrum: Signal) -> torch.Tensor:
        return torch.from_numpy(run(self._body, spectrum))[0].flatten(0, 1).T

    @torch.inference_mode()
    def _rate(self, frames: torch.Tensor) -> float:
        self._taps.clear()
        self._head.transformer.position_encoding.pe = self._positions[:, : len(frames)]
        return 1 + 4 * self._head(frames[None]).item()


def _spectrum(audio: Signal) -> Signal:
    from distillmos.sqa import _complex_compressed

    normalised = torch.from_numpy(audio / (np.abs(audio).max() + TINY))[None]
    return _complex_compressed(normalised, _HOP // 2, _HOP).permute(0, 3, 1, 2).contiguous().numpy()
