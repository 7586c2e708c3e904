import importlib.util
import io
import os
import shutil
import socket
import subprocess
import sys
import time
import types
from contextlib import contextmanager

import av
import httpx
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


def transcode(audio, container, codec, rate=RATE, channels=1, pipe=False):
    """As FFmpeg writes it. To a pipe, it cannot go back to fill in a length."""
    file, layout = io.BytesIO(), f"{channels}c"
    target = types.SimpleNamespace(write=file.write) if pipe else file
    frame = av.AudioFrame.from_ndarray(audio.repeat(channels)[None], "flt", layout)
    frame.sample_rate = RATE
    with av.open(target, "w", container) as output:
        stream = output.add_stream(codec, rate, layout=layout)
        stream.bit_rate = 96_000 * channels * rate // 48_000
        output.mux(stream.encode(frame) + stream.encode())
    return file.getvalue()


def spoken(text, **accents):
    """Japanese at 48 kHz, with the accents of the words named changed."""
    import pyopenjtalk

    words = pyopenjtalk.run_frontend(text)
    for word in words:
        word["acc"] = accents.get(word["string"], word["acc"])
    return pyopenjtalk.synthesize(pyopenjtalk.make_label(words))[0] / 65536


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


def eventually(check, seconds=30):
    """The first true value of `check`."""
    until = time.monotonic() + seconds
    while not (found := check()):
        assert time.monotonic() < until, "timed out"
        time.sleep(0.05)
    return found


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@contextmanager
def running(*command, **options):
    with subprocess.Popen(list(map(str, command)), **options) as process:
        try:
            yield process
        finally:
            process.terminate()


@contextmanager
def served(*flags):
    """`earmark serve` in a process of its own. Yields the process and its URL."""
    command = (sys.executable, "-m", "earmark", "serve", "--port=0", "--device=cpu", *flags)
    with running(*command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        yield process, process.stderr.readline().split(" at ")[1].strip()


def get(url, **options):
    """None until the server is up."""
    try:
        return httpx.get(url, **options)
    except httpx.TransportError:
        return None


def ended(url, stream_id, **options):
    def summary():
        info = httpx.get(f"{url}/v1/streams/{stream_id}", **options).json()
        return info.get("live") is False and wire.StreamInfo.model_validate(info)

    return eventually(summary)


def needs(program):
    return pytest.mark.skipif(not shutil.which(program), reason=f"needs {program}")
