"""Every match of a search, for a reader who pages on past the best ones."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from sqlite3 import Connection

import numpy as np
from numpy.typing import NDArray

from indexer.index.analysis import searchable_text
from indexer.index.postings import KIND_CODES
from logs.db import memory_log, topics
from logs.memory import Memory
from recall.search.corpus import Field
from recall.search.query import plain_words

_TOPIC_BYTES = 8000


@dataclass
class Listing:
    """It reads from the search's snapshot, and so can be used only while that is open."""

    db: Connection
    hidden: set[str]
    uncommitted: dict[int, Memory]
    field: Field
    slots: NDArray[np.intp]
    """The memories that pass the filters and have every word of the query, best first and then newest first."""
    phrases: list[str]

    def places(self, besides: Iterable[int]) -> Iterator[int]:
        """Yields the place of each match that is not among the hits `besides`, and only one for each topic."""
        listed = set(besides)
        places, shown_as = self.field.place_of[self.slots].tolist(), self.field.shown_as[self.slots].tolist()
        for place, shown in zip(places, shown_as, strict=True):
            if shown in listed:
                continue
            # Only the text shows whether the words of a phrase stand together.
            text = plain_words(searchable_text(memory)) if self.phrases and (memory := self.memory(place)) else ""
            if all(phrase in text for phrase in self.phrases):
                listed.add(shown)
                yield place

    def by_session(self) -> list[tuple[int, int]]:
        """Returns the place of each session's first match, with its number of matches. Each note stands alone."""
        is_note = self.field.kind[self.slots] == KIND_CODES["note"]
        groups = np.where(is_note, -self.field.shown_as[self.slots], self.field.session[self.slots])
        _, firsts, counts = np.unique(groups, return_index=True, return_counts=True)
        counts[is_note[firsts]] = 1
        order = np.argsort(firsts)
        places = self.field.place_of[self.slots[firsts[order]]]
        return list(zip(places.tolist(), counts[order].tolist(), strict=True))

    def memory(self, place: int) -> Memory | None:
        """Return the memory at a place or, for an addition to a topic, the topic with that addition."""
        shown = int(self.field.shown_as[self.field.slot_of[place]])
        memory = self.uncommitted.get(shown) or memory_log.by_seq(self.db, [shown]).get(shown)
        if memory and memory.version:
            return topics.with_additions(self.db, memory, self.hidden, max_bytes=_TOPIC_BYTES, including=place)
        return memory
