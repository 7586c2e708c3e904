"""8-bit convolutions for CPUs. Needs the `onnx` package, so serving never imports it."""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from onnxruntime import quantization


class _Feeds(quantization.CalibrationDataReader):
    def __init__(self, feeds: Sequence[dict[str, Any]]) -> None:
        self._feeds = iter(feeds)

    def get_next(self) -> dict[str, Any] | None:
        return next(self._feeds, None)


def quantise_convolutions(model: Path, feeds: Sequence[dict[str, Any]]) -> bytes:
    output = model.with_suffix(".int8.onnx")
    logging.disable(logging.WARNING)  # advice on pre-processing, which these graphs do not need
    try:
        quantization.quantize_static(
            model,
            output,
            _Feeds(feeds),
            quant_format=quantization.QuantFormat.QOperator,
            activation_type=quantization.QuantType.QUInt8,
            per_channel=True,
            extra_options={"CalibMovingAverage": True},  # a typical range, not the widest
            reduce_range=True,  # full-range weights overflow on CPUs without VNNI
        )
    finally:
        logging.disable(logging.NOTSET)
    return output.read_bytes()
