import os
import shutil

import numpy as np
import pytest

from earmark.errors import DeviceError, ModelError
from earmark.runtime import session
from earmark.runtime.model import SHIPPED_MODEL, Model


@pytest.fixture
def no_card(monkeypatch):
    monkeypatch.setattr(session.ort, "get_available_providers", lambda: ["CPUExecutionProvider"])


def test_auto_falls_back_to_the_cpu_and_says_why(no_card, caplog):
    with caplog.at_level("INFO"):
        assert Model(device="auto").device == "cpu"
    assert "no CUDA provider" in caplog.text


def test_cuda_never_falls_back(no_card):
    with pytest.raises(DeviceError, match="CUDA"):
        Model(device="cuda")


def test_telemetry_is_off():
    assert os.environ["ORT_DISABLE_TELEMETRY"] == "1"


def test_a_damaged_model_is_refused(tmp_path):
    shutil.copy(SHIPPED_MODEL / "manifest.json", tmp_path)
    (tmp_path / "model.onnx").write_bytes(b"cut short")
    with pytest.raises(ModelError, match="hash"):
        Model(tmp_path)


def test_state_keeps_its_size_and_scores_do_not_drift(model, speech):
    audio, state = speech[None, :64_000], model.new_state()[None]
    readings = []
    for _ in range(150):
        reading, state = model.run(audio, np.array([[80]]), state)
        readings.append(reading[0, 0, :30])
    assert state.shape == (1, model.manifest.state_size)
    assert readings[-1] == pytest.approx(readings[100], abs=0.02)
