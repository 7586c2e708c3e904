"""Earmark beside the makers' own code, on one core: `python tests/benchmarks/peers.py`.

NISQA is timed if `torchmetrics` is installed. It downloads weights that are not for commercial use.
"""

import importlib.util
import io
import os
import sys
import time
from functools import partial
from pathlib import Path
from unittest import mock

os.environ |= {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
sys.path.insert(0, str(Path(__file__).parents[1]))

import numpy as np
import soundfile
import torch
from support import published_distillmos

from earmark.measures.distillmos import DistillMos
from earmark.measures.dnsmos import P808, P835
from earmark.measures.plcmos import Plcmos
from earmark.runtime.model import Model
from earmark.runtime.session import open_session
from earmark.samples import demo_call
from earmark.scoring.upload import score_now

RATE = 16_000
LENGTHS = (3, 5, 8, 12, 30, 50)  # NISQA takes no more


def speed(work, audio):
    """The best of as many runs as start within half a second."""
    times = []
    while sum(times) < 0.5:
        started = time.process_time()
        work(audio)
        times.append(time.process_time() - started)
    return len(audio) / RATE / min(times)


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
        "Distill-MOS, its package": published_distillmos(),
        "Distill-MOS, Earmark": DistillMos(),
    }
    if importlib.util.find_spec("torchmetrics"):
        from torchmetrics.functional.audio import nisqa

        rate = nisqa.non_intrusive_speech_quality_assessment
        contenders["NISQA, torchmetrics"] = lambda audio: rate(torch.from_numpy(audio), RATE)
    contenders["All ten estimates"] = estimates
    print(f"{'Seconds of audio per second':28}" + "".join(f"{n:6} s" for n in LENGTHS))
    for name, work in contenders.items():
        # The first call loads the networks, which are held to one thread as ours are.
        with mock.patch("onnxruntime.InferenceSession", open_session):
            work(demo_call()[: 10 * RATE])
        speeds = (speed(work, np.resize(demo_call(), n * RATE)) for n in LENGTHS)
        print(f"{name:28}" + "".join(f"{value:8.1f}" for value in speeds))


if __name__ == "__main__":
    main()
