"""Moras, accent phrases, their sounds, and the notation in which users write them."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass

from earmark.errors import InvalidTextError

VOWELS = ("a", "i", "u", "e", "o", "N", "cl")
CONSONANTS = ("", *"k g s z sh j t d ch ts n h f b p m y r w".split())  # noqa: SIM905
PHONES = ("pause", *VOWELS[:-1], *CONSONANTS[1:])
"""What the model tells apart. Palatalised and devoiced sounds count as their plain ones."""

_MORA = re.compile("[ンッー]|[ァ-ヴ][ァィゥェォャュョヮ]?")
_NUCLEUS = "'’ʼ＼\\\\ꜜ↓"
_PAUSES = "、。?!"
_IRREGULAR = {"SI": "shi", "ZI": "ji", "DI": "ji", "TI": "chi", "TU": "tsu", "DU": "zu"}
_IRREGULAR |= {"HU": "fu", "WO": "o", "WI": "i", "WE": "e", "VU": "bu"}
_TO_KATAKANA = {code: code + 0x60 for code in range(ord("ぁ"), ord("ゔ") + 1)}


@dataclass(frozen=True)
class Phrase:
    text: str
    moras: tuple[str, ...]
    accent: int
    """The mora, counted from 1, after which pitch falls. 0 if it does not."""
    pause_after: bool = False

    @property
    def nucleus(self) -> int:
        """A fall after the last mora is not heard within the phrase."""
        return self.accent if self.accent < len(self.moras) else 0


def split_moras(katakana: str) -> tuple[str, ...]:
    return tuple(_MORA.findall(katakana))


def sounds(moras: Sequence[str]) -> list[tuple[str, str]]:
    """Each mora's consonant and vowel."""
    found: list[tuple[str, str]] = []
    for mora in moras:
        if mora in "ーンッ":
            held = found[-1][1] if found else "a"
            found.append(("", {"ー": held, "ン": "N", "ッ": "cl"}[mora]))
            continue
        # Unicode names each kana by its sound: KATAKANA LETTER KA.
        names = [unicodedata.name(kana).split()[-1] for kana in mora]
        first, last = (_IRREGULAR.get(name, name.lower()) for name in (names[0], names[-1]))
        glide = {"u": "w", "i": "y"}.get(first, "") if len(mora) > 1 else ""
        found.append((first[:-1] or glide, last[-1]))
    return found


def tidy_moras(written: str) -> str:
    """Katakana and marks alone, from any width of kana, spaced, listed or run together."""
    written = unicodedata.normalize("NFKC", written).translate(_TO_KATAKANA).strip()
    if written.startswith("["):  # a list, as JSON or Python writes it
        written = re.sub(r"""(?<=[\[,])\s*'|'\s*(?=[\],])|["\[\]]""", "", written)
    tidy = re.sub(r"[\s,.・「」]", "", re.sub(f"[{_NUCLEUS}]", "'", written))
    if stray := re.search(f"[^ァ-ヴー'/{_PAUSES}]", tidy):
        raise InvalidTextError(f"moras must be kana, and {stray[0]!r} is not; send it as text")
    if not split_moras(tidy):
        raise InvalidTextError("moras holds no kana")
    return tidy


def has_accent_marks(tidy: str) -> bool:
    return "'" in tidy or "/" in tidy


def parse_notation(tidy: str) -> list[Phrase]:
    """`/` parts phrases, `、` is a pause, and `'` follows the nucleus: `ハ'シヲ/ワタル`."""
    phrases = []
    for written, ending in re.findall(f"([^/{_PAUSES}]+)([/{_PAUSES}]*)", tidy):
        before, mark, after = written.partition("'")
        moras = split_moras(before + after)
        if "'" in after or (mark and not before):
            raise InvalidTextError(
                f"{written[:40]}: a phrase takes one ', after its nucleus; part phrases with /"
            )
        accent = len(split_moras(before)) if mark else 0
        phrases.append(Phrase(before + after, moras, accent, bool(ending.strip("/"))))
    return phrases


def notation(phrases: Sequence[Phrase]) -> str:
    written = (
        "".join(mora + "'" * (n == phrase.accent) for n, mora in enumerate(phrase.moras, 1))
        + ("、" if phrase.pause_after else "/")
        for phrase in phrases
    )
    # The last mark stays, or one flat phrase would read as a bare list of moras.
    return "".join(written).removesuffix("、") + "/" * phrases[-1].pause_after
