"""Finds what a session set out to do: its title and its goal."""

import re
from itertools import islice
from typing import NamedTuple

from logs.db.session_log import CHOSEN_TITLE, Session
from logs.view import ReadView
from recall.service.cards import english, prose
from recall.service.cards.conversation import START, Conversation, StoredMessage
from recall.service.cards.ending import conclusion_text

UNTITLED = "(untitled)"

_TITLE_CHARS = 80
_GOAL_CHARS = 300
_PROMPTS_CONSIDERED = 5
_LINES_CONSIDERED = 12
_UNINFORMATIVE_BRANCHES = {None, "", "HEAD", "main", "master", "trunk", "develop", "dev"}
_NUMBERED_PAGE = re.compile(r"https?://[^\s/]+/(?:\S*/)?([^\s/]+)/(?:-/)?(?:pull|issues|merge_requests)/(\d+)\S*")
_ABSOLUTE_PATH = re.compile(r"(?<![\w/:.])(?:~|[A-Z]:)?(?:[/\\][\w.@-]+){2,}[/\\]([\w.@-]+)")


class SessionOpening(NamedTuple):
    title: str
    goal: str | None
    request: StoredMessage | None
    """The message that the goal is quoted from."""


def title_of(view: ReadView, session: Session) -> str:
    """Return a session's title, reading its conversation only if the client gave it no good one."""
    return _client_title(session) or opening_of(Conversation(view, session)).title


def opening_of(conversation: Conversation) -> SessionOpening:
    session = conversation.session
    request = _first_request(conversation)
    if request is None:
        return SessionOpening(session.title or _title_from_outcome(conversation) or UNTITLED, None, None)
    goal = prose.joined(prose.sentences_of(_request_lines(request.text)), _GOAL_CHARS)
    return SessionOpening(_client_title(session) or _own_title(conversation, request), goal or None, request)


def request_text(prompt: str, max_chars: int) -> str:
    """Return the start of a prompt on one line, without a stock line that only introduces the rest."""
    return prose.joined(prose.sentences_of(_request_lines(prompt)), max_chars)


def _client_title(session: Session) -> str | None:
    """Return the title that the user chose, or the one that the client wrote if it says anything."""
    if not session.title or session.title_rank == CHOSEN_TITLE:
        return session.title
    return (
        session.title
        if english.specific_words(session.title) and not english.STOCK_TITLE.match(session.title)
        else None
    )


def _first_request(conversation: Conversation) -> StoredMessage | None:
    """Return the first prompt that asks for something, or the plan or summary that the session starts from."""
    first = next(conversation.following(START, "prompt", "reply", "action", "summary"), None)
    if first and first.kind == "summary":
        return first
    fallback = None
    for prompt in islice(conversation.following(START, "prompt"), _PROMPTS_CONSIDERED):
        if not (english.is_pleasantry(prompt.text) or english.is_assent(prompt.text)):
            return prompt
        fallback = fallback or prompt
    return fallback


def _own_title(conversation: Conversation, request: StoredMessage) -> str:
    title, branch = _headline(request.text), conversation.session.branch
    # A subagent's instructions are a program's words, and so alike in many sessions.
    if english.says_what(title) and not conversation.thread:
        return title
    if branch not in _UNINFORMATIVE_BRANCHES:
        return f"{prose.shortened(branch or '', _TITLE_CHARS // 2)}: {title}"
    if english.specific_words(title):
        return title
    later = (_headline(prompt.text) for prompt in conversation.following(request.end, "prompt"))
    better = next(filter(english.says_what, islice(later, _PROMPTS_CONSIDERED)), None)
    return better or _title_from_outcome(conversation) or title or UNTITLED


def _title_from_outcome(conversation: Conversation) -> str | None:
    last = next(conversation.last_messages(), None)
    title = conclusion_text(last, _TITLE_CHARS) if last and conversation.is_conclusion(last) else ""
    return title if english.says_what(title) else None


def _request_lines(text: str) -> list[prose.ProseLine]:
    """Return a request's first lines. Lines such as "Implement the following plan:" and "## Context" are left out."""
    lines = list(islice(prose.lines_of(text), _LINES_CONSIDERED))
    for number, line in enumerate(lines[:-1]):
        introduces = line.is_heading or line.text.endswith((":", "："))
        if not introduces or english.says_what(line.text):
            return lines[number:]
    return lines[-1:]


def _headline(text: str) -> str:
    """Return the first sentence of a request that says what it is about, or else its first, as a title."""
    sentences = [_as_title(sentence) for sentence in islice(prose.sentences_of(_request_lines(text)), 3)]
    return prose.shortened(next(filter(english.says_what, sentences), "".join(sentences[:1])), _TITLE_CHARS)


def _as_title(sentence: str) -> str:
    title = _ABSOLUTE_PATH.sub(r"\1", _NUMBERED_PAGE.sub(r"\1#\2", sentence[: 4 * _TITLE_CHARS]))
    if (opener := english.COURTESY.match(title) or english.PLAN_LABEL.match(title)) and opener.end() < len(title):
        title = title[opener.end()].upper() + title[opener.end() + 1 :].rstrip("? ")
    return title.rstrip(".;:,。：")
