"""Clients that misbehave, and failures inside, cost only their own call."""

import socket
import threading
from contextlib import contextmanager, suppress

import httpx
import pytest
from support import RATE, converse, encode, eventually, of_type, pcm
from websockets.client import ClientProtocol
from websockets.frames import Frame, Opcode
from websockets.uri import parse_uri

from earmark.api import server, sockets, uploads
from earmark.api.server import running_server
from earmark.runtime.model import Model
from earmark.settings import Settings
from earmark_client import Client, ServerError


def active(url):
    lines = httpx.get(f"{url}/metrics").text.splitlines()
    return next(float(n.split()[1]) for n in lines if n.startswith("earmark_active_streams "))


@contextmanager
def deaf_client(url, query=""):
    """Never reads, and so never answers a ping."""
    address = parse_uri(f"ws{url[4:]}/v1/stream?{query}")
    with socket.socket() as line:
        line.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 2048)
        line.connect((address.host, address.port))
        line.sendall(ClientProtocol(address).connect().serialize())
        eventually(lambda: active(url))
        yield line


def test_a_frozen_client_loses_its_place_and_a_paused_one_does_not(model, monkeypatch, speech):
    monkeypatch.setattr(server, "PING_SECONDS", 0.25)
    with (
        running_server(model, Settings()) as url,
        Client(url).stream(stream_id="paused") as paused,
        deaf_client(url),
    ):
        eventually(lambda: active(url) == 2)
        eventually(lambda: active(url) == 1)
        paused.send(pcm(speech[:RATE]))
        paused.finish()
        assert list(paused)[-1].channels[0].scores


def test_a_client_that_sends_and_never_reads_is_dropped(model, monkeypatch, speech):
    monkeypatch.setattr(sockets, "SEND_TIMEOUT_SECONDS", 0.2)
    frame = Frame(Opcode.BINARY, pcm(speech)).serialize(mask=True)

    def flood(line):
        with suppress(OSError):
            for _ in range(200):
                line.sendall(frame)

    with running_server(model, Settings()) as url, deaf_client(url, "interval_ms=100") as line:
        threading.Thread(target=flood, args=(line,), daemon=True).start()
        eventually(lambda: not active(url), 120)
        assert Client(url).streams().streams[0].duration < 100 * len(speech) / RATE


def test_a_stalled_upload_loses_its_place(model, monkeypatch):
    monkeypatch.setattr(uploads, "STALL_SECONDS", 0.2)
    head = "POST /v1/score HTTP/1.1\r\nHost: localhost\r\nContent-Length: 999\r\n"
    head += "Content-Type: multipart/form-data; boundary=b\r\n\r\n--b\r\n"
    with (
        running_server(model, Settings()) as url,
        socket.create_connection(("127.0.0.1", httpx.URL(url).port), 30) as line,
    ):
        line.sendall(head.encode())
        assert line.recv(100).startswith(b"HTTP/1.1 408")


def test_an_inference_error_fails_only_its_batch_and_leaks_no_slot(speech, monkeypatch):
    model, audio = Model(device="cpu", channels=2), speech[:RATE]
    with running_server(model, Settings()) as url, Client(url).stream() as bystander:
        for _ in range(2):
            with monkeypatch.context() as patch:
                patch.setattr(model, "step", lambda *_: 1 / 0)
                with pytest.raises(ServerError) as failure:
                    converse(url, [pcm(audio)])
                refused = httpx.post(f"{url}/v1/score", files={"file": encode(audio)}).json()
            assert failure.value.code == refused["error"]["code"] == "inference_failed"
        bystander.send(pcm(audio))
        bystander.finish()
        assert of_type(bystander)[-1].prefix == of_type(converse(url, [pcm(audio)]))[-1].prefix
