"""Reads a note's front matter: YAML, in which text may also stand unquoted where YAML would want quotes."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any, Literal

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
# Most values are only words, which are certainly YAML and need no trial parse.
_PLAIN_WORDS = re.compile(r"\w[\w ./-]*+\n?", re.ASCII)
_SURROGATE_ESCAPE = re.compile(r"\\u[dD][89a-fA-F]")
_NULLS = ("", "~", "null", "Null", "NULL")
_MAX_DEPTH = 20


class _NestedTooDeep(BadInput):
    pass


def parse(text: str, lines_before: int) -> dict[str, Any] | None:
    """Return each key's text or list of texts, or None if this is only prose between two horizontal rules.

    `lines_before` is the number of the file's lines above the text, so that an error names the right line.
    """
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    aliases = {f"*{anchor}" for anchor in _ANCHOR.findall(text)}
    text = "".join(_entry_as_yaml(entry, aliases) for entry in _ENTRY_START.split(text))
    with _reporting_yaml_errors(lines_before):
        return _load_mapping(text) if _checked_shape(text) == "mapping" else None


def _entry_as_yaml(entry: str, aliases: set[str]) -> str:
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
    """Tell whether a value can be left to YAML as it stands."""
    if _PLAIN_WORDS.fullmatch(value):
        return True
    # YAML would take these for a comment, an anchor or a tag, and silently drop them from the text.
    if is_text and not value.startswith(_YAML_STARTS) and re.search(r"^[&!]|(?<!\S)#\S", value):
        return False
    try:
        with _reporting_yaml_errors():
            _checked_shape(f"key: {value}")
    except _NestedTooDeep:
        raise
    except BadInput:
        return False
    return True


def _quoted(text: str) -> str:
    escaped = _COMMENT.sub("", text).rstrip(" \t").replace("'", "''")
    return f"'{escaped}'"


def _loader_for(text: str) -> Any:
    """Return a loader that keeps every scalar as text, so that `1.10` and `no` stay as typed and no tag is run."""
    # JavaScript escapes an emoji as two halves, and cuts subjects between them. The C parser refuses both.
    return yaml.CBaseLoader if yaml.__with_libyaml__ and not _SURROGATE_ESCAPE.search(text) else yaml.BaseLoader


def _checked_shape(text: str) -> Literal["mapping", "prose"]:
    """Return what the text is, after refusing aliases and deep nesting.

    This must come before loading. The loader expands aliases, and it recurses: in C, deep enough to crash the process.
    """
    depth = 0
    for event in yaml.parse(text, Loader=_loader_for(text)):
        if isinstance(event, yaml.AliasEvent):
            raise BadInput("its front matter has a value that starts with *: put it in quotes")
        if depth == 0 and isinstance(event, yaml.ScalarEvent | yaml.SequenceStartEvent):
            return "prose"
        if isinstance(event, yaml.CollectionStartEvent):
            depth += 1
        elif isinstance(event, yaml.CollectionEndEvent):
            depth -= 1
        if depth > _MAX_DEPTH:
            raise _NestedTooDeep(f"its front matter is nested more than {_MAX_DEPTH} deep")
    return "mapping"


def _load_mapping(text: str) -> dict[str, Any]:
    # Nodes, unlike loaded values, show a repeated key and whether `null` was in quotes.
    root = yaml.compose(text, Loader=_loader_for(text))
    entries = [(key, value) for key, value in root.value if isinstance(key, yaml.ScalarNode)] if root else []
    values = {_text_of(key): _value_of(value) for key, value in entries}
    if len(values) < len(entries):
        raise BadInput("its front matter has the same key twice")
    return values


def _value_of(node: yaml.Node) -> object:
    """Return a text, a list of texts, or None for a null. Anything nested, which no field takes, becomes `{}`."""
    if isinstance(node, yaml.ScalarNode):
        return None if not node.style and node.value in _NULLS else _text_of(node)
    if isinstance(node, yaml.SequenceNode) and all(isinstance(item, yaml.ScalarNode) for item in node.value):
        return [_text_of(item) for item in node.value]
    return {}


def _text_of(node: yaml.ScalarNode) -> str:
    """Return a scalar's text, with the halves of an emoji joined and a lone half replaced."""
    return str(node.value).encode("utf-16", "surrogatepass").decode("utf-16", "replace")


@contextmanager
def _reporting_yaml_errors(lines_before: int = 0) -> Iterator[None]:
    try:
        yield
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        line = f" at line {mark.line + lines_before + 1}" if mark else ""
        cause = getattr(error, "problem", None) or "it has a control character"
        raise BadInput(f"its front matter is not YAML{line}: {cause}") from error
