import httpx
import numpy as np
import pytest
from prometheus_client.parser import text_string_to_metric_families
from support import RATE, converse, encode, pcm

from earmark.api.server import running_server
from earmark.settings import Settings


def test_an_upload_follows_the_contract(http, speech):
    answer = http.post("/v1/score", files={"file": encode(speech[:19_200])}).json()
    (channel,) = answer["channels"]
    assert answer["duration"] == 1.2 and set(answer["model"]) == {"name", "sha256"}
    assert [(m["start"], m["end"]) for m in channel["timeline"]] == [(0, 0.5), (0.5, 1), (1, 1.2)]
    assert 0.5 < channel["speech_seconds"] <= 1.2
    assert channel["issues"] == [] and channel["measured"] == channel["unavailable"] == {}


def test_a_file_too_short_to_judge_has_no_scores(upload, speech):
    assert upload(speech[8000:8300]).channels[0].scores is None


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (b"name,score\n" * 50, "could not be decoded"),
        (encode(np.zeros(0)), "no samples"),
        (encode(np.sin(np.arange(90_000) ** 2), format="FLAC")[:60_000], "truncated"),
        (encode(np.full(900, np.nan), subtype="FLOAT"), "NaN"),
        (encode(np.zeros((900, 9))), "9 channels"),
        (encode(np.zeros(900), 100), "100 Hz"),
    ],
    ids=["empty", "text", "header only", "cut short", "nan", "channels", "rate"],
)
def test_bad_audio_is_named(http, content, cause):
    response = http.post("/v1/score", files={"file": content})
    assert (response.status_code, response.json()["error"]["code"]) == (422, "invalid_audio")
    assert cause in response.json()["error"]["message"]


@pytest.mark.parametrize(
    ("files", "data", "cause"),
    [
        ({"audio": b"x"}, {}, "file"),
        ({"file": b"x"}, {"metric": "pesq"}, "metric"),
        ({"file": b"x"}, {"metrics": "pesk"}, "pesk"),
    ],
)
def test_bad_fields_are_named(http, files, data, cause):
    error = http.post("/v1/score", files=files, data=data).json()["error"]
    assert error["code"] == "invalid_parameter" and cause in error["message"]


@pytest.mark.parametrize(
    "route", ["POST score", "POST accent", "GET metrics", "GET streams", "GET streams/x"]
)
def test_a_mistyped_query_is_named_on_every_route(http, route):
    method, path = route.split()
    error = http.request(method, f"/v1/{path}?metrix=pesq", files={"file": b"x"}).json()["error"]
    assert error["code"] == "invalid_parameter" and "metrix" in error["message"]


def test_routing_errors_have_the_same_shape(http):
    assert http.get("/nowhere").json()["error"]["code"] == "not_found"
    assert http.get("/v1/score").json()["error"]["code"] == "method_not_allowed"


def test_an_oversized_upload_is_refused_with_or_without_a_length(model):
    request = httpx.Request("POST", "http://x", files={"file": bytes(2**20 + 1)})
    body, headers = request.read(), {"content-type": request.headers["content-type"]}
    with running_server(model, Settings(max_upload_mb=1)) as url:
        for content in (body, iter([body])):
            response = httpx.post(f"{url}/v1/score", content=content, headers=headers)
            assert (response.status_code, response.json()["error"]["code"]) == (413, "too_large")


def test_probes_and_openapi(http):
    assert http.get("/healthz").json() == {"status": "ok"}
    assert http.get("/readyz").json()["provider"] == "CPUExecutionProvider"
    operation = http.get("/openapi.json").json()["paths"]["/v1/score"]["post"]
    assert "multipart/form-data" in operation["requestBody"]["content"]


def test_prometheus_counts_what_was_scored(model, speech):
    with running_server(model, Settings()) as url:
        converse(url, [pcm(speech[: 3 * RATE])])
        families = text_string_to_metric_families(httpx.get(f"{url}/metrics").text)
    values = {(s.name, *s.labels.values()): s.value for f in families for s in f.samples}
    assert values["earmark_streams_total", "stream"] == 1
    assert values["earmark_audio_seconds_total", "stream"] == 3
    assert 5 <= values["earmark_chunk_mos_count", "stream"] <= 6
