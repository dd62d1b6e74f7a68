"""Reorders passages so that one long discussion does not crowd out another, which may have overturned it."""

from collections import Counter
from collections.abc import Iterable

from recall.search.corpus import Corpus
from recall.search.rerank.dialogue import dialogue_of
from recall.search.rerank.splitting import Passage

_SAME_SESSION_SHARE = 0.4


def varied(by_score: Iterable[tuple[float, Passage]], corpus: Corpus, loss: float) -> list[Passage]:
    """Return the passages, best first, after each has lost `loss` for every better one of its exchange.

    A better one of the same session costs a share of that. `by_score` must be in order, best first.
    """
    exchange_of = dialogue_of(corpus).exchange
    exchanges: Counter[int] = Counter()
    sessions: Counter[int] = Counter()
    rescored = []
    for score, passage in by_score:
        exchange, session = exchange_of[passage.slot], corpus.session[passage.slot]
        rescored.append((score - loss * (exchanges[exchange] + _SAME_SESSION_SHARE * sessions[session]), passage))
        exchanges[exchange] += 1
        sessions[session] += 1
    return [passage for _, passage in sorted(rescored, key=lambda scored: -scored[0])]
