"""Tells `password = "hunter2"` from `password = form.password`: secrets known only by the name they are given."""

import re
from collections.abc import Iterator
from functools import cache

# These are compiled on first use, since most processes and most texts never need them.
_TRIGGER = r"(?:pass(?:word|wd|phrase)?|pwd|secret|token|key(?:_base)?)\W{0,44}?[:=]"
_ASSIGNMENT = (
    r"(?i)(?P<name>pass(?:word|wd|phrase)|(?<![a-z])pass|pwd|secret(?:[_-]?key(?:_base)?)?|token"
    r"|(?:api|access|account|private|signing|encryption)[_-]?key|_key)"
    r"""(?:\\?["'`]|\*\*)?\]?(?P<sign>[ \t]{0,40}+(?::[ \t]?str(?:ing)?[ \t]?=|:=|=>|=(?!=)|:(?!:))(?:\*\*)?"""
    r"""(?:\s{0,80}(?=["'])|[ \t]{0,40}+))"""
    r"""(?:\\?(?P<quote>["'`])(?P<quoted>(?:(?!\\?(?P=quote))[^\n]){1,4000}+)"""
    r"""|(?P<bare>(?:[^\s"'`,;\\]|,(?=\w)){1,4000}+))"""
)
_PLACEHOLDER = r"(?i)\[REDACTED|\$[{(]|\$\w+$|<.*>$|%[sqv(]|\{.*\}$|\W+$|x+$|your[_ -]|(?:true|false|null|none|nil)\W*$"
_CODE = (
    r"[&*!]*[A-Za-z_$][\w.]*(?:[(\[{<|]|->|\?\.|::)|[&*!]*[A-Za-z_$]\w*(?:\.[A-Za-z_]\w*)+[!?:.]?$"
    r"|[A-Za-z][a-z]+(?:8|16|32|64)(?:[A-Z][a-z]+)*$|[(\[{]"
)
_PATH = r"/[a-z]+/|/Users/|~|\.\.?/|/[\w.-]{0,15}$"
_WORD = r"[&*]?[A-Za-z_-]+[.:?]?$"
_RANDOM = r"(?=.*\d)(?=.*[A-Za-z])[\w+/=-]{20,}$"
_compiled = cache(re.compile)


def is_placeholder(value: str) -> bool:
    return _is(_PLACEHOLDER, value)


def secret_spans(text: str, lowered: str) -> Iterator[tuple[int, int]]:
    if not _compiled(_TRIGGER).search(lowered):
        return
    position = 0
    while match := _compiled(_ASSIGNMENT).search(text, position):
        name, is_setting = match["name"], match["sign"] == "=" and match["name"].isupper()
        start = match.start("quoted" if match["quoted"] else "bare")
        # In code a comma or a bracket ends the value; in a shell or a .env file it is part of it.
        value = match["quoted"] or (match["bare"] if is_setting else match["bare"].split(",")[0].rstrip(")]}"))
        if _is_secret(name.lower(), value, match, is_setting=is_setting):
            yield start, start + len(value)
            position = start + len(value)
        else:
            # What was passed over may hold an assignment of its own, as in a query string.
            position = start if len(value) < 200 else start + len(value)


def _is_secret(name: str, value: str, match: re.Match[str], *, is_setting: bool) -> bool:
    if len(value) < 4 or is_placeholder(value) or is_placeholder(match["bare"] or value) or _is(_PATH, value):
        return False
    if name == "_key":
        return match["name"].isupper() and _is(_RANDOM, value)
    if name == "pass" and not (is_setting or match.string[match.start() - 1 : match.start()] in ("_", ".")):
        return False
    is_password = name.startswith("pass") or name == "pwd"
    has_digit = any(map(str.isdigit, value))
    if match["quoted"]:
        if is_password:
            return value[0] not in " ,.;)" and not value.lower().startswith(f"{name} ")
        return " " not in value and len(value) >= (8 if has_digit else 24) and (has_digit or value.isalpha())
    if _is(_CODE, value) and not (is_setting and has_digit):
        return False
    if _is(_WORD, value):
        # A bare word is a variable, unless it is set the way shells and URLs set things.
        is_argument = match.string.startswith((",", ")"), match.start("bare") + len(value))
        is_literal = is_setting or (is_password and match["sign"] == "=" and not is_argument)
        return is_literal and len(value) >= 6 and name not in value.lower()
    return len(value) >= 6 if is_password else len(value) >= 8 and not value.isdigit()


def _is(pattern: str, value: str) -> bool:
    return _compiled(pattern).match(value) is not None
