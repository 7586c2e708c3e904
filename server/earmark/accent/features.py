"""What the two networks are shown of the audio and of the text."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from earmark.accent import FRAME_SECONDS, Array
from earmark.accent.moras import CONSONANTS, VOWELS, Phrase, sounds
from earmark.audio import SAMPLE_RATE, Samples

BANDS = 40
PITCH_SCALE = 4
FRAME = round(SAMPLE_RATE * FRAME_SECONDS)
TOKEN_SIZES = (len(CONSONANTS), len(VOWELS), 4, 4)
"""Consonant, vowel, place against the edges of the phrase, and expected tone."""

_WINDOW, _TRANSFORM = 400, 512
_FRAMES_AT_ONCE = 2000


def frames_of(audio: Samples, count: int, hop: int, window: int) -> Iterator[Array]:
    """Windows centred on each hop, some at a time."""
    padded = np.pad(audio, ((window - hop) // 2, window))
    frames = sliding_window_view(padded, window)[::hop][:count]
    return (frames[n : n + _FRAMES_AT_ONCE] for n in range(0, count, _FRAMES_AT_ONCE))


def _mel_filters() -> Array:
    edges = 700 * (np.geomspace(1 + 80 / 700, 1 + 7400 / 700, BANDS + 2) - 1)
    hertz = np.fft.rfftfreq(_TRANSFORM, 1 / SAMPLE_RATE)
    triangles = [np.interp(hertz, edges[n : n + 3], [0, 1, 0]) for n in range(BANDS)]
    return np.array(triangles, np.float32).T


_MEL = _mel_filters()


def spectrum(audio: Samples) -> Array:
    """Log mel power, twice a frame, less the mean of the loud frames."""
    window = np.hanning(_WINDOW).astype(np.float32)
    emphasised = np.append(audio[:1], audio[1:] - np.float32(0.9) * audio[:-1])
    pieces = frames_of(emphasised, 2 * (len(audio) // FRAME), FRAME // 2, _WINDOW)
    power = np.concatenate(
        [np.abs(np.fft.rfft(p * window, _TRANSFORM)) ** 2 @ _MEL for p in pieces]
    )
    level = power.mean(1)
    loudest = np.percentile(level, 99) + 1e-12
    # The floor makes digital silence, and a missing band, look like a quiet room.
    logs = np.log(power / loudest + 1e-5) / 3
    return (logs - logs[level >= min(0.01 * loudest, level.max())].mean(0)).astype(np.float32)


def prosody(hertz: Array, voicing: Array, mels: Array) -> Array:
    """Per frame: pitch about the speaker's median, voicing, and loudness."""
    voiced = np.flatnonzero(hertz)
    contour = np.zeros(len(hertz))
    if len(voiced):
        logs = np.log(hertz[voiced])
        contour = np.interp(range(len(hertz)), voiced, (logs - np.median(logs)).clip(-0.9, 0.9))
    loudness = mels.reshape(len(hertz), -1).mean(1)
    return np.stack([PITCH_SCALE * contour, voicing, loudness], axis=1).astype(np.float32)


def tokens(phrases: Sequence[Phrase]) -> Array:
    """Moras by `TOKEN_SIZES`, and last the number of the phrase."""
    rows = []
    spoken = iter(sounds([mora for phrase in phrases for mora in phrase.moras]))
    for number, phrase in enumerate(phrases):
        for n in range(1, len(phrase.moras) + 1):
            consonant, vowel = next(spoken)
            edge = (n == 1) + 2 * (n == len(phrase.moras))
            tone = int(np.sign(n - phrase.nucleus)) + 2 if phrase.nucleus else 0
            rows.append((CONSONANTS.index(consonant), VOWELS.index(vowel), edge, tone, number))
    return np.array(rows, np.int64)


def places(mora_at: Array) -> Array:
    """Per frame, its mora's number plus how far through that mora it is. -1 in a pause."""
    starts = np.flatnonzero(np.diff(mora_at, prepend=-2))
    lengths = np.diff(starts, append=len(mora_at))
    through = (np.arange(len(mora_at)) - starts.repeat(lengths) + 0.5) / lengths.repeat(lengths)
    return np.where(mora_at < 0, -1, mora_at + through).astype(np.float32)
