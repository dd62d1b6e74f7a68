"""Finds a secret that merely stands near a telling word, as in `smtp.login("me", "x")` or `use x as the password`.

This catches what no shape describes. The place proves little, so the value itself must be unmistakable.
"""

from collections.abc import Iterator

from logs.privacy import values
from logs.privacy.names import Name, SecretKind
from logs.privacy.scanning import MARK, Span, compiled, follows, matches

_REACH_BEFORE = 80
_REACH_AFTER = 120
_WORD_CHARACTER = r"""[^\s"'`,;:=|\\()\[\]{}<>\x80-\U0010ffff]"""
_WORD_WITH_DIGIT = rf"(?<!{_WORD_CHARACTER})(?=(?:(?!\d){_WORD_CHARACTER}){{0,60}}+\d){_WORD_CHARACTER}{{8}}"
# A line that ends like this announces a value on the next, which may be in a code fence.
_ANNOUNCEMENT = (
    r"(?:(?<=[:=(,\[\\|>])|(?i:(?<=api key)|(?<=password)|(?<=token)))\r?\n\s{0,80}+(?:```\w{0,10}\s{1,80}+)?"
)
_ID_LABEL = (
    r"(?:sha\d*|md5|h1|hash|digest|checksum|commit|fingerprint|nonce|ssh-\w+|id|user(?:name)?|public\W?key)\W{1,4}"
    r"|\bsession\W{1,4}"
)
_ID = r"(?:toolu|call|msg|req|resp|cus|acct|price|pi|pk)_|sha\d+-|[\da-f]{40}$|[\w.+-]+@[a-z\d-]+\.[a-z.]+$|.*@v?\d+\."
# A flag, a path that is not Base64, a dotted name, a name of a key.
_OTHER_WORD = r"-|(?=.*/)(?![A-Za-z\d+/]{24,}=*$)|.*[a-z]{2}\.[a-z]{2}|\w+(?:Key|Token|Secret)$"
_GENERATED = r"[A-Za-z\d]{20,}$|(?=.*[a-z]\d?[A-Z]|.*[A-Z][a-z]).*[A-Za-z]\d+[A-Za-z]"
_WITH_SYMBOL = r"(?=.*[A-Za-z]{2})(?!.*(?:%[\dA-F]{2}|@localhost))[A-Za-z\d].*(?:[!@$%^&*]|#(?!\d{1,4}$))"
_CAPITALISED_WITH_NUMBER = r"(?:[A-Z][a-z]{2,}[_-]?){1,2}\d{2,4}$"
_DIGITS_FOR_LETTERS = r"(?i).*[a-z][0134][a-z].*\d|.*\d.*[a-z][0134][a-z]"


class Search:
    """Searches one text from start to end, and no part of it twice."""

    def __init__(self, text: str) -> None:
        self._text = text
        self._done = 0

    def around(self, start: int, end: int, name: Name) -> Iterator[Span]:
        """Yield the secrets on the line of the name at `start:end`."""
        text = self._text
        # Where names stand close together, one search covers several.
        if end + _REACH_AFTER // 2 < self._done:
            return
        if name.kind is SecretKind.KEY and name.words.isdisjoint(("key", "keys", "tokens", "cookie")):
            return
        first, last = max(start - _REACH_BEFORE, self._done, 0), self._line_end(end)
        if name.kind in (SecretKind.KEY, SecretKind.LOGIN):
            first = max(end, self._done)
        else:
            first = max(first, text.rfind("\n", first, start) + 1)
        # The secret that the name refers to was found already.
        if (mark := text.find(MARK, max(start - _REACH_BEFORE, first), last)) >= 0:
            first, last = (end, mark) if mark > start else (end, last)
        self._done = max(self._done, last)
        if not compiled("[0-9]").search(text, first, last):
            return
        for word in compiled(_WORD_WITH_DIGIT).finditer(text, first, last):
            whole = compiled(rf"{_WORD_CHARACTER}{{1,4000}}+(?:={{1,2}}+(?!\w)|(?![=(]))").match(text, word.start())
            value = whole[0].rstrip(".?") if whole else ""
            if _is_unmistakable(value, name) and not follows(_ID_LABEL, text, word.start(), 16):
                yield word.start(), word.start() + len(value)

    def _line_end(self, position: int) -> int:
        text, limit = self._text, position + _REACH_AFTER
        if (end := text.find("\n", position, limit)) < 0:
            return limit
        if announcement := compiled(_ANNOUNCEMENT).match(text, end - 1 if text[end - 1] == "\r" else end):
            limit = announcement.end() + _REACH_AFTER
            end = text.find("\n", announcement.end(), limit)
        return end if end >= 0 else limit


def _is_unmistakable(value: str, name: Name) -> bool:
    value = value[: values.JUDGED_CHARS]
    if (
        not value
        or matches(_OTHER_WORD, value)
        or matches(_ID, value)
        or values.is_uuid(value)
        or not values.looks_like_password(value)
    ):
        return False
    if matches(r"[\da-f]+$", value):
        return (
            len(value) >= 32
            and name.kind is not SecretKind.LOGIN
            and not (name.kind is SecretKind.KEY and len(value) == 64)
        )
    if matches(_GENERATED, value) and values.is_random(value, 16 if name.kind is SecretKind.KEY else 10):
        return True
    if name.kind is SecretKind.KEY:
        return False
    if matches(_WITH_SYMBOL, value):
        return True
    if name.kind is SecretKind.PASSWORD and matches(_CAPITALISED_WITH_NUMBER, value):
        return True
    return matches(r"[\w-]+$", value) and not matches(r".*[\da-f]{7}", value) and matches(_DIGITS_FOR_LETTERS, value)
