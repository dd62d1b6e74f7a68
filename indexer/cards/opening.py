"""Finds what a session set out to do: its title and its goal."""

import re
from itertools import islice
from typing import NamedTuple

from indexer.cards import english, prose, tables
from indexer.cards.conversation import END, START, Conversation, StoredMessage
from indexer.cards.ending import conclusion_text
from indexer.cards.prompts import TITLE_CHARS, headline, request_text
from indexer.cards.tables import TurnPlace
from logs.db.session_log import CHOSEN_TITLE, Session

_UNTITLED = "(untitled)"
_GOAL_CHARS = 300
_PROMPTS_CONSIDERED = 5
_SESSIONS_OF_A_TEMPLATE = 3
_COMMAND = re.compile(r"/[\w:-]+")
_UNINFORMATIVE_BRANCHES = {"HEAD", "main", "master", "trunk", "develop", "dev"}


class SessionOpening(NamedTuple):
    title: str
    goal: str | None
    request: StoredMessage | None
    """The message that the goal is quoted from."""
    is_template: bool = False
    """Whether the title had to be set apart from those of other sessions that open with the same words."""


def opening_of(conversation: Conversation) -> SessionOpening:
    session = conversation.session
    request = _first_request(conversation)
    if request is None:
        return SessionOpening(_client_title(session) or _title_without_request(conversation), None, None)
    if own := _request_of_fork(conversation, request):
        goal = f"{request_text(own.text, _GOAL_CHARS - TITLE_CHARS)} (continuing: {headline(request.text)})"
        request = own
    else:
        goal = request_text(request.text, _GOAL_CHARS)
    if title := _client_title(session):
        return SessionOpening(title, goal or None, request)
    title = headline(request.text)
    is_template = _is_template(conversation, request, title)
    return SessionOpening(_set_apart(conversation, request, title, is_template), goal or None, request, is_template)


def _client_title(session: Session) -> str | None:
    """Return the title that the user chose, or the one that the client wrote if it says anything."""
    title = session.title
    if not title or session.title_rank == CHOSEN_TITLE:
        return title
    return title if english.specific_words(title) and not english.STOCK_TITLE.match(title) else None


def _first_request(conversation: Conversation) -> StoredMessage | None:
    """Return the first prompt that asks for something, or the summary that the session starts from."""
    first = next(conversation.following(START, "prompt", "reply", "action", "summary"), None)
    if first and first.kind == "summary":
        return first
    return _next_request(conversation, START) or next(conversation.following(START, "prompt"), None)


def _next_request(conversation: Conversation, after: TurnPlace) -> StoredMessage | None:
    for prompt in islice(conversation.following(after, "prompt"), _PROMPTS_CONSIDERED):
        if _COMMAND.fullmatch(prompt.text):
            # A command to the client, such as /model, gets no answer. One that starts a skill does.
            following = next(conversation.following(prompt.end), None)
            if following and following.kind != "prompt":
                return prompt
        elif not (english.is_pleasantry(prompt.text) or english.is_assent(prompt.text)):
            return prompt
    return None


def _request_of_fork(conversation: Conversation, first_request: StoredMessage) -> StoredMessage | None:
    """Return the first thing that a fork was asked after the history that it took over."""
    session_id = conversation.session.id
    if first_request.chunks[0].session_id == session_id:
        return None
    if (place := tables.first_own_prompt(conversation.view.db, session_id)) is None:
        return None
    request = _next_request(conversation, place._replace(seq=place.seq - 1))
    return request if request and english.says_what(request.text) else None


def _set_apart(conversation: Conversation, request: StoredMessage, title: str, is_template: bool) -> str:
    """Return the request's headline, with something to tell the session from others if that could head any."""
    branch = conversation.session.branch
    if len(english.specific_words(title)) > 1 and not is_template:
        return title
    if branch and branch not in _UNINFORMATIVE_BRANCHES:
        return f"{prose.shortened(branch, TITLE_CHARS)}: {title}"
    if english.says_what(title) and not is_template:
        return title
    later = (headline(prompt.text) for prompt in conversation.following(request.end, "prompt"))
    better = next(filter(english.says_what, islice(later, _PROMPTS_CONSIDERED)), None)
    better = better or _title_from_outcome(conversation)
    if better and better != title and english.specific_words(title):
        return f"{prose.shortened(title, TITLE_CHARS // 2)} — {better}"
    return better or title or _UNTITLED


def _is_template(conversation: Conversation, request: StoredMessage, title: str) -> bool:
    """Tell whether a title comes from words that a program or a habit puts at the start of many sessions."""
    first = request.chunks[0]
    is_from_first_line = english.specific_words(title)[:2] == english.specific_words(headline(first.subject))[:2]
    return is_from_first_line and tables.is_said_in_sessions(conversation.view.db, first, _SESSIONS_OF_A_TEMPLATE)


def _title_without_request(conversation: Conversation) -> str:
    session = conversation.session
    title = _title_from_outcome(conversation) or session.title or _UNTITLED
    if not conversation.thread:
        return title
    return (
        f"Subagent on {prose.shortened(session.branch, TITLE_CHARS)}: {title}"
        if session.branch
        else f"Subagent: {title}"
    )


def _title_from_outcome(conversation: Conversation) -> str | None:
    last = conversation.last_message(END)
    title = conclusion_text(last, TITLE_CHARS) if last and conversation.is_conclusion(last) else ""
    return title.rstrip(".") if english.says_what(title) else None
