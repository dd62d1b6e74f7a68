"""Reads transcripts in which what was written can change: rewritten JSON, op logs and databases.

A source gives the session as it now stands, as a list of messages. The cursor is the list of the messages that have
been read, as digests of their ids, and a message's offset is its place in that list.
"""

import base64
import hashlib
from abc import abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from itertools import groupby
from typing import NamedTuple

from indexer.transcripts.events import Abandoned, Event, Said, Titled, Where
from indexer.transcripts.source import (
    BAD_SHAPE,
    SET_ASIDE,
    SHAPE_ERRORS,
    TOO_DEEP,
    Source,
    Transcript,
    TranscriptReader,
    understood,
)
from logs.db.processed_log import Progress

_DIGEST_CHARS = 8
_BYTES_PER_EVENT = 2000


class Unfinished(Exception):
    """Raised by a message's `events` while the client is still writing it. Reading stops there, and resumes later."""


class ChatMessage(NamedTuple):
    """A part of a session that is stored as a whole, and whose later changes are not seen."""

    id: str
    """It must never change, and must differ for every other message of the transcript."""
    events: Callable[[], Iterable[Event]]
    """Called only if the message is new. If it raises for a wrong shape, the message is counted and skipped."""
    is_undone: bool = False


class Chat(NamedTuple):
    """A session as it now stands."""

    where: Where
    messages: Sequence[ChatMessage]
    title: str = ""
    is_title_chosen_by_user: bool = False
    drops_undone: bool = False
    """Whether the client removes a message only when the user undoes it."""
    other_folders: Sequence[str] = ()
    """As in `TranscriptReader`."""


class ChatSource(Source):
    """A client whose transcripts are read as a `Chat`."""

    @abstractmethod
    def chat(self, transcript: Transcript) -> AbstractContextManager[Chat]:
        """Give a transcript's session. The messages' `events` are called before the context ends."""

    @contextmanager
    def open(self, transcript: Transcript, progress: Progress) -> Iterator[TranscriptReader]:
        yield ChatReader(transcript, self, progress)

    def launch_folder(self, transcript: Transcript) -> str | None:
        with understood(transcript.path), self.chat(transcript) as chat:
            return chat.where.cwd or None


class ChatReader(TranscriptReader):
    def __init__(self, transcript: Transcript, source: ChatSource, progress: Progress) -> None:
        self._transcript, self._source, self._progress = transcript, source, progress
        self.labels = {}

    def events(self, budget_bytes: int, begin: Callable[[int], bool]) -> Iterator[tuple[int, Event]]:
        # All is fetched first, so that the client's database is closed before the slow work of redaction.
        with understood(self._transcript.path), self._source.chat(self._transcript) as chat:
            fetched = list(self._fetch(chat, budget_bytes, begin))
        for offset, event in fetched:
            begin(offset)
            yield offset, event

    def _fetch(self, chat: Chat, budget_bytes: int, begin: Callable[[int], bool]) -> Iterator[tuple[int, Event]]:
        progress = self._progress
        self.labels["launched_in"], self.other_folders = chat.where.cwd, chat.other_folders
        present = {_digest(message.id): message for message in chat.messages}
        known = [progress.messages[n : n + _DIGEST_CHARS] for n in range(0, len(progress.messages), _DIGEST_CHARS)]
        is_known = set(known).__contains__
        order = known + [digest for digest in present if not is_known(digest)]
        while progress.offset < len(order) and budget_bytes > 0:
            try:
                message = present.get(order[progress.offset])
                events = [] if message is None else _events_of(message) if begin(progress.offset) else [SET_ASIDE]
            except Unfinished:
                self.is_waiting = True
                break
            budget_bytes -= sum(len(e.text) if isinstance(e, Said) else _BYTES_PER_EVENT for e in events)
            yield from ((progress.offset, event) for event in events)
            progress.offset += 1
        progress.messages = "".join(order[: max(len(known), progress.offset)])
        yield from ((progress.offset, mark) for mark in self._marks(chat, [present.get(digest) for digest in order]))
        self.at_end = self.is_waiting or progress.offset == len(order)
        if self.at_end and chat.title and progress.offset:
            yield progress.offset, Titled(chat.where, chat.title, chat.is_title_chosen_by_user)

    def _marks(self, chat: Chat, messages: list[ChatMessage | None]) -> Iterator[Abandoned]:
        """Yield what was undone or redone since the last reading. None stands for a message that is gone."""
        state = self._progress.state
        before = {offset for start, stop in state.pop("undone", ()) for offset in range(start, stop)}
        # A chat that is wholly empty may be one that its client is rewriting.
        is_gone_undone = chat.drops_undone and bool(chat.messages)
        now = {
            offset
            for offset, message in enumerate(messages[: self._progress.offset])
            if (message.is_undone if message else is_gone_undone or offset in before)
        }
        yield from (Abandoned(chat.where, positions=run) for run in _runs(now - before))
        yield from (Abandoned(chat.where, positions=run, abandoned=False) for run in _runs(before - now))
        if now:
            state["undone"] = [(run.start, run.stop) for run in _runs(now)]


def _runs(numbers: set[int]) -> Iterator[range]:
    """Yield the fewest ranges that hold exactly these numbers."""
    for _, pairs in groupby(enumerate(sorted(numbers)), key=lambda pair: pair[1] - pair[0]):
        run = [number for _, number in pairs]
        yield range(run[0], run[-1] + 1)


def _events_of(message: ChatMessage) -> list[Event]:
    events: list[Event] = []
    try:
        events.extend(message.events())
    except SHAPE_ERRORS:
        events.append(BAD_SHAPE)
    except RecursionError:
        events.append(TOO_DEEP)
    return events


def _digest(message_id: str) -> str:
    digest = hashlib.blake2b(message_id.encode(errors="surrogatepass"), digest_size=_DIGEST_CHARS * 3 // 4)
    return base64.b64encode(digest.digest()).decode()
