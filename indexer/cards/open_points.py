"""Finds what is still to do, in a reply and in the assistant's to-do list."""

from itertools import islice

from indexer.cards import english, prose
from indexer.cards.conversation import END, Conversation
from indexer.cards.roles.parsing import to_do_items
from indexer.cards.tables import TurnPlace

_UNCHECKED = "[ ] "
_PROMPTS_UNTIL_STALE = 4


def open_points_of(reply: str) -> list[str]:
    """Return what a conclusion says is still to do, and the question that it closes with."""
    points: list[str] = []
    is_listing = False
    for line in prose.lines_of(reply):
        text = line.punctuated()
        if label := english.OPEN_HEADING.match(text):
            is_listing = label.end() == len(text)
            points.append(text)
        elif is_listing and (line.is_item or english.OPEN_HEADING.fullmatch(points[-1])):
            points.append(text)
        else:
            is_listing = False
            if line.is_item and text.startswith(_UNCHECKED):
                item = text.removeprefix(_UNCHECKED)
                points.append(item if points else f"To do: {item}")
            elif not line.is_code and english.OPEN_STATEMENT.search(text):
                points += filter(english.OPEN_STATEMENT.search, prose.sentences_of([line]))
    question = closing_proposal(reply)
    if question and prose.is_question(question) and not any(question in point for point in points):
        points.append(question)
    return points


def closing_proposal(reply: str) -> str | None:
    """Return the question or offer in a reply's last line. "Want me to?" comes with the sentence before it."""
    sentences = list(prose.sentences_of(prose.lines_of(reply.rpartition("\n")[2])))
    for number, sentence in enumerate(sentences):
        if is_proposal(sentence):
            needs_context = number and not english.specific_words(sentence)
            return f"{sentences[number - 1]} {sentence}" if needs_context else sentence
    return None


def is_proposal(sentence: str) -> bool:
    return prose.is_question(sentence) or english.OFFER.match(sentence) is not None


def open_to_do_items(conversation: Conversation, before: TurnPlace = END) -> list[str]:
    """Return the open items of the assistant's latest to-do list, unless the conversation has moved on from it."""
    turns = [turn for turn in conversation.with_role("to do") if turn.thread == conversation.thread]
    turns = sorted((turn for turn in turns if conversation.place_of(turn) < before), key=conversation.place_of)
    if not turns:
        return []
    prompts = islice(conversation.preceding(before, "prompt"), _PROMPTS_UNTIL_STALE)
    if sum(prompt.start > conversation.place_of(turns[-1]) for prompt in prompts) == _PROMPTS_UNTIL_STALE:
        return []
    latest: dict[str, str] = {}
    done: set[str] = set()
    for items in filter(None, (to_do_items(turn.kind, turn.content) for turn in turns)):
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
