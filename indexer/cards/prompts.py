"""Shortens a prompt to what it asks for."""

import re
from itertools import islice

from indexer.cards import english, prose

TITLE_CHARS = 80

_LINES_CONSIDERED = 12
_SENTENCES_CONSIDERED = 3
_SAME_START_CHARS = 20
_LEADING_ELEMENT = re.compile(r"<([a-z][\w-]*)[^<>\n]*>.*?</\1>\s*", re.DOTALL)
_NUMBERED_PAGE = re.compile(r"https?://[^\s/]+/(?:\S*/)?([^\s/]+)/(?:-/)?(?:pull|issues|merge_requests)/(\d+)\S*")
_ABSOLUTE_PATH = re.compile(r"(?<![\w/:.])(?:~|[A-Z]:)?(?:[/\\][\w.@-]+){2,}[/\\]([\w.@-]+)")


def request_text(prompt: str, max_chars: int) -> str:
    """Return the start of a prompt on one line. If it ends with a question after pasted text, that is added."""
    lines = _request_lines(prompt)
    start = prose.joined(prose.sentences_of(lines), max_chars)
    closing = " ".join(prompt.rpartition("\n")[2].split())
    is_request = prose.is_question(closing) or english.COURTESY.match(closing)
    if not is_request or "\n" not in prompt or len(closing) > max_chars or closing[:_SAME_START_CHARS] in start:
        return start
    closing = prose.shortened(closing, max_chars // 2)
    return f"{prose.joined(prose.sentences_of(lines), max_chars - len(closing) - 3).removesuffix('…')} … {closing}"


def headline(prompt: str) -> str:
    """Return the first sentence of a prompt that says what it is about, or else its first, as a title."""
    lines = _request_lines(prompt)
    sentences = prose.sentences_of([line for line in lines if not line.is_code] or lines)
    titles = [_as_title(sentence) for sentence in islice(sentences, _SENTENCES_CONSIDERED)]
    return prose.shortened(next(filter(english.says_what, titles), "".join(titles[:1])), TITLE_CHARS)


def _request_lines(text: str) -> list[prose.ProseLine]:
    """Return a request's first lines. Lines such as "Implement the following plan:" and "## Context" are left out."""
    # Programs that drive a client put their own instructions before the user's words, in an element.
    while (element := _LEADING_ELEMENT.match(text)) and element.end() < len(text):
        text = text[element.end() :]
    lines = list(islice(prose.lines_of(text), _LINES_CONSIDERED))
    for number, line in enumerate(lines[:-1]):
        introduces = line.is_heading or line.text.endswith((":", "："))
        if not introduces or english.says_what(line.text):
            return [line, *(later for later in lines[number + 1 :] if not _is_stock_heading(later))]
    return lines[-1:]


def _is_stock_heading(line: prose.ProseLine) -> bool:
    return line.is_heading and not english.specific_words(line.text)


def _as_title(sentence: str) -> str:
    title = _ABSOLUTE_PATH.sub(r"\1", _NUMBERED_PAGE.sub(r"\1#\2", sentence[: 4 * TITLE_CHARS]))
    if (opener := english.COURTESY.match(title) or english.PLAN_LABEL.match(title)) and opener.end() < len(title):
        title = title[opener.end()].upper() + title[opener.end() + 1 :].rstrip("? ")
    return title.rstrip(".;:,。：")
