"""The two short views of a session: its outline, and its prompts alone. Both leave out what was abandoned."""

from collections.abc import Iterator

from indexer.cards import prose, tables
from indexer.cards.conversation import Conversation
from indexer.cards.tables import TurnPlace, TurnRow
from recall.service.messages import Turn
from recall.service.turns import SessionTurns

_MESSAGE_CHARS = 300
_FILES_PER_PROMPT = 5


class PromptTurns(SessionTurns):
    """What the user said in the main conversation, whole."""

    name = "prompts"

    def __init__(self, conversation: Conversation) -> None:
        seqs = [row.seq for row in _visible_rows(conversation) if row.kind == "prompt"]
        super().__init__(conversation.view, conversation.session.id, seqs)


class OutlineTurns(SessionTurns):
    """The start of each prompt with a count of what was done, and the start of the last reply to it."""

    name = "outline"

    def __init__(self, conversation: Conversation) -> None:
        self._conversation = conversation
        self._places: dict[int, TurnPlace] = {}
        self._actions: dict[int, list[TurnRow]] = {}
        for exchange in _exchanges(_visible_rows(conversation)):
            self._actions[exchange[0].seq] = [row for row in exchange if row.kind == "action"]
            for row in _outlined(conversation, exchange):
                self._places[row.seq] = TurnPlace(row.position, row.seq)
        super().__init__(conversation.view, conversation.session.id, list(self._places))

    def _read(self, seq: int) -> Turn:
        conversation = self._conversation
        message = conversation.message_at(self._places[seq])
        first, actions = message.chunks[0], self._actions.get(seq, [])
        is_short = len(message.text) <= _MESSAGE_CHARS
        files = dict.fromkeys(conversation.relative_path(row.file) for row in actions if row.file)
        turn = Turn(
            first.id,
            first.kind,
            first.occurred_at,
            message.text if is_short else prose.opening_of(message.text, _MESSAGE_CHARS),
            subagent=first.thread,
            shortened=not is_short,
            actions=len(actions),
            failures=sum(row.failed for row in actions),
            files=list(files)[:_FILES_PER_PROMPT],
        )
        if message.kind == "reply":
            after = next(conversation.following(message.end), None)
            turn.interim = bool(after and after.kind == "action") or not conversation.is_conclusion(message)
        return turn


def _visible_rows(conversation: Conversation) -> list[TurnRow]:
    view, session_id = conversation.view, conversation.session.id
    visible = set(view.turn_order(session_id))
    return [row for row in tables.thread_rows(view.db, session_id, conversation.thread) if row.seq in visible]


def _exchanges(rows: list[TurnRow]) -> Iterator[list[TurnRow]]:
    """Yield each prompt with the turns up to the next. The chunks of a prompt share a position."""
    start = 0
    for index, row in enumerate(rows):
        if index and row.kind == "prompt" and (rows[start].kind, rows[start].position) != ("prompt", row.position):
            yield rows[start:index]
            start = index
    if rows:
        yield rows[start:]


def _outlined(conversation: Conversation, exchange: list[TurnRow]) -> list[TurnRow]:
    """Return the first chunk of an exchange's prompt, of its summaries and of its last reply, in order.

    A subagent's report is not the assistant's reply.
    """
    replies = (TurnPlace(row.position, row.seq) for row in reversed(exchange) if row.kind == "reply")
    own = (place.position for place in replies if not conversation.is_report(conversation.message_at(place)))
    last_reply = next(own, None)
    first_chunks: dict[tuple[str, int], TurnRow] = {}
    for row in exchange:
        if row.kind in ("prompt", "summary") or (row.kind, row.position) == ("reply", last_reply):
            first_chunks.setdefault((row.kind, row.position), row)
    return list(first_chunks.values())
