"""What should have been said, from whichever of text, moras and accents a user gave."""

import re
import unicodedata
from dataclasses import replace
from typing import Literal, NamedTuple

from earmark.accent import dictionary, moras
from earmark.accent.moras import Phrase
from earmark.errors import InvalidParameterError, TooLargeError

MAX_CHARACTERS = 20_000


class Expected(NamedTuple):
    phrases: list[Phrase]
    source: Literal["dictionary", "given", "guessed"]


def expect(text: str = "", kana: str = "", accents: str = "") -> Expected:
    dictionary.require_extra()
    if bool(text.strip()) == bool(kana.strip()):
        raise InvalidParameterError("give either text or moras")
    if len(text + kana) > MAX_CHARACTERS:
        raise TooLargeError(f"the text is over the limit of {MAX_CHARACTERS} characters")
    if text.strip():
        expected = Expected(dictionary.read_text(text), "dictionary")
    elif moras.has_accent_marks(tidy := moras.tidy_moras(kana)):
        expected = Expected(moras.parse_notation(tidy), "given")
    else:
        expected = Expected(dictionary.guess_accents(tidy), "guessed")
    return Expected(_override(expected.phrases, accents), "given") if accents.strip() else expected


def _override(phrases: list[Phrase], accents: str) -> list[Phrase]:
    """A number per phrase, comma-separated. An empty place keeps the phrase's own."""
    given = re.split("[,、]", re.sub(r"[\s\[\]]|null", "", unicodedata.normalize("NFKC", accents)))
    if len(given) != len(phrases):
        raise InvalidParameterError(
            f"accents has {len(given)} places for {len(phrases)} phrases: "
            f"{moras.notation(phrases)[:200]}"
        )
    for number, phrase in zip(given, phrases, strict=True):
        if number not in ("", *map(str, range(len(phrase.moras) + 1))):
            raise InvalidParameterError(
                f"accents: {phrase.text[:40]} takes 0 to {len(phrase.moras)}, not {number[:20]}"
            )
    return [replace(p, accent=int(n)) if n else p for n, p in zip(given, phrases, strict=True)]
