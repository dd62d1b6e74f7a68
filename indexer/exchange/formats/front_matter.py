"""Reads a note's front matter: YAML, in which text may also stand unquoted where YAML would want quotes."""

import re
from collections.abc import Iterator
from functools import partial
from typing import Any

import yaml

from logs.errors import BadInput

_TEXT_KEYS = ("subject", "title", "topic", "applies_to")
_LIST_KEYS = ("keywords", "tags")
_ENTRY_START = re.compile(r"^(?=[\w-]++[ \t]*+:)", re.MULTILINE)
_KEY = re.compile(r"([\w-]++)[ \t]*+:([ \t]*+)")
# A value runs on over indented lines. A comment ends it.
_VALUE = re.compile(r"\S.*+(?:\n[ \t]++[^\s#].*+)*+")
_LIST_ITEM = re.compile(r"^[ \t]*+-[ \t]++(\S.*+)", re.MULTILINE)
_COMMENT = re.compile(r"(?:^|[ \t])#(?!\S).*")
_ANCHOR = re.compile(r"[:-][ \t]++&([\w-]++)")
# Quotes, collections, blocks of text and standard tags: whoever starts a value so is usually writing YAML.
_YAML_STARTS = ('"', "'", "[", "{", "|", ">", "!!")
_HALF_CHARACTER = re.compile(r"\\u[dD][89a-fA-F]")
_NULLS = ("", "~", "null", "Null", "NULL")
_DEEPEST = 20


class _TooDeep(BadInput):
    pass


def parse(text: str, lines_before: int) -> dict[str, Any] | None:
    """Return each key's text or list of texts, or None if this is prose between two rules."""
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    aliases = {f"*{anchor}" for anchor in _ANCHOR.findall(text)}
    return _values("".join(_as_yaml(entry, aliases) for entry in _ENTRY_START.split(text)), lines_before)


def _as_yaml(entry: str, aliases: set[str]) -> str:
    """Return one key and its value, with quotes around text that YAML would refuse or cut. Lines keep their numbers."""
    if not (key := _KEY.match(entry)):
        return entry
    name, rest = key[1].lower(), entry[key.end() :]
    is_text = name in _TEXT_KEYS or name in _LIST_KEYS
    value = _VALUE.match(rest)
    if value is None or _COMMENT.match(rest):
        return _LIST_ITEM.sub(partial(_item_as_yaml, aliases=aliases), entry) if name in _LIST_KEYS else entry
    # Without a space after its colon, a line such as an address is no key, unless we know the key.
    if not (key[2] or is_text):
        return entry
    # A list with a mistake in it must be reported, and not be read as one keyword.
    is_list = name in _LIST_KEYS and rest.startswith("[")
    if is_list or value[0].rstrip() in aliases or _is_yaml(rest, is_text=is_text):
        return f"{key[1]}: {rest}"
    return f"{key[1]}: {_quoted(value[0])}{rest[value.end() :]}"


def _item_as_yaml(item: re.Match[str], aliases: set[str]) -> str:
    is_yaml = item[1].rstrip() in aliases or _is_yaml(item[1], is_text=True)
    return f"  - {item[1] if is_yaml else _quoted(item[1])}"


def _is_yaml(value: str, *, is_text: bool) -> bool:
    # YAML would take these for a comment, an anchor or a tag, and silently drop them from the text.
    if is_text and not value.startswith(_YAML_STARTS) and re.search(r"^[&!]|(?<!\S)#\S", value):
        return False
    try:
        _values(f"key: {value}")
    except _TooDeep:
        raise
    except BadInput:
        return False
    return True


def _quoted(text: str) -> str:
    escaped = _COMMENT.sub("", text).rstrip(" \t").replace("'", "''")
    return f"'{escaped}'"


def _events(text: str) -> Iterator[yaml.Event]:
    if yaml.__with_libyaml__ and not _HALF_CHARACTER.search(text):
        yield from yaml.parse(text, Loader=yaml.CBaseLoader)
        return
    # JavaScript escapes an emoji as two halves, and cuts subjects between them. The quick parser refuses both.
    for event in yaml.parse(text, Loader=yaml.BaseLoader):
        if isinstance(event, yaml.ScalarEvent):
            event.value = event.value.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
        yield event


def _values(text: str, lines_before: int = 0) -> dict[str, Any] | None:
    """Each key's text or list of texts. None if this is prose between two rules.

    Built from the parser's events, so that `1.10` and `no` stay as typed, and no alias or tag is expanded.
    """
    values: dict[str, Any] = {}
    key: str | None = None
    depth = 0
    try:
        for event in _events(text):
            if isinstance(event, yaml.AliasEvent):
                raise BadInput("its front matter has a value that starts with *: put it in quotes")
            if depth == 0 and isinstance(event, yaml.ScalarEvent | yaml.SequenceStartEvent):
                return None
            if isinstance(event, yaml.CollectionStartEvent):
                if (depth := depth + 1) > _DEEPEST:
                    raise _TooDeep(f"its front matter is nested more than {_DEEPEST} deep")
                if depth > 1:
                    values[key or ""] = [] if depth == 2 and isinstance(event, yaml.SequenceStartEvent) else {}
            elif isinstance(event, yaml.CollectionEndEvent):
                depth -= 1
                key = key if depth > 1 else None
            elif not isinstance(event, yaml.ScalarEvent):
                continue
            elif depth > 1:
                if isinstance(items := values[key or ""], list):
                    items.append(event.value)
            elif key is None:
                if (key := event.value) in values:
                    raise BadInput("its front matter has the same key twice")
            else:
                values[key], key = event.value if event.style or event.value not in _NULLS else None, None
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        place = f" at line {mark.line + lines_before + 1}" if mark else ""
        cause = getattr(error, "problem", None) or "it has a control character"
        raise BadInput(f"its front matter is not YAML{place}: {cause}") from error
    return values
