"""The quicker ways of scoring a large store give what the plain ways give."""

import numpy as np
import pytest

from indexer.index.tables import VectorState
from indexer.index.vectors import VectorFile
from recall.search import scores
from recall.search.corpus import highest
from recall.service.search import search
from recall.service.search_arguments import SearchArguments
from tests.support.spool_sessions import QUESTION, write_spool_sessions


@pytest.mark.parametrize("share", [1, 0.7, 0.1])
def test_cosines_are_right_across_blocks_and_past_the_end_of_the_file(tmp_path, share):
    random = np.random.default_rng(0)
    vectors = random.normal(size=(5000, 64)).astype(np.float32)
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    file = VectorFile(tmp_path, VectorState("model", "network", "tokenizer", 64, "vectors-0", 5000))
    file.write(range(5000), vectors)
    places = np.flatnonzero(random.random(5100) < share)
    expected = np.append(vectors @ vectors[7], np.full(100, np.nan))[places]
    np.testing.assert_allclose(file.similarities(vectors[7], places), expected, atol=0.01)


def test_rare_and_common_terms_reach_their_neighbours_alike(home, local, monkeypatch):
    write_spool_sessions(home)
    local.leader.catch_up()
    neighbours = []
    for share in (0, 1):
        monkeypatch.setattr(scores, "_SPARSE_SHARE", share)
        hits = search(local.caller, SearchArguments(QUESTION), explain=True).results
        neighbours.append({hit.id: hit.explain["neighbours"] for hit in hits})
    assert len(neighbours[0]) > 3 and neighbours[0] == pytest.approx(neighbours[1], abs=1e-3)


def test_the_highest_keep_their_ties_and_leave_out_the_unwanted():
    values, is_wanted = np.array([9, 2, 1, 2, 0, -0.5], np.float32), np.arange(6) > 0
    assert highest(values, is_wanted, 1).tolist() == [1, 3]
    assert highest(values, is_wanted, 5).tolist() == highest(values, is_wanted, 50).tolist() == [1, 2, 3, 4, 5]
