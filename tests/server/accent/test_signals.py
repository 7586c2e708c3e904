import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import RATE

from earmark.accent.align import PAUSE, align, script_of
from earmark.accent.moras import PHONES, Phrase
from earmark.accent.pitch import track_pitch


@given(st.floats(70, 450), st.floats(0.8, 1.4))
def test_pitch_follows_a_glide_without_its_fundamental(start, ratio):
    hertz = start * np.geomspace(1, ratio + 0.1, RATE)
    phase = 2 * np.pi * np.cumsum(hertz) / RATE
    voice = np.pad(sum(np.sin(n * phase) / n for n in range(2, 6)), (0, RATE // 2))
    tracked, _ = track_pitch(0.1 * voice.astype(np.float32), 75)
    assert tracked[2:48] == pytest.approx(hertz[160::320][2:48], rel=0.02)
    assert not tracked[53:].any()


@given(st.sampled_from([1, 3, 200]), st.integers(0, 2**32))
def test_alignment_recovers_the_timing_of_any_length(count, seed):
    rng = np.random.default_rng(seed)
    script = script_of([Phrase("", ("カ", "ミ", "ソ"), 0)] * count)
    lengths = rng.integers(1, 6, len(script.phones))
    lengths[script.phones == PAUSE] *= rng.choice([0, 30], count + 1)
    heard = np.where(np.eye(len(PHONES))[script.phones.repeat(lengths)], 0, -9.0)
    alignment = align(heard, script)
    assert np.array_equal(alignment.moras, script.moras.repeat(lengths))
    assert not alignment.misfit.any()


def test_a_long_vowel_is_shared_and_too_little_audio_is_refused():
    script = script_of([Phrase("", ("オ", "ー"), 0)])
    heard = np.where(np.eye(len(PHONES))[[PHONES.index("o")] * 12], 0, -9.0)
    assert align(heard, script).moras.tolist() == [0] * 6 + [1] * 6
    assert align(heard[:3], script) is None
