"""Trains the judge with the paper's four losses."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from numpy.random import Generator
from scipy import ndimage
from torch import Tensor
from torch.nn import functional

from earmark.accent import features
from earmark_export.accent import intonation, triples
from earmark_export.accent.fitting import fit
from earmark_export.accent.nets import Judge, SpeakerHead
from earmark_export.accent.sentences import draw_triple, error_rate
from earmark_export.accent.triples import Clip
from earmark_export.data.dsp import Signal, log_uniform

_TRIPLES_PER_BATCH = 6
_RULE_SHARE = 0.45
# The paper's, but for the frames' 0.2: with little data, the dense labels must do more.
_WEIGHTS = {"ranking": 1.5, "value": 0.5, "frames": 2.0, "speaker": 0.1}


class Example(NamedTuple):
    prosody: Signal
    places: Signal
    tokens: Signal
    wrong: Signal
    score: float
    voice: int


def train(work: Path, path: Path, steps: int, without: str | None) -> None:
    torch.manual_seed(0)
    # Neighbours in length share a batch, which saves padding.
    data = sorted(triples.load(work, "train"), key=lambda triple: len(triple[0]["moras"]))
    judge = Judge(without)
    speakers = SpeakerHead(1 + max(int(triple[0]["voice"]) for triple in data))

    def losses(step: int, rng: Generator) -> dict[str, Tensor]:
        near = rng.integers(len(data)) + rng.integers(-100, 101, _TRIPLES_PER_BATCH)
        examples = [e for n in np.abs(near) for e in _examples(data[_reflect(n, len(data))], rng)]
        found = _losses(judge, speakers, examples, 2 / (1 + math.exp(-10 * step / steps)) - 1)
        return {name: _WEIGHTS[name] * loss for name, loss in found.items() if name != without}

    fit({"network": judge, "speakers": speakers}, losses, path, steps, without=without)


def _reflect(index: int, count: int) -> int:
    return max(0, min(index, 2 * (count - 1) - index))


def _losses(
    judge: Judge, speakers: SpeakerHead, examples: Sequence[Example], reversal: float
) -> dict[str, Tensor]:
    def padded(name: str, fill: float) -> Tensor:
        rows = [torch.from_numpy(getattr(example, name)) for example in examples]
        return torch.nn.utils.rnn.pad_sequence(rows, batch_first=True, padding_value=fill)

    places, tokens = padded("places", -1), padded("tokens", -1)
    tokens[..., :-1].clamp_(min=0)
    judged, spoken = judge(padded("prosody", 0), places, tokens), places >= 0
    weights = spoken / spoken.sum(1, keepdim=True)
    scores, wanted = (judged.scores * weights).sum(1), torch.tensor([e.score for e in examples])
    pooled = (judged.hidden * weights[..., None]).sum(1)
    better = wanted[:, None] > wanted
    return {
        "ranking": functional.softplus(scores - scores[:, None])[better].mean(),  # Bradley-Terry
        "value": functional.l1_loss(scores, wanted),
        "frames": functional.binary_cross_entropy_with_logits(
            judged.error_logits[spoken], padded("wrong", 0)[spoken]
        ),
        "speaker": functional.cross_entropy(
            speakers(pooled, reversal), torch.tensor([e.voice for e in examples])
        ),
    }


def _examples(triple: Sequence[Clip], rng: Generator) -> list[Example]:
    if rng.random() < _RULE_SHARE:
        triple = _by_rule(triple[0], rng) or triple
    seed, examples = rng.integers(2**32), []
    for clip in triple:
        tokens = features.tokens(clip["phrases"])
        examples.append(
            Example(
                _vary(clip["prosody"], np.random.default_rng(seed)),
                features.places(clip["moras"]),
                tokens,
                clip["changed"][tokens[clip["moras"], -1]].astype(np.float32),
                float(5 - 4 * error_rate(clip["phrases"], clip["changed"])),
                int(clip["voice"]),
            )
        )
    return examples


def _by_rule(clip: Clip, rng: Generator) -> list[Clip]:
    """A fresh triple on one clip's timing, which keeps the tracker's own small errors."""
    seed, reach, clips = rng.integers(2**32), log_uniform(rng, 0.6, 1.4), []
    tracked, voiced = clip["prosody"][:, 0], np.flatnonzero(clip["prosody"][:, 1])
    roughness = tracked - ndimage.median_filter(tracked, 7)
    for version in (len(voiced) and draw_triple(clip["phrases"], rng)) or ():
        logs = intonation.contour(version, clip["moras"], np.random.default_rng(seed))
        heard = (features.PITCH_SCALE * reach * (logs - np.median(logs[voiced])) + roughness)[
            voiced
        ]
        prosody = clip["prosody"].copy()
        prosody[:, 0] = np.interp(range(len(logs)), voiced, heard)
        changed = np.array([a != b for a, b in zip(version, clip["phrases"], strict=True)])
        clips.append({**clip, "prosody": prosody, "changed": changed})
    return clips


def _vary(prosody: Signal, rng: Generator) -> Signal:
    """People, and the aligner, are less regular than a synthesiser."""
    frames = np.arange(len(prosody))

    def wander(frames_per_swing: float) -> Signal:
        return np.resize(intonation.wander(400, frames_per_swing, rng), len(frames))

    times = frames + rng.normal(-0.2, 0.6) + rng.uniform(0, 1.2) * wander(4)
    pitch, voicing, loudness = prosody[np.round(times).clip(0, len(frames) - 1).astype(int)].T
    pitch = pitch * log_uniform(rng, 0.8, 1.2) * np.exp(rng.uniform(0, 0.25) * wander(20))
    pitch += rng.normal(0, 0.15) + rng.uniform(0, 0.25) * wander(25)
    pitch += rng.uniform(0, 0.08) * wander(1.5)
    voiced = (voicing > 0) & (wander(3) < rng.uniform(1.3, 4))  # creak and whisper
    if voiced.any():
        pitch = np.interp(frames, frames[voiced], pitch[voiced])
    voicing = voiced * (voicing + rng.uniform(0, 0.1) * wander(1)).clip(0.3, 1)
    loudness = loudness * rng.uniform(0.6, 1.3) + rng.normal(0, 0.2) + 0.2 * wander(4)
    return np.stack([pitch, voicing, loudness], axis=1).astype(np.float32)
