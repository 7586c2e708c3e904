from pathlib import Path

import numpy as np
import pyopenjtalk
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from support import RATE, encode, needs

from earmark.accent import features
from earmark.accent.model import AccentModel
from earmark.accent.moras import Phrase
from earmark_export.accent import export, judge_training, phone_training, triples
from earmark_export.accent.nets import WIDTH, Judge, SpeakerHead
from earmark_export.accent.sentences import ERROR_RATES, draw_triple, error_rate
from earmark_export.data.corpus import Corpus


@given(st.lists(st.integers(3, 5), min_size=8, max_size=12), st.integers(0, 2**32))
def test_triples_have_the_papers_rates_and_legal_nuclei(sizes, seed):
    phrases = [Phrase("", ("カ",) * size, (seed + n) % (size + 1)) for n, size in enumerate(sizes)]
    clean, *wrong = draw_triple(phrases, np.random.default_rng(seed))
    assert clean == phrases
    for version, (least, most) in zip(wrong, ERROR_RATES, strict=True):
        changed = [a.nucleus != b.nucleus for a, b in zip(version, phrases, strict=True)]
        assert changed == [a != b for a, b in zip(version, phrases, strict=True)]
        assert least <= error_rate(phrases, changed) <= most


def test_the_speaker_head_reverses_the_gradient():
    head, pooled = SpeakerHead(2), torch.randn(3, WIDTH, requires_grad=True)
    plain, reversed_ = (torch.autograd.grad(head(pooled, r).sum(), pooled)[0] for r in (-1, 0.5))
    torch.testing.assert_close(reversed_, -0.5 * plain)


@needs("hts_engine")
def test_from_sentences_to_an_exported_model(tmp_path, monkeypatch):
    monkeypatch.setattr(triples, "TRIPLES_PER_SHARD", 2)
    (tmp_path / "hiss.wav").write_bytes(encode(np.random.default_rng(0).normal(0, 0.1, RATE)))
    (tmp_path / "train").mkdir()
    triples._write_shard(
        "train",
        ["明日の朝は、駅前の喫茶店で友達と会う約束があります。"],
        [Path(pyopenjtalk.DEFAULT_HTS_VOICE.decode())],
        Corpus([], [tmp_path / "hiss.wav"], []),
        tmp_path / "train/00000.clips.npz",
    )
    phone_training.train(tmp_path, None, 2)
    for steps in (2, 3):
        judge_training.train(tmp_path, tmp_path / "judge.pt", steps, None)
    export.export(tmp_path / "phones.pt", tmp_path / "judge.pt", tmp_path / "model")

    clip, saved = triples.load(tmp_path, "train")[0][1], torch.load(tmp_path / "judge.pt")
    inputs = clip["prosody"], features.places(clip["moras"]), features.tokens(clip["phrases"])
    (judge := Judge().eval()).load_state_dict(saved["network"])
    expected = (
        judge(*(torch.from_numpy(x)[None] for x in inputs))
        .error_logits[0]
        .sigmoid()
        .detach()
        .numpy()
    )
    assert AccentModel(tmp_path / "model").judge(*inputs)[:, 1] == pytest.approx(expected, abs=1e-3)
    assert saved["step"] == 3 and clip["moras"].max() + 1 == len(inputs[2])
