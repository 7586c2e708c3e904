"""What a teacher is given, and what it returns."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from earmark_export.data.dsp import Signal

Span = tuple[int, int]
"""First sample and one past the last."""


@dataclass(frozen=True)
class Recordings:
    """Clips of one length, by samples."""

    audio: Signal
    source: Signal | None = None
    time_map: Signal | None = None

    def __getitem__(self, rows: Signal) -> "Recordings":
        known = (x for x in (self.audio, self.source, self.time_map) if x is not None)
        return Recordings(*(x[rows] for x in known))


Rater = Callable[[Recordings, Sequence[Span]], Signal]
"""Returns clips by spans by metrics, with NaN where it has no answer."""
