"""Encoder, pooling and decoder joined, with the presets that size them."""

from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor, nn

from earmark_export.data import BLOCK
from earmark_export.data.diagnosis import FAULTS
from earmark_export.metrics import METRICS, RESOLUTIONS
from earmark_export.nets.decoder import Decoder, Order
from earmark_export.nets.encoder import CausalEncoder
from earmark_export.nets.pooling import pool
from earmark_export.nets.ssl_encoder import SslEncoder
from earmark_export.nets.state import State
from earmark_export.nets.top_band import TopBand

# About the most speech in a training clip. Beyond it, the decoder is told of no more.
_LONGEST_SPEECH_SECONDS = 8.0
# Probabilities of speech. Any lower, and some hold music passes for a voice.
_DOUBTFUL, _SURE = 0.7, 0.9
_INTERVAL = (0.1, 0.9)


@dataclass(frozen=True)
class Config:
    width: int = 160
    pooled: int = 192
    decoder_width: int = 192
    decoder_depth: int = 2
    decoder_heads: int = 0
    bins: int = 32
    order: Order = "chunk_first"
    front_end: str | None = None
    """A self-supervised model on Hugging Face, or none for the causal encoder."""


PRESETS = {
    "streaming": Config(),
    "paper": Config(256, 256, 256, 12, 8, 500, front_end="microsoft/wavlm-large"),
}


class Output(NamedTuple):
    """The first two are batch by blocks, and the rest batch by reports."""

    blocks: Tensor
    speech_logits: Tensor
    logits: Tensor
    scores: Tensor
    fault_logits: Tensor
    speech: Tensor
    """Seconds in the chunk, in the prefix, and in the fullest chunk so far."""
    level: Tensor
    """dBFS of the speech in the chunk and in the prefix."""


def _ends_in_sound(samples: Tensor) -> Tensor:
    """0 for blocks that end in digital silence or dither.

    Silence after speech then changes nothing, and a dropout counts once the speech resumes.
    """
    tail = samples[..., -BLOCK // 10 :]
    return ((tail.amax(2) - tail.amin(2)) * 32768 - 2).clamp(0, 1)


class QualityModel(nn.Module):
    widening: Tensor
    """Per resolution: the stretch of `mos`'s interval, and its extra stretch for little speech."""

    def __init__(self, config: Config) -> None:
        super().__init__()
        self.config = config
        self.encoder = (
            SslEncoder(config.front_end, config.width)
            if config.front_end
            else CausalEncoder(config.width)
        )
        self.norm = nn.LayerNorm(config.width)
        self.speech = nn.Sequential(nn.Linear(config.width, 32), nn.ReLU(), nn.Linear(32, 1))
        self.embed = nn.Linear(config.width, config.pooled)
        self.decoder = Decoder(
            config.pooled + 3,
            config.decoder_width,
            config.decoder_depth,
            config.decoder_heads,
            config.bins,
            config.order,
        )
        self.top_band = TopBand(config.width)
        self.faults = nn.Linear(config.decoder_width, len(FAULTS))
        self.register_buffer("widening", torch.tensor([[1.0, 0.0]] * len(RESOLUTIONS)))

    def forward(self, audio: Tensor, report_at: Tensor, state: State) -> Output:
        batch, reports = report_at.shape
        blocks = self.norm(self.encoder(audio, state))
        speech_logits = self.speech(blocks)[..., 0]
        # Exactly zero when doubtful, so that no length of silence or music adds up to speech.
        weights = ((speech_logits.detach().sigmoid() - _DOUBTFUL) / (_SURE - _DOUBTFUL)).clamp(0, 1)
        samples = audio.reshape(batch, -1, BLOCK)
        weights = weights * _ends_in_sound(samples)
        plain, peaky = self.embed(blocks).relu().split(self.config.pooled // 2, dim=2)
        power = (samples * samples).mean(2, keepdim=True)
        values = torch.cat([plain, peaky * peaky, power, self.top_band(audio, blocks)], dim=2)
        pooled = pool(values, weights, report_at, self.config.pooled + 2, state)

        speech = torch.stack([pooled.chunk_speech, pooled.prefix_speech], dim=2)
        means = torch.stack([pooled.chunk, pooled.prefix], dim=2)
        half = self.config.pooled // 2
        plain, squares, power, lift = means.split([half, half, 1, 1], dim=3)
        level = (power.clamp(min=1e-10)).log() * 4.342945
        heard = speech[..., None].clamp(max=_LONGEST_SPEECH_SECONDS)
        # A root mean square lets one short burst show, as it does to listeners.
        summary = torch.cat([plain, (squares.clamp(min=0) + 1e-2).sqrt()], dim=3)
        summary = torch.cat(
            [summary, level.clamp(min=-70) / 10 + 3, heard / 2, 1 / (heard + 0.5)], dim=3
        )
        summary = summary.flatten(0, 1)
        share = (pooled.chunk_speech / (pooled.prefix_speech + 0.05)).reshape(-1, 1)
        decoded = self.decoder(summary[:, 0], summary[:, 1], share)
        per_report = [decoded.logits, decoded.scores, self.faults(decoded.chunk_hidden)]
        logits, scores, faults = (x.reshape(batch, reports, *x.shape[1:]) for x in per_report)
        scores = self._with_lifted_plcmos(scores, lift)
        speech = torch.cat([speech, pooled.densest_speech[..., None]], dim=2)
        return Output(blocks, speech_logits, logits, scores, faults, speech, level[..., 0])

    def _with_lifted_plcmos(self, scores: Tensor, lift: Tensor) -> Tensor:
        """`lift` is for the chunk and for the prefix, whose lift the forecast shares."""
        is_plcmos = torch.arange(len(METRICS)) == METRICS.index("plcmos")
        lifted = scores + torch.cat([lift, lift[:, :, 1:]], dim=2) * is_plcmos.float()
        return lifted.maximum(self.decoder.bins[:, 0]).minimum(self.decoder.bins[:, -1])

    def mos_interval(self, output: Output) -> Tensor:
        """Batch, reports, resolutions, then the low and the high bound."""
        mos = METRICS.index("mos")
        bounds = self.decoder.quantiles(output.logits.flatten(0, 1), mos, torch.tensor(_INTERVAL))
        centre = output.scores[..., mos, None]
        heard = output.speech[..., [0, 1, 1], None].clamp(max=_LONGEST_SPEECH_SECONDS)
        stretch = self.widening[:, :1] + self.widening[:, 1:] / (heard + 0.5)
        bounds = bounds.reshape(*centre.shape[:3], len(_INTERVAL))
        return (centre + (bounds - centre) * stretch).clamp(1, 5)

    def score_clips(self, audio: Tensor, report_at: Tensor) -> Output:
        """From the start of each clip, with no report hearing past its own time."""
        whole = self(audio, report_at, State())
        if not self.config.front_end:
            return whole
        rows = [
            self(audio[clip, None, : end * BLOCK], report_at.new_tensor([[end]]), State())[2:]
            for clip, ends in enumerate(report_at.tolist())
            for end in ends
        ]
        parts = [
            torch.cat(part).reshape(like.shape)
            for part, like in zip(zip(*rows, strict=True), whole[2:], strict=True)
        ]
        return Output(whole.blocks, whole.speech_logits, *parts)
