import numpy as np
import pesq
import pystoi
import pytest
import soxr
from support import RATE, encode

from earmark.measures.ratios import si_snr
from earmark.samples import add_noise
from earmark_client import wire


@pytest.fixture(scope="module")
def measure(http):
    def post(metrics, audio, reference=None, rate=RATE):
        files = {"file": encode(audio, rate, subtype="FLOAT")}
        if reference is not None:
            files["reference"] = encode(reference, subtype="FLOAT")
        response = http.post("/v1/score", files=files, data={"metrics": metrics})
        return wire.FileResult.model_validate_json(response.raise_for_status().content)

    return post


def test_delay_rate_and_length_are_aligned_before_comparing(measure, speech):
    # Both lose the top of the band now, so that the trip to 48 kHz takes nothing more away.
    reference, noisy = (
        soxr.resample(soxr.resample(audio, RATE, 15_000), 15_000, RATE)
        for audio in (speech[: 3 * RATE], add_noise(speech[: 3 * RATE], 20))
    )
    result = measure(
        "PESQ, stoi,estoi,si-snr",
        soxr.resample(np.pad(noisy, (4000, 999)), RATE, 48_000),
        reference,
        48_000,
    )
    assert result.alignment == wire.Alignment(delay=0.25, compared_seconds=3, sample_rate=48_000)
    assert result.channels[0].measured == {
        "pesq": pytest.approx(pesq.pesq(RATE, reference, noisy), abs=0.02),
        "stoi": pytest.approx(pystoi.stoi(reference, noisy, RATE), abs=0.002),
        "estoi": pytest.approx(pystoi.stoi(reference, noisy, RATE, extended=True), abs=0.002),
        "si_snr": pytest.approx(si_snr(noisy, reference), abs=0.05),
    }
    assert result.discarded_above_hz == {"scores": 8000, "pesq": 8000, "stoi": 5000, "estoi": 5000}


def test_visqol_prefers_the_cleaner_copy(measure, speech):
    reference = speech[: 2 * RATE]
    good, bad = (
        measure("visqol_speech,visqol_audio", add_noise(reference, snr), reference)
        .channels[0]
        .measured
        for snr in (45, 5)
    )
    assert all(1 <= bad[name] < good[name] <= 5 for name in ("visqol_speech", "visqol_audio"))


def test_what_cannot_be_measured_gives_its_reason_and_the_rest_come_back(measure, speech):
    stereo = np.stack([speech[:RATE], np.zeros(RATE)], axis=1)
    talking, silent = measure("plcmos,pesq", stereo).channels
    assert list(talking.measured) == ["plcmos"] and talking.unavailable == {
        "pesq": "needs a reference"
    }
    assert silent.measured == {} and silent.unavailable["plcmos"] == "the audio is silent"


def test_short_audio_gets_no_placeholder(measure, speech):
    (channel,) = measure(
        "stoi,pesq,snr,stereo_image", speech[4000:7000], speech[4000:7000]
    ).channels
    assert channel.measured == {"snr": 100}
    assert set(channel.unavailable) == {"stoi", "pesq", "stereo_image"}


def test_pesq_is_not_run_past_its_table_of_utterances(measure, speech):
    words = np.tile(np.pad(speech[4000:10_000], (0, 6000)), 60)
    (channel,) = measure("pesq,snr", words, words).channels
    assert "too long" in channel.unavailable["pesq"] and "snr" in channel.measured


def test_a_bad_reference_is_named(http, speech):
    response = http.post(
        "/v1/score",
        files={"file": encode(speech[:RATE]), "reference": b"text"},
        data={"metrics": "snr"},
    )
    assert response.status_code == 422 and response.json()["error"]["message"].startswith(
        "reference:"
    )


def test_the_list_of_metrics(http):
    listed = {
        m.name: m
        for m in wire.MetricList.model_validate_json(http.get("/v1/metrics").content).metrics
    }
    assert listed["pesq"].needs_reference and listed["pesq"].available
    assert not listed["warpq"].higher_is_better and not listed["dnsmos_ovrl"].needs_reference
    assert all(metric.available == (metric.remedy is None) for metric in listed.values())
