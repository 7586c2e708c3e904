"""Runs steps on one device, with every stream's state kept there between steps."""

import threading
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from onnxruntime import OrtValue

from earmark.runtime.manifest import Manifest
from earmark.runtime.rewrite import with_state_table
from earmark.runtime.session import Device, Session, open_session
from earmark.runtime.slots import SCRATCH_ROW, ZERO_ROW, Slot

Floats = NDArray[np.float32]
Integers = NDArray[np.int64]
Inputs = dict[str, NDArray[Any]]

LIVE_BLOCKS = 10
FIXED_BATCHES = {(LIVE_BLOCKS, 1): (1, 4, 16, 64, 256), (80, 8): (1, 4, 32)}
"""By blocks and reports: the steps of calls at the default interval, and of uploads."""


@dataclass(frozen=True)
class Setup:
    device: Device
    fixed: bool = False
    """Pad the usual steps to a few fixed shapes, which CUDA replays as graphs."""
    half: bool = False

    def __str__(self) -> str:
        return self.device + ", graphs" * self.fixed + ", fp16" * self.half


CUDA_SETUPS = (Setup("cuda", fixed=True, half=True), Setup("cuda", fixed=True), Setup("cuda"))


class Backend:
    def __init__(self, graph: bytes, manifest: Manifest, rows: int, setup: Setup) -> None:
        self.manifest, self.rows, self.setup = manifest, rows, setup
        graph = with_state_table(graph, setup.half)
        zeros = np.zeros((rows, manifest.state_size), np.float32)
        self._table = OrtValue.ortvalue_from_numpy(zeros, setup.device)
        self._session = open_session(graph, setup.device)
        self.provider: str = self._session.get_providers()[0]
        self._binding = _bind_table(self._session, self._table)
        self._lock = threading.Lock()
        # A CUDA graph belongs to its thread. Capturing it again would run a real step three times.
        self._thread = threading.get_ident()
        self._fixed: dict[tuple[int, int], list[_FixedStep]] = {}
        for (blocks, reports), sizes in FIXED_BATCHES.items() if setup.fixed else ():
            samples = blocks * manifest.block
            self._fixed[samples, reports] = [
                _FixedStep(graph, self._table, _padding(size, samples, reports), manifest)
                for size, smaller in zip(sizes, (0, *sizes), strict=False)
                if smaller < rows
            ]
        self._run(_padding(1, LIVE_BLOCKS * manifest.block, 1))

    def step(self, audio: Floats, report_at: Integers, slots: Sequence[Slot]) -> Floats:
        inputs: Inputs = {
            "audio": np.ascontiguousarray(audio),
            "report_at": report_at,
            "sources": np.array([slot.source for slot in slots], np.int64),
            "targets": np.array([[slot.row] for slot in slots], np.int64),
        }
        candidates = self._fixed.get((audio.shape[1], report_at.shape[1]), ())
        fixed = next((step for step in candidates if step.size >= len(slots)), None)
        if fixed and threading.get_ident() == self._thread:
            readings = fixed.run(inputs)
        else:
            readings = self._run(inputs)
        for slot in slots:
            slot.source = slot.row
        return readings

    def _run(self, inputs: Inputs) -> Floats:
        with self._lock:
            for name, values in inputs.items():
                self._binding.bind_cpu_input(name, values)
            self._binding.bind_output("readings")
            self._session.run_with_iobinding(self._binding)
            return self._binding.get_outputs()[-1].numpy().copy()


class _FixedStep:
    """One shape, with a session and buffers of its own whose addresses never change."""

    def __init__(self, graph: bytes, table: OrtValue, padding: Inputs, manifest: Manifest) -> None:
        device: Device = "cpu" if table.device_name() == "cpu" else "cuda"
        (self.size, samples), reports = padding["audio"].shape, padding["report_at"].shape[1]
        sizes = {"streams": self.size, "samples": samples, "reports": reports}
        self._session = open_session(graph, device, sizes | {"rows": table.shape()[0]})
        self._binding, self._staged = _bind_table(self._session, table), padding
        self._inputs = {
            n: OrtValue.ortvalue_from_numpy(x.copy(), device) for n, x in padding.items()
        }
        for name, value in self._inputs.items():
            self._binding.bind_ortvalue_input(name, value)
        readings = np.zeros((self.size, reports, len(manifest.columns)), np.float32)
        self._readings = OrtValue.ortvalue_from_numpy(readings, device)
        self._binding.bind_ortvalue_output("readings", self._readings)
        self._session.run_with_iobinding(self._binding)  # the first run captures

    def run(self, inputs: Inputs) -> Floats:
        count = len(inputs["audio"])
        # Rows left from a fuller batch would advance their streams again.
        self._staged["sources"][count:], self._staged["targets"][count:] = ZERO_ROW, SCRATCH_ROW
        for name, values in inputs.items():
            self._staged[name][:count] = values
            self._inputs[name].update_inplace(self._staged[name])
        self._binding.synchronize_inputs()
        self._session.run_with_iobinding(self._binding)
        return self._readings.numpy()[:count].copy()


def _bind_table(session: Session, table: OrtValue) -> Any:
    binding = session.io_binding()
    binding.bind_ortvalue_input("table", table)
    binding.bind_ortvalue_output("next_table", table)
    return binding


def _padding(size: int, samples: int, reports: int) -> Inputs:
    return {
        "audio": np.zeros((size, samples), np.float32),
        "report_at": np.zeros((size, reports), np.int64),
        "sources": np.full(size, ZERO_ROW, np.int64),
        "targets": np.full((size, 1), SCRATCH_ROW, np.int64),
    }
