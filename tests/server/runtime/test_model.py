import os
import shutil

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from earmark.errors import DeviceError, ModelError, OverloadedError
from earmark.runtime import model as model_module
from earmark.runtime import session
from earmark.runtime.agreement import largest_difference
from earmark.runtime.backend import Setup
from earmark.runtime.model import SHIPPED_MODEL, Model
from earmark.runtime.slots import Slot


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


def test_scores_do_not_drift(model, speech):
    slots = model.slots.take(1)
    readings = [model.step(speech[None, :64_000], np.array([[80]]), slots) for _ in range(300)]
    model.slots.release(slots)
    assert readings[-1][0, 0, :30] == pytest.approx(readings[250][0, 0, :30], abs=0.02)


@pytest.fixture(scope="module")
def small():
    return Model(device="cpu", channels=6)


def test_a_reused_slot_starts_afresh_and_a_full_table_refuses(small, speech):
    def first_reading(audio):
        slots = small.slots.take(6)
        with pytest.raises(OverloadedError):
            small.slots.take(1)
        reading = small.step(np.tile(audio, (6, 1)), np.full((6, 1), 20), slots)
        small.slots.release(slots)
        return reading

    expected = first_reading(speech[:16_000])
    first_reading(np.full(16_000, np.nan, np.float32))
    assert np.array_equal(first_reading(speech[:16_000]), expected)


@pytest.fixture(scope="module")
def fixed(small):
    return small.open_backend(Setup("cpu", fixed=True))


def test_the_fixed_shapes_that_cuda_replays_give_the_same_scores(small, fixed):
    assert largest_difference(fixed, small.backend) < 0.001


@given(st.lists(st.tuples(st.sets(st.integers(0, 5), min_size=1), st.sampled_from([10, 10, 7]))))
def test_padding_advances_no_stream(small, fixed, speech, batches):
    ours, theirs = ([Slot(2 + n) for n in range(6)] for _ in range(2))
    for step, (members, blocks) in enumerate(batches[:6]):
        audio = np.array([speech[9000 * (step + n) :][: 800 * blocks] for n in members])
        report_at = np.full((len(members), 1), blocks)
        readings = fixed.step(audio, report_at, [ours[n] for n in members])
        expected = small.backend.step(audio, report_at, [theirs[n] for n in members])
        assert readings == pytest.approx(expected, abs=0.01)


def test_a_card_gets_the_first_setup_that_agrees_with_the_cpu(monkeypatch):
    setups = (Setup("cpu", half=True), Setup("cpu", fixed=True))
    monkeypatch.setattr(model_module, "require_cuda", lambda: None)
    monkeypatch.setattr(model_module, "CUDA_SETUPS", setups)
    monkeypatch.setattr(model_module, "MOST_DIFFERENCE", 0.0002)
    assert Model(device="cuda", channels=3, half=True).backend.setup == setups[1]
    monkeypatch.setattr(model_module, "CUDA_SETUPS", setups[:1])
    with pytest.raises(DeviceError, match="differ from the CPU's"):
        Model(device="cuda", channels=3, half=True)
