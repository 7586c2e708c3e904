"""Finds when each sound was spoken, and how well the text fits the audio at all."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from earmark.accent import Array
from earmark.accent.moras import PHONES, Phrase, sounds

PAUSE = PHONES.index("pause")

# States searched about the best so far, some 10 s each way, so that cost is linear in length.
_BAND = 600
_PAUSE_COST = 2.0
_WORST_FRAME = -7.0
_NEVER = -1e30
# Two states, and so two frames, at least. The other vowels may be whispered away.
_HELD = ("a", "e", "o", "N")


class Script(NamedTuple):
    """A state per row, in the order spoken. Pauses may be skipped."""

    phones: Array
    moras: Array
    """-1 for a pause."""


class Alignment(NamedTuple):
    """A value per frame."""

    phones: Array
    moras: Array
    misfit: Array
    """How much less likely the frame's sound is than the likeliest, in nats."""


def script_of(phrases: Sequence[Phrase]) -> Script:
    spoken = sounds([mora for phrase in phrases for mora in phrase.moras])
    ends = set(np.cumsum([len(phrase.moras) for phrase in phrases]).tolist())
    states = [(PAUSE, -1)]
    for n, (consonant, vowel) in enumerate(spoken):
        if vowel == "cl":  # the next consonant, held
            vowel = (spoken[n + 1][0] if n + 1 < len(spoken) else "") or "t"
        names = [consonant] * bool(consonant) + [vowel] * (1 + (vowel in _HELD))
        states += [(PHONES.index(name), n) for name in names] + [(PAUSE, -1)] * (n + 1 in ends)
    return Script(*np.array(states).T)


def align(log_probabilities: Array, script: Script) -> Alignment | None:
    """None if the script cannot be spoken in these frames."""
    fit = (log_probabilities - log_probabilities.max(1, keepdims=True)).clip(_WORST_FRAME)
    states = _viterbi(fit, script.phones)
    if states is None:
        return None
    states = _share_repeats(states, script.phones)
    phones = script.phones[states]
    return Alignment(phones, script.moras[states], -fit[np.arange(len(fit)), phones])


def _viterbi(fit: Array, phones: Array) -> Array | None:
    width, is_pause = min(_BAND, len(phones)), phones == PAUSE
    # To stay, to come from the state before, and to skip a pause.
    moves = np.zeros((3, len(phones)))
    moves[1, 1:-1] = -_PAUSE_COST * is_pause[1:-1]
    moves[2] = np.where(np.roll(is_pause, 1), 0, _NEVER)
    totals = np.full(len(phones) + 2, _NEVER)
    totals[1] = 0  # just before the first state
    arrivals = np.lib.stride_tricks.sliding_window_view(totals, len(phones))[::-1]
    firsts, taken = np.zeros(len(fit), int), np.zeros((len(fit), width), np.int8)
    first = 0
    for frame, row in enumerate(fit):
        band = slice(first, first + width)
        options = arrivals[:, band] + moves[:, band]
        firsts[frame], taken[frame] = first, options.argmax(0)
        totals[first : first + 2] = _NEVER
        best = totals[first + 2 : first + 2 + width] = options.max(0) + row[phones[band]]
        if first + width < len(phones):
            first += min(2, len(phones) - width - first) * int(best.argmax() > width // 2)
    state = len(phones) - 2 + int(totals[-2:].argmax())
    if totals[state + 2] < _NEVER / 2:
        return None
    states = np.empty(len(fit), int)
    for frame in reversed(range(len(fit))):
        states[frame] = state
        state -= int(taken[frame, state - firsts[frame]])
    return states


def _share_repeats(states: Array, phones: Array) -> Array:
    """Nothing marks the middle of a long vowel, so its moras get equal time."""
    starts = np.flatnonzero(np.diff(phones[states], prepend=-1))
    lengths = np.diff(starts, append=len(states))
    shared = states.copy()
    for start, length in zip(starts, lengths, strict=True):
        visited = np.unique(states[start : start + length])
        shared[start : start + length] = visited[np.arange(length) * len(visited) // length]
    return shared
