"""Whether a memory clearly bears on a prompt.

A search always has a best hit. Recall that nobody asked for needs an absolute measure instead: how much of the
prompt's subject one short passage of the memory has, how close the two are in meaning, and whether the words
that they share are rare enough to rule out chance.
"""

import math
import re
from collections import Counter
from collections.abc import Iterator, Mapping

from indexer.index.analysis import searchable_text, terms
from logs.memory import Memory
from recall.hooks.routine import ROUTINE
from recall.search.query import telling_terms
from recall.search.snippets import matches

_EDGE_WORDS, _EDGE_CHARS = 30, 2000
_PASSAGE_CHARS = 400
JUDGED_CHARS = 20_000
# Rarity is taken among at least this many memories: in a new store, every known word would seem common.
_PRIOR_MEMORIES = 200
# Words also meet by chance. A word's rarity is from 0 to 1, and these bound the sum that tells of more than chance.
_CHANCE_RARITY, _TELLING_RARITY = 0.7, 1.6
_LABEL_RARITY = 0.6
# A prompt of many sentences has as many chances, so one sentence alone needs more.
_SENTENCE_HANDICAP, _SENTENCE_DISCOUNT = 0.8, 0.85
_SUREST = 0.95
_UNRELATED_COSINE, _SAME_COSINE = 0.15, 0.75
_MEANING_SHARE = 0.5
_SENTENCE_END = re.compile(r"[.?!;]\s|[\n。？！]")


def gist(prompt: str) -> str:
    """The query for a prompt. Of a long one, both ends: a request comes before or after what was pasted."""
    text = prompt if len(prompt) <= 2 * _EDGE_CHARS else f"{prompt[:_EDGE_CHARS]}\n{prompt[-_EDGE_CHARS:]}"
    # Quotation marks in a prompt are not a request for an exact phrase.
    words = re.findall(r"\S+\s*", re.sub(r'</?pasted_content[^>]{0,60}>|["“”]', " ", text))
    if len(words) > 2 * _EDGE_WORDS:
        words[_EDGE_WORDS:-_EDGE_WORDS] = ["\n"]
    return "".join(words).strip()


def subject_terms(text: str) -> set[str]:
    return {term for term in telling_terms(text) if len(term) > 1 and term not in ROUTINE}


class Judge:
    def __init__(self, query: str, having: Mapping[str, int], among: int) -> None:
        scale = math.log(among + _PRIOR_MEMORIES)
        self.rarity = {term: 1 - math.log1p(having[term]) / scale for term in subject_terms(query) & having.keys()}
        sentences = (self.rarity.keys() & terms(sentence) for sentence in _SENTENCE_END.split(query))
        self._sentences = [sentence for sentence in sentences if sentence]

    def relevance(self, memory: Memory, cosine: float | None) -> float:
        """From 0 to 1."""
        labels = (memory.subject, memory.topic or "", *memory.keywords) if memory.kind == "note" else ()
        credit = 0 if self.rarity.keys().isdisjoint(terms(" ".join(labels))) else _LABEL_RARITY
        best = 0.0
        for found in set(self._passages(searchable_text(memory)[:JUDGED_CHARS])):
            best = max(
                best,
                self._match(found, set(self.rarity), cosine, credit),
                *(_SENTENCE_DISCOUNT * self._match(found, s, cosine, -_SENTENCE_HANDICAP) for s in self._sentences),
            )
        return _SUREST * best

    def is_echo(self, memory: Memory) -> bool:
        """An earlier prompt that says nothing which this one does not."""
        return memory.kind == "prompt" and subject_terms(gist(memory.content)) <= self.rarity.keys()

    def _match(self, found: frozenset[str], subject: set[str], cosine: float | None, credit: float) -> float:
        rarity = sum(self.rarity[term] for term in found & subject)
        fit = rarity / sum(self.rarity[term] for term in subject)
        if cosine is not None:
            fit += _MEANING_SHARE * (_ramp(cosine, _UNRELATED_COSINE, _SAME_COSINE) - fit)
        return fit * _ramp(rarity + credit, _CHANCE_RARITY, _TELLING_RARITY)

    def _passages(self, text: str) -> Iterator[frozenset[str]]:
        """The prompt's terms in each short run of the text."""
        found = list(matches(text, self.rarity))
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
