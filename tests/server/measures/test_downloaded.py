"""SCOREQ and UTMOS, on small models in their makers' formats."""

import argparse
import functools
import http.server
import re
import threading

import numpy as np
import pytest
import torch
import transformers

from earmark.errors import EarmarkError
from earmark.measures import weights
from earmark.measures.catalogue import FAMILY_OF
from earmark.measures.checkpoints import read_checkpoint
from earmark.measures.graphs import Builder

FAIRSEQ_NAMES = {
    r"conv_layers.(\d).conv": r"conv_layers.\1.0",
    "conv_layers.0.layer_norm": "conv_layers.0.2",
    "feature_projection.layer_norm": "layer_norm",
    "feature_projection.projection": "post_extract_proj",
    "pos_conv_embed.conv": "pos_conv.0",
    "parametrizations.weight.original0": "weight_g",
    "parametrizations.weight.original1": "weight_v",
    r"\.attention": ".self_attn",
    r"(layers.\d+).layer_norm": r"\1.self_attn_layer_norm",
    "feed_forward.intermediate_dense": "fc1",
    "feed_forward.output_dense": "fc2",
}


def load(name, folder):
    assert FAMILY_OF[name].remedy(folder) is None
    return FAMILY_OF[name].load(folder)


@torch.no_grad()
def test_utmos_equals_the_same_layers_in_pytorch(tmp_path, speech):
    torch.manual_seed(0)
    config = transformers.Wav2Vec2Config(
        hidden_size=128,
        num_hidden_layers=2,
        num_attention_heads=2,
        intermediate_size=64,
        conv_dim=[16] * 7,
        initializer_range=0.1,
    )
    ssl = transformers.Wav2Vec2Model(config).eval()
    domain, judge = torch.nn.Embedding(3, 8), torch.nn.Embedding(3000, 8)
    rnn = torch.nn.LSTM(144, 12, batch_first=True, bidirectional=True)
    head = torch.nn.Sequential(
        torch.nn.Linear(24, 32), torch.nn.ReLU(), torch.nn.Identity(), torch.nn.Linear(32, 1)
    )
    state = {}
    for name, tensor in ssl.state_dict().items():
        for theirs, ours in FAIRSEQ_NAMES.items():
            name = re.sub(theirs, ours, name)
        state[f"feature_extractors.0.ssl_model.{name}"] = tensor
    parts = {
        "feature_extractors.1.embedding.": domain,
        "output_layers.0.judge_embedding.": judge,
        "output_layers.0.decoder_rnn.": rnn,
        "output_layers.1.net.": head,
    }
    for prefix, part in parts.items():
        state |= part.state_dict(prefix=prefix)
    torch.save(
        {"state_dict": state, "hyper_parameters": argparse.Namespace(a=[1])},
        weights.downloaded_file("utmos", tmp_path),
    )

    audio = speech[:20_000]
    frames = ssl(torch.from_numpy(audio)[None]).last_hidden_state
    constant = torch.cat([domain.weight[0], judge.weight[288]]).expand(*frames.shape[:2], -1)
    expected = head(rnn(torch.cat([frames, constant], 2))[0]).mean().item() * 2 + 3
    assert load("utmos", tmp_path)(audio) == pytest.approx(expected, abs=1e-5)


def test_reading_a_checkpoint_runs_nothing_in_it(tmp_path):
    class MakesAFile:
        def __reduce__(self):
            return open, (str(tmp_path / "made"), "w")

    torch.save(
        {"other": MakesAFile(), "weight": torch.arange(6.0).reshape(2, 3).T}, tmp_path / "a.pt"
    )
    assert read_checkpoint(tmp_path / "a.pt")["weight"].tolist() == [[0, 3], [1, 4], [2, 5]]
    assert not (tmp_path / "made").exists()


def test_scoreq_pads_to_its_stride_and_does_not_normalise(tmp_path):
    graph = Builder({})
    mean = graph.finish({"audio": 2}, {graph.op("ReduceMean", "audio"): 2})
    for name in ("scoreq_nr", "scoreq_ref"):
        weights.downloaded_file(name, tmp_path).write_bytes(mean)
    audio = np.full(480, 0.4, np.float32)
    assert load("scoreq_nr", tmp_path)(audio) == pytest.approx(0.3)
    assert load("scoreq_ref", tmp_path)(audio, 2 * audio) == pytest.approx(0.3)


def test_a_download_is_whole_or_absent(tmp_path, monkeypatch):
    (tmp_path / "there.bin").write_bytes(b"weights")
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        source = f"http://127.0.0.1:{server.server_port}"
        monkeypatch.setattr(
            weights, "DOWNLOADS", {"a": ("there.bin", source), "b": ("gone.bin", source)}
        )
        assert weights.download("a", tmp_path / "cache").read_bytes() == b"weights"
        with pytest.raises(EarmarkError, match="404"):
            weights.download("b", tmp_path / "cache")
        server.shutdown()
    assert [path.name for path in (tmp_path / "cache").iterdir()] == ["there.bin"]
