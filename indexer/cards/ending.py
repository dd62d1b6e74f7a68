"""Finds how a session ended: its outcome, and what was left unfinished."""

from collections.abc import Iterator
from itertools import chain, dropwhile, islice, takewhile
from typing import NamedTuple

from indexer.cards import english, prose
from indexer.cards.conversation import END, Conversation, StoredMessage
from indexer.cards.open_points import closing_proposal, is_proposal, open_points_of, open_to_do_items
from indexer.cards.prompts import request_text
from indexer.cards.tables import TurnPlace

_OUTCOME_CHARS = 400
_WRAP_UP_CHARS = 200
_UNFINISHED_CHARS = 400
_REQUEST_CHARS = 160
_COMMAND_CHARS = 100
_EXCHANGES_CONSIDERED = 12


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
    exchanges = chain([last], last_messages)
    unconcluded: list[StoredMessage] = []
    while (conclusion := next(exchanges, None)) and not conversation.is_conclusion(conclusion):
        unconcluded.append(conclusion)
    outcome: str | None = None
    if conclusion:
        answered = (message for message in exchanges if message.kind != "prompt")
        outcome, open_points = _concluded(conversation, conclusion, takewhile(conversation.is_conclusion, answered))
    recap = _recap(conversation, last, before)
    if unconcluded:
        outcome = prose.joined(recap, _OUTCOME_CHARS) or (outcome and f"Earlier: {outcome}")
        open_points = _cut_off(conversation, unconcluded)
    elif not open_points:
        open_points = list(filter(english.NEXT_STEP.match, recap))
    return SessionEnding(outcome or None, _unfinished(conversation, open_points, before), conclusion)


def conclusion_text(reply: StoredMessage, max_chars: int) -> str:
    """Return the start of a reply, without the next steps, questions and offers that it may close with."""
    lines = takewhile(lambda line: not english.OPEN_HEADING.match(line.punctuated()), prose.lines_of(reply.text))
    sentences = prose.sentences_of(lines)
    statements = (each for each in sentences if not is_proposal(each) and not english.FILLER.fullmatch(each))
    return prose.joined(statements, max_chars) or prose.opening_of(reply.text, max_chars)


def request_behind(conversation: Conversation, prompt: StoredMessage, max_chars: int) -> str:
    """Return what a prompt asks. For "yes" or "go on", that is the question or the request that it follows."""
    text = request_text(prompt.text, max_chars)
    is_assent = english.is_assent(prompt.text)
    if not (is_assent or english.AGREEMENT.match(text)) or len(text) > max_chars // 2:
        return text
    before = next(conversation.preceding(prompt.start), None)
    context = closing_proposal(before.text) if before and before.kind == "reply" else None
    if is_assent and not context:
        earlier = (message.text for message in islice(conversation.preceding(prompt.start, "prompt"), 3))
        context = next(filter(english.says_what, earlier), None)
    return f"{text} (after: {request_text(context, max(max_chars - len(text), 40))})" if context else text


def _asks_for_nothing(last: StoredMessage) -> bool:
    """Tell whether an exchange is only a prompt that expects no answer, such as "thanks" or a command to the client."""
    if last.kind != "prompt":
        return False
    is_command = last.text.startswith("! ") or (last.text.startswith("/") and len(last.text.split()) < 3)
    return is_command or english.is_pleasantry(last.text)


def _concluded(
    conversation: Conversation, conclusion: StoredMessage, earlier: Iterator[StoredMessage]
) -> tuple[str, list[str]]:
    """Return the outcome and the open points that a conclusion gives. `earlier` has those just before it."""
    open_points = open_points_of(conclusion.text)
    if (work := _work_before(conversation, conclusion, earlier)) is None:
        return conclusion_text(conclusion, _OUTCOME_CHARS), open_points
    last_words = conclusion_text(conclusion, _WRAP_UP_CHARS)
    outcome = prose.ProseLine(conclusion_text(work, _OUTCOME_CHARS - len(last_words))).punctuated()
    return f"{outcome} Then: {last_words}", open_points or list(filter(_outlasts_wrap_up, open_points_of(work.text)))


def _work_before(
    conversation: Conversation, conclusion: StoredMessage, earlier: Iterator[StoredMessage]
) -> StoredMessage | None:
    """Return the reply that says what was done, if the conclusion is only "Committed" or a short answer after that."""
    is_wrap_up, is_short = _is_wrap_up(conversation, conclusion), len(conclusion.text) <= _OUTCOME_CHARS
    if "edit" in conversation.roles_before(conclusion) or not (is_wrap_up or is_short):
        return None
    candidates = list(islice((reply for reply in earlier if not _is_wrap_up(conversation, reply)), 2))
    with_edits = (reply for reply in candidates if "edit" in conversation.roles_before(reply))
    # A long wrap-up says more than an earlier reply that changed nothing, which may be an aside.
    return next(with_edits, candidates[0] if candidates and is_wrap_up and is_short else None)


def _is_wrap_up(conversation: Conversation, reply: StoredMessage) -> bool:
    """Tell whether an exchange changed no file, and only committed earlier work or briefly answered "thanks"."""
    roles, prompt = conversation.roles_before(reply), conversation.prompt_of(reply)
    if prompt is None or "edit" in roles:
        return False
    is_small_talk = not english.says_what(prompt.text) and len(reply.text) <= _OUTCOME_CHARS
    return is_small_talk or bool(roles & {"commit", "pull request"})


def _recap(conversation: Conversation, last: StoredMessage, before: TurnPlace) -> list[str]:
    """Return the sentences of the client's own account of where the work stands, if it follows the last message."""
    summary = next(conversation.following(last.end, "summary"), None)
    if summary and summary.start < before and summary.chunks[0].details.get("recap"):
        return list(prose.sentences_of(prose.lines_of(summary.text)))
    return []


def _unfinished(conversation: Conversation, open_points: list[str], before: TurnPlace) -> str | None:
    items = [prose.ProseLine(item).punctuated() for item in open_to_do_items(conversation, before)]
    return prose.joined([*open_points, *(["To do:", *items] if items else [])], _UNFINISHED_CHARS) or None


def _outlasts_wrap_up(point: str) -> bool:
    """Tell whether an open point is one that committing the work does not settle."""
    return not prose.is_question(point) and "commit" not in point and "push" not in point


def _cut_off(conversation: Conversation, last_messages: list[StoredMessage]) -> list[str]:
    """Return the sentences for the exchanges, latest first, that were cut off or are still going on.

    A user who steers the work without waiting makes several. The first then says what the work is.
    """
    last = last_messages[0]
    prompts = [prompt for prompt in map(conversation.prompt_of, last_messages) if prompt]
    points = [
        f"Not concluded: {request_behind(conversation, prompts[-1], _REQUEST_CHARS)}" if prompts else "Not concluded"
    ]
    if len(prompts) > 1 and english.says_what(prompts[0].text):
        points.append(f"Then: {request_text(prompts[0].text, _REQUEST_CHARS)}")
    if last.chunks[0].failed:
        command = last.text.partition("\n")[0]
        points.append(f"The last action failed: {prose.shortened(command, _COMMAND_CHARS)}")
    return [prose.ProseLine(point).punctuated() for point in points]
