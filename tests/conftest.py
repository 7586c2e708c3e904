import httpx
import pytest
from hypothesis import settings
from support import RATE, encode

from earmark import samples
from earmark.api.server import running_server
from earmark.runtime.model import Model
from earmark.settings import Settings
from earmark_client import wire

settings.register_profile("quick", max_examples=20, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def model():
    return Model(device="cpu")


@pytest.fixture(scope="session")
def url(model):
    with running_server(model, Settings()) as address:
        yield address


@pytest.fixture(scope="session")
def http(url):
    with httpx.Client(base_url=url, timeout=120) as client:
        yield client


@pytest.fixture(scope="session")
def speech():
    return samples.speech()


@pytest.fixture(scope="session")
def upload(http):
    def score(audio, rate=RATE, **how):
        response = http.post("/v1/score", files={"file": encode(audio, rate, **how)})
        return wire.FileResult.model_validate_json(response.raise_for_status().content)

    return score
