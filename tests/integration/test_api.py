"""The Python API, used as a host program would use it."""

import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import msgspec
import psutil
import pytest

import recall
from recall import BadInput, Closed, Conflict, NotFound, Recall, StoreUnavailable

SOURCE = Path(__file__).parents[2]

HOST = """
import gc, logging, os, signal, sys, threading, psutil
import recall
assert not {"msgspec", "sqlite3", "logs"} & sys.modules.keys()
from recall import Recall
assert not {"numpy", "whoosh", "apscheduler", "mcp", "click"} & sys.modules.keys()

def state():
    loggers = map(logging.getLogger, ("", "recall", "indexer", "leader", "logs"))
    os.umask(umask := os.umask(0))
    me = psutil.Process()
    return dict(
        logging=[(list(logger.handlers), logger.level, logger.propagate) for logger in loggers],
        signals=[signal.getsignal(number) for number in signal.valid_signals()],
        umask=umask, environment=dict(os.environ), gc=(gc.isenabled(), gc.get_freeze_count(), gc.get_threshold()),
        threads=threading.enumerate(), children=me.children(), files=me.num_fds(),
        mapped=[area.path for area in me.memory_maps() if area.path.startswith(os.environ["LOCAL_RECALL_HOME"])],
    )

before = state()
with Recall() as memory:
    saved = memory.save("The otter cache is flushed nightly")
    memory.index(embed=True)
    found = memory.search("otter")
    assert (found.total, found.warnings) == (1, [])
    memory.forget(saved.id)
    logging.getLogger("leader.candidate").error("not for the terminal")
after = state()
assert before == after, {name: (before[name], after[name]) for name in before if before[name] != after[name]}
"""


@pytest.fixture
def memory(home):
    with Recall(home.project) as memory:
        yield memory


def run_python(home, *arguments):
    done = subprocess.run([sys.executable, *arguments], env=home.env, capture_output=True, text=True, check=False)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


def test_a_note_is_saved_found_read_and_erased_with_no_window(home, memory):
    saved = memory.save("Deploys go through zanzibar first", topic="deploys", keywords=("ops",), wait=True)
    (hit,) = memory.search("deploy").results
    assert (hit.id, hit.version, hit.keywords, hit.client) == (saved.id, 1, ["ops"], "python")
    assert memory.get(saved.id).content == hit.content == "Deploys go through zanzibar first"
    with pytest.raises(Conflict, match="version 1"):
        memory.save("Stale", topic="deploys", expected_version=0)
    assert memory.forget(saved.id).forgotten == [saved.id]
    assert not home.files_holding("zanzibar")
    with pytest.raises(NotFound, match="forgotten"):
        memory.get(saved.id)
    assert memory.status().leader is None


def test_it_shares_a_store_and_a_leader_with_a_window(home, memory):
    window = home.window()
    home.await_leader()
    leader = memory.status().leader
    window.save("Written by the window about otters")
    memory.save("Written by the script about otters", wait=True)
    assert {hit.id for hit in memory.search("otters").results} == {hit["id"] for hit in window.search("otters")}
    assert memory.search("otters").total == 2
    assert memory.status().leader.pid == leader.pid


def test_sessions_are_indexed_listed_and_read(home, memory):
    home.transcript().prompt("why is the pool exhausted").reply("The connections leak.")
    assert memory.index().added == 2
    (session,) = memory.sessions()
    page = memory.read_session(session.session_id)
    assert [turn.content for turn in page.messages] == ["why is the pool exhausted", "The connections leak."]
    assert msgspec.to_builtins(memory.search("leak", kind=["reply"]).results) == home.search("leak", "--kind", "reply")
    assert memory.sessions(offset=1) == []


def test_threads_and_objects_that_need_a_leader_at_once_share_one(home, memory):
    together = threading.Barrier(8)
    with Recall(home.project) as other, ThreadPoolExecutor(8) as pool:

        def write(number):
            chosen = (memory, other)[number % 2]
            together.wait()
            saved = chosen.save(f"finding{number}", topic="findings")
            assert f"finding{number}" in chosen.search(f"finding{number}").results[0].content
            return saved.version

        assert sorted(pool.map(write, range(8))) == list(range(1, 9))
    assert home.rows("SELECT count(*) FROM leaders")[0][0] == 1
    assert not [child for child in psutil.Process().children() if "indexer" in child.cmdline()]
    assert not list((home.store / "members").iterdir())


def test_home_names_another_store(home, memory):
    with Recall(home.project, home=home.root / "other") as other:
        assert other.search("otter").results == [] and not (home.root / "other").exists()
        other.save("An otter", wait=True)
        assert (other.search("otter").total, memory.search("otter").total) == (1, 0)
    assert not home.store.exists()


@pytest.mark.parametrize(
    ("call", "named"),
    [
        (lambda memory: memory.save(None), "content"),
        (lambda memory: memory.save(b"bytes"), "content"),
        (lambda memory: memory.save("text", keywords="one"), "keywords"),
        (lambda memory: memory.save("text", wait="yes"), "wait"),
        (lambda memory: memory.save("text", confidence=float("nan")), "confidence"),
        (lambda memory: memory.search(7), "query"),
        (lambda memory: memory.search("a", limit=0), "limit"),
        (lambda memory: memory.search("a", kind="poem"), "kind"),
        (lambda memory: memory.search("a", since="soon"), "since"),
        (lambda memory: memory.get(7), "id"),
        (lambda memory: memory.forget(None), "id"),
        (lambda memory: memory.sessions(limit=10**30), "limit"),
        (lambda memory: memory.read_session(7), "session_id"),
        (lambda memory: memory.index(rebuild=1), "rebuild"),
        (lambda memory: Recall(7), "project"),
        (lambda memory: Recall("all"), "project"),
        (lambda memory: Recall(home=""), "home"),
        (lambda memory: Recall(home=__file__), "home"),
    ],
)
def test_a_wrong_argument_is_refused_by_name(home, memory, call, named):
    with pytest.raises(BadInput, match=named):
        call(memory)
    assert not home.store.exists()


def test_half_an_emoji_is_no_crash(memory):
    memory.save("half an emoji \ud83d", keywords=["\ud83d"])
    assert memory.search("emoji \ud83d").total == 1


def test_a_store_that_cannot_be_created_is_a_typed_error(home):
    with Recall(home=Path(__file__) / "store") as memory, pytest.raises(StoreUnavailable):
        memory.save("Nowhere to go")


def test_use_after_close_is_refused(memory):
    memory.close()
    memory.close()
    for call in (memory.status, memory.sessions, memory.index, memory.__enter__, lambda: memory.save("late")):
        with pytest.raises(Closed):
            call()


def test_every_exported_name_exists_and_no_other_is_offered():
    assert all(isinstance(getattr(recall, name), type) for name in recall.__all__)
    assert set(recall.__all__) <= set(dir(recall))
    assert not hasattr(recall, "Caller")


@pytest.mark.skipif(sys.platform != "linux", reason="psutil lists mapped files only on Linux")
@pytest.mark.parametrize("embedder", ["off", "on"])
def test_the_host_program_is_left_as_it_was(home, request, embedder):
    if embedder == "on":
        request.getfixturevalue("model")
    assert run_python(home, "-c", HOST) == ""


def test_the_example_runs(home):
    assert run_python(home, SOURCE / "examples" / "remember.py").splitlines() == [
        "found: Deploys go through staging first",
        "version 2: Deploys go through staging, then a canary",
        "a stale write was refused",
        "left: 0",
    ]
