"""Steps with the state table bound on the device, as a card needs. It also runs on a CPU."""

import threading
from typing import Any

import numpy as np
from onnxruntime import OrtValue

from earmark.runtime.manifest import Manifest
from earmark.runtime.session import Device, Session, open_session
from earmark.runtime.slots import SCRATCH_ROW, ZERO_ROW
from earmark.runtime.steps import FIXED_BATCHES, Floats, Inputs, padding


class Resident:
    def __init__(
        self, graph: bytes, manifest: Manifest, table: Floats, device: Device, fixed: bool
    ) -> None:
        self.session = open_session(graph, device)
        self._table = OrtValue.ortvalue_from_numpy(table, device)
        # A CUDA graph belongs to its thread. Capturing it again would run a real step three times.
        self._thread = threading.get_ident()
        self._fixed: dict[tuple[int, int], list[_FixedStep]] = {}
        for (blocks, reports), sizes in FIXED_BATCHES.items() if fixed else ():
            shape = blocks * manifest.block, reports
            self._fixed[shape] = [
                _FixedStep(graph, self._table, device, (size, *shape), len(manifest.columns))
                for size, smaller in zip(sizes, (0, *sizes), strict=False)
                if smaller < len(table)
            ]

    def run(self, inputs: Inputs) -> Floats:
        count, samples = inputs["audio"].shape
        for step in self._fixed.get((samples, inputs["report_at"].shape[1]), ()):
            if step.size >= count and threading.get_ident() == self._thread:
                return step.run(inputs)
        binding = _bind_table(self.session, self._table)
        for name, values in inputs.items():
            binding.bind_cpu_input(name, values)
        binding.bind_output("readings")
        self.session.run_with_iobinding(binding)
        return binding.get_outputs()[-1].numpy().copy()


class _FixedStep:
    """One shape, with buffers whose addresses never change.

    It has a session to itself, since a replay rereads host memory that other runs would reuse.
    """

    def __init__(
        self,
        graph: bytes,
        table: OrtValue,
        device: Device,
        shape: tuple[int, int, int],
        columns: int,
    ) -> None:
        self.size, samples, reports = shape
        sizes = {"streams": self.size, "samples": samples, "reports": reports}
        self._session = open_session(graph, device, sizes | {"rows": table.shape()[0]})
        self._binding, self._staged = _bind_table(self._session, table), padding(*shape)
        self._inputs = {}
        for name, values in padding(*shape).items():
            self._inputs[name] = OrtValue.ortvalue_from_numpy(values, device)
            self._binding.bind_ortvalue_input(name, self._inputs[name])
        readings = np.zeros((self.size, reports, columns), np.float32)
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
