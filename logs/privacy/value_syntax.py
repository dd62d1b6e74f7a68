"""Reads one value, quoted or bare, as shells, configuration files and programming languages write it."""

from typing import NamedTuple

from logs.privacy.scanning import compiled
from logs.privacy.values import JUDGED_CHARS

# A literal's prefix, as in b'x', or a conversion, as in []byte("x"), is no part of the value.
_OPENING = (
    r"(?:[bruBRULN@$]{1,2}|(?:\[\]byte|String::from|Some|Secret(?:Str|String)?(?:::new)?|Buffer\.from|new String)\(b?)?"
    r"""(?P<quote>"{3}|'{3}|\\?["'`]|[“‘])"""
)
_CLOSING_QUOTES = {"“": "”", "‘": "’"}
_LONGEST_QUOTED = 8000
_BARE = rf"""[^\s"'`]{{1,{JUDGED_CHARS}}}+"""
_REST_OF_BARE = r"""[^\s"'`\\;,&<]*+"""
_END_IN_DATA = r"""[，。]|;(?=[A-Za-z_]*+(?:[=:;$]|$))|\\[nrt]|\\$|</|\]\]>|[,&](?=[\w.-]{1,40}+[=:]|&|$)"""
# In code a comma ends a value; in a shell or a .env file it is part of it.
_END_IN_CODE = rf"[,;]|{_END_IN_DATA}"
_OPENERS = {")": "(", "]": "[", "}": "{"}


class Value(NamedTuple):
    start: int
    end: int
    is_quoted: bool


def read_value(text: str, position: int, *, is_data: bool) -> Value | None:
    """Return the value that starts at the position, without its quotes."""
    if opening := compiled(_OPENING).match(text, position):
        position = opening.end()
        if (end := _closing_quote(text, position, opening["quote"])) is not None:
            return Value(position, end, is_quoted=True)
    if not (bare := compiled(_BARE).match(text, position)):
        return None
    value = bare[0]
    if stop := compiled(_END_IN_DATA if is_data else _END_IN_CODE).search(value):
        value = value[: stop.start()]
    elif len(value) == JUDGED_CHARS and (
        rest := compiled(_REST_OF_BARE).match(text, bare.end(), position + _LONGEST_QUOTED)
    ):
        return Value(position, rest.end(), is_quoted=False)
    return Value(position, position + len(_without_punctuation(value)), is_quoted=False)


def _closing_quote(text: str, start: int, quote: str) -> int | None:
    closing, limit = _CLOSING_QUOTES.get(quote, quote), start + _LONGEST_QUOTED
    end = text.find(closing, start, limit)
    while end > start and text[end - 1] == "\\" and text[end - 2] != "\\":
        end = text.find(closing, end + 1, limit)
    return end if end >= 0 and text.find("\n", start, end) < 0 else None


def _without_punctuation(value: str) -> str:
    """Return the value without the full stop or the closing brackets of what surrounds it."""
    value = value.rstrip(".:")
    while value[-1:] in _OPENERS and _OPENERS[value[-1]] not in value:
        value = value.rstrip(value[-1])
    return value
