import json
import re
import socket
import subprocess
import sys

import pytest
from support import RATE, earmark, encode, transcode


@pytest.fixture
def recording(tmp_path, speech):
    path = tmp_path / "[red]call 1.wav"
    path.write_bytes(encode(speech[: 2 * RATE]))
    return path


def test_the_demo_falls_and_recovers():
    output = earmark("demo", "--fast").stdout
    chunk = {
        float(time): float(mos) for time, mos in re.findall(r"([\d.]+)s +\S+ (\d\.\d\d)", output)
    }
    assert chunk[7] + 1 < min(chunk[3], chunk[12])
    assert "packet_loss" in output and "Whole call" in output


def test_score_names_bad_files_and_scores_the_rest(recording, tmp_path):
    (tmp_path / "notes.wav").write_text("not audio")
    run = earmark("score", tmp_path / "notes.wav", tmp_path / "missing.wav", recording)
    assert run.returncode == 1
    assert (
        "notes.wav: the file could not be decoded" in run.stderr
        and "missing.wav: No such" in run.stderr
    )
    assert f"{recording}  mos" in run.stdout


@pytest.mark.skipif(sys.platform == "win32", reason="needs /dev/stdin")
def test_score_reads_a_pipe(speech):
    command = [sys.executable, "-m", "earmark", "score", "--json", "/dev/stdin"]
    piped = transcode(speech[: 2 * RATE], "wav", "pcm_s16le", pipe=True)
    assert json.loads(subprocess.check_output(command, input=piped))["duration"] == 2


def test_score_and_stream_agree(recording, url):
    scored = json.loads(earmark("score", "--json", recording).stdout)
    streamed = earmark("stream", "--json", "--fast", recording, EARMARK_URL=url).stdout.splitlines()
    expected = json.loads(streamed[-1])["channels"][0]["scores"]
    assert scored["channels"][0]["scores"] == pytest.approx(expected, abs=0.01)


def test_stream_says_when_there_is_no_server(recording):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        run = earmark("stream", recording, f"--url=http://127.0.0.1:{closed.getsockname()[1]}")
    assert run.returncode == 1 and "is `earmark serve` running?" in run.stderr


def test_serve_reads_variables_and_fails_without_the_card_it_was_told_to_use():
    run = earmark("serve", EARMARK_DEVICE="cuda", EARMARK_PORT="0", CUDA_VISIBLE_DEVICES="")
    assert run.returncode == 1 and re.search("NVIDIA|CUDA", run.stderr)
    assert "Traceback" not in run.stderr


@pytest.mark.parametrize(
    ("variables", "complaint"),
    [
        ({"EARMARK_APIKEY": "k"}, "did you mean EARMARK_API_KEY"),
        ({"earmark_api_key": "k"}, "did you mean EARMARK_API_KEY"),
        ({"EARMARK_COLOUR": "red"}, "EARMARK_COLOUR is not a setting"),
        ({"EARMARK_URL": "x", "EARMARK_EU_SERVICE_HOST": "x", "EARMARK_EU_PORT_80_TCP": "x"}, ""),
    ],
)
def test_a_variable_that_sets_nothing_is_refused(variables, complaint):
    run = earmark("metrics", **variables)
    assert run.returncode == bool(complaint) and complaint in run.stderr


def test_bench_checks_and_times_the_engine():
    run = earmark("bench", "engine", "--device=cpu")
    assert "0.0000 from the CPU's scores" in run.stdout, run.stderr
    assert re.search(r"batch +256 +[\d.]+ ms +\d+ calls", run.stdout)


def test_bench_reports_each_load():
    run = earmark("bench", "--calls=3", "--seconds=1", "--long-minutes=1")
    assert run.returncode == 0, run.stderr
    assert re.search(r"^ +3 +[\d.]+ +[\d.]+", run.stdout, re.MULTILINE)
    assert re.search(r"Upload of 1 min: \d+", run.stdout)
