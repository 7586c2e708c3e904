"""Teachers that compare a clip with its clean source."""

import warnings
from collections.abc import Callable, Sequence

import numpy as np

from earmark.audio import SAMPLE_RATE
from earmark_export.data import dsp
from earmark_export.data.dsp import Signal
from earmark_export.teachers.base import Rater, Recording, Span

_STOI_RATE = 10_000
_SI_SNR_RANGE_DB = (-30, 50)


def _pesq(audio: Signal, source: Signal, time_map: Signal) -> float:
    import pesq

    # PESQ aligns for itself, and should hear damage to timing.
    reference = source[time_map[0] : time_map[-1] + 1]
    score = pesq.pesq(SAMPLE_RATE, reference, audio, "wb", pesq.PesqError.RETURN_VALUES)
    return score if score > 0 else np.nan


def _stoi(audio: Signal, source: Signal, time_map: Signal) -> float:
    import pystoi

    pair = [dsp.change_speed(x, SAMPLE_RATE / _STOI_RATE) for x in (source[time_map], audio)]
    try:
        # With too little speech it warns and returns a placeholder.
        with warnings.catch_warnings(action="error"):
            return pystoi.stoi(*pair, _STOI_RATE)
    except RuntimeWarning:
        return np.nan


def _si_snr(audio: Signal, source: Signal, time_map: Signal) -> float:
    reference, audio = (x - x.mean(dtype=np.float64) for x in (source[time_map], audio))
    target = reference * (audio @ reference) / (reference @ reference + dsp.TINY)
    return float(
        np.clip(20 * np.log10(dsp.rms(target) / dsp.rms(audio - target)), *_SI_SNR_RANGE_DB)
    )


def _teacher(
    measure: Callable[[Signal, Signal, Signal], float],
) -> Callable[[Sequence[Signal]], Rater]:
    def rate(recording: Recording, spans: Sequence[Span]) -> Signal:
        audio, source, time_map = recording.audio, recording.source, recording.time_map
        scores = np.full((len(spans), 1), np.nan)
        for row, (start, end) in enumerate(spans):
            if source is not None and time_map is not None and audio[start:end].any():
                scores[row] = measure(audio[start:end], source, time_map[start:end])
        return scores

    return lambda calibration: rate


Pesq, Stoi, SiSnr = _teacher(_pesq), _teacher(_stoi), _teacher(_si_snr)
