"""`kill -9` at named and at random points: the end state equals a clean run's."""

import random
import re
import shutil
import signal

import pytest
from msgspec.structs import replace

from leader.backoff import read_backoff
from tests.support.home import Home, wait_until
from tests.support.timings import IMPATIENT

TABLES = {
    "memories": "id, kind, content, session_id, occurred_at, state",
    "turns JOIN memories USING (seq)": "turns.session_id, id, position",
    "sessions": "*",
    "session_files": "*",
    "tombstones": "id",
}
POINTS = {
    "reading": ("indexer.transcripts.ingest:TranscriptSlice.read", "after", 2),
    "before the offset": ("logs.db.processed_log:record", "before", 2),
    "after a backfill commit": ("indexer.transcripts.jobs:TranscriptJob._commit", "after", 1),
    "inside an inbox commit": ("logs.db.receipts:issue", "before", 2),
    "before inbox files are removed": ("logs.db.connection:Writer.transaction", "before", 3),
    "after an inbox step": ("indexer.runtime.inbox:InboxJob.step", "after", 1),
    "writing an index part": ("indexer.index.codec:ArrayWriter._flush_segment", "after", 1),
    "inside an index commit": ("indexer.index.tables:replace_parts", "after", 1),
    "inside the migration": ("logs.db.connection:_raise_epoch", "before", 1),
    "inside an erase": ("indexer.privacy.erasure:erase", "after", 1),
    "before the sweep": ("logs.db.connection:Writer.clear_remains", "before", 1),
    "inside the sweep": ("logs.db.unused_space:UnusedSpace._clear_pages", "after", 1),
    "after the sweep": ("logs.db.connection:Writer.clear_remains", "after", 1),
}


def end_state(home):
    tables = {table: sorted(home.rows(f"SELECT {columns} FROM {table}")) for table, columns in TABLES.items()}
    hits = sorted(hit["id"] for hit in home.search("ledger", "--limit", 1000, "--max-tokens", 10**6))
    return tables, hits, home.json("status")["backlog"], home.json("doctor")["problems"]


def fill(home, turns):
    for number in range(3):
        transcript = home.transcript().title(f"Ledger work {number}")
        for turn in range(turns):
            transcript.prompt(f"ledger question {number}x{turn}").bash(f"make t{number}x{turn}", "pad\n" * 3000)
        transcript.edit("ledger.py", "a", f"b{number}")


@pytest.fixture(scope="module")
def reference(tmp_path_factory):
    """Transcripts and an inbox that no leader has seen, and what a clean run makes of them."""
    clean = Home(tmp_path_factory.mktemp("clean").resolve())
    fill(clean, 60)
    for fact in ("ledger totals are in cents", "the ledger closes monthly"):
        clean.run("add", fact)
    doomed = clean.json("add", "ledger password hint is xylophone")["id"]
    forget = {"format": 1, "id": "f", "at": "", "tag": "forget", "body": {"ids": [doomed]}}
    (clean.store / "inbox" / "9.json").write_text(str(forget).replace("'", '"'))
    shutil.copytree(clean.store, clean.root / "untouched")
    clean.run("index")
    return clean, end_state(clean)


@pytest.fixture
def rerun(home, reference):
    clean, expected = reference
    shutil.copytree(clean.root / "untouched", home.store)
    home.project = clean.project
    home.env["CLAUDE_CONFIG_DIR"] = str(clean.claude)
    return expected


@pytest.mark.parametrize("point", POINTS)
def test_a_kill_at_a_named_point_changes_nothing(home, rerun, point):
    target, when, call = POINTS[point]
    home.run("index", env=home.fault(target, "kill", when, call))
    assert home.faults_fired() == 1
    assert end_state(home) == rerun
    assert home.files_holding("xylophone") == []


@pytest.mark.parametrize("seed", range(3))
def test_kills_at_random_moments_change_nothing(home, rerun, seed):
    dice = random.Random(seed)
    for _ in range(5):
        daemon = home.start("daemon")
        home.await_leader()
        (process,) = home.processes()
        budget = sum(process.cpu_times()[:2]) + dice.uniform(0.01, 0.2)
        wait_until(lambda p=process, b=budget: sum(p.cpu_times()[:2]) > b or home.leader_state() == "idle")
        daemon.send_signal(signal.SIGKILL)
        daemon.wait()
    home.run("index")
    assert end_state(home) == rerun
    assert home.files_holding("xylophone") == []


def test_a_kill_during_a_merge_loses_nothing(home):
    window = home.window(
        env=home.fault("indexer.index.tables:replace_parts", when="after", containing="first=1, last=5")
    )
    for number in range(5):
        window.save(f"ledger fact n{number}")
        home.run("index")
    wait_until(lambda: home.rows("SELECT first, last FROM index_parts") == [(1, 5)])
    assert home.faults_fired() == 1
    assert len(window.search("ledger")) == 5
    wait_until(lambda: len(list((home.store / "index").iterdir())) == 1)


def test_a_backfill_resumes_where_it_stopped(home):
    transcript = home.transcript()
    for turn in range(40):
        transcript.prompt(f"question {turn}").tool("Read", {"file_path": "/big"}, "x" * 200_000)
    home.run("index", env=home.fault("logs.db.processed_log:record", call=3))
    (entry,) = home.json("log", "--processed")["transcripts"]
    stored = [int(count) for count in re.findall(r"stored (\d+) memories", home.run("log").stdout)]
    assert home.faults_fired() == 1
    assert entry["offset"] == transcript.path.stat().st_size
    assert sum(stored) == entry["memories"] == 40 and "already stored" not in entry["skipped"]


@pytest.mark.parametrize(("action", "seconds"), [("abort", 60), ("raise", 60), ("hang", 150)])
def test_a_line_that_keeps_failing_is_set_aside_and_named_and_the_rest_is_read(home, action, seconds):
    if action == "hang":
        home.timings = replace(IMPATIENT, kill_after=0.5)
    home.transcript().prompt("the healthy session")
    poison = home.transcript().prompt("said earlier").prompt("poisonous line").reply("said later")
    window = home.window(
        env=home.fault(
            "indexer.transcripts.ingest:TranscriptSlice._add_event", action, times=99, containing="poisonous"
        )
    )
    (problem,) = wait_until(
        lambda: [p for p in window.call("recall_status")["problems"] if "set aside" in p["problem"]], seconds
    )
    assert str(poison.path) in problem["problem"]
    wait_until(lambda: window.search("healthy"))
    assert home.faults_fired() == 3 and {"said earlier", "said later"} <= set(home.contents())
    window.close()
    home.run("index")
    assert "poisonous line" in home.contents()
    assert home.json("status")["problems"] == []


def test_a_transcript_that_cannot_be_committed_does_not_hold_up_its_batch(home):
    home.transcript().prompt("before")
    home.transcript().prompt("poisonous line")
    home.transcript().prompt("after")
    report = home.json("index", env=home.fault("logs.db.memory_log:append", "raise", times=99, containing="poisonous"))
    assert sorted(home.contents()) == ["after", "before"] and "set aside" in report["problems"][0]["problem"]


def test_leaders_that_cannot_start_cause_no_storm(home):
    windows = home.windows(3, env=home.fault("indexer.lead:lead", "abort", times=1000))
    wait_until(lambda: home.faults_fired() >= 6, 60)
    backoff = read_backoff(home.store)
    assert backoff.debt >= 5 and not backoff.is_over(backoff.at + 1.9)
    # The leader that has just reached the fault may not have ended yet, and its failure is not on record until then.
    problems = wait_until(lambda: windows[0].call("recall_status")["problems"], 60)
    assert "status 134" in problems[0]["problem"]
    assert windows[0].save("still saved")["id"] == windows[1].search("saved")[0]["id"]
