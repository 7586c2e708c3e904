"""Audio and the expected accents in, a verdict on each phrase out."""

from collections.abc import Iterator, Sequence
from functools import cache
from itertools import pairwise
from pathlib import Path

import numpy as np

from earmark.accent import FRAME_SECONDS, Array, features
from earmark.accent.align import Alignment, align, script_of
from earmark.accent.expected import Expected, expect
from earmark.accent.model import AccentModel
from earmark.accent.moras import Phrase, notation
from earmark.accent.pitch import track_pitch
from earmark.audio import SAMPLE_RATE, Samples
from earmark.audio.files import read_loudest_channel
from earmark.errors import InvalidAudioError, TextMismatchError
from earmark_client.wire import AccentPhrase, AccentResult

MAX_SECONDS = 1800

# A passage is judged in pieces as long as the sentences of training, cut at pauses if possible.
_LEAST_MORAS, _MOST_MORAS = 20, 90
_MARGIN_FRAMES = 10
_LEAST_VOICED_FRAMES = 3
# In nats: over all the speech, and over any 3 s of it.
_MOST_MISFIT, _MOST_LOCAL_MISFIT, _LOCAL_FRAMES = 1.1, 1.7, 150


shipped_model = cache(AccentModel)


def assess_file(path: Path, text: str, moras: str, accents: str) -> AccentResult:
    expected = expect(text, moras, accents)
    return assess(shipped_model(), read_loudest_channel(path, MAX_SECONDS), expected)


def assess(model: AccentModel, audio: Samples, expected: Expected) -> AccentResult:
    if len(audio) < _LEAST_VOICED_FRAMES * features.FRAME:
        raise InvalidAudioError("the audio is too short to hold speech")
    mels, phrases = features.spectrum(audio), expected.phrases
    hertz, voicing = track_pitch(audio, len(mels) // 2)
    if np.count_nonzero(hertz) < _LEAST_VOICED_FRAMES:
        raise InvalidAudioError("the audio holds no voiced speech")
    mora_at = _checked(align(model.phones(mels), script_of(phrases))).moras
    tokens, spoken = features.tokens(phrases), np.flatnonzero(mora_at >= 0)
    # The frames of mora n are spoken[bounds[n] : bounds[n + 1]].
    bounds = np.searchsorted(mora_at[spoken], range(len(tokens) + 1))

    judged = np.zeros((len(mora_at), 2))
    for first, last in pairwise(_cuts(phrases)):
        own = spoken[bounds[first] : bounds[last]]
        start, end = max(0, own[0] - _MARGIN_FRAMES), own[-1] + 1 + _MARGIN_FRAMES
        moras = mora_at[start:end] - first
        judged[own] = model.judge(
            features.prosody(hertz[start:end], voicing[start:end], mels[2 * start : 2 * end]),
            features.places(np.where((moras >= 0) & (moras < last - first), moras, -1)),
            tokens[first:last],
        )[own - start]

    starts = bounds[np.cumsum([len(phrase.moras) for phrase in phrases[:-1]], dtype=int)]
    return AccentResult(
        score=round(judged[spoken, 0].mean(), 3),
        duration=len(audio) / SAMPLE_RATE,
        model=model.info,
        reading=notation(phrases),
        accents_from=expected.source,
        phrases=[
            _verdict(phrase, frames, judged[frames, 1].mean())
            for phrase, frames in zip(phrases, np.split(spoken, starts), strict=True)
        ],
        frame_seconds=FRAME_SECONDS,
        frames=judged[:, 1].round(3).tolist(),
        pitch_hz=[value or None for value in hertz.round(1).tolist()],
    )


def _verdict(phrase: Phrase, frames: Array, probability: float) -> AccentPhrase:
    return AccentPhrase(
        text=phrase.text,
        moras=list(phrase.moras),
        accent=phrase.accent,
        start=round(frames[0] * FRAME_SECONDS, 2),
        end=round((frames[-1] + 1) * FRAME_SECONDS, 2),
        error_probability=round(probability, 3),
        suspect=probability > 0.5,
    )


def _checked(alignment: Alignment | None) -> Alignment:
    if alignment is None:
        raise TextMismatchError("the audio does not match the text: the text is too long for it")
    heard = np.flatnonzero((alignment.moras >= 0) | (alignment.misfit > 0))
    misfit = alignment.misfit[heard]
    if misfit.mean() > _MOST_MISFIT:
        raise TextMismatchError("the audio does not match the text")
    local = np.convolve(misfit, np.ones(_LOCAL_FRAMES) / _LOCAL_FRAMES, "valid")
    if len(misfit) > _LOCAL_FRAMES and local.max() > _MOST_LOCAL_MISFIT:
        seconds = heard[local.argmax() + _LOCAL_FRAMES // 2] * FRAME_SECONDS
        raise TextMismatchError(f"the audio does not match the text near {seconds:.0f} s")
    return alignment


def _cuts(phrases: Sequence[Phrase]) -> Iterator[int]:
    total, last, position = sum(len(phrase.moras) for phrase in phrases), 0, 0
    yield 0
    for phrase in phrases:
        position += len(phrase.moras)
        while position - last > 2 * _MOST_MORAS:
            yield (last := last + _MOST_MORAS)
        enough = _LEAST_MORAS if phrase.pause_after else _MOST_MORAS
        if position - last >= enough and total - position >= _LEAST_MORAS:
            yield (last := position)
    yield total
