"""Which memories a search may return."""

from collections.abc import Iterator, Mapping, Sequence
from sqlite3 import Connection

import numpy as np
from msgspec import Struct

from indexer.index.postings import KIND_CODES
from logs import clock
from logs.db import authors
from logs.db import search as queries
from logs.memory import KINDS, Kind, Memory
from logs.view import ReadView
from recall.search.corpus import Corpus, Mask


class Filters(Struct, frozen=True, kw_only=True):
    """A memory must pass every filter that is set."""

    kinds: Sequence[Kind]
    since: str | None = None
    until: str | None = None
    scope: str | None = None
    file: str | None = None
    branch: str | None = None
    session_id: str | None = None
    """A session's id, or the start of it."""
    topic: str | None = None
    client: str | None = None
    author: str | None = None
    is_narrowed: bool = False
    """Whether the user set any filter. If so, an empty query lists what passes."""

    def allowed(self, view: ReadView, corpus: Corpus, queued: Mapping[int, Memory]) -> Mask:
        """Return a mask of the slots that pass. `queued` has the notes that are still in the inbox, by `seq`."""
        is_wanted_kind = np.zeros(len(KINDS) + 1, bool)
        is_wanted_kind[[KIND_CODES[kind] for kind in self.kinds]] = True
        mask: Mask = is_wanted_kind.take(corpus.kind)
        if self.since:
            mask &= corpus.time >= clock.seconds_of(self.since)
        if self.until:
            mask &= corpus.time <= clock.seconds_of(self.until)
        session_id = self.session_id and view.full_session_id(self.session_id)
        for seqs in self._stored_matches(view.db, session_id):
            mask &= corpus.mask_of(seqs + [seq for seq, note in queued.items() if self._passes(note, session_id)])
        if self.author and authors.is_user(view.db, self.author):
            mask &= ~corpus.mask_of(authors.teammates_seqs(view.db))
        elif self.author:
            mask &= corpus.mask_of(authors.teammates_seqs(view.db, self.author))
        return mask

    def _stored_matches(self, db: Connection, session_id: str | None) -> Iterator[list[int]]:
        """Yield the stored memories that pass each filter for which the index has no column."""
        for value, query in (
            (self.scope, queries.seqs_in_scope),
            (self.branch, queries.seqs_on_branch),
            (self.topic, queries.seqs_in_topic),
            (self.client, queries.seqs_of_client),
            (self.file, queries.seqs_about_file),
        ):
            if value:
                yield query(db, value)
        if self.session_id:
            yield queries.seqs_in_session(db, session_id or "")

    def _passes(self, note: Memory, session_id: str | None) -> bool:
        """Tell whether a note in the inbox passes those same filters. Such a note has neither branch nor topic."""
        return (
            not (self.branch or self.topic)
            and self.scope in (None, "", note.applies_to)
            and self.client in (None, note.client)
            and session_id in (None, "", note.session_id)
            and (not self.file or queries.is_same_path(note.applies_to.removeprefix("file:"), self.file))
        )
