"""Scores how clearly a memory bears on a prompt.

A search always has a best hit. Recall that nobody asked for needs an absolute measure instead: how much of the
prompt's subject one short passage of the memory has, how close the two are in meaning, and whether the words
that they share are rare enough to rule out chance.
"""

import math
import re
from collections import Counter
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from indexer.index.analysis import searchable_text, terms
from logs.memory import Memory
from recall.search.rerank.cues import without_stack_frames
from recall.search.rerank.splitting import Passage
from recall.search.routine_words import subject_terms
from recall.search.snippets import matches
from recall.search.weights import PRIOR_MEMORIES

_EDGE_WORDS, _EDGE_CHARS = 30, 2000
_PASSAGE_CHARS = 400
SCORED_CHARS = 20_000
# IDF is scaled to run from 0 to 1. Shared terms whose IDF sums to the first may be chance, and to the second are not.
_CHANCE_IDF, _SIGNIFICANT_IDF = 0.7, 1.6
_LABEL_IDF = 0.6
"""Added to that sum if a note's subject, topic or keywords have a term of the prompt."""
# A prompt of many sentences has as many chances, so one sentence alone needs more.
_SENTENCE_HANDICAP, _SENTENCE_DISCOUNT = 0.8, 0.85
MAX_RELEVANCE = 0.95
_UNRELATED_COSINE, _SAME_COSINE = 0.15, 0.75
_MEANING_SHARE = 0.5
_SENTENCE_END = re.compile(r"[.?!;]\s|[\n。？！]")


class RelevantMemory(NamedTuple):
    """A memory to add to a prompt."""

    passages: list[Passage]
    """Its passages, best first."""
    response: Memory | None
    """The answer to a prompt, or what was done after a failure."""
    revisions: list[Passage]
    """What later seems to withdraw or replace it, in order."""

    @property
    def memory(self) -> Memory:
        return self.passages[0].memory


def query_for(prompt: str) -> str:
    """Return the query for a prompt. A long one gives both ends, since a request comes before or after pasted text."""
    text = prompt if len(prompt) <= 2 * _EDGE_CHARS else f"{prompt[:_EDGE_CHARS]}\n{prompt[-_EDGE_CHARS:]}"
    # Quotation marks in a prompt are not a request for an exact phrase.
    words = re.findall(r"\S+\s*", re.sub(r'</?pasted_content[^>]{0,60}>|["“”]', " ", text))
    if len(words) > 2 * _EDGE_WORDS:
        words[_EDGE_WORDS:-_EDGE_WORDS] = ["\n"]
    return "".join(words).strip()


class RelevanceScorer:
    def __init__(self, query: str, document_frequencies: Mapping[str, int], corpus_size: int) -> None:
        scale = math.log(corpus_size + PRIOR_MEMORIES)
        query = without_stack_frames(query)
        known_terms = subject_terms(query) & document_frequencies.keys()
        self.idf = {term: 1 - math.log1p(document_frequencies[term]) / scale for term in known_terms}
        sentences = (self.idf.keys() & terms(sentence) for sentence in _SENTENCE_END.split(query))
        self._sentences = [sentence for sentence in sentences if sentence]

    def relevance(self, memory: Memory, cosine: float | None) -> float:
        """Return a score from 0 to 1, by the memory's best passage for the whole prompt or one of its sentences."""
        labels = (memory.subject, memory.topic or "", *memory.keywords) if memory.kind == "note" else ()
        idf_bonus = 0 if self.idf.keys().isdisjoint(terms(" ".join(labels))) else _LABEL_IDF
        best = 0.0
        for found in set(self._passages(searchable_text(memory)[:SCORED_CHARS])):
            best = max(
                best,
                self._score(found, set(self.idf), cosine, idf_bonus),
                *(_SENTENCE_DISCOUNT * self._score(found, s, cosine, -_SENTENCE_HANDICAP) for s in self._sentences),
            )
        return MAX_RELEVANCE * best

    def repeats_prompt(self, memory: Memory) -> bool:
        """Tell whether a memory is an earlier prompt that says nothing which this one does not."""
        return memory.kind == "prompt" and subject_terms(query_for(memory.content)) <= self.idf.keys()

    def _score(self, found: frozenset[str], subject: set[str], cosine: float | None, idf_bonus: float) -> float:
        shared_idf = sum(self.idf[term] for term in found & subject)
        fit = shared_idf / sum(self.idf[term] for term in subject)
        if cosine is not None:
            fit += _MEANING_SHARE * (_ramp(cosine, _UNRELATED_COSINE, _SAME_COSINE) - fit)
        return fit * _ramp(shared_idf + idf_bonus, _CHANCE_IDF, _SIGNIFICANT_IDF)

    def _passages(self, text: str) -> Iterator[frozenset[str]]:
        """Yield the prompt's terms in each short passage of the text."""
        found = list(matches(text, self.idf))
        inside: Counter[str] = Counter()
        first = 0
        for start, _, term in found:
            inside[term] += 1
            while start - found[first][0] > _PASSAGE_CHARS:
                inside[found[first][2]] -= 1
                first += 1
            yield frozenset(+inside)


def _ramp(value: float, zero_at: float, one_at: float) -> float:
    return min(max((value - zero_at) / (one_at - zero_at), 0), 1)
