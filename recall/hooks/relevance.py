"""Whether a memory clearly bears on a prompt.

A search always has a best hit. Recall that nobody asked for needs an absolute measure instead: how much of the
prompt's subject one short passage of the memory has, and how close the two are in meaning.
"""

import math
import re
from collections import Counter
from collections.abc import Iterator, Mapping

from indexer.index.analysis import searchable_text, terms
from logs.memory import Memory
from recall.hooks.routine import ROUTINE
from recall.search.passages import matches
from recall.search.query import Query

_EDGE_WORDS, _EDGE_CHARS = 30, 2000
_PASSAGE_CHARS = 400
JUDGED_CHARS = 20_000
# Rarity is taken among at least this many memories: in a new store, every known word would seem common.
_PRIOR_MEMORIES = 200
_TELLING_RARITY = 0.8
_SENTENCE_TERMS, _SENTENCE_DISCOUNT = 3, 0.85
_UNRELATED_COSINE, _PARAPHRASE_COSINE, _SAME_COSINE = 0.15, 0.6, 0.75
_MEANING_SHARE = 0.4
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
    return {term for term in Query(text).terms if len(term) > 1 and term not in ROUTINE}


class Judge:
    def __init__(self, query: str, having: Mapping[str, int], among: int) -> None:
        scale = math.log(among + _PRIOR_MEMORIES)
        self.rarity = {term: 1 - math.log1p(having.get(term, 0)) / scale for term in subject_terms(query)}
        sentences = (self.rarity.keys() & terms(sentence) for sentence in _SENTENCE_END.split(query))
        self._sentences = [sentence for sentence in sentences if len(sentence) >= _SENTENCE_TERMS]

    def relevance(self, memory: Memory, cosine: float | None) -> float:
        """From 0 to 1."""
        passages = set(self._passages(searchable_text(memory)[:JUDGED_CHARS]))
        # One word in common is chance, unless it is what a note is filed under or the meaning agrees.
        labels = (
            terms(" ".join((memory.subject, memory.topic or "", *memory.keywords))) if memory.kind == "note" else []
        )
        is_vouched_for = not self.rarity.keys().isdisjoint(labels) or (cosine or 0) >= _PARAPHRASE_COSINE
        passages = {found for found in passages if len(found) > 1 or is_vouched_for}
        if not passages:
            return 0
        by_words = max(map(self._by_words, passages))
        if cosine is None:
            return by_words
        by_meaning = min(max(cosine - _UNRELATED_COSINE, 0) / (_SAME_COSINE - _UNRELATED_COSINE), 1)
        return (1 - _MEANING_SHARE) * by_words + _MEANING_SHARE * by_meaning

    def is_echo(self, memory: Memory) -> bool:
        """An earlier prompt that says nothing which this one does not."""
        return memory.kind == "prompt" and subject_terms(gist(memory.content)) <= self.rarity.keys()

    def _by_words(self, found: frozenset[str]) -> float:
        wanted = [(set(self.rarity), 1.0)]
        wanted += [(s, _SENTENCE_DISCOUNT) for s in self._sentences if len(s & found) >= _SENTENCE_TERMS]
        return max(discount * self._share(found & subject, subject) for subject, discount in wanted)

    def _share(self, found: frozenset[str], subject: set[str]) -> float:
        """Lowered when the words are few or common, since such words also meet by chance."""
        rarity = sum(self.rarity[term] for term in found)
        certainty = len(found) / (len(found) + 0.3) * math.sqrt(min(rarity / _TELLING_RARITY, 1))
        return certainty * rarity / sum(self.rarity[term] for term in subject)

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
