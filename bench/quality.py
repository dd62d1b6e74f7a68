"""Retrieval quality on a labelled corpus, from the replies that an agent would get."""

import json
from statistics import mean

from bench.baselines import fts5_searcher
from bench.harness import row

QUOTED_CHARS = 8000


def queries_of(corpus):
    return [json.loads(line) for line in (corpus / "queries.jsonl").read_text(encoding="utf-8").splitlines()]


def score(queries, search):
    first, within, quoted = [], [], []
    for labelled in queries:
        hits = search(labelled["query"], labelled.get("project", "all"), 50 if "evidence" in labelled else 10)
        right = [session in labelled["sessions"] for _, session in hits]
        first.append(any(right[:1]))
        within.append(any(right[:10]))
        if "evidence" in labelled:
            shown = " ".join(word for content, _ in hits for word in content.split())[:QUOTED_CHARS]
            quoted.append(mean(passage in shown for passage in labelled["evidence"]))
    return f"hit@1 {mean(first):.3f}, hit@10 {mean(within):.3f}" + (f", evidence {mean(quoted):.3f}" if quoted else "")


def report(home, corpus):
    """`home` holds the corpus, indexed and embedded."""
    queries = queries_of(corpus)
    baseline = score(queries, fts5_searcher(home.rows("SELECT content, session_id, project FROM memories")))
    for embedder, label in (("on", ""), ("off", ", keywords only")):
        window = home.window(env={"LOCAL_RECALL_EMBEDDER": embedder})

        def search(query, project, limit, window=window):
            return [(hit["content"], hit["session_id"]) for hit in window.search(query, project=project, limit=limit)]

        row(f"`{corpus.name}`{label}", score(queries, search), f"SQLite FTS5: {baseline}")
        window.close()
