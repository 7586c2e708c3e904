"""Replays a training step as a CUDA graph. Python cannot launch its small kernels fast enough."""

from collections import Counter
from collections.abc import Callable

import torch

from earmark_export.training.dataset import Clips

# Steps of each shape that run as usual, in which libraries and optimisers set themselves up.
_WARM_UP_STEPS = 2


class Replayed:
    def __init__(self, step: Callable[[Clips], None]) -> None:
        self._step, self._stream = step, torch.cuda.Stream()
        self._runs: Counter[torch.Size] = Counter()
        self._captured: dict[torch.Size, tuple[torch.cuda.CUDAGraph, Clips]] = {}

    def __call__(self, clips: Clips) -> None:
        shape = clips.audio.shape + clips.report_at.shape
        self._runs[shape] += 1
        if self._runs[shape] <= _WARM_UP_STEPS:
            torch.cuda.synchronize()
            with torch.cuda.stream(self._stream):
                self._step(clips)
            torch.cuda.synchronize()
            return
        if shape not in self._captured:
            # Only one replays at a time, so they can all work in the same memory.
            pool = next((graph.pool() for graph, _ in self._captured.values()), None)
            self._captured[shape] = torch.cuda.CUDAGraph(), clips
            with torch.cuda.graph(self._captured[shape][0], pool, self._stream):
                self._step(clips)
        graph, inputs = self._captured[shape]
        for target, source in zip(inputs.tensors(), clips.tensors(), strict=True):
            target.copy_(source)
        graph.replay()
