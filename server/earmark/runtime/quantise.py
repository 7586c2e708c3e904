"""8-bit convolutions for CPUs. Twice as fast, and close enough for labelling."""

import logging
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from onnxruntime import quantization


class _Feeds(quantization.CalibrationDataReader):
    def __init__(self, feeds: Sequence[dict[str, Any]]) -> None:
        self._feeds = iter(feeds)

    def get_next(self) -> dict[str, Any] | None:
        return next(self._feeds, None)


def quantise_convolutions(graph: bytes, feeds: Sequence[dict[str, Any]]) -> bytes:
    with tempfile.TemporaryDirectory() as folder:
        model, output = Path(folder) / "float.onnx", Path(folder) / "int8.onnx"
        model.write_bytes(graph)
        logging.disable(logging.WARNING)  # advice on pre-processing, which this does not need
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
