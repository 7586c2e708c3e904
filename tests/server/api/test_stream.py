import json
import time

import httpx
import numpy as np
import pytest
import soxr
from support import RATE, converse, encode, of_type, pcm
from websockets.sync.client import connect

from earmark.api.server import running_server
from earmark.samples import demo_call
from earmark.settings import Settings
from earmark_client import Client, ServerError, wire

METRICS = {"mos", "plcmos", "distillmos", "pesq", "stoi", "si_snr"}
METRICS |= {f"dnsmos_{name}" for name in ("sig", "bak", "ovrl", "p808")}


def raw_exchange(url, query="", sent=()):
    with connect(f"ws{url[4:]}/v1/stream?{query}") as socket:
        for message in sent:
            socket.send(message)
        messages = [json.loads(socket.recv(10))]
        while messages[-1]["type"] not in ("error", "summary"):
            messages.append(json.loads(socket.recv(10)))
        return messages


def test_the_messages_follow_the_contract(url, model, speech):
    controls = ['{"type": "keepalive"}', '{"type": "end_utterance"}', '{"type": "close"}']
    messages = raw_exchange(
        url, "stream_id=call-1&tag.carrier=%3Cb%3E", [pcm(speech[: 2 * RATE]), *controls]
    )
    ready, *_, scores, utterance, summary = messages
    assert [m["type"] for m in messages] == ["ready", *["scores"] * 4, "utterance", "summary"]
    assert (ready["sample_rate"], ready["encoding"], ready["interval_ms"]) == (
        RATE,
        "pcm_s16le",
        500,
    )
    assert ready["model"]["sha256"] == summary["model"]["sha256"] == model.manifest.sha256
    assert (scores["start"], scores["end"], scores["channel"], scores["speech"]) == (
        1.5,
        2,
        0,
        True,
    )
    assert set(scores["chunk"]) == set(scores["prefix"]) == set(scores["utterance"]) == METRICS
    assert utterance["scores"] == scores["prefix"]
    assert (summary["stream_id"], summary["tags"]) == ("call-1", {"carrier": "<b>"})


@pytest.mark.parametrize("rate", [8000, 11_025, 16_000, 48_000])
def test_scores_come_with_the_last_byte_of_their_interval(url, speech, rate):
    audio = soxr.resample(speech, RATE, rate)
    with Client(url).stream(sample_rate=rate, interval_ms=1000) as stream:
        for second in range(3):
            stream.send(pcm(audio[second * rate : (second + 1) * rate]))
            assert stream.receive(timeout=10).end == second + 1


def test_events_and_worst_moments_point_at_the_damage(url):
    messages = converse(url, [pcm(demo_call())])
    events = {(e.name, e.state): e.time for e in of_type(messages, wire.Event)}
    assert 4 <= events["packet_loss", "started"] <= 5 and 8 <= events["packet_loss", "ended"] <= 11
    assert 13 <= events["noise", "started"] <= 14.5 and 17 <= events["noise", "ended"] <= 20
    worst = messages[-1].channels[0].worst[0]
    assert 4 < worst.end <= 10 or 13 < worst.end <= 19


def test_a_stream_without_audio_has_an_empty_summary(url):
    (summary,) = converse(url, [b"", b"\1"])
    assert summary.duration == 0 and summary.channels[0].scores is None


@pytest.mark.parametrize(
    "query",
    [
        "sample_rate=7999",
        "sample_rate=96001",
        "sample_rate=fast",
        "encoding=opus",
        "channels=0",
        "channels=9",
        "interval_ms=10001",
        "samplerate=8000",
        "channels=1&channels=2",
        "tags=x",
    ],
)
def test_a_bad_parameter_is_named(url, query):
    (error,) = raw_exchange(url, query)
    assert error["code"] == "invalid_parameter"
    assert error["message"].startswith(query.split("=")[0])


@pytest.mark.parametrize(
    ("query", "sent", "code", "cause"),
    [
        ("", "hello", "invalid_message", "JSON"),
        ("", '{"type": "stop"}', "invalid_message", "end_utterance"),
        ("", encode(np.zeros(RATE)), "invalid_audio", "file header"),
        ("encoding=pcm_f32le", np.full(RATE, np.nan, "<f4").tobytes(), "invalid_audio", "NaN"),
        ("encoding=pcm_f32le", np.full(RATE, 9000, "<f4").tobytes(), "invalid_audio", "scaled"),
    ],
    ids=["text", "control", "header", "nan", "unscaled"],
)
def test_bad_input_is_named_and_harms_no_other_call(url, speech, query, sent, code, cause):
    with Client(url).stream() as other:
        error = raw_exchange(url, query, [sent])[-1]
        other.send(pcm(speech[:RATE]))
        other.finish()
        assert list(other)[-1].channels[0].scores
    assert error["code"] == code and cause in error["message"]


def wait_until_idle(url):
    for _ in range(200):
        if "earmark_active_streams 0.0" in httpx.get(f"{url}/metrics").text:
            return
        time.sleep(0.05)
    pytest.fail("a stream kept its place")


def test_a_full_server_refuses_until_a_place_is_free(model):
    with running_server(model, Settings(max_channels=2)) as url:
        with Client(url).stream(channels=2), pytest.raises(ServerError) as refusal:
            converse(url, [])
        assert refusal.value.code == "overloaded"
        wait_until_idle(url)
        assert converse(url, [])[-1].type == "summary"


def test_a_client_that_vanishes_mid_step_frees_its_place(url, speech):
    with connect(f"ws{url[4:]}/v1/stream") as socket:
        socket.send(pcm(speech) * 5)
        socket.socket.shutdown(2)
    wait_until_idle(url)
