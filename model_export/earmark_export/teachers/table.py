"""The teachers, and the panel that runs them. A new metric is a new row here and in `metrics`."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from earmark.measures import distillmos
from earmark_export.data.dsp import Signal
from earmark_export.teachers import networks, reference
from earmark_export.teachers.base import Rater, Recording, Span


@dataclass(frozen=True)
class Teacher:
    columns: tuple[str, ...]
    load: Callable[[Sequence[Signal]], Rater]
    """Takes example audio, on which a network may be quantised."""
    share: float = 1.0
    """Of the training clips, how many it labels. Dear teachers label fewer."""
    cheap: bool = False


TEACHERS = (
    Teacher(("distillmos", "distillmos_unpadded"), networks.DistillMos),
    Teacher(("dnsmos_sig", "dnsmos_bak", "dnsmos_ovrl"), networks.P835),
    Teacher(("dnsmos_p808",), networks.P808, cheap=True),
    Teacher(("plcmos",), networks.Plcmos, cheap=True),
    Teacher(("pesq",), reference.Pesq, cheap=True),
    Teacher(("stoi",), reference.Stoi, share=0.25),
    Teacher(("si_snr",), reference.SiSnr, cheap=True),
)


class Panel:
    def __init__(self, calibration: Sequence[Signal] = (), cheap_only: bool = False) -> None:
        self.raters = {
            teacher: teacher.load(calibration)
            for teacher in TEACHERS
            if teacher.cheap or not cheap_only
        }

    def rate(
        self, recording: Recording, spans: Sequence[Span], rng: Generator | None = None
    ) -> dict[str, Signal]:
        """Scores by column, one per span. With `rng`, each teacher labels only its share."""
        scores: dict[str, Signal] = {}
        for teacher in TEACHERS:
            rater = self.raters.get(teacher)
            if rater and (rng is None or rng.random() < teacher.share):
                rated = rater(recording, spans)
            else:
                rated = np.full((len(spans), len(teacher.columns)), np.nan)
            scores.update(zip(teacher.columns, rated.T, strict=True))
        return scores

    def frame_features(self, recording: Recording) -> Signal:
        """Distill-MOS's inner features for the recording just rated, or NaN if it did not rate."""
        found = (r.features for r in self.raters.values() if isinstance(r, networks.DistillMos))
        shape = (len(recording.audio) // distillmos.HOP, distillmos.WIDTH)
        return next(found, np.full(shape, np.nan))
