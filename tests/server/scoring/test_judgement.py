"""What the shipped model must get right."""

import numpy as np
import pytest
import soxr
from scipy import signal
from support import RATE

from earmark.measures.plcmos import Plcmos
from earmark.samples import add_noise, demo_call, lose_packets

SECONDS = np.arange(8 * RATE) / RATE


def tones(*hertz):
    return sum(0.1 * np.sin(2 * np.pi * f * SECONDS) for f in hertz)


def melody():
    pitch = 220 * 2 ** (np.array([0, 4, 7, 12, 9, 5, 7, 2])[(SECONDS * 3).astype(int) % 8] / 12)
    notes = sum(np.sin(2 * np.pi * n * pitch * SECONDS) / n for n in range(1, 6))
    return 0.1 * notes * np.exp(-4 * (SECONDS % (1 / 3))) + 0.3 * tones(110, 165)


NOT_SPEECH = {
    "silence": 0 * SECONDS,
    "tone": tones(1000),
    "ringing": tones(440, 480) * (SECONDS % 6 < 2),
    "key presses": tones(770, 1336) * (SECONDS % 0.25 < 0.1),
    "hiss": np.random.default_rng(0).normal(0, 0.05, len(SECONDS)),
    "music": melody(),
}
DAMAGE = {
    "noise": add_noise,
    "packet_loss": lose_packets,
    "clipping": lambda x: (40 * x).clip(-1, 1),
    "echo": lambda x: x + 0.4 * np.roll(x, RATE // 5),
    "reverb": lambda x: signal.fftconvolve(
        x, np.random.default_rng(0).normal(0, 0.03, RATE) * np.exp(-8 * SECONDS[:RATE])
    )[: len(x)],
    "low_bandwidth": lambda x: signal.sosfilt(signal.butter(12, 2500, fs=RATE, output="sos"), x),
}


def mos(result):
    return result.channels[0].scores["mos"]


@pytest.mark.parametrize("rate", [8000, RATE])
@pytest.mark.parametrize("name", NOT_SPEECH)
def test_what_is_not_speech_gets_no_score(upload, name, rate):
    (channel,) = upload(soxr.resample(NOT_SPEECH[name], RATE, rate), rate).channels
    assert channel.scores is None
    assert not any(m.speech or m.chunk or m.prefix or m.utterance for m in channel.timeline)


def test_only_silence_is_dead_air(upload):
    assert upload(NOT_SPEECH["silence"]).channels[0].issues == ["dead_air"]
    assert upload(NOT_SPEECH["music"]).channels[0].issues == []


@pytest.mark.parametrize("snr_db", [0, -5])
def test_speech_in_heavy_noise_gets_its_bad_score(upload, speech, snr_db):
    assert mos(upload(add_noise(speech, snr_db))) < 2.2


@pytest.mark.parametrize("issue", DAMAGE)
def test_damage_lowers_the_score_and_is_named(upload, speech, issue):
    damaged = upload(DAMAGE[issue](speech))
    assert mos(damaged) < mos(upload(speech)) - 0.5
    assert issue in damaged.channels[0].issues


def test_the_level_is_reported_and_not_normalised(upload, speech):
    loud, quiet = (upload(speech * gain).channels[0] for gain in (1, 0.05))
    assert loud.level_dbfs - quiet.level_dbfs == pytest.approx(26, abs=0.5)
    assert "low_level" in quiet.issues


@pytest.mark.parametrize("cut", [0, 240, 500, 700])
def test_digital_silence_between_sentences_is_not_loss(upload, speech, cut):
    """The sample has gaps of 80 ms there, and `cut` moves them against the model's blocks."""
    assert upload(speech[cut:]).channels[0].issue_seconds == {}


def test_clean_calls_have_no_issues(upload, speech):
    assert upload(speech).channels[0].issues == []
    assert upload(soxr.resample(speech, RATE, 8000), 8000, subtype="ULAW").channels[0].issues == []


def test_the_chunk_falls_and_recovers(upload):
    chunk = {m.end: m.chunk and m.chunk["mos"] for m in upload(demo_call()).channels[0].timeline}
    assert min(chunk[3.5], chunk[12], chunk[21]) > 3.6
    assert max(chunk[7], chunk[16]) < 2.8


def test_a_pause_keeps_the_prefix_and_empties_the_chunk(upload, speech):
    last = upload(np.pad(speech, (0, 60 * RATE))).channels[0].timeline[-1]
    assert last.chunk is None
    assert last.prefix["mos"] == pytest.approx(mos(upload(speech)), abs=0.05)


@pytest.mark.parametrize("name", ["noise", "packet_loss", "echo"])
def test_silence_before_or_after_hardly_matters(upload, speech, name):
    cut_short = DAMAGE[name](speech)[RATE : 5 * RATE + 123]
    # Silence after it empties the chunk, which has a small say in the prefix.
    for padding, within in ((2 * RATE, 0), 0.002), ((16_477, 0), 0.02), ((0, 2 * RATE), 0.1):
        padded = upload(np.pad(cut_short, padding))
        assert mos(padded) == pytest.approx(mos(upload(cut_short)), abs=within)


def test_a_resamplers_filter_raises_plcmos_as_it_does_the_teacher_but_leaves_mos(upload, speech):
    full_band = add_noise(speech[: 8 * RATE], 20)
    filtered = soxr.resample(soxr.resample(full_band, RATE, 48_000), 48_000, RATE)
    before, after = (upload(audio).channels[0].scores for audio in (full_band, filtered))
    teacher = Plcmos()
    assert teacher(filtered) > teacher(full_band) + 0.1
    assert after["plcmos"] > before["plcmos"] + 0.1
    assert after["mos"] == pytest.approx(before["mos"], abs=0.03)


def test_early_and_late_damage_weigh_alike_in_a_long_call(upload, speech):
    bad, good = lose_packets(speech), np.tile(speech, 4)
    early, late = (mos(upload(np.concatenate(parts))) for parts in ([bad, good], [good, bad]))
    assert early == pytest.approx(late, abs=0.05)
    assert early < mos(upload(good)) - 0.2
