"""Turns a message in Markdown into sentences that can be quoted on one line."""

import re
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import msgspec

_LINE_CHARS = 2000
_MARKER = re.compile(r"(#{1,6}) +|(?:[-*+•]|\d{1,3}[.)]) +|> *")
_LINK = re.compile(r"!?\[([^\[\]\n]{1,200})\]\([^()\n]{1,500}\)")
# Rules, the rows of tables, and the lines by which a reply gives orders to its client.
_NOT_PROSE = re.compile(r"[-=*_ ]+$|\||::[a-z-]+\{|</?[\w-]+>$")
_BETWEEN_SENTENCES = re.compile(r"(?<=[.!?])(?<!\b\w\.\w\.)(?<!\bvs\.) +|(?<=[。！？])")
_PUNCTUATION = (".", "!", "?", ":", ";", ",", "。", "！", "？", "：", "…")


class ProseLine(NamedTuple):
    text: str
    is_heading: bool = False
    is_item: bool = False

    def punctuated(self) -> str:
        """Return the text with an ending that keeps it apart from the next line's."""
        if self.text.endswith(_PUNCTUATION):
            return self.text
        return self.text + (":" if self.is_heading else ";")


def lines_of(text: str) -> Iterator[ProseLine]:
    """Yield a text's lines without their markup. Code is left out, unless the text has nothing else."""
    has_prose = in_code = False
    lines = [stripped[:_LINE_CHARS] for line in _text_of_json(text).splitlines() if (stripped := line.strip())]
    for line in lines:
        if line.startswith(("```", "~~~")):
            in_code = not in_code
        elif not in_code and not _NOT_PROSE.match(line) and (plain := _plain(line)).text:
            has_prose = True
            yield plain
    if not has_prose:
        yield from (ProseLine(line) for line in lines if not line.startswith(("```", "~~~")))


def sentences_of(lines: Iterable[ProseLine]) -> Iterator[str]:
    for line in lines:
        yield from filter(None, _BETWEEN_SENTENCES.split(line.punctuated()))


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


def _plain(line: str) -> ProseLine:
    marker = _MARKER.match(line)
    text = line[marker.end() :] if marker else line
    is_bold = text.startswith("**") and text.find("**", 2) == len(text) - 2
    is_heading = bool(marker[1]) if marker else is_bold
    text = " ".join((_LINK.sub(r"\1", text) if "](" in text else text).replace("**", "").split())
    return ProseLine(text, is_heading, is_item=bool(marker) and not is_heading)


def _text_of_json(text: str) -> str:
    """Return the strings of an answer that is a JSON object, outer ones first, and any other text as it is."""
    if not text.startswith("{"):
        return text
    try:
        fields = msgspec.json.decode(text, type=dict[str, Any])
    except (ValueError, RecursionError):
        return text
    listed = [entry for value in fields.values() if isinstance(value, list) for entry in value]
    first_fields = [next(iter(entry.values()), None) if isinstance(entry, dict) else entry for entry in listed]
    return "\n".join(value for value in (*fields.values(), *first_fields) if isinstance(value, str)) or text
