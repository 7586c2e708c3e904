import numpy as np
import pytest
import soxr
from hypothesis import given
from hypothesis import strategies as st
from support import RATE, encode, pcm, transcode

from earmark.audio.pcm import PcmBuffer
from earmark.errors import InvalidAudioError

SUBTYPES = {"pcm_s16le": "PCM_16", "pcm_f32le": "FLOAT", "mulaw": "ULAW", "alaw": "ALAW"}


def feed(data, declared, channels=1):
    """Half a second at a time. Returns the frames accepted."""
    buffer, frames = PcmBuffer(declared, channels), 0
    size = buffer.frame_bytes * RATE // 2
    for start in range(0, len(data), size):
        buffer.data += data[start : start + size]
        frames += len(buffer.take())
    return frames


@pytest.mark.parametrize("gain", [1, 0.1])
@pytest.mark.parametrize("lead", [0, RATE])
@pytest.mark.parametrize(
    ("real", "declared", "cause"),
    [
        ("pcm_f32le", "pcm_s16le", "look like pcm_f32le"),
        ("pcm_s16le", "pcm_f32le", "NaN|scaled"),
        ("mulaw", "pcm_s16le", "look like mulaw"),
        ("alaw", "pcm_s16le", "look like alaw"),
        ("pcm_s16le", "mulaw", "look like pcm_s16le"),
        ("pcm_f32le", "alaw", "look like pcm_f32le"),
    ],
)
def test_the_wrong_encoding_is_named(speech, real, declared, cause, gain, lead):
    data = encode(np.pad(speech[: 3 * RATE] * gain, (lead, 0)), RATE, "RAW", SUBTYPES[real])
    with pytest.raises(InvalidAudioError, match=cause):
        feed(data, declared)


def test_the_wrong_byte_order_is_named(speech):
    with pytest.raises(InvalidAudioError, match="big-endian"):
        feed(np.frombuffer(pcm(speech), "<i2").byteswap().tobytes(), "pcm_s16le")


@pytest.mark.parametrize(
    ("container", "codec"),
    [
        ("wav", "pcm_s16le"),
        ("mp3", "libmp3lame"),
        ("mp2", "mp2"),
        ("adts", "aac"),
        ("webm", "libopus"),
        ("ogg", "libopus"),
        ("flac", "flac"),
        ("aiff", "pcm_s16be"),
    ],
)
def test_a_file_is_told_where_to_go(speech, container, codec):
    with pytest.raises(InvalidAudioError, match="/v1/score"):
        feed(transcode(speech[: 3 * RATE], container, codec, pipe=True), "pcm_s16le")


@given(st.sampled_from(list(SUBTYPES)), st.integers(1, 2), st.integers(0, 2**32))
def test_no_honest_audio_is_refused(speech, encoding, channels, seed):
    rng, seconds = np.random.default_rng(seed), np.arange(RATE) / RATE
    voice = soxr.resample(speech, RATE, rng.choice([8000, RATE]))[rng.integers(5 * RATE) :][:RATE]
    tone = np.sin(2 * np.pi * rng.choice([440, 1000, 2000, 4000, 3400, 7000]) * seconds)
    sounds = (voice, 100 * voice, tone, np.sign(tone), rng.uniform(-1, 1, RATE), 0 * tone + 0.45)
    for sound in sounds:
        audio = np.outer(sound.clip(-1, 1) * rng.uniform(0.01, 1), [1, -1][:channels])
        assert feed(encode(audio, RATE, "RAW", SUBTYPES[encoding]), encoding, channels) == RATE
