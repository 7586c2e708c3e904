import base64
import hmac
import http.server
import json
import threading
from contextlib import contextmanager

import httpx
import numpy as np
import pytest
import soxr
from support import RATE, converse, encode, ended, eventually, free_port, of_type, pcm, served
from websockets.sync.client import connect

from earmark.api.server import running_server
from earmark.results import webhook
from earmark.samples import add_noise
from earmark.settings import Settings
from earmark_client import Client, ServerError, wire


@contextmanager
def receiver(statuses=()):
    posts, answers = [], list(statuses)

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_POST(self):
            posts.append((self.headers, self.rfile.read(int(self.headers["content-length"]))))
            self.send_response(answers.pop(0) if answers else 204)
            self.end_headers()

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}", posts
        server.shutdown()


def events(messages):
    return [(e.channel, e.name, e.state, e.time) for e in of_type(messages, wire.Event)]


def test_a_clean_g711_conversation_raises_nothing(url, speech):
    narrow = soxr.resample(speech, RATE, 8000)
    first_talks = np.arange(len(narrow)) < 9 * 8000
    turns = np.stack([narrow * first_talks, narrow * ~first_talks], axis=1)
    assert (
        events(
            converse(
                url,
                [encode(turns, 8000, "RAW", "ULAW")],
                sample_rate=8000,
                encoding="mulaw",
                channels=2,
            )
        )
        == []
    )


def test_one_way_audio_is_told_on_the_mute_leg_and_ends_when_it_speaks(url, speech):
    late = speech * (np.arange(len(speech)) >= 15 * RATE)
    found = events(converse(url, [pcm(np.stack([speech, late], axis=1))], channels=2))
    assert [e for e in found if e[1] == "one_way_audio"] == [
        (1, "one_way_audio", "started", 0),
        (1, "one_way_audio", "ended", 15.5),
    ]


def test_dead_air_starts_after_five_seconds_and_ends_with_speech(url, speech):
    call = np.concatenate([speech[: 4 * RATE], np.zeros(9 * RATE), speech[: 4 * RATE]])
    found = [e[2:] for e in events(converse(url, [pcm(call)])) if e[1] == "dead_air"]
    assert found == [("started", pytest.approx(9, abs=0.5)), ("ended", 13)]


def test_streams_are_listed_worst_first_and_filtered_by_tag(url, speech):
    for name, snr_db, team in (("fair", 30, "a"), ("bad", 0, "a"), ("elsewhere", 0, "b")):
        converse(
            url, [pcm(add_noise(speech[: 2 * RATE], snr_db))], stream_id=name, tags={"team": team}
        )
    with Client(url).stream(stream_id="quiet/1", tags={"team": "a"}):
        listed = Client(url).streams({"team": "a"}).streams
        assert httpx.get(f"{url}/v1/streams/quiet%2F1").json()["live"]
    assert [(s.stream_id, s.live) for s in listed] == [
        ("bad", False),
        ("fair", False),
        ("quiet/1", True),
    ]


def test_a_watcher_gets_the_calls_messages_and_cannot_affect_it(url, speech):
    with Client(url).stream(stream_id="watched") as call, Client(url).watch("watched") as watcher:
        watcher.finish()
        call.send(pcm(speech[: 2 * RATE]))
        call.finish()
        assert list(watcher) == list(call)
    with pytest.raises(ServerError, match="no live stream"), Client(url).watch("watched"):
        pass


def test_a_summary_survives_an_abrupt_close(url, speech):
    with connect(f"ws{url[4:]}/v1/stream?stream_id=dropped") as socket:
        socket.send(pcm(speech[:20_000]))
        assert [json.loads(socket.recv(10))["type"] for _ in range(3)] == [
            "ready",
            "scores",
            "scores",
        ]
        socket.socket.shutdown(2)
    info = ended(url, "dropped")
    assert info.duration == 1.25 and info.mos > 3


def test_only_listed_tags_become_labels_and_their_values_are_capped(model):
    with running_server(model, Settings(label_tags=["carrier"], max_label_values=2)) as url:
        for carrier in ('a"\n', "b", "c", "d", "b"):
            converse(url, [], tags={"carrier": carrier, "caller": "+15555550111"})
        lines = httpx.get(f"{url}/metrics").text.splitlines()
    counts = [
        line.split("tag_carrier=")[1] for line in lines if line.startswith("earmark_streams_total")
    ]
    assert counts == [r'"a\"\n"} 1.0', '"b"} 2.0', '"other"} 2.0']
    assert not any(
        "555" in line.split(" ")[0] for line in lines if not line.startswith("earmark_model")
    )


def test_the_webhook_is_signed_and_retried(model, monkeypatch):
    monkeypatch.setattr(webhook, "RETRY_SECONDS", (0, 0))
    with (
        receiver([500]) as (hook, posts),
        running_server(model, Settings(webhook_url=hook, webhook_secret="s")) as url,
    ):
        converse(url, [], stream_id="hooked")
        eventually(lambda: len(posts) == 2)
    (first, _), (headers, body) = posts
    signed = f"{headers['webhook-id']}.{headers['webhook-timestamp']}.".encode() + body
    assert (
        headers["webhook-signature"]
        == "v1," + base64.b64encode(hmac.digest(b"s", signed, "sha256")).decode()
    )
    assert (
        first["webhook-id"] == headers["webhook-id"] and json.loads(body)["stream_id"] == "hooked"
    )


def test_a_dead_webhook_is_given_up_on(model, monkeypatch):
    monkeypatch.setattr(webhook, "RETRY_SECONDS", (0, 0))
    with running_server(
        model, Settings(webhook_url=f"http://127.0.0.1:{free_port()}", webhook_secret="s")
    ) as url:
        assert converse(url, [])[-1].type == "summary"
        eventually(lambda: 'outcome="failed",to="webhook"} 1.0' in httpx.get(f"{url}/metrics").text)


def test_sigterm_lets_calls_finish_until_the_deadline_and_delivers_their_summaries(speech):
    with (
        receiver() as (hook, posts),
        served("--drain-seconds=3", f"--webhook-url={hook}", "--webhook-secret=s") as (
            process,
            url,
        ),
    ):
        with (
            Client(url).stream(stream_id="finishes") as finishes,
            Client(url).stream(stream_id="lingers") as lingers,
        ):
            lingers.send(pcm(speech[:20_000]))
            process.terminate()
            eventually(lambda: httpx.get(f"{url}/readyz").status_code == 503)
            with pytest.raises(ServerError, match="shutting down"):
                converse(url, [])
            finishes.send(pcm(speech[: 2 * RATE]))
            finishes.finish()
            assert (list(finishes)[-1].duration, list(lingers)[-1].duration) == (2, 1.25)
        assert process.wait(30) == 0
        logged = [json.loads(line) for line in process.stdout]
    for records in (logged, [json.loads(body) for _, body in posts]):
        assert [r["stream_id"] for r in records if r["type"] == "summary"] == [
            "finishes",
            "lingers",
        ]
