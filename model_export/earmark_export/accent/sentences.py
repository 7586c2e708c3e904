"""Sentences, and the paper's three severities of wrong accent."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.random import Generator

from earmark.accent.moras import Phrase
from earmark_export.data.dsp import Signal

ERROR_RATES = ((0.1, 0.2), (0.8, 0.9))
"""The share of moras in changed phrases, for the low and the high severity."""

_DRAWS = 30


def read_sentences(path: Path) -> list[str]:
    """Lines of `id:text,katakana`, as in the ITA and ROHAN corpora. Ruby is dropped."""
    lines = path.read_text(encoding="utf-8-sig").split()
    return [re.sub(r"\(.*?\)", "", line.partition(":")[2].rpartition(",")[0]) for line in lines]


def draw_triple(phrases: Sequence[Phrase], rng: Generator) -> list[list[Phrase]] | None:
    """As written, slightly wrong and badly wrong. None if no phrases add up to those rates."""
    chosen = [_choose(phrases, *rates, rng) for rates in ERROR_RATES]
    if not all(chosen):
        return None
    return [
        [_move_nucleus(p, rng) if n in numbers else p for n, p in enumerate(phrases)]
        for numbers in [set(), *chosen]
    ]


def error_rate(phrases: Sequence[Phrase], changed: Signal) -> float:
    return float(np.average(changed, weights=[len(phrase.moras) for phrase in phrases]))


def _choose(phrases: Sequence[Phrase], least: float, most: float, rng: Generator) -> set[int]:
    sizes = np.array([len(phrase.moras) for phrase in phrases])
    for _ in range(_DRAWS):
        order = rng.permutation(np.flatnonzero(sizes > 1))
        rates = sizes[order].cumsum() / sizes.sum()
        count = np.searchsorted(rates, least)
        if count < len(order) and rates[count] <= most:
            return set(order[: count + 1].tolist())
    return set()


def _move_nucleus(phrase: Phrase, rng: Generator) -> Phrase:
    size = len(phrase.moras)
    return replace(phrase, accent=(phrase.nucleus + int(rng.integers(1, size))) % size)
