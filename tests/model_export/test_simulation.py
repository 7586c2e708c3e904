import ctypes.util
import shutil

import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st
from support import RATE

from earmark.measures.catalogue import FAMILY_OF
from earmark.measures.weights import DEFAULT_FOLDER
from earmark.samples import speech
from earmark_export.data import BLOCK, CHUNK_BLOCKS, dsp, labelling, shards, simulate
from earmark_export.data.corpus import Corpus
from earmark_export.data.damage import acoustic, codecs, network, processing
from earmark_export.data.damage.outcome import TRACKS
from earmark_export.data.diagnosis import FAULTS, chunk_faults
from earmark_export.data.sources import draw_source, draw_talk
from earmark_export.metrics import METRICS
from earmark_export.training.dataset import TrainingSet

LENGTH = 4 * RATE
NEEDS_TOOLS = pytest.mark.skipif(
    not (shutil.which("ffmpeg") and ctypes.util.find_library("opus")),
    reason="needs ffmpeg and libopus",
)
DAMAGES = [
    pytest.param(
        damage, marks=[NEEDS_TOOLS] if damage in (codecs.codec, network.packet_loss) else []
    )
    for damage in simulate.CHAIN
    if damage is not processing.neural_codec  # downloads a model
]


@pytest.fixture(scope="module")
def folders(tmp_path_factory):
    root = tmp_path_factory.mktemp("corpus")
    for name in ("speech", "noise"):
        (root / name).mkdir()
    soundfile.write(root / "speech" / "loose.wav", speech(), RATE)
    for n in range(20):
        (root / "speech" / str(n)).mkdir()
        soundfile.write(root / "speech" / str(n) / "a.wav", speech()[n * 8000 :][: 7 * RATE], RATE)
        soundfile.write(
            root / "noise" / f"{n}.wav", np.random.default_rng(n).normal(0, 0.1, RATE), RATE
        )
    return [root / "speech"], [root / "noise"]


@pytest.fixture(scope="module")
def corpus(folders):
    return Corpus.scan("train", *folders)


def test_the_splits_share_no_speaker_or_noise(folders, corpus):
    test = Corpus.scan("test", *folders)
    trained, tested = ({files[0].parent.name for files in c.speech[0][1]} for c in (corpus, test))
    assert tested and not trained & tested and "speech" in trained
    assert not set(corpus.noise) & set(test.noise)


@pytest.mark.parametrize("damage", DAMAGES)
@given(seed=st.integers(0, 10**6))
def test_damage_gives_valid_audio_and_is_recorded(corpus, damage, seed):
    rng = np.random.default_rng(seed)
    clip = simulate.degrade(
        draw_source(corpus, rng, LENGTH + 2 * RATE)[0], LENGTH, [damage], rng, corpus
    )
    assert clip.audio.shape == clip.time_map.shape == (LENGTH,)
    assert 0 < np.abs(clip.audio).max() <= 1 + 1e-6
    assert clip.tracks.shape == (LENGTH // BLOCK, len(TRACKS)) and np.isfinite(clip.tracks).all()
    (entry,) = clip.log
    assert entry["damage"] == damage.__name__ and 0 <= entry["start"] < entry["end"] <= 4


@given(seed=st.integers(0, 10**6))
def test_the_noise_track_says_where_the_noise_is(corpus, seed):
    rng, source = np.random.default_rng(seed), speech()[: LENGTH + RATE]
    clip = simulate.degrade(source, LENGTH, [acoustic.noise], rng, corpus)
    untouched = np.convolve(clip.tracks[:, TRACKS.index("noise")], np.ones(3), "same") == 0
    heard, clean = (x[:LENGTH][untouched.repeat(BLOCK)] for x in (clip.audio, source))
    assert not clip.tracks[:, 1:].any()
    np.testing.assert_allclose(
        heard * np.linalg.norm(clean), clean * np.linalg.norm(heard), atol=1e-3
    )


def test_some_sources_are_turns_of_talk_with_long_silences(corpus):
    talks = [draw_talk(corpus, np.random.default_rng(seed), 10 * RATE)[0] for seed in range(40)]
    silent = np.array([np.mean(dsp.block_rms(talk) == 0) for talk in talks])
    assert {len(talk) for talk in talks} == {10 * RATE}
    assert 0.15 < np.mean(silent > 0.25) < 0.6 and silent.max() < 0.75


@NEEDS_TOOLS
@pytest.mark.skipif(bool(FAMILY_OF["distillmos"].remedy(DEFAULT_FOLDER)), reason="needs distillmos")
def test_short_clips_label_chunk_and_prefix_and_fill_larger_batches(corpus, tmp_path, monkeypatch):
    monkeypatch.delitem(simulate.CHAIN, processing.neural_codec)
    monkeypatch.setattr(shards, "PAIRS_PER_SHARD", 1)
    monkeypatch.setattr(shards, "_RATED_PAIRS", 1)
    monkeypatch.setattr(shards, "run_jobs", lambda work, jobs, *_: list(map(work, jobs)))
    shards.degrade(tmp_path, corpus, "train", 0, 1, short_shards=1)
    labelling.label(tmp_path, "train", 1)

    batch = TrainingSet(tmp_path, "cpu").draw(np.random.default_rng(0), pairs=3)
    assert batch.audio.shape == (6 * shards.SHORT_MULTIPLE, CHUNK_BLOCKS * BLOCK)
    chunk, prefix, forecast = (
        {name for name, known in zip(METRICS, row, strict=True) if known}
        for row in batch.scores[:, 0].isfinite().any(0)
    )
    assert chunk == prefix >= set(METRICS) - {"distillmos", "stoi"}
    assert forecast == {"distillmos"}


def test_alignment_removes_a_delay():
    source = speech()[:LENGTH]
    np.testing.assert_array_equal(dsp.align(np.pad(source, (333, 0)), source), source)


@pytest.mark.parametrize(("gain", "label"), [(0, 0), (0.05, np.nan), (0.3, 1)])
def test_a_barely_audible_fault_is_left_unlabelled(gain, label):
    tracks = np.zeros((80, len(TRACKS)))
    tracks[40:, TRACKS.index("echo")] = gain
    early, late = chunk_faults(tracks, np.ones(80, bool))[[39, 79], list(FAULTS).index("echo")]
    np.testing.assert_equal([early, late], [0, label])
