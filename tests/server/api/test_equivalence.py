"""A score never depends on how the audio arrived."""

import io
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import soundfile
import soxr
from hypothesis import given
from hypothesis import strategies as st
from support import RATE, assert_same_scores, converse, encode, of_type, pcm
from websockets.frames import Frame, Opcode
from websockets.sync.client import connect

from earmark.samples import add_noise, demo_call
from earmark_client import wire
from earmark_client.protocol import parse_message

SUBTYPES = {"pcm_s16le": "PCM_16", "pcm_f32le": "FLOAT", "mulaw": "ULAW", "alaw": "ALAW"}


@pytest.mark.parametrize("seconds", [6, 5.27])
@pytest.mark.parametrize(
    ("rate", "encoding"),
    [
        (8000, "mulaw"),
        (8000, "alaw"),
        (11_025, "pcm_s16le"),
        (16_000, "pcm_s16le"),
        (44_100, "pcm_f32le"),
        (96_000, "pcm_s16le"),
    ],
)
def test_an_upload_equals_a_stream(url, upload, rate, encoding, seconds):
    audio = soxr.resample(demo_call(), RATE, rate)[: int(seconds * rate)]
    raw = encode(audio, rate, "RAW", SUBTYPES[encoding])
    frames = [raw[start : start + 320] for start in range(0, len(raw), 320)]
    messages = converse(url, frames, sample_rate=rate, encoding=encoding)
    uploaded = upload(audio, rate, subtype=SUBTYPES[encoding])

    assert_same_scores(of_type(messages), uploaded.channels[0].timeline)
    assert uploaded.channels[0].scores == pytest.approx(of_type(messages)[-1].prefix, abs=0.01)
    assert messages[-1].channels[0].scores == pytest.approx(uploaded.channels[0].scores, abs=0.01)
    assert messages[-1].duration == uploaded.duration == pytest.approx(seconds, abs=1e-3)


@given(data=st.data(), rate=st.sampled_from([8000, 16_000, 22_050]), channels=st.integers(1, 2))
def test_any_cutting_of_the_bytes_gives_the_same_scores(url, speech, data, rate, channels):
    raw = pcm(soxr.resample(speech[:50_000], RATE, rate).repeat(channels))
    cuts = sorted(data.draw(st.lists(st.integers(0, len(raw)), max_size=40)))
    pieces = [raw[start:end] for start, end in zip([0, *cuts], [*cuts, len(raw)], strict=True)]
    options = {"sample_rate": rate, "channels": channels}
    assert_same_scores(
        of_type(converse(url, pieces, **options)), of_type(converse(url, [raw], **options))
    )


@given(st.integers(0, 2**32))
def test_any_framing_and_any_cutting_by_tcp_gives_the_same_scores(url, speech, seed):
    rng, raw, frames, at = np.random.default_rng(seed), pcm(speech[: 3 * RATE]), [], 0
    while at < len(raw):
        size = rng.choice([0, 1, 125, 126, 640, 65_535, 65_536], p=[0.1] * 4 + [0.58, 0.01, 0.01])
        piece, at = raw[at : at + size], at + size
        ping = Frame(Opcode.PING, b"?")
        in_parts = [Frame(Opcode.BINARY, piece[:9], False), ping, Frame(Opcode.CONT, piece[9:])]
        frames += in_parts if rng.random() < 0.1 else [Frame(Opcode.BINARY, piece)]
    frames.append(Frame(Opcode.TEXT, b'{"type": "close"}'))
    framed = [frame.serialize(mask=True) for frame in frames]
    starts = np.cumsum([len(frame) for frame in framed])
    cuts = np.sort(rng.choice(starts, 30) + rng.choice([0, 0, 0, 1, 2, 6, 8, 50], 30)).tolist()
    with connect(f"ws{url[4:]}/v1/stream") as socket:
        cuts = [cut for cut in cuts if cut < starts[-1]]
        for start, end in zip([0, *cuts], [*cuts, None], strict=True):
            socket.socket.sendall(b"".join(framed)[start:end])
            time.sleep(0.001)
        messages = [parse_message(text) for text in socket]
    assert_same_scores(of_type(messages), of_type(converse(url, [raw])))


@pytest.mark.parametrize("rate", [8000, 16_000])
def test_later_audio_never_changes_an_earlier_score(upload, speech, rate):
    audio = soxr.resample(speech[: 8 * RATE], RATE, rate)
    spoiled = np.concatenate([audio[: 3 * rate], add_noise(audio[3 * rate :], 0)])
    first, second = (upload(x, rate).channels[0].timeline for x in (audio, spoiled))
    assert first[:6] == second[:6]
    assert second[9].chunk["mos"] < first[9].chunk["mos"] - 1


def test_concurrent_calls_score_as_they_do_alone(url, speech):
    calls = [[pcm(add_noise(speech[n * RATE : (n + 5) * RATE], 5 * n))] for n in range(10)]
    alone = [of_type(converse(url, call)) for call in calls]
    with ThreadPoolExecutor(len(calls)) as pool:
        for messages, expected in zip(
            pool.map(lambda call: converse(url, call), calls), alone, strict=True
        ):
            assert_same_scores(of_type(messages), expected)


def test_channels_are_scored_separately(upload, speech):
    clean = speech[: 5 * RATE]
    legs = [clean, -clean, add_noise(clean), 0 * clean]
    together = upload(np.stack(legs, axis=1)).channels
    for leg, channel in zip(legs, together, strict=True):
        assert_same_scores(channel.timeline, upload(leg).channels[0].timeline)
    assert [channel.scores is None for channel in together] == [False, False, False, True]


@pytest.mark.parametrize("interval_ms", [100, 250, 320, 10_000])
def test_the_interval_changes_only_when_scores_come(url, speech, interval_ms):
    raw = pcm(speech[: 16 * RATE])
    scores = of_type(converse(url, [raw], interval_ms=interval_ms))
    ends = [*range(interval_ms, 16_000, interval_ms), 16_000]
    assert [round(1000 * s.end) for s in scores] == ends
    assert_same_scores(scores[-1:], of_type(converse(url, [raw]))[-1:])


def test_each_utterance_scores_as_it_would_alone(url, upload, speech):
    parts = [add_noise(speech[:52_345]), speech[4 * RATE : 9 * RATE]]
    messages = converse(url, [pcm(parts[0]), None, pcm(parts[1]), None])
    utterances = of_type(messages, wire.Utterance)
    for utterance, part in zip(utterances, parts, strict=True):
        alone = upload(np.frombuffer(pcm(part), "<i2")).channels[0]
        assert utterance.scores == pytest.approx(alone.scores, abs=0.01)
    assert utterances[1].start == utterances[0].end == pytest.approx(52_345 / RATE, abs=1e-5)
    mean = np.average(
        [u.scores["mos"] for u in utterances], weights=[u.speech_seconds for u in utterances]
    )
    assert messages[-1].channels[0].scores["mos"] == pytest.approx(mean)


@pytest.mark.parametrize(
    ("format", "subtype"), [("WAV", "PCM_24"), ("WAV", "FLOAT"), ("FLAC", None), ("AIFF", None)]
)
def test_the_content_decides_the_format(http, upload, speech, format, subtype):
    data = encode(speech[: 3 * RATE], format=format, subtype=subtype)
    answer = http.post("/v1/score", files={"file": ("通話 1.RAW", data)}).json()
    expected = upload(soundfile.read(io.BytesIO(data))[0], subtype="FLOAT").channels[0].scores
    assert answer["channels"][0]["scores"] == pytest.approx(expected, abs=0.01)
