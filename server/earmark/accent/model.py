"""The two networks: one hears which sound is spoken, and one judges the accents."""

import hashlib
from pathlib import Path

from pydantic import BaseModel

from earmark.accent import Array
from earmark.errors import ModelError
from earmark.runtime.session import open_session
from earmark_client.wire import ModelInfo

SHIPPED_MODEL = Path(__file__).parents[1] / "models" / "accent"
GRAPHS = ("phones.onnx", "judge.onnx")


class Manifest(BaseModel):
    name: str
    sha256: str
    """Of the graphs, one after the other."""


class AccentModel:
    def __init__(self, folder: Path = SHIPPED_MODEL) -> None:
        manifest = Manifest.model_validate_json((folder / "manifest.json").read_bytes())
        graphs = [(folder / name).read_bytes() for name in GRAPHS]
        if hashlib.sha256(b"".join(graphs)).hexdigest() != manifest.sha256:
            raise ModelError(f"the graphs in {folder} do not match the hash in their manifest")
        self.info = ModelInfo(name=manifest.name, sha256=manifest.sha256)
        self._phones, self._judge = map(open_session, graphs)

    def phones(self, mels: Array) -> Array:
        """Log probabilities, frames by `PHONES`."""
        return self._phones.run(None, {"mels": mels[None]})[0][0]

    def judge(self, prosody: Array, places: Array, tokens: Array) -> Array:
        """Per frame, a score and the probability of an error."""
        inputs = {"prosody": prosody[None], "places": places[None], "tokens": tokens[None]}
        return self._judge.run(None, inputs)[0][0]
