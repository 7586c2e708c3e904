"""What every kind of damage takes and returns."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from numpy.random import Generator

from earmark_export.data.corpus import Corpus
from earmark_export.data.dsp import Signal

TRACKS = (
    "noise",  # its amplitude over that of the speech
    "talker",  # likewise
    "reverb",  # amplitude of the reflections after 50 ms over that of the earlier sound
    "echo",  # gain of the first repeat
    "clipping",  # amplitude of the distortion over that of the speech
    "lost_band",  # share of 0 to 8 kHz cut from the top
    "loss",  # share of the block that was lost
    "warp",  # the rest are 1 where present
    "colouring",
    "distortion",
    "suppressor",
    "vocoder",
    "codec",
)


@dataclass
class Outcome:
    audio: Signal
    settings: dict[str, Any]
    """What was applied, for the clip's log."""
    tracks: dict[str, Signal | float] = field(default_factory=dict)
    """Strength by name in `TRACKS`: per block, or one value for the whole."""
    time_map: Signal | None = None
    """For damage to timing, the input sample that each output sample stands for."""


Damage = Callable[[Signal, Generator, Corpus], Outcome]
