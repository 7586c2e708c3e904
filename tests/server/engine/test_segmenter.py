import numpy as np
import pytest
import soxr
from hypothesis import given
from hypothesis import strategies as st

from earmark.engine.segmenter import STEP_SECONDS, Segmenter

BLOCK = 800


@given(
    rate=st.integers(8000, 96_000) | st.just(16_000),
    interval_ms=st.integers(100, 10_000),
    cuts=st.lists(st.floats(0, 1), max_size=8),
)
def test_steps_hold_the_resampled_audio_and_every_interval(rate, interval_ms, cuts):
    audio = np.random.default_rng(0).normal(0, 0.1, (11 * rate + 7, 1)).astype(np.float32)
    segmenter = Segmenter(rate, 1, interval_ms, BLOCK)
    pieces = np.split(audio, sorted(int(cut * len(audio)) for cut in cuts))
    steps = [step for piece in pieces for step in segmenter.push(piece)] + list(segmenter.finish())

    heard = np.concatenate([step.audio[0] for step in steps])
    np.testing.assert_allclose(
        heard, soxr.resample(audio[:, 0], rate, 16_000)[: 220 * BLOCK], atol=1e-4
    )
    ends = np.cumsum([mark.frames for step in steps for mark in step.marks])
    assert ends[-1] == len(audio)
    assert list(ends[:-1]) == [n * interval_ms * rate // 1000 for n in range(1, len(ends))]
    for step in steps:
        assert step.audio.shape[1] <= STEP_SECONDS * 16_000
        assert all(0 <= at * BLOCK <= step.audio.shape[1] for at in step.report_at)


@pytest.mark.parametrize("rate", [8000, 22_050, 44_100, 48_000])
def test_steps_settle_to_one_shape_at_any_rate(rate):
    segmenter, interval = Segmenter(rate, 1, 500, BLOCK), np.zeros((rate // 2, 1), np.float32)
    sizes = [step.audio.shape[1] // BLOCK for _ in range(300) for step in segmenter.push(interval)]
    assert max(sizes) == 10 and sum(sizes) >= 3000 - 3
