import io

import numpy as np
import pytest
import soundfile

from earmark_client import Client, wire

RATE = 16_000


def pcm(audio):
    return np.round(audio * 32768).clip(-32768, 32767).astype("<i2").tobytes()


def encode(audio, rate=RATE, format="WAV", subtype=None):
    file = io.BytesIO()
    soundfile.write(file, audio, rate, subtype, format=format)
    return file.getvalue()


def converse(url, pieces, **options):
    """Send each piece, or end the utterance for None, and return all that comes back."""
    with Client(url).stream(**options) as stream:
        for piece in pieces:
            stream.end_utterance() if piece is None else stream.send(piece)
        stream.finish()
        return list(stream)


def of_type(messages, kind=wire.Scores):
    return [message for message in messages if isinstance(message, kind)]


def assert_same_scores(first, second, within=0.01):
    assert first and len(first) == len(second)
    for one, other in zip(first, second, strict=True):
        for resolution in ("chunk", "prefix", "utterance"):
            expected = getattr(other, resolution)
            assert getattr(one, resolution) == (expected and pytest.approx(expected, abs=within))
