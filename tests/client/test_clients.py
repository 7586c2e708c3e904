import asyncio

import pytest
from support import RATE, converse, encode, of_type, pcm

from earmark_client import AsyncClient, Client, ServerError, wire


def test_the_async_client_matches_the_blocking_one(url, speech, tmp_path):
    path, audio = tmp_path / "call.wav", pcm(speech[: 2 * RATE])
    path.write_bytes(encode(speech[: 2 * RATE]))

    async def use():
        async with AsyncClient(url).stream(stream_id="a") as stream:
            await stream.send(audio)
            await stream.keepalive()
            await stream.end_utterance()
            await stream.finish()
            return [message async for message in stream], await AsyncClient(url).score(path)

    assert asyncio.run(use()) == (
        converse(url, [audio, None], stream_id="a"),
        Client(url).score(path),
    )


def test_more_than_the_message_limit_can_be_sent_before_reading(url):
    seconds = wire.MAX_MESSAGE_BYTES // (2 * RATE) + 1
    assert len(of_type(converse(url, [bytes(2 * RATE * seconds)]))) == 2 * seconds


def test_errors_carry_the_servers_code(url, tmp_path):
    (tmp_path / "empty.wav").touch()
    with pytest.raises(ServerError, match="empty") as caught:
        Client(url).score(tmp_path / "empty.wav")
    assert caught.value.code == "invalid_audio"
    with pytest.raises(ServerError, match="sample_rate"):
        converse(url, [], sample_rate=5)


def test_a_sender_that_is_not_reading_still_learns_the_cause(url):
    with (
        pytest.raises(ServerError, match="NaN"),
        Client(url).stream(encoding="pcm_f32le") as stream,
    ):
        for _ in range(2000):
            stream.send(b"\xff" * 4 * RATE)


@pytest.mark.parametrize(
    ("base", "start"),
    [("http://h:1/", "ws://h:1"), ("https://h/q", "wss://h/q"), ("wss://h", "wss://h")],
)
def test_stream_urls(base, start):
    assert (
        Client(base)._stream_request({"tags": {"a b": "c&d"}})["uri"]
        == f"{start}/v1/stream?tag.a+b=c%26d"
    )
