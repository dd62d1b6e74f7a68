"""Indexing, searching, saving, erasing and taking over, with several windows on one store."""

import subprocess
import sys
import time

import psutil
import pytest

from leader.timings import TIMINGS
from tests.support.home import is_running, wait_until
from tests.support.timings import IMPATIENT, QUICK

CLIENT = """
import os, subprocess, sys, time
reading, writing = os.pipe()
subprocess.Popen(sys.argv[1:], stdin=reading, stdout=subprocess.DEVNULL)
holder = subprocess.Popen([sys.executable, "-c", "import sys; sys.stdin.read()"], stdout=writing)
print(os.getpid(), flush=True)
time.sleep(600)
"""
"""A client whose other child holds the server's pipe, until the test closes its own."""


def host_of(leader, windows):
    """Return the window that started a leader. On Windows, the test sees only the PID of its launcher."""
    ancestors = {parent.pid for parent in psutil.Process(leader.pid).parents()}
    return next(window for window in windows if window.pid in ancestors)


def test_two_windows_index_search_save_erase_and_take_over(home):
    home.timings = QUICK
    talk = home.transcript().prompt("why does the café checkout time out").edit("src/pool.py", "4", "16")
    windows = first, second = home.windows(2)
    leader = home.await_leader(seconds=90)
    assert home.json("index")["memories"]["total"] == 2
    assert first.search("checkout")[0]["project"] == str(home.project)
    assert second.search("", file="src/pool.py")[0]["content"].startswith("Edited src/pool.py")

    talk.reply("the pool was exhausted")
    wait_until(lambda: second.search("exhausted"))
    secret = first.save("the launch word is zanzibar 東京", wait=True)["id"]
    for number in range(7):
        windows[number % 2].save(f"finding number {number}", wait=True)
        wait_until(lambda: not first.call("recall_status")["backlog"]["unindexed"])
        assert all(window.search("zanzibar")[0]["content"].endswith("東京") for window in windows)
    wait_until(lambda: len(list((home.store / "index").iterdir())) < 6, what="the parts to be merged")

    home.run("forget", secret, "--yes")
    assert home.files_holding("zanzibar") == [] and second.search("zanzibar") == []
    assert home.leader() == leader, "a healthy leader was replaced"

    host = host_of(leader, windows)
    host.process.kill()
    assert home.await_leader(other_than=leader, seconds=90).epoch == leader.epoch + 1
    wait_until(lambda: not is_running(leader.pid))
    survivor = second if host is first else first
    survivor.save("saved after the takeover")
    wait_until(lambda: "saved after the takeover" in home.contents(), 90)
    status = survivor.call("recall_status")
    assert (len(status["windows"]), status["problems"]) == (1, [])
    survivor.close()
    assert home.json("doctor")["problems"] == []
    assert " error " not in (home.store / "recall.log").read_text(encoding="utf-8")


@pytest.mark.external
def test_search_by_meaning_and_erasing_while_a_window_has_read_the_vectors(home, model):
    home.transcript().prompt("my car has a dead battery").prompt("the soup needs more salt")
    window = home.window()
    home.run("index", "--embed")
    hit = window.search("automobile will not start")[0]
    assert hit["content"] == "my car has a dead battery"
    home.run("forget", hit["id"], "--yes")
    assert home.files_holding("battery") == []
    (vectors,) = (home.store / "index").glob("vectors-*")
    vectors.unlink()


def test_saves_commit_while_another_program_reads_the_inbox(home):
    window = home.window(env=home.fault("indexer.runtime.inbox:InboxJob._commit_file", "hang"))
    leader = home.await_leader(seconds=90)
    window.save("read by a virus scanner")
    wait_until(home.faults_fired)
    (request,) = (home.store / "inbox").glob("*.json")
    with request.open("rb"):
        psutil.Process(leader.pid).kill()
        wait_until(home.contents, 90)
    wait_until(lambda: not request.exists())
    assert home.contents() == ["read by a virus scanner"] and not (home.store / "rejected").exists()


def test_a_stuck_leader_is_killed_and_replaced(home):
    home.timings = IMPATIENT
    window = home.window(env=home.fault("indexer.runtime.inbox:InboxJob._commit_file", "spin"))
    stuck = home.await_leader(seconds=90)
    window.save("saved as it got stuck")
    wait_until(home.contents, 120)
    assert home.faults_fired() == 1 and not is_running(stuck.pid)


def test_a_large_backfill_is_indexed_by_a_second_process(home):
    talk = home.transcript()
    talk.append(*(talk.record("user", f"question number q{number}x") for number in range(1500)))
    assert home.json("index")["added"] == 1500
    assert home.search("q1234x")[0]["content"] == "question number q1234x"


def test_a_server_ends_with_its_client_though_another_process_holds_the_pipe(home):
    # On Windows the command has launchers of its own.
    launcher = [] if sys.platform == "win32" else ["/bin/sh", "-c", '"$@"; exit', "sh"]
    command = [sys.executable, "-c", CLIENT, *launcher, home.command, "serve"]
    with subprocess.Popen(command, env=home.env, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as started:
        client = psutil.Process(int(started.stdout.readline()))
        try:
            leader = home.await_leader(seconds=90)
            time.sleep(2 * TIMINGS.beat)
            assert is_running(leader.host_pid), "it ended while its client ran"
        finally:
            client.kill()
        wait_until(lambda: not is_running(leader.host_pid) and not is_running(leader.pid))
    assert "its client has ended" in (home.store / "recall.log").read_text(encoding="utf-8")
