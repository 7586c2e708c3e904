from dataclasses import replace

import numpy as np
import pytest
import torch
import transformers

from earmark.runtime.model import SHIPPED_MODEL
from earmark.samples import add_noise, speech
from earmark_export.data import BLOCK, CHUNK_BLOCKS, shards
from earmark_export.data.damage.outcome import TRACKS
from earmark_export.metrics import METRICS, MOS_BLEND
from earmark_export.nets.model import PRESETS, Config
from earmark_export.training import calibration, checkpoint, loop
from earmark_export.training.dataset import load_shard

BLOCKS, CLIPS = 60, 6
SMALL = Config(width=32, pooled=32, decoder_width=32, decoder_depth=1, bins=8)


@pytest.fixture
def work(tmp_path):
    """Clean clips labelled 4 and noisy ones 2, with STOI missing from the first."""
    rng, clean = np.random.default_rng(0), speech()[: CLIPS * BLOCKS * BLOCK].reshape(CLIPS, -1)
    audio = np.array([add_noise(clip, 0) if n % 2 else clip for n, clip in enumerate(clean)])
    scores = np.tile([[4.0], [2.0]], (CLIPS // 2, 3))
    labels = {name: scores.copy() for name in (*METRICS[1:], *MOS_BLEND)}
    labels["stoi"][0] = np.nan
    labels["spans"] = np.tile([[10, 50], [0, 30], [0, BLOCKS]], (CLIPS, 1, 1))
    labels["disturbance"] = np.zeros((CLIPS, BLOCKS, 11), np.float16)
    labels["features"] = rng.normal(size=(CLIPS, BLOCKS // 4, 30)).astype(np.float16)
    clips = {
        "audio": (audio * 32767).astype(np.int16),
        "speech": np.ones((CLIPS, BLOCKS), bool),
        "tracks": np.zeros((CLIPS, BLOCKS, len(TRACKS)), np.float32),
    }
    for split in ("train", "test", "calibration"):
        (tmp_path / split).mkdir()
        shards.save(tmp_path / split / "00000.clips.npz", clips)
        shards.save(tmp_path / split / "00000.labels.npz", labels)
    return tmp_path


def test_each_span_labels_only_the_resolutions_that_it_describes(work):
    labelled = load_shard(work / "train" / "00000.clips.npz").scores[0, :, :, 0].isfinite()
    assert labelled.tolist() == [[True, False, True], [True, True, True], [False, True, True]]


def test_a_report_past_the_end_stands_for_silence_after_the_clip(work):
    model = checkpoint.load(SHIPPED_MODEL / "checkpoint.pt")[0]
    clips = load_shard(work / "train" / "00000.clips.npz").with_more_reports(1)[:1]
    padded = torch.nn.functional.pad(clips.samples, (0, CHUNK_BLOCKS * BLOCK))
    with torch.no_grad():
        free, heard = (model.score_clips(x, clips.report_at) for x in (clips.samples, padded))
    assert free.speech[0, 0, 0] == 0 < free.speech[0, 0, 1]
    torch.testing.assert_close(free.scores, heard.scores, atol=1e-3, rtol=0)


def test_training_resumes_and_learns_despite_missing_labels(work):
    path = work / "model.pt"
    loop.train(work, path, SMALL, loop.Plan(steps=5, pairs=2))
    loop.train(work, path, SMALL, loop.Plan(steps=120, pairs=2, learning_rate=0.01))
    model, progress = checkpoint.load(path)
    clips = load_shard(work / "test" / "00000.clips.npz")
    with torch.no_grad():
        mos = model.score_clips(clips.samples, clips.report_at).scores[:, -1, 1, 0]
    assert progress["step"] == 120
    assert mos[::2].min() > mos[1::2].max() + 1


def test_training_resumes_from_a_checkpoint_of_version_0_3(work):
    path = work / "model.pt"
    loop.train(work, path, SMALL, loop.Plan(steps=2, pairs=1))
    saved = torch.load(path)
    saved["model"] = {n: x for n, x in saved["model"].items() if not n.startswith("top_band")}
    for name in ("muon", "adamw"):
        saved[name]["param_groups"][0]["params"].pop()
    torch.save(saved, path)
    loop.train(work, path, SMALL, loop.Plan(steps=4, pairs=1))
    assert checkpoint.load(path)[1]["step"] == 4


def test_a_new_model_is_refused_if_only_the_cheap_teachers_have_labelled(work):
    path = work / "train" / "00000.labels.npz"
    labels = dict(np.load(path))
    shards.save(path, labels | {"distillmos_unpadded": labels["plcmos"] * np.nan})
    with pytest.raises(ValueError, match="without `--cheap`"):
        loop.train(work, work / "model.pt", SMALL, loop.Plan(steps=1, pairs=1))


def test_calibration_stretches_an_interval_that_misses(work):
    loop.train(work, work / "model.pt", SMALL, loop.Plan(steps=120, pairs=2, learning_rate=0.01))
    model, clips = checkpoint.load(work / "model.pt")[0], load_shard(work / "test/00000.clips.npz")
    model.widening *= 0.01

    def width():
        with torch.no_grad():
            return (
                model.mos_interval(model.score_clips(clips.samples, clips.report_at)).diff().mean()
            )

    before = width()
    calibration.calibrate(model, work)
    assert width() > 5 * before


def test_a_borrowed_encoder_is_not_changed(work):
    loop.train(work, work / "first.pt", SMALL, loop.Plan(steps=2, pairs=1))
    loop.train(work, work / "second.pt", SMALL, loop.Plan(3, 1, encoder_from=work / "first.pt"))
    first, second = (checkpoint.load(work / name)[0] for name in ("first.pt", "second.pt"))
    torch.testing.assert_close(first.encoder.state_dict(), second.encoder.state_dict())
    assert not torch.equal(first.embed.weight, second.embed.weight)


@pytest.mark.parametrize("variant", ["unconditioned", "whole clips", "paper"])
def test_the_variants_train(work, variant):
    config = replace(SMALL, order="unconditioned") if variant == "unconditioned" else SMALL
    if variant == "paper":
        sizes = {"hidden_size": 32, "intermediate_size": 32, "conv_dim": [8] * 7}
        front_end = transformers.Wav2Vec2Config(num_hidden_layers=1, num_attention_heads=2, **sizes)
        transformers.Wav2Vec2Model(front_end).save_pretrained(work / "ssl")
        config = replace(PRESETS["paper"], front_end=str(work / "ssl"), width=32, decoder_width=32)
    plan = loop.Plan(steps=2, pairs=1, whole_clips_only=variant == "whole clips")
    loop.train(work, work / "model.pt", config, plan)
    model = checkpoint.load(work / "model.pt")[0]
    audio, report_at = torch.from_numpy(speech()[None, : BLOCKS * BLOCK]), torch.tensor([[20]])
    changed_later = torch.cat([audio[:, : 20 * BLOCK], -3 * audio[:, 20 * BLOCK :]], dim=1)
    with torch.no_grad():
        first, second = (model.score_clips(x, report_at).scores for x in (audio, changed_later))
    torch.testing.assert_close(first, second)
