"""Steps through a session's main conversation, a message at a time, reading only the messages that it is asked for."""

import re
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby

from indexer.cards import english, tables
from indexer.cards.roles.parsing import TO_DO_HEADING, Role
from indexer.cards.roles.tables import turns_by_role
from indexer.cards.tables import TurnPlace
from logs.checkouts import relative_path
from logs.db.session_log import Session
from logs.memory import Kind, Memory, derived_id
from logs.view import ReadView

START, END = TurnPlace(-sys.maxsize, 0), TurnPlace(sys.maxsize, 0)

_SPOKEN: tuple[Kind, ...] = ("prompt", "reply", "action")
_CHUNKS_AT_EACH_END = 3
_LEADS_ON = re.compile(r"(?:[:：…]|\.\.\.)\**$")


@dataclass
class StoredMessage:
    chunks: list[Memory]
    """Of a very long message, only those at its two ends."""
    start: TurnPlace
    end: TurnPlace

    @property
    def kind(self) -> Kind:
        return self.chunks[0].kind

    @cached_property
    def text(self) -> str:
        pieces, expected = [], 0
        for chunk in self.chunks:
            number = chunk.details.get("chunk")
            pieces.append(chunk.content if number == expected else f"\n\n{chunk.content}")
            expected = number + 1 if isinstance(number, int) else 0
        return "".join(pieces).strip()


class Conversation:
    """A session's messages, without those that are forgotten, abandoned or out of the reader's reach."""

    def __init__(self, view: ReadView, session: Session) -> None:
        self.view, self.session = view, session
        self._messages: dict[int, StoredMessage] = {}

    @cached_property
    def thread(self) -> str:
        """Empty, unless all that is stored of the session is a subagent's, which then stands in for it."""
        return tables.first_thread(self.view.db, self.session.id)

    @cached_property
    def seqs_by_role(self) -> dict[Role, list[int]]:
        return turns_by_role(self.view.db, self.session.id)

    def with_role(self, role: Role) -> list[Memory]:
        """Return the turns that have a role, in any thread, oldest first."""
        seqs = self.seqs_by_role.get(role)
        turns = self.view.by_seq(seqs).values() if seqs else ()
        return sorted(turns, key=lambda turn: (turn.occurred_at, turn.seq))

    def place_of(self, turn: Memory) -> TurnPlace:
        """Return the place of a turn that has a role.

        Its `seq` does not give the order: a turn that a later release finds in a transcript is stored after the rest.
        """
        return self._places_of_roles[turn.seq][1]

    def roles_before(self, reply: StoredMessage) -> set[Role]:
        """Return the roles of the turns from a reply's prompt up to the reply, and of subagents' turns meanwhile."""
        prompt = self.prompt_of(reply)
        start, began = (prompt.end, prompt.chunks[0].occurred_at) if prompt else (START, "")

        def is_between(thread: str, place: TurnPlace, moment: str) -> bool:
            if thread == self.thread:
                return start < place <= reply.end
            return began <= moment <= reply.chunks[0].occurred_at

        between = {seq for seq, where in self._places_of_roles.items() if is_between(*where)}
        return {role for role, seqs in self.seqs_by_role.items() if not between.isdisjoint(seqs)}

    def message_at(self, place: TurnPlace) -> StoredMessage:
        """Return the message that the turn at a place is part of. It has no chunks if all are hidden."""
        return self._messages.get(place.seq) or self._read(place)

    def relative_path(self, path: str) -> str:
        return relative_path(path, self.session.project, self.session.cwd)

    def following(self, place: TurnPlace, *kinds: Kind) -> Iterator[StoredMessage]:
        """Yield the messages of these kinds after a place. The default is prompts, replies and actions."""
        return self._walk(place, kinds or _SPOKEN, after=True)

    def preceding(self, place: TurnPlace, *kinds: Kind) -> Iterator[StoredMessage]:
        """Yield the same before a place, latest first."""
        return self._walk(place, kinds or _SPOKEN, after=False)

    def end_of_exchange(self, place: TurnPlace) -> TurnPlace:
        """Return the place of the next prompt, or `END`."""
        prompt = next(self.following(place, "prompt"), None)
        return prompt.start if prompt else END

    def last_messages(self, before: TurnPlace = END) -> Iterator[StoredMessage]:
        """Yield the last message of each exchange, latest first. That is the prompt itself if nothing followed it."""
        while last := self.last_message(before):
            yield last
            if (prompt := self.prompt_of(last)) is None:
                return
            before = prompt.start

    def last_message(self, before: TurnPlace) -> StoredMessage | None:
        """Return the last message before a place that is neither a subagent's report nor a to-do list."""
        for message in self.preceding(before):
            is_to_do = message.kind == "action" and message.text.startswith(TO_DO_HEADING)
            if not is_to_do and not (message.kind == "reply" and self.is_report(message)):
                return message
        return None

    def prompt_of(self, message: StoredMessage) -> StoredMessage | None:
        """Return the prompt that opens a message's exchange."""
        return message if message.kind == "prompt" else next(self.preceding(message.start, "prompt"), None)

    def is_conclusion(self, last: StoredMessage) -> bool:
        """Tell whether the last message of an exchange concludes it, and is neither narration nor a report."""
        details = last.chunks[0].details
        if last.kind != "reply" or (details.get("interim") and not details.get("plan")) or self.is_report(last):
            return False
        return not (_LEADS_ON.search(last.text[-10:]) or english.announces_work(last.text))

    def is_report(self, reply: StoredMessage) -> bool:
        """Tell whether a reply in the main conversation is what a subagent handed back to it."""
        first = reply.chunks[0]
        if self.thread:
            return False
        # Stores before format 3 did not mark a report, but its id is derived from its text, as no other reply's is.
        id_of_report = derived_id(first.client, "reply", f"report {self.session.cwd} {reply.text} 0")
        return bool(first.thread or first.details.get("report") or first.id == id_of_report)

    @cached_property
    def _places_of_roles(self) -> dict[int, tuple[str, TurnPlace, str]]:
        seqs = [seq for each in self.seqs_by_role.values() for seq in each]
        return tables.places_of(self.view.db, self.session.id, seqs)

    def _walk(self, place: TurnPlace, kinds: Sequence[Kind], *, after: bool) -> Iterator[StoredMessage]:
        while found := tables.nearest_turn(self.view.db, self.session.id, self.thread, place, kinds, after=after):
            message = self.message_at(found)
            place = message.end if after else message.start
            if message.chunks:
                yield message

    def _read(self, place: TurnPlace) -> StoredMessage:
        # The chunks of a message share a position.
        neighbours = tables.turns_at(self.view.db, self.session.id, self.thread, place.position)
        runs = groupby(neighbours, lambda turn: turn if turn[1] == "action" else turn[1])
        seqs = next(run for run in ([seq for seq, _ in turns] for _, turns in runs) if place.seq in run)
        wanted = [seq for seq in seqs if seq not in self.view.hidden_seqs]
        del wanted[_CHUNKS_AT_EACH_END:-_CHUNKS_AT_EACH_END]
        stored = self.view.by_seq(wanted)
        chunks = [stored[seq] for seq in wanted if seq in stored]
        message = StoredMessage(chunks, place._replace(seq=seqs[0]), place._replace(seq=seqs[-1]))
        self._messages[seqs[0]] = self._messages[seqs[-1]] = message
        return message
