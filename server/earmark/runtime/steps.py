"""The inputs of a batch of steps, and the shapes that most batches have."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from earmark.runtime.slots import SCRATCH_ROW, ZERO_ROW

Floats = NDArray[np.float32]
Integers = NDArray[np.int64]
Inputs = dict[str, NDArray[Any]]
"""`audio`, `report_at`, and the rows of the state table: `sources` and `targets`."""

LIVE_BLOCKS = 10
FIXED_BATCHES = {(LIVE_BLOCKS, 1): (1, 4, 16, 64, 256), (80, 8): (1, 4, 32)}
"""By blocks and reports: the steps of calls at the default interval, and of uploads."""


def padding(size: int, samples: int, reports: int) -> Inputs:
    """Steps that advance no stream."""
    return {
        "audio": np.zeros((size, samples), np.float32),
        "report_at": np.zeros((size, reports), np.int64),
        "sources": np.full(size, ZERO_ROW, np.int64),
        "targets": np.full((size, 1), SCRATCH_ROW, np.int64),
    }
