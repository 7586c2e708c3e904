"""The streaming model, loaded on a device."""

import hashlib
import logging
from pathlib import Path
from typing import Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import ValidationError

from earmark.errors import DeviceError, ModelError
from earmark.runtime.manifest import Manifest
from earmark.runtime.session import Device, open_session

DeviceChoice = Literal["auto", "cpu", "cuda"]
Floats = NDArray[np.float32]

SHIPPED_MODEL = Path(__file__).parents[1] / "models" / "streaming"

_log = logging.getLogger(__name__)


def read_manifest(folder: Path) -> Manifest:
    try:
        return Manifest.model_validate_json((folder / "manifest.json").read_bytes())
    except (OSError, ValidationError) as error:
        raise ModelError(f"{folder} does not hold an exported model: {error}") from error


class Model:
    def __init__(self, folder: Path = SHIPPED_MODEL, device: DeviceChoice = "auto") -> None:
        self.manifest = read_manifest(folder)
        graph = (folder / "model.onnx").read_bytes()
        if hashlib.sha256(graph).hexdigest() != self.manifest.sha256:
            raise ModelError(f"{folder / 'model.onnx'} does not match the hash in its manifest")
        try:
            self._start(graph, "cpu" if device == "cpu" else "cuda")
        except DeviceError as error:
            if device != "auto":
                raise
            _log.info("Not using CUDA: %s", error)
            self._start(graph, "cpu")

    def new_state(self) -> Floats:
        return np.zeros(self.manifest.state_size, np.float32)

    def run(self, audio: Floats, report_at: NDArray[np.int64], state: Floats) -> list[Floats]:
        """Advance a batch of streams. Returns the readings and the next states."""
        return self._session.run(None, {"audio": audio, "report_at": report_at, "state": state})

    def _start(self, graph: bytes, device: Device) -> None:
        self._session, self.device = open_session(graph, device), device
        self.provider: str = self._session.get_providers()[0]
        silence = np.zeros((1, 10 * self.manifest.block), np.float32)
        try:
            self.run(silence, np.array([[10]]), self.new_state()[None])
        except Exception as error:  # missing CUDA libraries can show only now
            raise DeviceError(f"the model does not run on {device}: {error}") from error
