"""Turns one utterance's samples into model steps, the same however they arrive."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import soxr

from earmark.audio import SAMPLE_RATE, Samples
from earmark.engine.onset import OnsetAligner

STEP_SECONDS = 4
"""The most audio in a step, which bounds how long a live call waits behind one."""


class Mark(NamedTuple):
    """The end of an interval, where scores are due."""

    frames: int
    """The interval's length at the input's rate."""
    heard: int
    """Blocks since the utterance began that its scores describe."""
    powers: list[float]
    """The mean square of each channel."""


class Step(NamedTuple):
    audio: Samples
    """Channels by samples, in whole blocks. It may be empty."""
    marks: list[Mark]
    report_at: list[int]
    """For each mark, how many blocks of this step it has heard."""


class Segmenter:
    def __init__(self, sample_rate: int, channels: int, interval_ms: int, block: int) -> None:
        self._millisamples, self._block = interval_ms * sample_rate, block
        self._interval_ms, self._most_blocks = interval_ms, STEP_SECONDS * SAMPLE_RATE // block
        self._resampler = (
            None
            if sample_rate == SAMPLE_RATE
            else soxr.ResampleStream(sample_rate, SAMPLE_RATE, channels)
        )
        self._aligner = OnsetAligner(sample_rate, channels, block)
        self._input = self._output = np.zeros((0, channels), np.float32)
        self._marks: list[Mark] = []
        self._intervals = self._stepped = self._lag = 0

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
            while self._marks and self._marks[-1].heard - self._stepped >= self._most_blocks:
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
        powers = [float(channel @ channel) / frames for channel in interval.T]
        interval = self._aligner.listen(interval)
        if self._resampler is not None:
            interval = self._resampler.resample_chunk(np.ascontiguousarray(interval), last)
        interval = self._aligner.delay(interval)
        self._output = np.concatenate([self._output, interval]) if len(self._output) else interval
        self._intervals += 1
        # A resampler's output comes in bursts. Staying as far behind as it has ever been keeps
        # steps of one length, so that calls at any rate share batches.
        ready = self._stepped + len(self._output) // self._block
        due = self._intervals * self._interval_ms * SAMPLE_RATE // (1000 * self._block)
        self._lag = max(self._lag, due - ready)
        self._marks.append(Mark(frames, ready if last else due - self._lag, powers))

    def _step(self) -> Step:
        heard = [mark.heard - self._stepped for mark in self._marks]
        blocks = min(heard[-1], self._most_blocks)
        report_at = [count for count in heard if count <= blocks]
        marks, self._marks = self._marks[: len(report_at)], self._marks[len(report_at) :]
        size = blocks * self._block
        audio, self._output = self._output[:size], self._output[size:].copy()
        self._stepped += blocks
        return Step(audio.T, marks, report_at)
