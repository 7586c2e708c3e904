"""The streaming model, loaded on a device."""

import hashlib
import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

from pydantic import ValidationError

from earmark.errors import DeviceError, ModelError
from earmark.runtime.agreement import MOST_DIFFERENCE, largest_difference
from earmark.runtime.backend import CUDA_SETUPS, Backend, Setup
from earmark.runtime.manifest import Manifest
from earmark.runtime.session import Device, require_cuda
from earmark.runtime.slots import Slot, Slots
from earmark.runtime.steps import Floats, Integers

DeviceChoice = Literal["auto", "cpu", "cuda"]

SHIPPED_MODEL = Path(__file__).parents[1] / "models" / "streaming"

_log = logging.getLogger(__name__)


def read_manifest(folder: Path) -> Manifest:
    try:
        return Manifest.model_validate_json((folder / "manifest.json").read_bytes())
    except (OSError, ValidationError) as error:
        raise ModelError(f"{folder} does not hold an exported model: {error}") from error


class Model:
    def __init__(
        self,
        folder: Path = SHIPPED_MODEL,
        device: DeviceChoice = "auto",
        channels: int = 512,
        half: bool = False,
    ) -> None:
        """`channels` is how many it can hold the state of at once. `half` allows fp16 on a card."""
        self.manifest = read_manifest(folder)
        self._graph = (folder / "model.onnx").read_bytes()
        if hashlib.sha256(self._graph).hexdigest() != self.manifest.sha256:
            raise ModelError(f"{folder / 'model.onnx'} does not match the hash in its manifest")
        self.slots = Slots(channels)
        self.backend = self.open_backend(Setup("cpu"))
        if device != "cpu":
            try:
                self.backend = self._best_on_cuda(half)
            except DeviceError as error:
                if device != "auto":
                    raise
                _log.info("Not using CUDA: %s", error)

    @property
    def device(self) -> Device:
        return self.backend.setup.device

    def step(self, audio: Floats, report_at: Integers, slots: Sequence[Slot]) -> Floats:
        """Advance a batch of streams. Returns streams by reports by the manifest's columns."""
        return self.backend.step(audio, report_at, slots)

    def open_backend(self, setup: Setup) -> Backend:
        try:
            return Backend(self._graph, self.manifest, self.slots.rows, setup)
        except DeviceError:
            raise
        except Exception as error:  # missing CUDA libraries can show only on the first run
            raise DeviceError(f"the model does not run on {setup.device}: {error}") from error

    def _best_on_cuda(self, half: bool) -> Backend:
        """The fastest setup that gives the CPU's scores on this card."""
        require_cuda()
        for setup in (setup for setup in CUDA_SETUPS if half or not setup.half):
            try:
                backend = self.open_backend(setup)
                if (moved := largest_difference(backend, self.backend)) <= MOST_DIFFERENCE:
                    return backend
                failure = DeviceError(f"its scores differ from the CPU's by {moved:.3f}")
            except DeviceError as error:
                failure = error
            _log.info("Not using %s: %s", setup, failure)
        raise failure
