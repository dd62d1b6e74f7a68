"""Turns a message in Markdown into sentences that can be quoted on one line."""

import re
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import msgspec

_LINE_CHARS = 2000
_CODE_CHARS = 80
_MARKER = re.compile(r"(#{1,6}) +|(?:[-*+•]|\d{1,3}[.)]) +|> *")
_LINK = re.compile(r"!?\[([^\[\]\n]{1,200})\]\([^()\n]{1,500}\)")
_EMPHASIS = re.compile(r"(?<![^ (])\*([\w\"][^*`]{0,200}(?<! ))\*(?![^ .,:;)])")
# Rules, also those of tables, and the lines by which a reply gives orders to its client.
_NOT_PROSE = re.compile(r"[-=*_ |:]+$|::[a-z-]+\{|</?[\w-]+>$")
_BETWEEN_SENTENCES = re.compile(r"(?<=[.!?])(?<!\b\w\.\w\.)(?<!\bvs\.)(?<!^\d\.) +|(?<=[。！？])")
_PUNCTUATION = (".", "!", "?", ":", ";", ",", "。", "！", "？", "：", "…")


class ProseLine(NamedTuple):
    text: str
    is_heading: bool = False
    is_item: bool = False
    is_code: bool = False

    def punctuated(self) -> str:
        """Return the text with an ending that keeps it apart from the next line's."""
        if self.text.endswith(_PUNCTUATION):
            return self.text
        return self.text + (":" if self.is_heading else ";")


def lines_of(text: str, having: str = "") -> Iterator[ProseLine]:
    """Yield a text's lines without their markup. A block of code gives only its first line, and a table its rows.

    Lines of prose that lack the text `having` are passed over.
    """
    code: list[str] | None = None
    for line in filter(None, map(str.strip, _text_of_json(text).splitlines())):
        if line.startswith(("```", "~~~")) and line.count(line[:3]) == 1:
            if code:
                yield _code_line(code)
            code = [] if code is None else None
        elif code is not None:
            code.append(line)
        elif having in line and not _NOT_PROSE.match(line) and (plain := _plain(line[:_LINE_CHARS])).text:
            yield plain
    if code:
        yield _code_line(code)


def sentences_of(lines: Iterable[ProseLine]) -> Iterator[str]:
    for line in lines:
        text = line.punctuated()
        yield from [text] if line.is_code else filter(None, _BETWEEN_SENTENCES.split(text))


def is_question(sentence: str) -> bool:
    return sentence.endswith(("?", "？", "؟"))


def joined(sentences: Iterable[str], max_chars: int) -> str:
    """Return as many of the sentences as fit. The next is cut to fit only if they fill less than half."""
    taken: list[str] = []
    room = max_chars
    for sentence in sentences:
        if len(sentence) > room:
            # A heading or a lead-in says nothing without what follows it.
            if room > max_chars // 2 or (taken[-1].endswith(":") and room > 40):
                taken.append(shortened(sentence, room))
            break
        taken.append(sentence)
        room -= len(sentence) + 1
    while len(taken) > 1 and taken[-1].endswith(":"):
        taken.pop()
    return " ".join(taken).rstrip(";:,")


def opening_of(text: str, max_chars: int) -> str:
    """Return the first sentences of a message, on one line."""
    return joined(sentences_of(lines_of(text)), max_chars)


def shortened(text: str, max_chars: int) -> str:
    """Return the text, or its start and an ellipsis. The cut falls between words if it can."""
    if len(text) <= max_chars:
        return text
    start = text[: max_chars - 1]
    return (start.rpartition(" ")[0] if " " in start[-20:] else start).rstrip(" ,;:") + "…"


def _code_line(lines: list[str]) -> ProseLine:
    first = shortened(" ".join(lines[0][:_LINE_CHARS].split()), _CODE_CHARS)
    return ProseLine(f"`{first}`" + (" …" if lines[1:] else ""), is_code=True)


def _plain(line: str) -> ProseLine:
    if line.startswith("|"):
        line = "- " + ", ".join(filter(None, map(str.strip, line.split("|"))))
    marker = _MARKER.match(line)
    text = line[marker.end() :] if marker else line
    is_bold = text.startswith("**") and text.find("**", 2) == len(text) - 2
    is_heading = bool(marker[1]) if marker else is_bold
    text = " ".join((_LINK.sub(r"\1", text) if "](" in text else text).replace("**", "").split())
    if is_heading and (number := _MARKER.match(text)):
        text = text[number.end() :]
    if "*" in text:
        text = _EMPHASIS.sub(r"\1", text)
    return ProseLine(text, is_heading, is_item=bool(marker) and not is_heading)


def _text_of_json(text: str) -> str:
    """Return the strings of an answer that is a JSON object, its longest first, and any other text as it is."""
    if not text.startswith("{"):
        return text
    try:
        fields = msgspec.json.decode(text, type=dict[str, Any])
    except (ValueError, RecursionError):
        return text
    listed = [entry for value in fields.values() if isinstance(value, list) for entry in value]
    first_fields = [next(iter(entry.values()), None) if isinstance(entry, dict) else entry for entry in listed]
    own = sorted((value for value in fields.values() if isinstance(value, str)), key=len, reverse=True)
    return "\n".join([*own, *(value for value in first_fields if isinstance(value, str))]) or text
