"""The teachers, and the panel that runs them. A new metric is a new row here and in `metrics`."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from numpy.random import Generator

from earmark.measures import distillmos
from earmark_export.data.dsp import Signal
from earmark_export.teachers import networks, reference
from earmark_export.teachers.base import Rater, Recordings, Span


@dataclass(frozen=True)
class Teacher:
    columns: tuple[str, ...]
    load: Callable[[str], Rater]
    """Takes the device."""
    share: float = 1.0
    """Of the training clips, how many it labels. Dear teachers label fewer."""
    spans: int = 0
    """If not 0, it labels only so many of a training clip's spans, from the last."""
    cheap: bool = False
    load_rough: Callable[[str], Rater] | None = None
    """A faster stand-in, which is close enough to train on."""


TEACHERS = (
    Teacher(
        ("distillmos", "distillmos_unpadded"),
        networks.DistillMos,
        load_rough=networks.RoughDistillMos,
    ),
    Teacher(("dnsmos_sig", "dnsmos_bak", "dnsmos_ovrl"), networks.P835),
    Teacher(("dnsmos_p808",), networks.P808, cheap=True),
    Teacher(("plcmos",), networks.Plcmos, cheap=True),
    Teacher(("pesq",), reference.Pesq, spans=4, cheap=True),
    Teacher(("stoi",), reference.Stoi, share=0.25, spans=3),
    Teacher(("si_snr",), reference.SiSnr, cheap=True),
)


class Panel:
    def __init__(self, device: str = "cpu", cheap_only: bool = False, rough: bool = False) -> None:
        chosen = [teacher for teacher in TEACHERS if teacher.cheap or not cheap_only]
        self.raters = {t: ((rough and t.load_rough) or t.load)(device) for t in chosen}

    def rate(
        self, clips: Recordings, spans: Sequence[Span], rng: Generator | None = None
    ) -> dict[str, Signal]:
        """Scores by column, as clips by spans. With `rng`, each teacher labels only its share."""
        scores: dict[str, Signal] = {}
        count = len(clips.audio)
        for teacher in TEACHERS:
            rated = np.full((count, len(spans), len(teacher.columns)), np.nan)
            rows = rng.random(count) < teacher.share if rng else np.ones(count, bool)
            last = slice(-teacher.spans if rng else 0, None)
            if rater := self.raters.get(teacher):
                rated[rows, last] = rater(clips[rows], spans[last])
            scores.update(zip(teacher.columns, np.moveaxis(rated, 2, 0), strict=True))
        return scores

    def frame_features(self, clips: Recordings, pooled: int) -> Signal:
        """Distill-MOS's inner features for the clips just rated, or NaN if it did not rate."""
        found = (r.features for r in self.raters.values() if isinstance(r, networks.DistillMos))
        count, samples = clips.audio.shape
        missing = torch.tensor(torch.nan).expand(count, samples // distillmos.HOP, distillmos.WIDTH)
        return next(found, missing).unflatten(1, (-1, pooled)).mean(2).numpy(force=True)
