"""Turns one utterance's samples into model steps, the same however they arrive."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import soxr

from earmark.audio import SAMPLE_RATE, Samples

STEP_SECONDS = 4
"""The most audio in a step, which bounds how long a live call waits behind one."""


@dataclass(frozen=True)
class Mark:
    """The end of an interval, where scores are due."""

    frames: int
    """The interval's length at the input's rate."""
    heard: int
    """Samples since the utterance began that have left the resampler by then."""
    powers: list[float]
    """The mean square of each channel."""


@dataclass(frozen=True)
class Step:
    audio: Samples
    """Channels by samples, in whole blocks. It may be empty."""
    marks: list[Mark]
    report_at: list[int]
    """For each mark, how many blocks of this step it has heard."""


class Segmenter:
    def __init__(self, sample_rate: int, channels: int, interval_ms: int, block: int) -> None:
        self._millisamples, self._block = interval_ms * sample_rate, block
        self._resampler = (
            None
            if sample_rate == SAMPLE_RATE
            else soxr.ResampleStream(sample_rate, SAMPLE_RATE, channels)
        )
        self._input = self._output = np.zeros((0, channels), np.float32)
        self._marks: list[Mark] = []
        self._intervals = self._stepped = 0

    @property
    def frames_wanted(self) -> int:
        """How many more frames complete the current interval."""
        # Each boundary is rounded from the start, so that odd rates do not drift.
        done = self._intervals * self._millisamples
        return (done + self._millisamples) // 1000 - done // 1000 - len(self._input)

    def push(self, samples: Samples) -> Iterator[Step]:
        self._input = np.concatenate([self._input, samples]) if len(self._input) else samples
        while (wanted := self.frames_wanted) <= 0:
            self._close_interval(len(self._input) + wanted, last=False)
            while len(self._output) >= STEP_SECONDS * SAMPLE_RATE:
                yield self._step()
        self._input = self._input.copy()  # lets go of the caller's array
        while self._marks:
            yield self._step()

    def finish(self) -> Iterator[Step]:
        """Close the unfinished interval. Padding its last block would sound like a dropout."""
        if len(self._input):
            self._close_interval(len(self._input), last=True)
        while self._marks:
            yield self._step()

    def _close_interval(self, frames: int, last: bool) -> None:
        # The resampler's output depends on how it is fed, so it always gets one interval.
        interval, self._input = self._input[:frames], self._input[frames:]
        powers = (np.einsum("fc,fc->c", interval, interval) / frames).tolist()
        if self._resampler is not None:
            interval = self._resampler.resample_chunk(np.ascontiguousarray(interval), last)
        self._output = np.concatenate([self._output, interval])
        self._marks.append(Mark(frames, self._stepped + len(self._output), powers))
        self._intervals += 1

    def _step(self) -> Step:
        blocks = min(len(self._output), STEP_SECONDS * SAMPLE_RATE) // self._block
        heard = [(mark.heard - self._stepped) // self._block for mark in self._marks]
        report_at = [count for count in heard if count <= blocks]
        marks, self._marks = self._marks[: len(report_at)], self._marks[len(report_at) :]
        size = blocks * self._block
        audio, self._output = self._output[:size], self._output[size:].copy()
        self._stepped += size
        return Step(audio.T, marks, report_at)
