from dataclasses import replace

import numpy as np
import onnx
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from earmark.runtime.model import SHIPPED_MODEL, Model
from earmark.samples import demo_call
from earmark_export.data import BLOCK
from earmark_export.export import StreamingStep, export
from earmark_export.nets.decoder import Decoder
from earmark_export.nets.model import Config, QualityModel
from earmark_export.training import checkpoint

AUDIO = demo_call()[None, : 200 * BLOCK]


@pytest.fixture(scope="module")
def network():
    return checkpoint.load(SHIPPED_MODEL / "checkpoint.pt")[0]


def assert_onnx_in_steps_equals_pytorch_whole(model, network, ends):
    with torch.no_grad():
        expected = StreamingStep(network)(torch.from_numpy(AUDIO), torch.tensor([ends]), None)[0][0]
    slots = model.slots.take(1)
    for start, end, wanted in zip([0, *ends], ends, expected.numpy(), strict=False):
        audio = AUDIO[:, start * BLOCK : end * BLOCK]
        readings = model.step(audio, np.array([[end - start]]), slots)
        assert readings[0, 0] == pytest.approx(wanted, abs=0.01)
    model.slots.release(slots)


@given(st.lists(st.integers(1, 200), min_size=1, max_size=12, unique=True).map(sorted))
def test_the_shipped_onnx_equals_pytorch(model, network, ends):
    assert_onnx_in_steps_equals_pytorch_whole(model, network, ends)


@pytest.mark.parametrize("order", ["chunk_first", "interleaved", "unconditioned"])
def test_a_fresh_export_equals_pytorch(tmp_path, order):
    torch.manual_seed(0)
    network = QualityModel(replace(Config(), order=order)).eval()
    export(network, tmp_path, "fresh")
    assert_onnx_in_steps_equals_pytorch_whole(Model(tmp_path, "cpu"), network, [3, 50, 120])


def test_a_checkpoint_of_version_0_1_still_opens(tmp_path, network):
    saved = torch.load(SHIPPED_MODEL / "checkpoint.pt")
    saved["model"] = {
        n: x for n, x in saved["model"].items() if not n.endswith(("rest", "widening"))
    }
    torch.save(saved, tmp_path / "old.pt")
    opened = checkpoint.load(tmp_path / "old.pt")[0].state_dict()
    assert all(torch.equal(opened[name], weights) for name, weights in saved["model"].items())


def test_the_graph_has_no_control_flow_or_transform_nodes():
    operators = {node.op_type for node in onnx.load(SHIPPED_MODEL / "model.onnx").graph.node}
    assert not operators & {"If", "Loop", "Scan", "STFT", "DFT", "NonZero"}


@pytest.mark.parametrize(
    ("order", "heads", "conditioned"),
    [("chunk_first", 0, True), ("chunk_first", 2, True), ("unconditioned", 0, False)],
)
def test_the_chunk_is_decoded_first(order, heads, conditioned):
    torch.manual_seed(0)
    decoder, share = Decoder(8, 16, 2, heads, 12, order).eval(), torch.ones(1, 1)
    chunk, prefix, other = torch.randn(3, 1, 8)
    scores = decoder(chunk, prefix, share).scores
    assert torch.equal(decoder(chunk, other, share).scores[:, 0], scores[:, 0])
    assert torch.equal(decoder(other, prefix, share).scores[:, 1:], scores[:, 1:]) != conditioned
