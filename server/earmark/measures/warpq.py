"""WARP-Q (Jassim et al., 2021) with its makers' defaults. Their package needs NumPy 1."""

import librosa
import numpy as np
import webrtcvad
from scipy import ndimage

from earmark.audio import SAMPLE_RATE, Samples
from earmark.errors import UnmeasurableError
from earmark.measures import Array

_VAD_FRAME = 480
# In 4 ms frames, as the makers round 0.4 s, 0.2 s and 0.836 s.
_PATCH, _PATCH_HOP, _NORMALISING_WINDOW = 92, 42, 201
_STEPS = np.array([[1, 0], [0, 3], [1, 3]])


def warpq(audio: Samples, reference: Samples) -> float:
    """The raw score: the median cost of matching each patch somewhere in the reference."""
    ours, theirs = _features(audio), _features(reference)
    costs = []
    for start in range(0, ours.shape[1] - _PATCH + 1, _PATCH_HOP):
        patch = ours[:, start : start + _PATCH]
        total = librosa.sequence.dtw(
            patch,
            theirs,
            step_sizes_sigma=_STEPS,
            weights_mul=np.ones(3),
            subseq=True,
            backtrack=False,
        )
        costs.append(total[-1].min() / _PATCH)
    return float(np.median(costs))


def _features(audio: Samples) -> Array:
    speech = audio[_voiced(audio)]
    if len(speech) < 0.4 * SAMPLE_RATE:
        raise UnmeasurableError("WARP-Q needs 0.4 s of speech in both files")
    cepstra = librosa.feature.mfcc(
        y=speech,
        sr=SAMPLE_RATE,
        n_mfcc=13,
        fmax=5000,
        n_fft=1024,
        win_length=512,
        hop_length=64,
        lifter=3,
    )

    def local_mean(values: Array) -> Array:
        return ndimage.uniform_filter1d(values.astype(float), _NORMALISING_WINDOW)

    centred = cepstra - local_mean(cepstra)
    return centred / (np.sqrt((local_mean(centred**2) - local_mean(centred) ** 2).clip(0)) + 2**-30)


def _voiced(audio: Samples) -> Array:
    pcm = (
        np.pad(audio * 32768, (0, _VAD_FRAME - len(audio) % _VAD_FRAME))
        .clip(-32768, 32767)
        .astype("<i2")
    )
    detector = webrtcvad.Vad(0)
    voiced = [
        detector.is_speech(frame.tobytes(), SAMPLE_RATE) for frame in pcm.reshape(-1, _VAD_FRAME)
    ]
    return ndimage.binary_dilation(voiced).repeat(_VAD_FRAME)[: len(audio)]
