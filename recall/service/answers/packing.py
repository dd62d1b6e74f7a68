"""Fits passages into an answer's bytes, and groups them by session."""

from collections.abc import Callable
from itertools import pairwise

from logs import origins
from logs.memory import Memory
from logs.similarity import are_alike
from logs.teammates import author_of, label_of
from recall.quoting import clip, own_subject
from recall.search.rerank.snippets import merged
from recall.search.rerank.splitting import Passage, wording_of
from recall.service.answers import render
from recall.service.answers.results import Quote, QuoteGroup

_SAME_WORDS = 0.6
_SMALLEST_QUOTE, _MOST_REFUSALS = 60, 8
_SPEAKERS = {"prompt": "user", "reply": "assistant", "action": "action", "summary": "summary", "thinking": "thought"}
_SUBAGENT_SPEAKERS = {"prompt": "task for a subagent", "reply": "subagent"}


class Packer:
    """Takes passages for as long as their text, with its headings, fits in `room` bytes."""

    def __init__(self, room: int, asked_in: str, project_path: Callable[[str], str]) -> None:
        self.room = room
        self._asked_in, self._project_path = asked_in, project_path
        self._taken: list[Passage] = []
        self._revised_by: dict[str, str] = {}

    def add_chain(self, chain: list[Passage], *, may_shorten: bool = False) -> None:
        """Take a passage with its revisions. If they do not all fit, the earliest are left out."""
        for start in range(len(chain)):
            if self._take(chain[start:]):
                return
        if may_shorten:
            self._take_start_of(chain[-1])

    def fill(self, passages: list[Passage], *, leaving: int = 0, one_each: bool = False) -> None:
        """Take those that fit and repeat no other, in order. With `one_each`, only from memories not yet quoted."""
        refusals = 0
        for passage in passages:
            if self.room - leaving < _SMALLEST_QUOTE or refusals > _MOST_REFUSALS:
                return
            if one_each and any(taken.memory.id == passage.memory.id for taken in self._taken):
                continue
            if len(passage.text) > self.room - leaving:
                refusals += 1
            elif not any(_repeats(passage, taken) for taken in self._taken):
                self._take([passage], leaving)

    def sources(self) -> list[QuoteGroup]:
        """Return the sessions, and the quotes within each, in the order in which they were taken."""
        by_memory: dict[str, list[Passage]] = {}
        for passage in self._taken:
            by_memory.setdefault(passage.memory.id, []).append(passage)
        sources: dict[tuple[str | None, str], QuoteGroup] = {}
        for memory_id, passages in by_memory.items():
            empty = self._source(passages[0].memory)
            source = sources.setdefault((empty.session_id, empty.project), empty)
            quote = _quote(passages)
            quote.revised_by = self._revised_by.get(memory_id)
            quote.revises = next((old for old, new in self._revised_by.items() if new == memory_id), None)
            source.quotes.append(quote)
        return list(sources.values())

    def _source(self, memory: Memory) -> QuoteGroup:
        return QuoteGroup(session_id=_session_of(memory), project=self._project_path(memory.project), quotes=[])

    def _take(self, chain: list[Passage], leaving: int = 0) -> bool:
        taken, cost = list(self._taken), 0
        for passage in chain:
            if not any((other.memory.id, other.start) == (passage.memory.id, passage.start) for other in taken):
                cost += self._cost(passage, taken)
                taken.append(passage)
        marks = {old.memory.id: new.memory.id for old, new in pairwise(chain) if old.memory.id not in self._revised_by}
        cost += sum(render.size_of(render.revised_mark(new), render.revises_mark(old)) for old, new in marks.items())
        if cost > self.room - leaving:
            return False
        self.room -= cost
        self._taken = taken
        self._revised_by |= marks
        return True

    def _take_start_of(self, passage: Passage) -> None:
        text, start = passage.text[passage.key_start :], passage.start + passage.key_start
        length = len(text)
        while length > 0 and not self._take([Passage.cut(passage.memory, passage.slot, start, start + length)]):
            length = text.rfind(" ", 0, length) if " " in text[1:length] else length - 10

    def _cost(self, passage: Passage, taken: list[Passage]) -> int:
        """Return the bytes that quoting a passage adds to those already taken."""
        memory = passage.memory
        siblings = [other for other in taken if other.memory.id == memory.id]
        lines = render.quote_lines(_quote([*siblings, passage]))
        if siblings:
            return render.size_of(*lines) - render.size_of(*render.quote_lines(_quote(siblings)))
        key = (_session_of(memory), memory.project)
        if all((_session_of(other.memory), other.memory.project) != key for other in taken):
            lines.append(render.source_heading(self._source(memory), self._asked_in))
        return render.size_of(*lines)


def speaker_of(memory: Memory) -> str:
    if memory.kind == "note" or origins.traits_of(memory.origin).foreign:
        return clip(label_of(memory), 120 if author_of(memory) else 60).removeprefix("a ").removeprefix("an ")
    if memory.failed:
        return "failed action"
    return (memory.thread and _SUBAGENT_SPEAKERS.get(memory.kind)) or _SPEAKERS[memory.kind]


def _repeats(passage: Passage, taken: Passage) -> bool:
    """Tell whether a passage adds nothing to one that is taken."""
    memory = passage.memory
    # One changed word can be the whole point of a note, or of a later message.
    is_later_message = memory.occurred_at > taken.memory.occurred_at and memory.kind != "action" and not memory.thread
    if memory.kind == "note" or is_later_message:
        return passage.words == taken.words and wording_of(passage.text) == wording_of(taken.text)
    return are_alike(passage.words, taken.words, _SAME_WORDS)


def _session_of(memory: Memory) -> str | None:
    return None if memory.kind == "note" else memory.session_id


def _quote(passages: list[Passage]) -> Quote:
    memory = passages[0].memory
    return Quote(
        id=memory.id,
        kind=memory.kind,
        speaker=speaker_of(memory),
        occurred_at=memory.occurred_at,
        abandoned=memory.abandoned,
        subject=own_subject(memory),
        excerpts=[memory.content[start:end].strip() for start, end in merged(passages)],
    )
