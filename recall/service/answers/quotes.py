"""Chooses an answer's quotes: the best passages, their revisions and their follow-ups."""

from recall.search.endings.follow_ups import follow_ups
from recall.search.endings.later import LaterSearch
from recall.search.endings.revisions import revisions_of
from recall.search.rerank.ranker import PassageRanker
from recall.search.rerank.retrieval import Retrieval
from recall.search.rerank.variety import varied
from recall.service.answers.packing import Packer
from recall.service.answers.results import QuoteGroup

MEMORIES_READ = 50
_BYTES_FOR_EACH_MEMORY_READ = 160
_CHECKED_FOR_REVISIONS = 3
_MOST_PASSAGES = 300
_CROWDING_LOSS = 0.3
# A passage this far below the best is a few hundred times less likely to be the answer.
_SCORE_RANGE = 6.0


def choose_quotes(retrieval: Retrieval, packer: Packer) -> list[QuoteGroup]:
    """Fill the packer with the best passages and their revisions, then with follow-ups, then with the next best."""
    ranker = PassageRanker(retrieval)
    ranked = ranker.best(max(MEMORIES_READ, packer.room // _BYTES_FOR_EACH_MEMORY_READ))
    if not ranked:
        return []
    later, reserve = LaterSearch(retrieval), packer.room // 2
    least = ranked[0].score - _SCORE_RANGE
    plausible = [passage for passage in ranked[:_MOST_PASSAGES] if passage.score > least]
    checked = plausible[:_CHECKED_FOR_REVISIONS]
    chains = [[passage, *revisions_of(later, passage)] for passage in checked]
    packer.add_chain(chains[0], may_shorten=True)
    for chain in chains[1:]:
        packer.add_chain(chain)
    in_order = varied(((passage.score, passage) for passage in plausible), retrieval.corpus, _CROWDING_LOSS)
    rest = [passage for passage in in_order if passage not in checked]
    packer.fill(rest, leaving=reserve)
    packer.fill(follow_ups(later, ranker, ranked, least), one_each=True)
    packer.fill(rest)
    return packer.sources()
