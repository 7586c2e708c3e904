import base64
import hmac
import json

import httpx
import pytest
from support import earmark, ended, eventually, served
from websockets.exceptions import ConnectionClosedError, InvalidStatus
from websockets.sync.client import connect

from earmark.api.server import running_server
from earmark.settings import Settings
from earmark_client import Client, ServerError

KEY = "s3cret-key"
BEARER = {"Authorization": f"Bearer {KEY}"}


@pytest.fixture(scope="module")
def locked(model):
    settings = Settings(
        api_keys=["other", KEY], twilio_auth_token="twilio", public_url="https://calls.example.com"
    )
    with running_server(model, settings) as url:
        yield url


def handshake(url, path, **options):
    try:
        with connect(f"ws{url[4:]}{path}", **options):
            return 101
    except InvalidStatus as refused:
        return refused.response.status_code


def start(call, **parameters):
    return json.dumps(
        {"event": "start", "start": {"callSid": call, "customParameters": parameters}}
    )


def test_data_needs_a_key_and_probes_do_not(locked):
    for path in ("/v1/streams", "/v1/streams/x", "/v1/metrics", "/metrics"):
        assert (
            httpx.get(locked + path, headers={"Authorization": "Bearer wrong"}).status_code == 401
        )
        assert httpx.get(locked + path, headers=BEARER).status_code in (200, 404)
    assert (
        httpx.post(f"{locked}/v1/score", files={"file": b"x"}).json()["error"]["code"]
        == "unauthorized"
    )
    assert [
        handshake(locked, path)
        for path in ("/v1/stream", "/v1/streams/x/watch", "/v1/twilio/wrong")
    ] == [401] * 3
    assert [httpx.get(locked + path).status_code for path in ("/", "/healthz", "/readyz")] == [
        200
    ] * 3
    with pytest.raises(ServerError, match="API key"), Client(locked).stream():
        pass


@pytest.mark.parametrize(
    ("path", "options"),
    [
        ("/v1/stream", {"additional_headers": {"X-API-Key": KEY}}),
        ("/v1/stream", {"subprotocols": ["token", KEY], "origin": "https://app.example.com"}),
        (f"/v1/stream?api_key={KEY}", {}),
    ],
)
def test_the_ways_to_send_a_key(locked, path, options):
    with connect(f"ws{locked[4:]}{path}", **options) as socket:
        assert json.loads(socket.recv(10))["type"] == "ready"


def signed(url, token="twilio"):
    return {
        "X-Twilio-Signature": base64.b64encode(
            hmac.digest(token.encode(), url.encode(), "sha1")
        ).decode()
    }


@pytest.mark.parametrize(
    ("call", "path", "headers", "parameters"),
    [
        ("path", f"/{KEY}", {}, {}),
        (
            "basic",
            "",
            {"Authorization": "Basic " + base64.b64encode(f"user:{KEY}".encode()).decode()},
            {},
        ),
        ("telnyx", "", {"x-telnyx-streaming-auth-token": KEY}, {}),
        ("message", "", {}, {"api_key": KEY, "note": f"also {KEY}"}),
        ("signature", "", signed("wss://calls.example.com/v1/twilio"), {}),
        ("slash", "", signed("wss://calls.example.com/v1/twilio/"), {}),
    ],
)
def test_the_ways_that_vendors_send_a_key(locked, call, path, headers, parameters):
    with connect(f"ws{locked[4:]}/v1/twilio{path}", additional_headers=headers) as socket:
        socket.send(start(call, **parameters))
    assert ended(locked, call, headers=BEARER).tags == {}


@pytest.mark.parametrize("headers", [{}, signed("wss://calls.example.com/v1/twilio", "wrong")])
def test_a_vendor_without_a_key_is_closed_and_leaves_no_call(locked, headers):
    with connect(f"ws{locked[4:]}/v1/twilio", additional_headers=headers) as socket:
        socket.send(start("stranger", api_key="wrong"))
        with pytest.raises(ConnectionClosedError, match="1008"):
            socket.recv(10)
    assert httpx.get(f"{locked}/v1/streams/stranger", headers=BEARER).status_code == 404


def test_without_keys_another_sites_page_reads_nothing(url, http):
    foreign = {"origin": "https://other.example", "user_agent_header": "Mozilla/5.0"}
    assert [
        handshake(url, path, **foreign)
        for path in ("/v1/stream", "/v1/streams/x/watch", "/v1/twilio")
    ] == [403] * 3
    assert handshake(url, "/v1/stream", origin=url) == 101
    assert http.get("/v1/streams", headers={"Origin": "null"}).status_code == 403
    assert http.get("/v1/streams", headers={"Host": "rebound.example"}).status_code == 403


def test_listening_beyond_loopback_needs_a_key():
    run = earmark("serve", "--host=0.0.0.0", "--port=0")
    assert run.returncode == 1 and "--api-key, or --allow-anonymous" in run.stderr


def test_keys_never_reach_the_logs():
    with served(f"--api-key={KEY}") as (process, url):
        assert handshake(url, f"/v1/stream?api_key={KEY}&channels=x") == 101
        assert handshake(url, f"/v1/twilio/{KEY}x") == 401
        with connect(f"ws{url[4:]}/v1/twilio/{KEY}") as socket:
            socket.send(start("logged", token=KEY))
        ended(url, "logged", headers=BEARER)
        process.terminate()
        results, log = process.communicate(timeout=30)
    assert json.loads(results)["stream_id"] == "logged"
    assert KEY not in results + log


def test_a_key_sent_with_an_unsupported_format_does_not_hang_up(locked):
    def first_message(key):
        variables = {"api_key": key}
        return json.dumps(
            {"event": "MEDIA_START", "format": "g729", "channel_variables": variables}
        )

    with connect(f"ws{locked[4:]}/v1/asterisk") as socket:
        socket.send(first_message(KEY))
        counted = 'discarded_streams_total{code="unsupported_format"} 1.0'
        eventually(lambda: counted in httpx.get(f"{locked}/metrics", headers=BEARER).text)
        assert socket.ping().wait(30)
    with connect(f"ws{locked[4:]}/v1/asterisk") as socket:
        socket.send(first_message("wrong"))
        with pytest.raises(ConnectionClosedError, match="1008"):
            socket.recv(10)
