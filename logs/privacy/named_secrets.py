"""Finds secrets that are known by the name they are given: `password = "hunter2"`, but not `password = form.password`.

`names.py` knows the names, and `shapes.py` what may stand between a name and its value.
"""

import heapq
from collections.abc import Iterable, Iterator

from logs.privacy import names, nearby, values
from logs.privacy.names import Name, SecretKind
from logs.privacy.scanning import Span, compiled, follows, matches, positions
from logs.privacy.shapes import IsData, shape_after
from logs.privacy.value_syntax import Value, read_value

_LONGEST_NAME = 80
_DEEPEST_NESTING = 2
_NAME_END = r"(?:[\w-]|\.(?=\w)){0,80}+"
# No shape starts like this, and ruling that out at once is faster than trying each.
_ORDINARY_SEQUEL = (
    r"[;./}]|, |\)[^ |?]|\(\)|\n(?! {0,80}value)|$"
    r"| (?!(?:is|was|for|of|on|to|or|has|should|now|set|changed|reset|string) )[a-z]{1,14}[ ,.][ a-z]"
)
# Lower-case words, unless they end as adjectives and participles do.
_PLAIN_PASSWORD = r"(?![a-z]*(?:ed|ing|ly|[ai]ble|ive|ous|al|ure|[ae]nt|ess|ory|ion|where)$)[a-z-]{6,}$"
_WORDS_AS_TOKEN = r"[a-z_-]{8}|[A-Za-z]{8,}$"
_END_OF_VALUE = r"\.?[ \t]{0,40}+(?:$|[\r\n#\\]|(?<= )(?:-|\w{1,20}[:/@]))"
_REVERSED_NAME_START = r"(?:(?![nt]\\)[\w.-])*+"


def spans(text: str, lowered: str, triggers: set[str]) -> Iterator[Span]:
    neighbours = nearby.Search(text)
    done = rejected_end = nesting = 0
    for trigger in _in_order(triggers, lowered):
        if trigger < done:
            continue
        start, end = _name_around(lowered, trigger)
        done = end
        if not (name := names.parse(text[start:end])) or _has_another_meaning(text, start, end):
            continue
        if candidate := _candidate_after(text, start, end, name):
            value, is_data = candidate
            if is_secret(name, text[value.start : value.end], is_data=is_data):
                yield value.start, value.end
                done = value.end
                continue
            # A rejected value may hold a name and a value of its own. Following that to any depth would judge
            # the same characters many times.
            if not value.is_quoted:
                nesting = nesting + 1 if start < rejected_end else 0
                rejected_end = value.end
                if nesting >= _DEEPEST_NESTING:
                    done = value.end
        if name.is_exact or text.startswith(('("', "('"), end) or "jwt" in name.words:
            yield from neighbours.around(start, end, name)


def _in_order(triggers: set[str], lowered: str) -> Iterable[int]:
    each = [positions(trigger, lowered) for trigger in triggers]
    return each[0] if len(each) == 1 else heapq.merge(*each)


def _has_another_meaning(text: str, start: int, end: int) -> bool:
    """Tell whether the name is a folder's, or is "pass" as in a test's result."""
    if text.startswith("/", end) and text[start - 1 : start] == "/":
        return True
    return text[start:end].lower() == "pass" and follows(
        r"(?:---|first|second|third|last|tests?|checks?) ", text, start, 8
    )


def is_secret_entry(key: str, value: str) -> bool:
    """Tell whether a mapping's key clearly names a secret, and its value is one."""
    name = names.parse(key) if len(key) <= _LONGEST_NAME else None
    return (
        name is not None
        and name.kind in (SecretKind.PASSWORD, SecretKind.TOKEN)
        and is_secret(name, value, is_data=True)
    )


def is_secret(name: Name, value: str, *, is_data: bool) -> bool:
    if len(value) < 4 or value.lower() in values.ORDINARY_WORDS:
        return False
    if value.isdigit() and name.is_exact and (name.kind is SecretKind.PASSWORD or "pin" in name.words):
        return is_data or len(value) >= 6
    if name.kind in (SecretKind.KEY, SecretKind.LOGIN):
        return _is_key(name, value)
    if not name.is_exact or not is_data:
        if name.kind is SecretKind.TOKEN and len(value) < 8:
            return False
        return values.looks_like_password(value) and not _is_another_name(name, value)
    if values.is_placeholder(value) or values.is_location(value) or _is_another_name(name, value):
        return False
    if values.is_expression(value) and not values.has_digit(value):
        return False
    # What is taken for a quoted value may be the code between two strings.
    if matches(r"[ ,.;)]|\+ ?[A-Za-z_.]+(?:\(|\+?$)", value):
        return False
    if name.kind is SecretKind.PASSWORD:
        return not values.is_sentence(value)
    is_distinct = values.has_digit(value) or (name.is_constant and matches(_WORDS_AS_TOKEN, value))
    return not matches(r"\S*\s|.*\[\S+-\S+\]", value) and len(value) >= (6 if is_distinct else 16)


def _is_key(name: Name, value: str) -> bool:
    if len(value) < 16 or not matches(r"[\w+/:~%-]++(?:\.[\w+/%-]{6,}+)*+=*$", value):
        return False
    is_id = values.is_uuid(value) or matches(r"(?:\w+:)?(?:[\da-f]{40}|[\da-f]{64})$", value)
    if is_id and (name.words <= {"key", "keys"} or not name.words.isdisjoint(("session", "seed"))):
        return False
    return values.is_random(value) and values.looks_like_password(value)


def _is_another_name(name: Name, value: str) -> bool:
    """Tell whether the value is a field's name or a label, as in `ACCESS_TOKEN = "access_token"`."""
    if matches(r"[A-Za-z\d]{1,60}(?:(?:Public|Private)Key|(?<=[a-z]\d)(?:Password|Token|Secret))$", value):
        return True
    if not matches(r"[A-Za-z_ :.-]{1,80}\d?$", value):
        return False
    words = set(values.words_of(value.rstrip("0123456789")))
    if words <= name.words:
        return True
    if " " in value:
        return bool(words & name.words)
    is_styled_as_name = matches(r"[A-Z]+_[A-Z_]+\d?$|[a-z]+(?:[A-Z][a-z]+)+\d?$|[Xx]-|(?:new|current)[_-]|\w+:", value)
    return is_styled_as_name and names.parse(value) is not None


def _name_around(lowered: str, position: int) -> Span:
    before = lowered[max(position - _LONGEST_NAME, 0) : position][::-1]
    start, end = compiled(_REVERSED_NAME_START).match(before), compiled(_NAME_END).match(lowered, position)
    assert start and end
    return position - start.end(), end.end()


def _candidate_after(text: str, start: int, end: int, name: Name) -> tuple[Value, bool] | None:
    """Return the value that is given to the name at `start:end`, and whether it is surely data."""
    if text[start] != "-" and compiled(_ORDINARY_SEQUEL).match(text, end):
        return None
    if not (found := shape_after(text, start, end)):
        return None
    shape, position = found
    # In prose, `pass` is nearly always the verb, and a longer name is only mentioned.
    if shape.data is IsData.NEVER and (not name.is_exact or text[start:end] in ("pass", "Pass")):
        return None
    if not (value := read_value(text, position, is_data=shape.data is IsData.ALWAYS)):
        return None
    candidate = text[value.start : value.end]
    if shape.data is IsData.IF_NO_WORD and values.has_digit(candidate):
        is_data = True
    elif shape.data in (IsData.IF_LAST, IsData.IF_NO_WORD) and not value.is_quoted:
        is_data = matches(_PLAIN_PASSWORD, candidate) and compiled(_END_OF_VALUE).match(text, value.end) is not None
    else:
        is_data = shape.data is IsData.ALWAYS or (shape.data is not IsData.NEVER and value.is_quoted)
    # Backticks after a colon are Markdown's.
    if text.endswith((": `", "* `"), 0, value.start):
        is_data = False
    return value, is_data
