"""Earmark beside the makers' own code, on one core: `python tests/benchmarks/peers.py`."""

import io
import os
import time
from functools import partial
from unittest import mock

os.environ |= {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}

import numpy as np
import soundfile

from earmark.measures.dnsmos import P808, P835
from earmark.measures.plcmos import Plcmos
from earmark.runtime.model import Model
from earmark.runtime.session import open_session
from earmark.samples import demo_call
from earmark.scoring.upload import score_now

RATE = 16_000
LENGTHS = (3, 5, 8, 12, 30, 60)


def speed(work, audio):
    started = time.process_time()
    work(audio)
    return len(audio) / RATE / (time.process_time() - started)


def main():
    from speechmos import dnsmos, plcmos

    p835, p808, model = P835(), P808(), Model(device="cpu")

    def estimates(audio):
        file = io.BytesIO()
        soundfile.write(file, audio, RATE, format="WAV")
        file.seek(0)
        score_now(model, file)

    contenders = {
        "DNSMOS, speechmos": partial(dnsmos.run, sr=RATE),
        "DNSMOS, Earmark": lambda audio: (p835(audio), p808(audio)),
        "PLCMOS, speechmos": partial(plcmos.run, sr=RATE),
        "PLCMOS, Earmark": Plcmos(),
        "All ten estimates": estimates,
    }
    print(f"{'Seconds of audio per second':28}" + "".join(f"{n:6} s" for n in LENGTHS))
    for name, work in contenders.items():
        # The first call loads the networks, which are held to one thread as ours are.
        with mock.patch("onnxruntime.InferenceSession", open_session):
            work(demo_call()[: 10 * RATE])
        speeds = (speed(work, np.resize(demo_call(), n * RATE)) for n in LENGTHS)
        print(f"{name:28}" + "".join(f"{value:8.1f}" for value in speeds))


if __name__ == "__main__":
    main()
