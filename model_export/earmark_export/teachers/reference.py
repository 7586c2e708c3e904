"""Teachers that compare a clip with its clean source."""

from collections.abc import Callable, Sequence
from contextlib import suppress

import numpy as np

from earmark.audio import SAMPLE_RATE, resample
from earmark.errors import UnmeasurableError
from earmark.measures import perceptual, ratios
from earmark_export.data.dsp import Signal
from earmark_export.teachers.base import Rater, Recordings, Span

_SI_SNR_RANGE_DB = (-30, 50)

Measure = Callable[[Signal, Signal, Signal], float]


def _pesq(audio: Signal, source: Signal, time_map: Signal) -> float:
    # PESQ aligns for itself, and should hear damage to timing.
    return perceptual.pesq(audio, source[time_map[0] : time_map[-1] + 1], SAMPLE_RATE)


def _stoi(audio: Signal, source: Signal, time_map: Signal) -> float:
    rate = perceptual.STOI_RATE
    ours, theirs = (resample(x, SAMPLE_RATE, rate) for x in (audio, source[time_map]))
    return perceptual.stoi(ours, theirs, rate)


def _si_snr(audio: Signal, source: Signal, time_map: Signal) -> float:
    return float(np.clip(ratios.si_snr(audio, source[time_map]), *_SI_SNR_RANGE_DB))


def _teacher(measure: Measure) -> Callable[[str], Rater]:
    def rate(clips: Recordings, spans: Sequence[Span]) -> Signal:
        scores = np.full((len(clips.audio), len(spans), 1), np.nan)
        if clips.source is None or clips.time_map is None:
            return scores
        for row, column in np.ndindex(scores.shape[:2]):
            heard, source = slice(*spans[column]), clips.source[row]
            audio, time_map = clips.audio[row, heard], clips.time_map[row, heard]
            if np.ptp(audio) and np.ptp(source[time_map]):
                with suppress(UnmeasurableError):
                    scores[row, column] = measure(audio, source, time_map)
        return scores

    return lambda device: rate


Pesq, Stoi, SiSnr = _teacher(_pesq), _teacher(_stoi), _teacher(_si_snr)
