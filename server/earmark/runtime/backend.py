"""One way of running the model, with the state of every stream kept between steps."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from earmark.runtime.manifest import Manifest
from earmark.runtime.session import Device, open_session
from earmark.runtime.slots import Slot
from earmark.runtime.steps import LIVE_BLOCKS, Floats, Inputs, Integers, padding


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
        self._table = np.zeros((rows, manifest.state_size), np.float32)
        if setup == Setup("cpu"):
            self._session, self._run = open_session(graph), self._run_on_host
        else:
            # Importing `onnx`, to change the graph, would double a CPU replica's start-up time.
            from earmark.runtime.resident import Resident
            from earmark.runtime.rewrite import with_state_table

            graph = with_state_table(graph, setup.half)
            resident = Resident(graph, manifest, self._table, setup.device, setup.fixed)
            self._session, self._run = resident.session, resident.run
        self.provider: str = self._session.get_providers()[0]
        self._run(padding(1, LIVE_BLOCKS * manifest.block, 1))

    def step(self, audio: Floats, report_at: Integers, slots: Sequence[Slot]) -> Floats:
        readings = self._run(
            {
                "audio": np.ascontiguousarray(audio),
                "report_at": report_at,
                "sources": np.array([slot.source for slot in slots], np.int64),
                "targets": np.array([[slot.row] for slot in slots], np.int64),
            }
        )
        for slot in slots:
            slot.source = slot.row
        return readings

    def _run_on_host(self, inputs: Inputs) -> Floats:
        targets, inputs["state"] = inputs.pop("targets"), self._table[inputs.pop("sources")]
        readings, self._table[targets[:, 0]] = self._session.run(None, inputs)
        return readings
