"""Japanese pitch accent: the text's expected accents against the pitch that was spoken."""

from typing import Any

from numpy.typing import NDArray

FRAME_SECONDS = 0.02

Array = NDArray[Any]
