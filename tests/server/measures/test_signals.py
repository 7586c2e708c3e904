import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import signal
from support import RATE

from earmark.measures import ratios
from earmark.measures.align import find_delay
from earmark.measures.warpq import warpq
from earmark.samples import add_noise, lose_packets


@given(
    delay=st.integers(-2 * RATE, 2 * RATE),
    snr_db=st.integers(0, 40),
    gain=st.sampled_from([1, -1, 0.1]),
)
def test_the_delay_is_found_to_the_sample(speech, delay, snr_db, gain):
    reference = speech[2 * RATE : 8 * RATE]
    audio = gain * add_noise(lose_packets(speech[2 * RATE - delay :][: 5 * RATE]), snr_db)
    assert find_delay(audio[:, None], reference[:, None], RATE) == delay


def test_the_delay_is_found_roughly_when_the_waveform_is_not_kept(speech):
    reference = speech[: 6 * RATE]
    noise = np.random.default_rng(0).standard_normal(len(reference))
    whispered = np.pad(
        noise * np.convolve(np.abs(reference), np.ones(161) / 161, "same"), (3000, 0)
    )
    assert find_delay(whispered[:, None], reference[:, None], RATE) == pytest.approx(3000, abs=64)


@given(snr_db=st.integers(0, 50), gain=st.floats(0.1, 3))
def test_ratios_recover_a_known_snr(speech, snr_db, gain):
    reference = speech[: 4 * RATE]
    audio = add_noise(reference, snr_db)
    assert ratios.snr(audio, reference) == pytest.approx(snr_db, abs=0.1)
    for invariant in (ratios.si_snr, ratios.si_sdr, ratios.c_si_snr, ratios.sdr):
        assert invariant(np.float32(gain) * audio, reference) == pytest.approx(snr_db, abs=0.2)


def test_only_sdr_forgives_a_filter_and_only_si_snr_an_offset(speech):
    reference = np.pad(speech[: 2 * RATE], (0, 8))
    filtered, offset = signal.lfilter([1, -0.9], 1, reference), reference + 0.05
    assert ratios.sdr(filtered, reference) > 60 > 10 > ratios.si_sdr(filtered, reference)
    assert ratios.si_snr(offset, reference) > 60 > 10 > ratios.si_sdr(offset, reference)
    assert ratios.snr(reference, reference) == 100


def test_stereo_image(speech):
    left = np.stack([speech[:RATE], 0 * speech[:RATE]], axis=1)
    centre = left[:, [0, 0]]
    assert ratios.stereo_image(0.5 * left, left) == pytest.approx(0, abs=0.01)
    assert ratios.stereo_image(left[:, ::-1], left) == pytest.approx(1, abs=0.01)
    assert ratios.stereo_image(centre, left) == pytest.approx(0.5**0.5, abs=0.01)
    assert ratios.stereo_image(centre * [1, -1], centre) == pytest.approx(1, abs=0.01)


def test_warpq_rises_with_damage(speech):
    reference = speech[: 2 * RATE]
    assert (
        warpq(reference, reference)
        < warpq(add_noise(reference, 30), reference)
        < warpq(add_noise(reference, 5), reference)
    )
