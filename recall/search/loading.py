"""Reads the candidates' memories through the read view."""

from collections.abc import Mapping, Sequence

from indexer.index.analysis import searchable_text
from logs.memory import Memory
from logs.view import ReadView
from recall.search.hit import Hit
from recall.search.query import plain_words


def has_phrases(memory: Memory, phrases: Sequence[str]) -> bool:
    """Tell whether a memory has every phrase. The index has no positions, so only the text can show that."""
    text = plain_words(searchable_text(memory)) if phrases else ""
    return all(phrase in text for phrase in phrases)


class MemoryReader:
    """Reads memories for one search, each only once."""

    def __init__(self, view: ReadView, queued: Mapping[int, Memory], topic_bytes: int) -> None:
        """`queued` has the notes that are still in the inbox, by the `seq` that the index gave them."""
        self._view, self._queued, self._topic_bytes = view, queued, topic_bytes
        self._read: dict[tuple[int, int], Memory | None] = {}

    def in_one_project(self, one: Memory, other: Memory) -> bool:
        return self._view.project_path(one.project) == self._view.project_path(other.project)

    def read(self, keys: Sequence[tuple[int, int]]) -> list[Memory | None]:
        """Return the memory for each pair of a hit's `seq` and `matched_seq`, or None if the reader may not see it."""
        if unread := [key for key in keys if key not in self._read]:
            stored = self._view.by_seq(seq for seq, _ in unread)
            for seq, matched_seq in unread:
                if memory := self._queued.get(seq) or stored.get(seq):
                    memory = self._view.with_topic_text(memory, self._topic_bytes, including=matched_seq)
                self._read[seq, matched_seq] = memory
        return [self._read[key] for key in keys]


class HitLoader:
    def __init__(self, reader: MemoryReader, phrases: Sequence[str]) -> None:
        self._reader, self._phrases = reader, phrases
        self._loaded: dict[int, Memory | None] = {}

    def prefetch(self, hits: list[Hit]) -> None:
        """Read the memories of several hits with one query."""
        for hit, memory in zip(hits, self._reader.read([(hit.seq, hit.matched_seq) for hit in hits]), strict=True):
            self._loaded[hit.seq] = memory if memory and has_phrases(memory, self._phrases) else None

    def load(self, hit: Hit) -> Memory | None:
        """Return a hit's memory, or None if the reader may not see it or it lacks one of the phrases."""
        if hit.seq not in self._loaded:
            self.prefetch([hit])
        return self._loaded[hit.seq]
