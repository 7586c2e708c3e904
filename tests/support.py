import importlib.util
import io
import os
import subprocess
import sys
import types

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


def earmark(*arguments, **environment):
    command = [sys.executable, "-m", "earmark", *map(str, arguments)]
    environment = os.environ | environment
    return subprocess.run(
        command, capture_output=True, encoding="utf-8", env=environment, timeout=600
    )


def published_distillmos():
    """The makers' network. Their command line alone needs torchaudio, so a stand-in serves."""
    if not all(map(importlib.util.find_spec, ("distillmos", "xls_r_sqa"))):
        pytest.skip("needs distillmos and xls-r-sqa")
    import torch

    sys.modules["torchaudio"] = types.ModuleType("torchaudio")
    try:
        from distillmos import ConvTransformerSQAModel
    finally:
        del sys.modules["torchaudio"]
    network = ConvTransformerSQAModel().eval().requires_grad_(False)
    return lambda audio: network(torch.from_numpy(audio)[None]).item()
