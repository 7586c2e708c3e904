"""Rows of the state table, which stays on the model's device, and who holds them."""

from dataclasses import dataclass

from earmark.errors import OverloadedError

ZERO_ROW = 0
"""Never written: the state of a stream that has heard nothing."""
SCRATCH_ROW = 1
"""Never read: where a batch's padding goes."""


@dataclass(slots=True)
class Slot:
    row: int
    source: int = ZERO_ROW
    """The row that the next step reads, so that starting afresh writes nothing to the device."""

    def reset(self) -> None:
        self.source = ZERO_ROW


class Slots:
    def __init__(self, capacity: int) -> None:
        self.rows = SCRATCH_ROW + 1 + capacity
        # Lowest first, so that the memory of rows never used is never touched.
        self._free = list(range(self.rows - 1, SCRATCH_ROW, -1))

    def take(self, count: int) -> list[Slot]:
        if count > len(self._free):
            raise OverloadedError("the model has no free slot; retry shortly")
        return [Slot(self._free.pop()) for _ in range(count)]

    def release(self, slots: list[Slot]) -> None:
        while slots:
            self._free.append(slots.pop().row)
