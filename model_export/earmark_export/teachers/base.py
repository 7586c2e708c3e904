"""What a teacher is given, and what it returns."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from earmark_export.data.dsp import Signal

Span = tuple[int, int]
"""First sample and one past the last."""


@dataclass(frozen=True)
class Recording:
    audio: Signal
    source: Signal | None = None
    time_map: Signal | None = None


Rater = Callable[[Recording, Sequence[Span]], Signal]
"""Returns spans by metrics, with NaN where it has no answer."""
