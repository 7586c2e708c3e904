"""Files as people really save them."""

import contextlib
import io
import resource
import subprocess
import sys

import numpy as np
import pytest
import soundfile
import soxr
from hypothesis import given
from hypothesis import strategies as st
from support import RATE, encode, transcode

from earmark.audio.files import open_audio, read_loudest_channel
from earmark.errors import EarmarkError, InvalidAudioError

SECONDS = 4


def decode(data):
    with open_audio(io.BytesIO(data)) as audio:
        return np.concatenate(list(audio.pieces(1))), audio.sample_rate


@pytest.fixture(scope="module")
def clip(speech):
    return speech[: SECONDS * RATE]


@pytest.mark.parametrize("channels", [1, 2, 8])
@pytest.mark.parametrize(
    ("format", "subtype"),
    [("WAV", name) for name in ("PCM_U8", "PCM_16", "PCM_24", "PCM_32", "FLOAT", "DOUBLE")]
    + [("WAV", "ULAW"), ("WAV", "ALAW"), ("WAVEX", None), ("RF64", None), ("W64", None)]
    + [("FLAC", "PCM_24"), ("AIFF", None), ("AU", None), ("CAF", None), ("NIST", None)],
)
def test_lossless_files_decode_as_libsndfile_reads_them(clip, format, subtype, channels):
    data = encode(np.outer(clip, np.linspace(1, -1, channels)), 11_025, format, subtype)
    samples, rate = decode(data)
    assert rate == 11_025
    np.testing.assert_allclose(
        samples, soundfile.read(io.BytesIO(data), always_2d=True)[0], atol=1e-6
    )


@pytest.mark.parametrize(
    ("container", "codec", "rate", "pipe"),
    [
        ("wav", "pcm_s16le", RATE, True),
        ("flac", "flac", RATE, True),
        ("mp3", "libmp3lame", 44_100, False),
        ("mp3", "libmp3lame", 44_100, True),
        ("ipod", "aac", 44_100, False),
        ("ipod", "alac", RATE, False),
        ("adts", "aac", 48_000, True),
        ("ogg", "libopus", 48_000, False),
        ("webm", "libopus", 48_000, True),
    ],
)
@pytest.mark.parametrize("channels", [1, 2])
def test_other_formats_score_as_the_wav(http, upload, clip, container, codec, rate, pipe, channels):
    data = transcode(clip, container, codec, rate, channels, pipe)
    answer = http.post("/v1/score", files={"file": ("my 録音.WAV", data)}).json()
    assert answer["duration"] == pytest.approx(SECONDS, abs=0.06)
    expected = upload(clip).channels[0].scores["mos"]
    assert [c["scores"]["mos"] for c in answer["channels"]] == pytest.approx(
        [expected] * channels, abs=0.15
    )


@pytest.mark.parametrize(
    ("magic", "frame", "rate"),
    [(b"#!AMR\n", b"\x3c" + bytes(31), 8000), (b"#!AMR-WB\n", b"\x44" + bytes(60), 16_000)],
)
def test_amr_is_read(magic, frame, rate):
    """FFmpeg's wheel cannot write AMR, so these are 50 frames of 20 ms with no content."""
    samples, found = decode(magic + frame * 50)
    assert (samples.shape, found) == ((rate, 1), rate)


def test_opus_keeps_the_rate_that_it_was_recorded_at(clip):
    samples, rate = decode(encode(soxr.resample(clip, RATE, 8000), 8000, "OGG", "OPUS"))
    assert (rate, len(samples)) == (8000, pytest.approx(SECONDS * 8000, abs=20))


@pytest.mark.parametrize("length", [0, 0x7FFF_0000, 0x7FFF_FFFF, 0xFFFF_FFFF])
def test_a_wav_header_without_a_length(clip, length):
    data, size = encode(clip), length.to_bytes(4, "little")
    assert len(decode(data[:4] + size + data[8:40] + size + data[44:])[0]) == len(clip)


def test_a_title_that_is_not_utf_8_changes_nothing(clip):
    file = io.BytesIO()
    with soundfile.SoundFile(file, "w", 16_000, 1, format="WAV") as wav:
        wav.title = "Cafe call"
        wav.write(clip)
    plain = file.getvalue()
    latin = plain.replace(b"Cafe call", "Café call".encode("latin-1"))
    assert latin != plain
    assert np.array_equal(decode(latin)[0], decode(plain)[0])


def test_tags_around_an_mp3_are_passed_over(clip):
    data = transcode(clip, "mp3", "libmp3lame", 44_100, pipe=True)
    samples, rate = decode(data + b"APETAGEX" + bytes(900) + data + b"TAG" + bytes(125))
    assert len(samples) / rate == pytest.approx(2 * SECONDS, abs=0.2)


@pytest.mark.parametrize(
    ("container", "codec"),
    [
        ("wav", "pcm_s16le"),
        ("flac", "flac"),
        ("mp3", "libmp3lame"),
        ("ipod", "aac"),
        ("aiff", "pcm_s16be"),
    ],
)
def test_a_truncated_file_is_called_so(clip, container, codec):
    data = transcode(clip, container, codec)
    with pytest.raises(InvalidAudioError, match="truncated"):
        decode(data[: len(data) // 2])


def test_a_playlist_opens_no_other_file(clip, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "private.wav").write_bytes(encode(clip))
    with pytest.raises(InvalidAudioError):
        decode(b"ffconcat version 1.0\nfile private.wav\n")


def test_the_loudest_channel_is_read_unmixed(clip, tmp_path):
    (tmp_path / "a").write_bytes(encode(np.outer(clip, [0.5, -1]), subtype="FLOAT"))
    np.testing.assert_allclose(read_loudest_channel(tmp_path / "a", 60), -clip, atol=1e-4)


@pytest.fixture(scope="module")
def originals(clip):
    kinds = [("wav", "pcm_s16le"), ("flac", "flac"), ("ipod", "aac"), ("webm", "libopus")]
    return [transcode(clip[:RATE], *kind) for kind in [*kinds, ("mp3", "libmp3lame")]]


@given(st.integers(0, 4), st.integers(0, 2**32))
def test_a_corrupt_file_gives_samples_or_our_own_error(originals, kind, seed):
    rng = np.random.default_rng(seed)
    for _ in range(10):
        data = np.frombuffer(originals[kind], np.uint8).copy()
        data[rng.integers(rng.choice([100, len(data)]), size=4)] = rng.integers(256, size=4)
        with contextlib.suppress(EarmarkError):
            assert np.isfinite(decode(data.tobytes())[0]).all()


@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's limits")
@pytest.mark.parametrize("declared_samples", [0, 8000], ids=["no length", "a false length"])
def test_a_small_file_of_days_is_refused_within_limits(tmp_path, declared_samples):
    path, hour = tmp_path / "days.flac", np.zeros(3600 * 4000, np.int16)
    with soundfile.SoundFile(path, "w", 4000, 1, "PCM_16") as file:
        for _ in range(25):
            file.write(hour)
    with path.open("r+b") as file:
        file.seek(22)
        file.write(declared_samples.to_bytes(4, "big"))
    assert path.stat().st_size < 3e6

    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (2**29, 2**29))
        resource.setrlimit(resource.RLIMIT_CPU, (20, 20))

    command = [sys.executable, "-m", "earmark", "score", "--device=cpu", path]
    run = subprocess.run(command, capture_output=True, text=True, preexec_fn=cap)
    assert run.returncode == 1 and "over 12 hours" in run.stderr
