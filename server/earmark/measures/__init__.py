"""The published metrics themselves, as opposed to the streaming model's estimates of them."""

from typing import Any

from numpy.typing import NDArray

Array = NDArray[Any]
