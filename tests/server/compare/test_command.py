import csv
import shutil

import numpy as np
import pyloudnorm
import pytest
import soundfile
import transformers
from support import RATE, earmark, encode

from earmark.compare.systems import FFMPEG, from_codec
from earmark.errors import InvalidParameterError
from earmark.measures.align import find_delay
from earmark.samples import add_noise
from earmark_export.neural_codecs import round_trip


@pytest.fixture
def folder(tmp_path, speech, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for n in range(5):
        clip = speech[n * RATE :][:RATE]
        for name, audio in {
            "clean": clip,
            "<i>$mild$": add_noise(clip, 30),
            "harsh": add_noise(clip, 5),
        }.items():
            (tmp_path / name).mkdir(exist_ok=True)
            (tmp_path / name / f"it's {n}.wav").write_bytes(encode(audio))
    return tmp_path


def test_folders_votes_and_given_scores_make_one_page(folder):
    rows = [
        (system, f"it's {n}", score + n)
        for system, score in (("<i>$mild$", 80), ("harsh", 20))
        for n in range(5)
    ]
    (folder / "votes.csv").write_text(
        "listener,system,item,score\n" + "".join(f"1,{s},{i},{v}\n" for s, i, v in rows)
    )
    (folder / "peaq.csv").write_text(
        "system;item;PEAQ\n" + "".join(f"{s};{i}.wav;-{100 - v},5\n" for s, i, v in rows)
    )
    run = earmark(
        "compare",
        "clean",
        "<i>$mild$",
        "harsh",
        "--metrics=snr",
        "--votes=votes.csv",
        "--extra=peaq.csv",
        "--kbps=harsh=6",
    )
    page = (folder / "comparison/report.html").read_text()
    assert run.stdout.splitlines()[1:3] == ["   82.00  <i>$mild$", "   22.00  harsh"], run.stderr
    assert "<b>peaq (given)</b> agrees best" in page
    assert "&lt;i&gt;$mild$" in page and "<i>" not in page
    assert (
        page.count('src="data:image/svg+xml') == 2
        and "http" not in page.replace("base64,", " ").split('src="')[0]
    )


def test_a_command_is_run_on_each_channel_as_the_paper_prepares_it(folder, speech):
    (folder / "stereo").mkdir()
    (folder / "stereo/a.flac").write_bytes(
        encode(np.stack([speech[:RATE], speech[RATE : 2 * RATE]], 1), format="FLAC")
    )
    run = earmark(
        "compare", "stereo", "--command=copy=cp {input} {output}", "--metrics=snr,stereo_image"
    )
    with (folder / "comparison/scores.csv").open() as file:
        rows = {row["system"]: row for row in csv.DictReader(file)}
    assert (
        float(rows["copy"]["snr"])
        > 60
        > float(rows["anchor 7 kHz"]["snr"])
        > float(rows["anchor 3.5 kHz"]["snr"])
    ), run.stderr
    audio, rate = soundfile.read(folder / "comparison/systems/copy/a.wav")
    assert (rate, audio.shape[1]) == (48_000, 2)
    assert pyloudnorm.Meter(rate).integrated_loudness(audio) == pytest.approx(-28, abs=0.1)
    assert "No listeners' ratings were given" in (folder / "comparison/report.html").read_text()

    changed = earmark("compare", "stereo", "--command=copy=echo broken >&2; false {input} {output}")
    assert "copy failed: exit status 1: broken" in changed.stderr


@pytest.mark.skipif(not shutil.which("ffmpeg"), reason="needs ffmpeg")
@pytest.mark.parametrize("name", FFMPEG)
def test_ffmpeg_presets_return_the_speech(tmp_path, speech, name):
    source, target = tmp_path / "in put.wav", tmp_path / "out.wav"
    source.write_bytes(encode(speech[:RATE].repeat(3), 48_000))
    from_codec(name).run([(source, target)])
    audio, rate = soundfile.read(target, always_2d=True)
    reference = speech[:RATE].repeat(6)[:: 96_000 // rate, None]
    assert 0.5 < audio.std() / reference.std() < 1.5
    assert abs(find_delay(audio, reference, rate)) < 0.06 * rate


def test_a_rate_that_a_codec_does_not_offer_is_refused():
    with pytest.raises(InvalidParameterError, match="nearest is 6"):
        from_codec("encodec:5")


@pytest.mark.parametrize(
    ("codec", "kbps", "config"),
    [
        ("encodec", 3.0, transformers.EncodecConfig(num_filters=2, hidden_size=8, codebook_dim=8)),
        (
            "dac",
            1.72,
            transformers.DacConfig(
                encoder_hidden_size=2, decoder_hidden_size=32, sampling_rate=44_100
            ),
        ),
    ],
)
def test_neural_codecs_load_from_a_folder(tmp_path, speech, codec, kbps, config):
    transformers.AutoModel.from_config(config).save_pretrained(tmp_path)
    decoded = round_trip(codec, str(tmp_path), kbps, speech[:8000], RATE)
    assert 7800 <= len(decoded) <= 8000 and np.isfinite(decoded).all()
