import base64
import json

import httpx
import numpy as np
import pytest
import soxr
from support import RATE, encode, ended, eventually, pcm
from websockets.sync.client import connect

from earmark.api.server import running_server
from earmark.samples import add_noise
from earmark.settings import Settings


def pieces(data, size):
    return [data[start : start + size] for start in range(0, len(data), size)]


def media(data, size, track):
    return [
        json.dumps(
            {
                "event": "media",
                "media": {
                    "track": track,
                    "timestamp": str(20 * n),
                    "payload": base64.b64encode(frame).decode(),
                },
            }
        )
        for n, frame in enumerate(pieces(data, size))
    ]


def twilio_start(call, **parameters):
    format = {"encoding": "audio/x-mulaw", "sampleRate": 8000, "channels": 1}
    start = {
        "callSid": call,
        "tracks": ["outbound", "inbound"],
        "mediaFormat": format,
        "customParameters": parameters,
    }
    return json.dumps({"event": "start", "start": start})


def place_call(url, path, messages, **options):
    """Checks that the server sends nothing, and is still there at the end."""
    with connect(f"ws{url[4:]}/v1/{path}", **options) as socket:
        for message in messages:
            socket.send(message)
        assert socket.ping().wait(30)
        with pytest.raises(TimeoutError):
            socket.recv(0)
        return socket.subprotocol


@pytest.fixture(scope="module")
def wide(speech):
    return np.frombuffer(pcm(speech[: 3 * RATE]), "<i2")


@pytest.fixture(scope="module")
def narrow(speech):
    return soxr.resample(speech[: 3 * RATE], RATE, 8000)


def assert_scored_as_uploaded(info, uploaded):
    assert info.duration == uploaded.duration
    for channel, expected in zip(info.channels, uploaded.channels, strict=True):
        assert channel.scores == pytest.approx(expected.scores, abs=0.01)


def test_twilio_scores_each_leg_with_inbound_first(url, upload, narrow):
    legs = np.stack([narrow, add_noise(narrow)], axis=1)
    inbound, outbound = (
        media(encode(leg, 8000, "RAW", "ULAW"), 160, track)
        for leg, track in zip(legs.T, ("inbound", "outbound"), strict=True)
    )
    frames = [frame for pair in zip(outbound, inbound, strict=True) for frame in pair]
    place_call(
        url,
        "twilio",
        [
            '{"event":"connected"}',
            twilio_start("CA1", queue="billing"),
            "not json",
            *frames,
            '{"event":"stop"}',
        ],
    )
    info = ended(url, "CA1")
    assert (info.source, info.tags) == ("twilio", {"queue": "billing"})
    assert_scored_as_uploaded(info, upload(legs, 8000, subtype="ULAW"))


@pytest.mark.parametrize("order", ["<i2", ">i2"])
def test_telnyx_is_reordered_in_either_byte_order(url, upload, wide, order):
    frames = media(wide.astype(order).tobytes(), 640, "inbound")
    frames[::2], frames[1::2] = frames[1::2], frames[::2]
    call = f"v2:{order == '<i2'}"
    start = {"call_control_id": call, "media_format": {"encoding": "L16", "sample_rate": RATE}}
    place_call(url, "telnyx", [json.dumps({"event": "start", "start": start}), *frames])
    assert_scored_as_uploaded(ended(url, call), upload(wide))


@pytest.mark.parametrize(
    ("path", "first", "call", "channels"),
    [
        (
            "vonage",
            {"event": "websocket:connected", "content-type": "audio/l16;rate=16000", "uuid": "v1"},
            "v1",
            1,
        ),
        ("jambonz", {"sampleRate": RATE, "mixType": "stereo", "callSid": "j1"}, "j1", 2),
        ("freeswitch", {"call": "f1", "rate": "16k", "channels": 2}, "f1", 2),
        ("freeswitch?sample_rate=16000&stream_id=f2", "any text", "f2", 1),
        ("asterisk", "MEDIA_START connection_id:7 channel_id:a.1 format:slin16 ptime:20", "a.1", 1),
        ("asterisk", {"event": "MEDIA_START", "channel_id": "a.2", "format": "slin16"}, "a.2", 1),
    ],
)
def test_vendors_that_send_bare_audio(url, upload, wide, path, first, call, channels):
    audio = np.stack([wide, wide // 9][:channels], axis=1)
    messages = [
        first if isinstance(first, str) else json.dumps(first),
        *pieces(audio.tobytes(), 640),
        '{"event":"dtmf"}',
        b"",
    ]
    # Their libraries offer a subprotocol, and an Origin without the port.
    assert (
        place_call(url, path, messages, subprotocols=["media"], origin="http://127.0.0.1")
        == "media"
    )
    assert_scored_as_uploaded(ended(url, call), upload(audio))


def test_a_call_that_cannot_be_scored_is_read_to_its_end_and_counted(model):
    with running_server(model, Settings(max_channels=1)) as url:
        place_call(url, "twilio", [twilio_start("CA2"), *media(bytes(80_000), 160, "inbound")])
        place_call(url, "asterisk", ["MEDIA_START format:g729", *[bytes(20)] * 500])
        for code in ("overloaded", "unsupported_format"):
            line = f'earmark_discarded_streams_total{{code="{code}"}} 1.0'
            eventually(lambda line=line: line in httpx.get(f"{url}/metrics").text)


def test_a_misspelt_option_is_logged(url, caplog):
    with connect(f"ws{url[4:]}/v1/freeswitch?samplerate=16000&carrier=acme"):
        eventually(lambda: "'samplerate'" in caplog.text)
    assert "carrier" not in caplog.text


def test_a_model_failure_does_not_hang_up(model, monkeypatch, wide):
    monkeypatch.setattr(model, "step", lambda *_: 1 / 0)
    with running_server(model, Settings()) as url:
        place_call(
            url,
            "asterisk",
            ["MEDIA_START channel_id:x format:slin16", *pieces(wide.tobytes(), 640)],
        )
        eventually(
            lambda: (
                'discarded_streams_total{code="inference_failed"}'
                in httpx.get(f"{url}/metrics").text
            )
        )
