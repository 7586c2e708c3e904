"""PESQ, STOI and ViSQOL, through their libraries, with placeholders turned into reasons."""

import warnings

import numpy as np

from earmark.audio import Samples
from earmark.errors import UnmeasurableError

STOI_RATE = 10_000
# The ITU's code has room for 50, and past that overwrites its own memory. Our count is rough.
_MOST_PESQ_UTTERANCES = 40


def pesq(audio: Samples, reference: Samples, rate: int) -> float:
    """Wide band at 16 kHz, narrow band at 8 kHz."""
    import pesq as library

    if _count_utterances(reference, rate) > _MOST_PESQ_UTTERANCES:
        raise UnmeasurableError("too long for PESQ, which is made for 8 to 30 s of speech")
    mode = "wb" if rate == 16_000 else "nb"
    score = library.pesq(rate, reference, audio, mode, library.PesqError.RETURN_VALUES)
    if score == library.PesqError.BUFFER_TOO_SHORT:
        raise UnmeasurableError("PESQ needs a quarter of a second")
    if not score > 0:
        raise UnmeasurableError("PESQ found no speech")
    return score


def _count_utterances(audio: Samples, rate: int) -> int:
    """Bursts of sound that follow a pause of 200 ms."""
    frame = rate // 50
    power = np.square(audio[: len(audio) // frame * frame]).reshape(-1, frame).mean(axis=1)
    if not len(power):
        return 0
    loud = np.flatnonzero(power > 0.003 * power.mean() + 2 * np.percentile(power, 10))
    return 1 + int((np.diff(loud) > 10).sum())


def stoi(audio: Samples, reference: Samples, rate: int, extended: bool = False) -> float:
    import pystoi

    too_short = UnmeasurableError("STOI needs about 0.4 s of speech in the reference")
    if len(reference) < 0.4 * rate:
        raise too_short
    np.random.seed(0)  # ESTOI dithers with the global generator
    with warnings.catch_warnings():
        warnings.filterwarnings("error", "Not enough STFT frames")
        try:
            return pystoi.stoi(reference, audio, rate, extended)
        except RuntimeWarning as error:
            raise too_short from error


class Visqol:
    def __init__(self, rate: int) -> None:
        """Speech mode at 16 kHz, audio mode at 48 kHz."""
        from visqol import VisqolApi

        self._api, self._rate = VisqolApi(), rate
        speech = rate == 16_000
        # Named, since without its runtime the library would quietly use another mapping.
        self._api.create("speech" if speech else "audio", use_lattice_model=speech)

    def __call__(self, audio: Samples, reference: Samples) -> float:
        return self._api.measure_from_arrays(
            reference.astype(float), audio.astype(float), self._rate
        ).moslqo
