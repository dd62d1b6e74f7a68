"""Reads JSON that may have comments and trailing commas, and changes its values without touching the other text."""

import json
import re
from typing import Any, NamedTuple

# A string that is never closed is matched too, or the search would start again at each quote within it.
_STRING = r'"(?:[^"\\\n]|\\.)*+"?'
_COMMENT = re.compile(rf"{_STRING}|(//[^\r\n]*|/\*(?s:.*?)(?:\*/|\Z))")
_TRAILING_COMMA = re.compile(rf"{_STRING}|[\[{{]\s*,|(,)(?=\s*[\]}}])")
_NOT_BLANK = re.compile(r"\S")
_FIRST_INDENT = re.compile(r'^[ \t]+(?=")', re.MULTILINE)
_INDENT = re.compile(r"[ \t]*")
_END_OF_LINE = re.compile(r"[ \t]*\r?\n")
_DECODER = json.JSONDecoder()


def loads(text: str) -> Any:
    """Return the text's value, which is an empty object if it has none. An error gives the text's own line."""
    _, plain = _without_extensions(text)
    return json.loads(plain) if plain.strip() else {}


def comments(text: str) -> list[str]:
    return [found[1].rstrip() for found in _COMMENT.finditer(text) if found[1]]


def with_value(text: str, wanted: dict[str, Any], newline: str) -> str:
    """Return the text changed as little as will give it this value. Every comment is kept."""
    if not _without_extensions(text)[0].strip():
        separator = newline if text and not text.endswith("\n") else ""
        text = f"{text}{separator}{{}}{newline}"
    while (present := loads(text)) != wanted:
        document = _Document(text, newline)
        text = document.one_step_closer(document.next_token(0), present, wanted)
    return text


def _without_extensions(text: str) -> tuple[str, str]:
    """Return the text with its comments blanked out, and with its trailing commas blanked out too."""
    try:
        # Claude Code's file can have many megabytes, and parsing it is much faster than searching it.
        json.loads(text)
    except ValueError:
        uncommented = _blank_out(_COMMENT, text)
        return uncommented, _blank_out(_TRAILING_COMMA, uncommented)
    return text, text


def _blank_out(pattern: re.Pattern[str], text: str) -> str:
    """Return the text with spaces in place of the pattern's first group, so that every position stays the same."""

    def blanked(found: re.Match[str]) -> str:
        is_unclosed_comment = found[0].startswith("/*") and not found[0][2:].endswith("*/")
        return re.sub(r"[^\r\n]", " ", found[0]) if found[1] and not is_unclosed_comment else found[0]

    return pattern.sub(blanked, text)


class _Item(NamedTuple):
    """The positions of an array's element, or of an object's key and value."""

    key: str | None
    start: int
    value_start: int
    end: int
    comma: int | None
    """Where the comma after it is."""


class _Document:
    """A valid text. Each method that changes it returns the new text."""

    def __init__(self, text: str, newline: str) -> None:
        self._text, self._newline = text, newline
        self._uncommented, self._plain = _without_extensions(text)
        indent = _FIRST_INDENT.search(text)
        self._indent_unit = indent[0] if indent else "  "

    def next_token(self, position: int) -> int:
        found = _NOT_BLANK.search(self._uncommented, position)
        return found.start() if found else len(self._text)

    def one_step_closer(self, start: int, present: Any, wanted: Any) -> str:
        """Add, remove or replace the first thing in which the value at `start` differs from the wanted one."""
        if isinstance(present, dict) and isinstance(wanted, dict):
            items = self._items(start)
            # Of two members with the same key, the later one counts.
            for key, index in {item.key: index for index, item in enumerate(items)}.items():
                if key not in wanted:
                    return self._remove(items, index)
                if present[key] is not wanted[key] and present[key] != wanted[key]:
                    return self.one_step_closer(items[index].value_start, present[key], wanted[key])
            key = next(key for key in wanted if key not in present)
            return self._append(start, items, f"{json.dumps(key, ensure_ascii=False)}: ", wanted[key])
        if isinstance(present, list) and isinstance(wanted, list):
            items = self._items(start)
            for index, element in enumerate(present):
                if wanted[index : index + 1] == [element]:
                    continue
                if index >= len(wanted) or wanted[index] in present[index + 1 :]:
                    return self._remove(items, index)
                return self.one_step_closer(items[index].start, element, wanted[index])
            return self._append(start, items, "", wanted[len(present)])
        end = _DECODER.raw_decode(self._plain, start)[1]
        indent = self._indent_at(start)
        kept = "".join(comment + self._newline + indent for comment in comments(self._text[start:end]))
        return self._text[:start] + kept + self._rendered(wanted, indent) + self._text[end:]

    def _items(self, start: int) -> list[_Item]:
        """Return the items of the object or array that opens at `start`."""
        items, position = [], self.next_token(start + 1)
        while self._text[position] not in "]}":
            key, value_start = None, position
            if self._text[start] == "{":
                key, key_end = _DECODER.raw_decode(self._plain, position)
                value_start = self.next_token(self.next_token(key_end) + 1)
            end = _DECODER.raw_decode(self._plain, value_start)[1]
            after = self.next_token(end)
            comma = after if self._text[after] == "," else None
            items.append(_Item(key, position, value_start, end, comma))
            position = after if comma is None else self.next_token(comma + 1)
        return items

    def _append(self, start: int, items: list[_Item], label: str, value: Any) -> str:
        text, last = self._text, items[-1] if items else None
        close = _DECODER.raw_decode(self._plain, start)[1] - 1
        if last and "\n" not in text[start : items[0].start]:
            return f"{text[: last.end]}, {label}{json.dumps(value, ensure_ascii=False)}{text[last.end :]}"
        indent = self._indent_at(items[0].start) if items else self._indent_at(start) + self._indent_unit
        # The addition goes after the comments that follow the last item, since they are about that item.
        before = text[:close].rstrip()
        after = text[len(before) :]
        addition = f"{self._newline}{indent}{label}{self._rendered(value, indent)}"
        if last is None:
            if "\n" not in text[len(before) : close]:
                after = self._newline + self._indent_at(start) + text[close:]
        elif last.comma is None:
            before = f"{before[: last.end]},{before[last.end :]}"
        else:
            addition += ","
        return before + addition + after

    def _remove(self, items: list[_Item], index: int) -> str:
        item = items[index]
        before, after = self._text[: item.start], self._text[item.end :]
        if item.comma is not None:
            after = self._text[item.end : item.comma] + self._text[item.comma + 1 :]
        elif index and (comma := items[index - 1].comma) is not None:
            before = before[:comma] + before[comma + 1 :]
        if kept := comments(self._text[item.start : item.end]):
            line_break = self._newline + self._indent_at(item.start)
            ending = "" if _END_OF_LINE.match(after) else line_break
            return before + line_break.join(kept) + ending + after.lstrip(" \t")
        # A line break must stay between a line comment and what follows the item.
        if "\n" in before[len(before.rstrip()) :] and not _END_OF_LINE.match(after):
            return before + after.lstrip(" \t")
        return before.rstrip() + after

    def _indent_at(self, position: int) -> str:
        indent = _INDENT.match(self._text, self._text.rfind("\n", 0, position) + 1)
        return indent[0] if indent else ""

    def _rendered(self, value: Any, indent: str) -> str:
        return json.dumps(value, indent=self._indent_unit, ensure_ascii=False).replace("\n", self._newline + indent)
