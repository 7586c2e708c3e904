"""The shipped accent model, through the server and the command line."""

import json
import sys

import numpy as np
import pyopenjtalk
import pytest
import soxr
from support import earmark, encode, spoken

from earmark_client import Client, ServerError, wire

TEXT = "今日の夜は、駅前の喫茶店で友達と会う約束があります。"


@pytest.fixture(scope="module")
def ask(http):
    def post(audio, rate=48_000, **fields):
        answer = http.post("/v1/accent", files={"file": encode(audio, rate)}, data=fields).json()
        return answer.get("error") or wire.AccentResult(**answer)

    return post


@pytest.fixture(scope="module")
def right():
    return spoken(TEXT)


def suspects(result):
    return [phrase.text for phrase in result.phrases if phrase.suspect]


def test_the_answer_follows_the_contract(ask, right):
    result = ask(right, text=TEXT)
    assert "".join(phrase.text for phrase in result.phrases) == TEXT.replace("、", "")[:-1]
    assert len(result.frames) == len(result.pitch_hz) == int(result.duration / result.frame_seconds)
    times = [time for phrase in result.phrases for time in (phrase.start, phrase.end)]
    assert times == sorted(times) and times[0] > 0.1 and times[-1] < result.duration
    assert result.score > 4.3 and suspects(result) == []


def test_wrong_accents_lower_the_score_and_are_found(ask, right):
    wrong = {"友達": 1, "今日": 0, "夜": 0, "喫茶店": 1, "約束": 1}
    one, many = spoken(TEXT, 約束=1), spoken(TEXT, **wrong)
    clean, low, high = (ask(audio, text=TEXT) for audio in (right, one, many))
    assert clean.score > low.score + 0.2 > high.score + 1
    assert suspects(low) == ["約束が"]


def test_a_user_may_say_what_is_expected(ask):
    audio = spoken(TEXT, 約束=1)
    result = ask(audio, text=TEXT)
    accents = ",".join("1" if phrase.suspect else "" for phrase in result.phrases)
    overruled = ask(audio, text=TEXT, accents=accents)
    assert suspects(overruled) == [] and overruled.accents_from == "given"
    assert ask(audio, moras=overruled.reading).score == overruled.score


@pytest.mark.parametrize(("rate", "gain"), [(8000, 1), (16_000, 0.05), (22_050, 1)])
def test_rate_level_and_silence_hardly_matter(ask, right, rate, gain):
    audio = np.pad(soxr.resample(right, 48_000, rate) * gain, 3 * rate)
    assert ask(audio, rate, text=TEXT).score == pytest.approx(ask(right, text=TEXT).score, abs=0.25)


def test_one_error_is_found_in_a_long_passage(ask, right):
    audio = np.concatenate([*[right] * 15, spoken(TEXT, 約束=1), *[right] * 4])
    result = ask(audio, text=TEXT * 20)
    (suspect,) = (phrase for phrase in result.phrases if phrase.suspect)
    assert suspect.text == "約束が" and int(suspect.start * 48_000 / len(right)) == 15


@pytest.mark.parametrize(
    "text",
    [
        "先週の台風で、港に泊めてあった船がいくつも壊れたそうです。",
        "今日の夜は",
        TEXT * 2,
        TEXT * 50,
    ],
)
def test_another_text_is_refused(ask, right, text):
    assert ask(right, text=text)["code"] == "text_mismatch"


def test_a_wrong_sentence_in_a_passage_is_placed(ask, right):
    other = spoken("先週の台風で、港に泊めてあった船がいくつも壊れたそうです。")
    error = ask(np.concatenate([*[right] * 5, other, *[right] * 5]), text=TEXT * 11)
    assert int(int(error["message"].split()[-2]) * 48_000 / len(right)) == 5


def test_what_is_not_japanese_speech_is_refused(ask, right, speech):
    assert ask(speech[: 5 * 16_000], 16_000, text=TEXT)["code"] == "text_mismatch"
    assert (
        ask(0 * right, text=TEXT)["code"] == ask(right[:50], text=TEXT)["code"] == "invalid_audio"
    )
    assert ask(right, text="Hello there")["code"] == "invalid_text"


def test_a_missing_extra_is_named(url, right, tmp_path, monkeypatch):
    (tmp_path / "a.wav").write_bytes(encode(right, 48_000))
    monkeypatch.setitem(sys.modules, pyopenjtalk.__name__, None)
    with pytest.raises(ServerError, match="`ja` extra"):
        Client(url).accent(tmp_path / "a.wav", TEXT)


def test_the_command_draws_and_agrees_with_the_server(url, tmp_path):
    (path := tmp_path / "音声 1.wav").write_bytes(encode(spoken(TEXT, 約束=1), 48_000))
    (tmp_path / "text.txt").write_text(TEXT + "\r\n", "utf-8-sig")
    drawn = earmark("accent", path, TEXT).stdout
    assert "suspect: 約束が" in drawn and "^^^" in drawn and any("⠁" <= c <= "⣿" for c in drawn)
    printed = earmark("accent", path, "--json", "--text-file", tmp_path / "text.txt").stdout
    assert json.loads(printed)["score"] == Client(url).accent(path, TEXT).score
