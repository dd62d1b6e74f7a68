"""Finds how a session ended: its outcome, and what was left unfinished."""

from collections.abc import Iterator
from itertools import chain, dropwhile, islice
from typing import NamedTuple

from indexer.cards.roles import to_do_items
from indexer.cards.tables import TurnPlace
from recall.service.cards import english, prose
from recall.service.cards.conversation import END, Conversation, StoredMessage

_OUTCOME_CHARS = 400
_WRAP_UP_CHARS = 200
_UNFINISHED_CHARS = 400
_REQUEST_CHARS = 160
_COMMAND_CHARS = 100
_EXCHANGES_CONSIDERED = 12
_UNCHECKED = "[ ] "


class SessionEnding(NamedTuple):
    outcome: str | None
    unfinished: str | None
    conclusion: StoredMessage | None
    """The last reply that the outcome quotes."""


def ending_of(conversation: Conversation, before: TurnPlace = END) -> SessionEnding:
    """Return how the conversation stood at its end, or before a place."""
    considered = islice(conversation.last_messages(before), _EXCHANGES_CONSIDERED)
    last_messages = dropwhile(_asks_for_nothing, considered)
    if (last := next(last_messages, None)) is None:
        return SessionEnding(None, None, None)
    conclusions = filter(conversation.is_conclusion, chain([last], last_messages))
    conclusion = next(conclusions, None)
    outcome, open_points = None, []
    if conclusion:
        outcome = conclusion_text(conclusion, _OUTCOME_CHARS)
        open_points = _open_points(conclusion)
        # "Committed as 1a2b3c4" is how it ended, but the reply before it says what was done.
        if _is_wrap_up(conversation, conclusion, outcome) and (work := _last_work(conversation, conclusions)):
            outcome = f"{conclusion_text(work, _OUTCOME_CHARS - len(outcome))} Then: {outcome}"
            open_points = open_points or list(filter(_outlasts_wrap_up, _open_points(work)))
    if conclusion is not last:
        open_points = _interruption(conversation, last)
    unfinished = prose.joined([*open_points, *_to_do_sentences(conversation)], _UNFINISHED_CHARS)
    return SessionEnding(outcome or None, unfinished or None, conclusion)


def conclusion_text(reply: StoredMessage, max_chars: int) -> str:
    """Return the start of a reply, without the questions and offers that it may close with."""
    sentences = prose.sentences_of(prose.lines_of(reply.text))
    first = list(islice(sentences, 1))
    return prose.joined(chain(first, (sentence for sentence in sentences if not _is_proposal(sentence))), max_chars)


def request_behind(conversation: Conversation, prompt: StoredMessage, max_chars: int) -> str:
    """Return what a prompt asks. For "yes" or "go on", that is the question or the request that it follows."""
    text = prose.opening_of(prompt.text, max_chars)
    if not english.is_assent(prompt.text):
        return text
    before = next(conversation.preceding(prompt.start), None)
    question = _closing_proposal(before) if before and before.kind == "reply" else None
    earlier = (message.text for message in islice(conversation.preceding(prompt.start, "prompt"), 3))
    context = question or next(filter(english.says_what, earlier), None)
    return f"{text} (after: {prose.opening_of(context, max(max_chars - len(text), 40))})" if context else text


def _asks_for_nothing(last: StoredMessage) -> bool:
    """Tell whether an exchange is only a prompt that expects no answer, such as "thanks" or a command to the client."""
    if last.kind != "prompt":
        return False
    is_command = last.text.startswith("! ") or (last.text.startswith("/") and len(last.text.split()) < 3)
    return is_command or english.is_pleasantry(last.text)


def _is_wrap_up(conversation: Conversation, reply: StoredMessage, text: str) -> bool:
    """Tell whether a conclusion is the brief answer to a prompt such as "commit it" or "thanks"."""
    prompt = conversation.prompt_of(reply) if len(text) <= _WRAP_UP_CHARS else None
    return prompt is not None and not english.says_what(prompt.text)


def _last_work(conversation: Conversation, conclusions: Iterator[StoredMessage]) -> StoredMessage | None:
    for reply in conclusions:
        if not _is_wrap_up(conversation, reply, conclusion_text(reply, _OUTCOME_CHARS)):
            return reply
    return None


def _outlasts_wrap_up(point: str) -> bool:
    """Tell whether an open point is one that committing the work does not settle."""
    return not prose.is_question(point) and "commit" not in point and "push" not in point


def _interruption(conversation: Conversation, last: StoredMessage) -> list[str]:
    """Return the sentences for an exchange that has no conclusion, because it was cut off or is still going on."""
    prompt = conversation.prompt_of(last)
    points = [f"Not concluded: {request_behind(conversation, prompt, _REQUEST_CHARS)}" if prompt else "Not concluded"]
    if last.chunks[0].failed:
        points.append(f"The last action failed: {prose.shortened(last.text.splitlines()[0], _COMMAND_CHARS)}")
    return [prose.ProseLine(point).punctuated() for point in points]


def _open_points(reply: StoredMessage) -> list[str]:
    """Return what a conclusion says is still to do, and the question that it closes with."""
    points: list[str] = []
    is_listing = False
    for line in prose.lines_of(reply.text):
        text = line.punctuated()
        if label := english.OPEN_HEADING.match(text):
            is_listing = label.end() == len(text)
            points.append(text)
        elif is_listing and (line.is_item or english.OPEN_HEADING.fullmatch(points[-1])):
            points.append(text)
        else:
            is_listing = False
            if line.is_item and text.startswith(_UNCHECKED):
                points.append(text.removeprefix(_UNCHECKED))
            elif english.OPEN_STATEMENT.search(text):
                points += filter(english.OPEN_STATEMENT.search, prose.sentences_of([line]))
    question = _closing_proposal(reply)
    if question and prose.is_question(question) and not any(question in point for point in points):
        points.append(question)
    return points


def _closing_proposal(reply: StoredMessage) -> str | None:
    """Return the question or offer in a reply's last line."""
    last_line = prose.lines_of(reply.text.rpartition("\n")[2])
    return next(filter(_is_proposal, prose.sentences_of(last_line)), None)


def _is_proposal(sentence: str) -> bool:
    return prose.is_question(sentence) or english.OFFER.match(sentence) is not None


def _to_do_sentences(conversation: Conversation) -> list[str]:
    items = open_to_do_items(conversation)
    return ["To do:", *(prose.ProseLine(item).punctuated() for item in items)] if items else []


def open_to_do_items(conversation: Conversation) -> list[str]:
    """Return the items that are open in the assistant's latest to-do list."""
    latest: dict[str, str] = {}
    done: set[str] = set()
    for turn in conversation.with_role("to do"):
        if turn.thread != conversation.thread or not (items := to_do_items(turn.kind, turn.content)):
            continue
        if not items[0].number:
            latest, done = {}, set()
        for item in items:
            key = item.number or item.text
            latest[key] = item.text or latest.get(key, "")
            if item.is_done:
                done.add(key)
            else:
                done.discard(key)
    return [text for key, text in latest.items() if text and key not in done]
