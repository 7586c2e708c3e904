import csv
import json

import pytest
from support import RATE, earmark, encode

from earmark.samples import add_noise


@pytest.fixture
def corpus(tmp_path, speech, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for folder in ("=noisy/deep", "clean/deep"):
        (tmp_path / folder).mkdir(parents=True)
    for name, snr_db in (("a", 10), ("deep/b", 30)):
        (tmp_path / f"=noisy/{name}.WAV").write_bytes(encode(add_noise(speech[:RATE], snr_db)))
        (tmp_path / f"clean/{name}.flac").write_bytes(encode(speech[:RATE], format="FLAC"))
    (tmp_path / "=noisy/._a.WAV").write_bytes(b"resource fork")
    return tmp_path


def snrs(path):
    with path.open(newline="") as file:
        return sorted(
            (row["file"], round(float(row["measured_snr"]))) for row in csv.DictReader(file)
        )


def test_a_folder_is_paired_by_name_and_a_run_resumes(corpus, speech):
    arguments, output = (
        ("score", "=noisy", "--reference=clean", "--metrics=snr", "-o", "out.csv"),
        corpus / "out.csv",
    )
    expected = [("'=noisy/a.WAV", 10), ("'=noisy/deep/b.WAV", 30)]
    assert earmark(*arguments).returncode == 0
    assert snrs(output) == expected

    output.write_bytes(output.read_bytes()[:-20])
    assert "1 of 2 files are already" in earmark(*arguments).stderr
    assert snrs(output) == expected

    (corpus / "=noisy/a.WAV").write_bytes(encode(add_noise(speech[:RATE], 20)))
    earmark(*arguments)
    assert snrs(output) == [("'=noisy/a.WAV", 20), expected[1]]


def test_a_manifest_names_its_bad_files_and_scores_the_rest(corpus):
    (corpus / "clean/list.csv").write_text(
        "File;Reference\n..\\=noisy\\a.WAV;a.flac\ngone.wav;\na.flac;\n"
    )
    run = earmark("score", "clean/list.csv", "--metrics=snr", "-o", "out.jsonl")
    first, second = (
        json.loads(line)["channels"][0] for line in (corpus / "out.jsonl").read_text().splitlines()
    )
    assert run.returncode == 1 and "gone.wav: No such file" in run.stderr
    assert round(first["measured"]["snr"]) == 10 and second["unavailable"] == {
        "snr": "needs a reference"
    }


@pytest.mark.parametrize("name", ["notes.csv", "notes.jsonl"])
def test_another_file_is_never_overwritten(corpus, name):
    (corpus / name).write_text("my notes")
    assert "choose another --output" in earmark("score", "clean", "-o", name).stderr
    assert (corpus / name).read_text() == "my notes"
