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
    audio[0] = 0.1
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


@given(
    rate=st.sampled_from([8000, 16_000, 48_000]),
    interval_ms=st.integers(100, 3000),
    silences=st.lists(st.integers(0, 16_000), min_size=1, max_size=2),
    idle=st.sampled_from([0, 1, 8]),
)
def test_blocks_start_at_each_channels_first_sound(rate, interval_ms, silences, idle):
    """`silences` are in samples at 8 kHz, and `idle` in 16-bit steps: dither, or A-law's."""
    sound = np.random.default_rng(0).normal(0, 0.1, 4 * rate).astype(np.float32)
    sound[0] = 0.1
    padded = [np.pad(sound, (n * rate // 8000, 0), constant_values=idle / 32768) for n in silences]
    audio = np.stack([channel[: len(sound)] for channel in padded], axis=1)
    segmenter, untouched = Segmenter(rate, len(silences), interval_ms, BLOCK), audio.copy()
    steps = [*segmenter.push(audio), *segmenter.finish()]

    wanted = soxr.resample(sound, rate, 16_000)[: 20 * BLOCK]
    for heard, silence in zip(np.hstack([step.audio for step in steps]), silences, strict=True):
        start = -(-2 * silence // BLOCK) * BLOCK
        np.testing.assert_allclose(heard[start : start + len(wanted)], wanted, atol=1e-4)
        assert np.abs(heard[: max(0, start - BLOCK)]).max(initial=0) < 1e-6
    np.testing.assert_array_equal(audio, untouched)


@pytest.mark.parametrize("rate", [8000, 22_050, 44_100, 48_000])
def test_steps_settle_to_one_shape_at_any_rate(rate):
    segmenter, interval = Segmenter(rate, 1, 500, BLOCK), np.zeros((rate // 2, 1), np.float32)
    sizes = [step.audio.shape[1] // BLOCK for _ in range(300) for step in segmenter.push(interval)]
    assert max(sizes) == 10 and sum(sizes) >= 3000 - 3
