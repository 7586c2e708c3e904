"""Whether two backends give the same scores."""

import numpy as np

from earmark.runtime.backend import Backend
from earmark.runtime.slots import SCRATCH_ROW, Slot
from earmark.runtime.steps import FIXED_BATCHES, Floats
from earmark.samples import demo_call

MOST_DIFFERENCE = 0.02

_STEPS = 3


def largest_difference(backend: Backend, reference: Backend) -> float:
    """Over every metric and resolution, and each batch size. Neither may be serving."""
    differences = [0.0]
    for (blocks, reports), sizes in FIXED_BATCHES.items():
        excerpts = demo_call()[: 18 * 16_000].reshape(3, -1)[: backend.rows - SCRATCH_ROW - 1]
        audio = np.tile(excerpts, 2)[:, : _STEPS * blocks * backend.manifest.block]
        wanted = _scores(reference, audio, reports)
        # One more than each size, so that the next is used, with padding.
        for size in (1, *(size + 1 for size in sizes[:-1])):
            rows = np.arange(min(size, backend.rows - SCRATCH_ROW - 1)) % len(audio)
            differences.append(np.abs(_scores(backend, audio[rows], reports) - wanted[rows]).max())
    return float(np.max(differences))


def _scores(backend: Backend, audio: Floats, reports: int) -> Floats:
    manifest = backend.manifest
    slots = [Slot(SCRATCH_ROW + 1 + n) for n in range(len(audio))]
    blocks = audio.shape[1] // _STEPS // manifest.block
    report_at = np.tile(np.arange(1, reports + 1) * blocks // reports, (len(audio), 1))
    readings = [backend.step(piece, report_at, slots) for piece in np.hsplit(audio, _STEPS)]
    columns = [n for r in ("chunk", "prefix", "utterance") for n in manifest.group(r).values()]
    return np.concatenate(readings, axis=1)[..., columns]
