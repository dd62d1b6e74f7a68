"""Unicode normalisation in linear time, and the removal of accents."""

import re
import unicodedata

_PIECE_CHARS = 100
# `unicodedata.normalize` takes quadratic time on a run of combining marks, and holds the interpreter's lock meanwhile,
# so it is given short pieces. Where possible, a piece ends before a letter that cannot combine with the one before it.
_PIECE = re.compile(
    rf".{{1,{_PIECE_CHARS}}}(?=[^\W\u1160-\u11ff\uff9e\uff9f]|\s|\Z)|.{{1,{_PIECE_CHARS}}}",
    re.DOTALL,
)
# The breve of the Cyrillic й stays: the stemmer needs that letter to recognise an ending.
_ACCENTS = re.compile("[\u0300-\u036f\u0591-\u05c7\u064b-\u0652](?<![иИ]\u0306)")


def composed(text: str) -> str:
    """Return the text in Unicode's composed form, NFC."""
    if text.isascii():
        return text
    return "".join(unicodedata.normalize("NFC", piece) for piece in _PIECE.findall(text))


def folded(text: str) -> str:
    """Return the text without accents, and with one form for full-width and composed letters. Case is kept."""
    if text.isascii():
        return text
    return "".join(map(_folded_piece, _PIECE.findall(text)))


def _folded_piece(piece: str) -> str:
    plain = unicodedata.normalize("NFC", _ACCENTS.sub("", unicodedata.normalize("NFKD", piece)))
    # One ligature can stand for 18 letters, so a text made of them would grow far past the limit on its size.
    return plain if len(plain) <= 2 * _PIECE_CHARS else piece
