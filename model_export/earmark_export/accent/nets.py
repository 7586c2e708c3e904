"""The phone network that times the moras, and PASQA's network that judges them."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from earmark.accent.features import BANDS, TOKEN_SIZES
from earmark.accent.moras import PHONES

WIDTH = 64
_HEADS = 4


class Convolution(nn.Module):
    """A residual layer over the second axis, which looks both ways."""

    def __init__(self, width: int, dilation: int = 1) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(width)
        self.mix = nn.Conv1d(width, width, 3, padding=dilation, dilation=dilation)
        self.dropout = nn.Dropout(0.05)

    def forward(self, rows: Tensor) -> Tensor:
        mixed = self.mix(self.norm(rows).transpose(1, 2)).transpose(1, 2)
        return rows + self.dropout(mixed.relu())


class PhoneNet(nn.Module):
    def __init__(self, width: int = 128) -> None:
        super().__init__()
        # Sliding along frequency makes it less particular about whose voice it hears.
        self.spectrum = nn.Conv2d(1, 24, (4, 7), (2, 2), (1, 3))
        self.join = nn.Linear(24 * BANDS // 4, width)
        self.layers = nn.Sequential(*(Convolution(width, gap) for gap in (1, 2, 1, 3, 1)))
        self.head = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, len(PHONES)))

    def forward(self, mels: Tensor) -> Tensor:
        local = nn.functional.max_pool2d(self.spectrum(mels[:, None]), (1, 2)).relu()
        return self.head(self.layers(self.join(local.transpose(1, 2).flatten(2)))).log_softmax(2)


class Attention(nn.Module):
    def __init__(self, rotary: bool) -> None:
        super().__init__()
        self._rotary = rotary
        self.norm = nn.LayerNorm(WIDTH)
        self.query, self.key, self.value, self.out = (nn.Linear(WIDTH, WIDTH) for _ in range(4))

    def forward(self, rows: Tensor, sources: Tensor, bias: Tensor) -> Tensor:
        asking, told = self.norm(rows), self.norm(sources)
        query, key, value = (
            x.reshape(x.shape[0], -1, _HEADS, WIDTH // _HEADS).transpose(1, 2)
            for x in (self.query(asking), self.key(told), self.value(told))
        )
        if self._rotary:
            query, key = _rotate(query), _rotate(key)
        weights = (query @ key.transpose(2, 3) * (WIDTH // _HEADS) ** -0.5 + bias).softmax(3)
        return rows + self.out((weights @ value).transpose(1, 2).flatten(2))


def _rotate(heads: Tensor) -> Tensor:
    half = WIDTH // _HEADS // 2
    angles = torch.arange(heads.shape[2])[:, None] * 100 ** -(torch.arange(half) / half)
    x, y = heads[..., :half], heads[..., half:]
    return torch.cat([x * angles.cos() - y * angles.sin(), x * angles.sin() + y * angles.cos()], 3)


def _head(outputs: int, hidden: int = 64) -> nn.Module:
    return nn.Sequential(
        nn.LayerNorm(WIDTH), nn.Linear(WIDTH, hidden), nn.ReLU(), nn.Linear(hidden, outputs)
    )


class Judgement(NamedTuple):
    """Each is batch by frames."""

    scores: Tensor
    error_logits: Tensor
    hidden: Tensor


class Judge(nn.Module):
    """Frames of pitch ask the moras, near where each was spoken, what should have been heard."""

    def __init__(self, without: str | None = None) -> None:
        super().__init__()
        self.without = without
        self.listen = nn.Sequential(nn.Linear(6, WIDTH), Convolution(WIDTH), Convolution(WIDTH, 2))
        self.embeddings = nn.ModuleList(nn.Embedding(size, WIDTH) for size in TOKEN_SIZES)
        self.context = Attention(rotary=True)
        self.feed_forward = _head(WIDTH, 2 * WIDTH)
        self.fuse = Attention(rotary=False)
        # Each head starts out looking at one neighbour, in moras from the frame's own.
        self.offsets = nn.Parameter(torch.tensor([0.0, -1.0, 1.0, 0.0])[:, None, None])
        self.sharpness = nn.Parameter(torch.tensor([1.5, 1.0, 1.0, -1.0])[:, None, None])
        self.compare = Convolution(WIDTH)
        self.to_mora = nn.Linear(2 * WIDTH, 2 * WIDTH)
        self.over_moras = nn.ModuleList(Convolution(2 * WIDTH) for _ in range(3))
        self.over_phrase = nn.Sequential(nn.Linear(4 * WIDTH, WIDTH), nn.ReLU())
        self.to_frame = nn.Linear(3 * WIDTH, WIDTH)
        self.score, self.error = _head(1), _head(1)

    def forward(self, prosody: Tensor, places: Tensor, tokens: Tensor) -> Judgement:
        """Rows of `tokens` that only pad a batch are in phrase -1."""
        phrases, spoken = tokens[..., -1], (places >= 0).float()
        present = (phrases >= 0).float()[..., None]
        mora_at, pitch = places.floor(), prosody[..., 0]
        slope = nn.functional.pad(pitch[:, 2:] - pitch[:, :-2], (1, 1)).clamp(-1, 1) * 2
        through = places - mora_at
        frames = self.listen(torch.cat([prosody, torch.stack([slope, spoken, through], 2)], 2))

        from_mora = mora_at[..., None] - torch.arange(tokens.shape[1])
        if self.without != "attention":
            padding = (present.transpose(1, 2)[:, None] - 1) * 1e4
            nearness = -self.sharpness.exp() * (from_mora[:, None] + self.offsets).abs()
            frames = self.fuse(frames, self._read(tokens, padding), nearness + padding)
        frames = self.compare(frames)

        # Accent is a pattern over moras, however fast they are spoken.
        inside = (from_mora == 0).float()
        share = (inside / (inside.sum(1, keepdim=True) + 1e-3)).transpose(1, 2)
        moras = self.to_mora(share @ torch.cat([frames, frames * (4 * through[..., None] - 2)], 2))
        for layer in self.over_moras:
            moras = layer(moras * present)
        together = (phrases[:, :, None] == phrases[:, None]).float()
        mean = together @ moras / together.sum(2, keepdim=True)
        # A soft maximum, since one misplaced fall spoils a phrase of any length.
        peak = (together @ moras.clamp(-30, 30).exp()).log()
        verdicts = torch.cat([moras, self.over_phrase(torch.cat([mean, peak], 2))], 2)
        hidden = 0.1 * frames + inside @ self.to_frame(verdicts)
        return Judgement(
            3 + 2 * self.score(hidden)[..., 0].tanh(), self.error(hidden)[..., 0], frames
        )

    def _read(self, tokens: Tensor, padding: Tensor) -> Tensor:
        # The last table is the expected accent, which the paper's model is not told.
        tables = list(self.embeddings)[: -1 if self.without == "accent" else None]
        moras = torch.stack([table(tokens[..., n]) for n, table in enumerate(tables)]).sum(0)
        moras = self.context(moras, moras, padding)
        return moras + self.feed_forward(moras)


class SpeakerHead(nn.Module):
    """Learns who speaks, while its reversed gradient teaches the judge to forget."""

    def __init__(self, speakers: int) -> None:
        super().__init__()
        self.classify = _head(speakers, 128)

    def forward(self, pooled: Tensor, reversal: float) -> Tensor:
        return self.classify((1 + reversal) * pooled.detach() - reversal * pooled)
