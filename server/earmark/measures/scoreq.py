"""SCOREQ for natural speech, from its makers' ONNX files."""

from pathlib import Path

import numpy as np

from earmark.audio import Samples
from earmark.measures import Array
from earmark.measures.graphs import run
from earmark.runtime.session import open_session

# The makers pad to wav2vec 2.0's stride, and do not normalise.
_STRIDE = 320


class Scoreq:
    def __init__(self, path: Path) -> None:
        self._session = open_session(path.read_bytes())

    def __call__(self, audio: Samples, reference: Samples | None = None) -> float:
        """The predicted MOS, or with a reference the distance between the two embeddings."""
        if reference is None:
            return self._run(audio).item()
        return float(np.linalg.norm(self._run(audio) - self._run(reference)))

    def _run(self, audio: Samples) -> Array:
        return run(self._session, np.pad(audio, (0, -len(audio) % _STRIDE))[None])
