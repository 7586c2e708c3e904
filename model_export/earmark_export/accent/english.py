"""speechocean762 as Japanese sounds, so that the phone network also hears real people."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import soundfile

from earmark.accent.align import PAUSE, Script
from earmark.accent.features import spectrum
from earmark.accent.moras import PHONES
from earmark_export.data.dsp import Signal

# Much as loanwords have them. Any other ARPAbet name is ours in lower case.
_VOWELS = {"AA": "a a", "AE": "a a", "AH": "a a", "AO": "o o", "AW": "a a u", "AY": "a a i"}
_VOWELS |= {"EH": "e e", "ER": "a a", "EY": "e e i", "IH": "i i", "IY": "i i", "OW": "o o"}
_VOWELS |= {"OY": "o o i", "UH": "u u", "UW": "u u"}
_CONSONANTS = {"DH": "d", "HH": "h", "JH": "j", "L": "r", "NG": "N", "TH": "s", "V": "b", "ZH": "j"}
_CLOSING_A_SYLLABLE = {"N": "N", "L": "o", "R": "a"}


def read_speechocean(folder: Path) -> Iterator[tuple[Signal, Script]]:
    utterances: dict[str, list[str]] = {}
    for line in (folder / "resource" / "text-phone").read_text().splitlines():
        word, *marked = line.split()
        names = [name.split("_")[0].rstrip("012") for name in marked]
        sounds = [_sound(n, after) for n, after in zip(names, [*names[1:], ""], strict=True)]
        utterances.setdefault(word.split(".")[0], []).extend([*" ".join(sounds).split(), "pause"])
    for path in sorted((folder / "WAVE").glob("*/*.WAV")):
        if path.stem in utterances:
            phones = np.array([PAUSE, *map(PHONES.index, utterances[path.stem])])
            mels = spectrum(soundfile.read(path, dtype="float32")[0])
            yield mels.astype(np.float16), Script(phones, np.zeros_like(phones))


def _sound(name: str, following: str) -> str:
    closing = {} if following in _VOWELS else _CLOSING_A_SYLLABLE
    return (_VOWELS | _CONSONANTS | closing).get(name, name.lower())
