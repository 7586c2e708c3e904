"""Statistics, and Markdown tables of them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np


@dataclass(frozen=True)
class Table:
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[object]]

    def markdown(self) -> str:
        lines = [self.header, ["---"] * len(self.header), *self.rows]
        cells = (
            [f"{c:.2f}" if isinstance(c, float) else str(c).replace("|", "\\|") for c in line]
            for line in lines
        )
        return f"## {self.title}\n\n" + "".join(f"| {' | '.join(line)} |\n" for line in cells)


class Agreement(NamedTuple):
    mae: float
    pearson: float
    pairs: int

    def __str__(self) -> str:
        return f"{self.mae:.2f}, {self.pearson:.3f}" if self.pairs >= 3 else ""


def agreement(pairs: Iterable[tuple[float, float]]) -> Agreement:
    """Over the pairs in which both values exist."""
    both = np.array(list(pairs), float).reshape(-1, 2)
    guess, truth = both[np.isfinite(both).all(axis=1)].T
    if len(guess) < 3:
        return Agreement(np.nan, np.nan, len(guess))
    return Agreement(np.abs(guess - truth).mean(), np.corrcoef(guess, truth)[0, 1], len(guess))


def share(flags: Iterable[object]) -> str:
    counted = [bool(flag) for flag in flags]
    return f"{np.mean(counted):.1%} of {len(counted)}" if counted else "none"
