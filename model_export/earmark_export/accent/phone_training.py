"""Trains the phone network: on the synthesiser's timings, then also on its own of real speech."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor

from earmark.accent.align import Script, align
from earmark.accent.features import BANDS
from earmark_export.accent import triples
from earmark_export.accent.english import read_speechocean
from earmark_export.accent.fitting import fit
from earmark_export.accent.nets import PhoneNet
from earmark_export.data.dsp import Signal, log_uniform

Labelled = tuple[Signal, Signal]
"""Mels, and the phone of each frame."""

_CROPS, _CROP_FRAMES = 36, 70
_REAL_SHARE = 0.45
_REALIGN_AT = (0.15, 0.35, 0.6)
_BEST_FITTING_SHARE = 0.8


def train(work: Path, speechocean: Path | None, steps: int) -> None:
    torch.manual_seed(0)
    network = PhoneNet()
    made = [(c["mels"], c["phones"]) for triple in triples.load(work, "train") for c in triple]
    recorded = list(read_speechocean(speechocean)) if speechocean else []
    real: list[Labelled] = []
    due = [share * steps for share in _REALIGN_AT] if recorded else []

    def losses(step: int, rng: Generator) -> dict[str, Tensor]:
        if due and step > due[0]:
            due[:] = [later for later in due if later >= step]
            real[:] = _label(network, recorded)
        pools = (real if real and rng.random() < _REAL_SHARE else made for _ in range(_CROPS))
        crops = [_crop(pool[int(rng.integers(len(pool)))], rng) for pool in pools]
        mels, phones = (torch.from_numpy(np.array(x)) for x in zip(*crops, strict=True))
        guess = network(mels.float()).transpose(1, 2)
        loss = torch.nn.functional.cross_entropy(guess, phones.long(), label_smoothing=0.03)
        return {"phones": loss}

    fit({"network": network}, losses, work / "phones.pt", steps)


@torch.no_grad()
def _label(network: PhoneNet, recorded: Sequence[tuple[Signal, Script]]) -> list[Labelled]:
    found = []
    for mels, script in recorded:
        heard = network.eval()(torch.from_numpy(mels)[None].float())[0].numpy()
        if alignment := align(heard, script):
            found.append((alignment.misfit.mean(), mels, alignment.phones))
    network.train()
    found.sort(key=lambda row: row[0])
    return [row[1:] for row in found[: int(_BEST_FITTING_SHARE * len(found))]]


def _crop(clip: Labelled, rng: Generator) -> Labelled:
    """At another speed, and with another voice and microphone."""
    mels, phones = clip
    times = np.arange(2 * _CROP_FRAMES) * log_uniform(rng, 0.8, 1.4)
    rows = (
        (times + rng.uniform(0, max(0, len(mels) - times[-1]))).astype(int).clip(max=len(mels) - 1)
    )
    bands = np.arange(BANDS)

    def curve(size: float) -> Signal:
        return np.interp(bands, np.linspace(0, BANDS, 6), rng.normal(0, size, 6))

    warped = (bands * rng.uniform(0.94, 1.06) + curve(0.5)).clip(0, BANDS - 1)
    warp = (1 - np.abs(bands[:, None] - warped)).clip(0).astype(np.float32)
    crop = mels[rows].astype(np.float32) @ warp * rng.uniform(0.75, 1.2) + curve(0.15)
    crop += rng.normal(0, 0.2) + rng.standard_normal(crop.shape, np.float32) * rng.uniform(0, 0.2)
    hidden = rng.integers(BANDS)
    crop[:, hidden : hidden + rng.integers(7)] = 0
    return crop, phones[rows[1::2] // 2]
