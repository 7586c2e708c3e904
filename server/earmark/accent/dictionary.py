"""Readings and expected accents, from Open JTalk's dictionary."""

import importlib.util
import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import replace
from types import ModuleType
from typing import Any

from earmark.accent.moras import Phrase, sounds, split_moras
from earmark.errors import InvalidTextError, MissingExtraError

Word = dict[str, Any]

# Open JTalk reads into a buffer of fixed size.
_PIECE = re.compile(r"[^。?!\n]{1,400}(?:[。?!\n]+|$)|.{1,400}[、,\s]|.{1,400}", re.DOTALL)
_LEAST_JAPANESE_SHARE = 0.25
_TO_HIRAGANA = {code: code - 0x60 for code in range(ord("ァ"), ord("ヴ") + 1)}
_LONG_VOWELS = {"a": "あ", "i": "い", "u": "う", "e": "い", "o": "う"}


def require_extra() -> None:
    if importlib.util.find_spec("pyopenjtalk") is None:
        raise MissingExtraError(
            "Japanese pitch accent needs Earmark's `ja` extra: pip install '.[ja]'"
        )


def open_jtalk() -> ModuleType:
    return importlib.import_module("pyopenjtalk")


def read_text(text: str) -> list[Phrase]:
    text = unicodedata.normalize("NFKC", text)
    _check_japanese(text)
    if not (phrases := _look_up(text)):
        raise InvalidTextError("the text holds nothing that can be read aloud")
    return phrases


def guess_accents(katakana: str) -> list[Phrase]:
    """Moras alone do not say which words they are, so the dictionary is shown likely spellings."""
    phrases: list[Phrase] = []
    for run in filter(None, map(split_moras, re.split("[、。?!]", katakana))):
        spelled = "".join(
            _LONG_VOWELS.get(vowel, mora) if mora == "ー" else mora.translate(_TO_HIRAGANA)
            for mora, (_, vowel) in zip(run, sounds(run), strict=True)
        )
        for guess in _look_up(spelled):
            moras, run = run[: len(guess.moras)], run[len(guess.moras) :]
            phrases += [Phrase("".join(moras), moras, min(guess.accent, len(moras)))] * bool(moras)
        phrases += [Phrase("".join(run), run, 0)] * bool(run)
        phrases[-1] = replace(phrases[-1], pause_after=True)
    return phrases


def group_words(words: Sequence[Word]) -> Iterator[tuple[Phrase, Word]]:
    """Each accent phrase, with the word that holds its accent."""
    groups: list[list[Word]] = []
    for word in words:
        if not groups or not word["mora_size"] or word["chain_flag"] != 1:
            groups.append([word])
        elif groups[-1][0]["mora_size"]:
            groups[-1].append(word)
        else:
            groups.append([word])
    for group, following in zip(groups, [*groups[1:], None], strict=False):
        if moras := split_moras("".join(word["pron"] for word in group)):
            text = unicodedata.normalize("NFKC", "".join(word["string"] for word in group))
            pause = not (following and following[0]["mora_size"])
            yield Phrase(text, moras, min(group[0]["acc"], len(moras)), pause), group[0]


def _look_up(text: str) -> list[Phrase]:
    speakable = "".join(c if c.isprintable() or c == "\n" else " " for c in text)
    pieces = filter(None, map(str.strip, _PIECE.findall(speakable)))
    return [
        phrase for piece in pieces for phrase, _ in group_words(open_jtalk().run_frontend(piece))
    ]


def _check_japanese(text: str) -> None:
    kana = re.findall("[ぁ-ゔァ-ヴ]", text)
    han = re.findall("[々㐀-鿿]", text)
    letters = sum(map(str.isalpha, text))
    # Without kana, a character that Japanese does not use marks the text as Chinese.
    chinese = not kana and b"?" in "".join(han).encode("cp932", "replace")
    if chinese or len(kana) + len(han) < _LEAST_JAPANESE_SHARE * letters:
        raise InvalidTextError("the text is not Japanese")
