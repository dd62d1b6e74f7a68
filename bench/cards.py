"""How good session cards are, and what they cost.

python -m bench.cards CORPUS [--embed] [--no-speed] [--baseline OLDER_COMMAND]

A corpus is a folder with claude/, optionally codex/, and queries.jsonl. Speed is measured on ten copies of it.
"""

import argparse
import json
import os
import re
import sqlite3
import statistics
import tempfile
import time
import uuid
from collections import Counter
from contextlib import ExitStack, closing
from pathlib import Path

import psutil

from bench import quality, scale
from bench.harness import heading, median_ms, row, throwaway_home
from indexer.cards.jobs import update_cards
from logs.memory import subject_of

# Written apart from the product's own word lists, so that those are not judged by themselves.
_STOCK = re.compile(
    r"\W*(?:implement the following|this session is being continued|review the code changes against|caveat:|warmup"
    r"|base directory for|you are |untitled|request interrupted|agents\.md|files mentioned by|context from my ide"
    r"|(?:can you |please )?(?:review|commit|push|continue|ship)(?: (?:the|this|it|and|changes|push|in|branch))*\W*$)",
    re.IGNORECASE,
)
_SHARED_BY = 3
_BRIEFS = 30
_FIRST_PROMPT = (
    "SELECT content FROM turns t JOIN memories USING (seq) WHERE t.session_id = ? AND kind = 'prompt' "
    "ORDER BY t.thread, position, seq LIMIT 1"
)


def boilerplate(titles):
    """A title is boilerplate if it is a stock phrase, has under two words, or heads three sessions or more."""
    counts = Counter(titles)
    found = [t for t in titles if _STOCK.match(t) or len(re.findall(r"\w+", t)) < 2 or counts[t] >= _SHARED_BY]
    return share(len(found), len(titles))


def share(part, whole):
    return f"{part} of {whole} ({part / whole:.0%})"


def plain_titles(home, cards):
    """The client's title, or else the first line of the first prompt."""
    titles = dict(home.rows("SELECT id, title FROM sessions"))
    for session_id in (card["session_id"] for card in cards):
        title = titles[session_id]
        yield title or next((subject_of(text) for (text,) in home.rows(_FIRST_PROMPT, session_id)), "(untitled)")


def measure_quality(home, corpus):
    window = home.window()
    cards = window.call("session_list", project="all", limit=100_000)["sessions"]
    plain = boilerplate(list(plain_titles(home, cards)))
    row("Boilerplate titles", boilerplate([card["title"] for card in cards]), f"client's title or first line: {plain}")
    row("Cards with an outcome", share(sum(bool(card["outcome"]) for card in cards), len(cards)))
    longest = max(cards, key=lambda card: card["memories"])["session_id"]
    full, outline, prompts = (
        f"{len(window.text('session_read', session_id=longest, view=view, max_tokens=10**8).encode()) / 1000:.0f} KB"
        for view in ("full", "outline", "prompts")
    )
    row("The longest session's outline; its prompts", f"{outline}; {prompts}", f"in full: {full}")
    labelled, listed, searched = quality.queries_of(corpus), 0, 0
    for each in labelled:
        best = window.call("session_list", query=each["query"], project="all", limit=1)["sessions"]
        listed += any(card["session_id"] in each["sessions"] for card in best)
        searched += any(
            hit["session_id"] in each["sessions"] for hit in window.search(each["query"], project="all")[:1]
        )
    row("A query's first card is right", share(listed, len(labelled)), f"a search: {share(searched, len(labelled))}")
    window.close()


def brief_cost(home, folder):
    """The bytes of a new session's brief, and the processor time in which the hook prints it."""
    given = json.dumps({"cwd": folder, "session_id": str(uuid.uuid4()), "source": "startup"})
    before = sum(os.times()[2:4])
    brief = home.run("hook", "session-start", input=given).stdout
    assert brief, "the hook printed nothing"
    return len(brief.encode()), sum(os.times()[2:4]) - before


def measure_brief(home, corpus, baseline):
    """The baseline has a store of its own. The two take turns, so that other work slows both alike."""
    [(folder,)] = home.rows("SELECT project FROM sessions GROUP BY 1 ORDER BY count(*) DESC LIMIT 1")
    [(size,)] = home.rows("SELECT count(*) FROM memories")
    with ExitStack() as stack:
        homes = [home]
        if baseline:
            homes.append(older := stack.enter_context(throwaway_home(corpus)))
            older.command = baseline
            older.run("index")
        rounds = [[brief_cost(each, folder) for each in homes] for _ in range(_BRIEFS)]
    figures = (
        f"{costs[0][0]:,} bytes, {1000 * statistics.mean(seconds for _, seconds in costs):.0f} ms of CPU"
        for costs in zip(*rounds, strict=True)
    )
    row(f"The brief of the busiest folder, {size:,} memories", *figures)


def measure_speed(home, queries):
    [(size,)] = home.rows("SELECT count(*) FROM memories")
    files = home.rows("SELECT path FROM session_files WHERE changed GROUP BY 1 ORDER BY count(*) DESC LIMIT 40")
    branches = home.rows("SELECT DISTINCT branch FROM sessions WHERE branch IS NOT NULL LIMIT 40")
    window = home.window()
    window.search("load the model", project="all")

    def timed(tool, calls):
        process = psutil.Process(window.pid)
        before = sum(process.cpu_times()[:2])
        clock = median_ms(lambda arguments: window.text(tool, project="all", **arguments), calls)
        return f"{clock:.0f} ms, {1000 * (sum(process.cpu_times()[:2]) - before) / len(calls):.0f} ms of CPU"

    search = timed("episodic_search", [{"query": query} for query in queries])
    for name, calls in {
        "newest first": [{"offset": 10 * page} for page in range(80)],
        "with a query": [{"query": query} for query in queries],
        "by branch": [{"branch": branch} for (branch,) in branches],
        "the history of an often changed file": [{"file": path} for (path,) in files],
    }.items():
        row(f"`session_list`, {name}, {size:,} memories", timed("session_list", calls), f"a search: {search}")
    window.close()


def leader_seconds(home):
    """The processor time in which the leader looks at every turn and writes every card again. It is rolled back."""
    with closing(sqlite3.connect(home.store / "recall.db")) as db:
        db.execute("DELETE FROM card_turns")
        began = time.process_time()
        db.execute("INSERT INTO card_queue SELECT session_id, seq FROM turns")
        db.execute("UPDATE cards SET version = 0")
        while update_cards(db):
            pass
        return time.process_time() - began


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("corpus", type=lambda path: Path(path).resolve())
    parser.add_argument("--embed", action="store_true")
    parser.add_argument("--no-speed", action="store_true")
    parser.add_argument("--baseline", help="the command of an earlier release, whose brief is measured too")
    options = parser.parse_args()
    heading()
    with throwaway_home(options.corpus, embedding=options.embed) as home, tempfile.TemporaryDirectory() as folder:
        home.run("index", *["--embed"] * options.embed)
        measure_quality(home, options.corpus)
        measure_brief(home, options.corpus, options.baseline)
        if options.no_speed:
            return
        with throwaway_home(scale.multiply(options.corpus, Path(folder)), embedding=options.embed) as large:
            began = time.perf_counter()
            large.run("index")
            backfill = time.perf_counter() - began
            row(
                "The leader's work for cards", f"{leader_seconds(large):.1f} s", f"the whole backfill: {backfill:.0f} s"
            )
            measure_brief(large, Path(folder), None)
            if options.embed:
                scale.lend_vectors(home, large)
            measure_speed(large, [each["query"] for each in quality.queries_of(options.corpus)])


if __name__ == "__main__":
    main()
