"""The words and traits of free text."""

import re

from baho.data.kinds import UNSPACED

TRAITS = {
    "digits": r"\d",
    "long numbers": r"\d{5,}",
    "capitals": r"\b[A-ZÀ-ÖØ-ÞА-Я]{3,}\b",
    "links": r"(?i:https?://|www\.|\w\.(?:com|net|org|info|biz|co|io|ly)\b)",
    "email addresses": r"\w@[\w-]+\.\w",
    "currency signs": r"[$£€¥₹₩₽￥＄円]",
    "percent signs": r"[%％]",
    "exclamation marks": r"[!！]",
    "question marks": r"[?？]",
    "emoji": "[\U0001f300-\U0001faff\u2600-\u27bf]",
}

# To `re`, accents and the vowel signs of Indic scripts are no letters.
_LETTER = f"(?:[^\\W{UNSPACED}]|[\u0300-\u036f\u0900-\u0963\u0966-\u0dff])"
_WORD = re.compile(f"{_LETTER}+")
_PAIR = re.compile(f"(?=([{UNSPACED}]{{2}}))")


def words(text: str) -> set[str]:
    """The distinct words, in lower case. In a script without spaces, each pair of characters counts as one."""
    text = text.lower()
    found = set(_WORD.findall(text))
    return found if text.isascii() else found.union(_PAIR.findall(text))


def word_pattern(word: str) -> str:
    """A pattern for `re` that finds one of `words` in a text."""
    if _PAIR.match(word):
        return re.escape(word)
    return f"(?<!{_LETTER})(?i:{re.escape(word)})(?!{_LETTER})"
