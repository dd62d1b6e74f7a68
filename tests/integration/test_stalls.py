"""A leader that is alive but gets nothing done."""

import sys
import time

import pytest

from tests.support.home import is_running, wait_until
from tests.support.timings import IMPATIENT

COMMIT = "indexer.runtime.inbox:InboxJob._commit_file"


@pytest.fixture(autouse=True)
def impatient(home):
    home.timings = IMPATIENT


@pytest.mark.parametrize("how", ["stop", "hang", "spin", "loop", "poll"])
def test_a_stuck_leader_is_reported_and_replaced_while_saves_go_on(home, how):
    window = home.window(env=home.fault(COMMIT, how))
    stuck = home.await_leader()
    first = window.save("saved as it got stuck")["id"]
    wait_until(lambda: home.leader_state() == "stalled")
    assert window.call("recall_status")["leader"]["state"] == "stalled"
    second = window.save("saved while stuck")["id"]
    reply = window.call("episodic_search", query="stuck")
    assert {hit["id"] for hit in reply["results"]} == {first, second}
    assert "stalled" in reply["warnings"][0]
    home.await_leader(other_than=stuck, seconds=60)
    assert not is_running(stuck.pid)
    wait_until(lambda: len(home.contents()) == 2)


def test_a_daemon_that_hangs_exits(home):
    daemon = home.start("daemon", env=home.fault(COMMIT, "hang"))
    home.await_leader()
    home.run("add", "this hangs it")
    assert daemon.wait(90) != 0
    assert "no progress in inbox" in home.run("log").stdout


def test_a_long_merge_that_uses_the_processor_is_no_stall(home):
    home.transcript().prompt("something to index")
    home.window(env=home.fault("indexer.index.part:write_part", "compute"))
    leader, states = home.await_leader(), set()
    wait_until(lambda: states.add(home.leader_state()) or home.rows("SELECT 1 FROM index_parts"), 60)
    assert home.faults_fired() == 1 and "stalled" not in states
    assert home.leader() == leader


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux says that a thread waits for a processor")
def test_a_leader_that_a_busy_machine_holds_up_is_not_stalled(home):
    window = home.window(env=home.fault(COMMIT, "crawl"))
    leader, states = home.await_leader(), set()
    window.save("saved on a busy machine")
    wait_until(lambda: states.add(home.leader_state()) or home.contents(), 120)
    assert home.faults_fired() == 1
    assert "stalled" not in states and home.leader() == leader


def test_waking_from_sleep_is_no_stall(home):
    window = home.window()
    leader = home.await_leader()
    window.save("before", wait=True)
    for process in (everything := home.processes()):
        process.suspend()
    asleep_since = time.monotonic()
    wait_until(lambda: time.monotonic() - asleep_since > IMPATIENT.hung_after + 1, what="longer than any stall limit")
    for process in everything:
        process.resume()
    window.save("after", wait=True)
    wait_until(lambda: home.leader_state() == "idle")
    assert home.leader() == leader
