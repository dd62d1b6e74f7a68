"""Many windows on one store: one leader, no lost write, and every write seen from everywhere."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.chaos import leaders_being_killed
from tests.support.home import wait_until


def test_six_windows_started_together_have_one_leader(home):
    windows = home.windows(6)
    leader = home.await_leader()
    statuses = [window.call("recall_status") for window in windows]
    assert {status["leader"]["pid"] for status in statuses} == {leader.pid}
    assert {window["pid"] for window in statuses[0]["windows"]} == {window.pid for window in windows}
    assert leader.host_pid in {window.pid for window in windows}
    assert home.rows("SELECT epoch, pid FROM leaders") == [(1, leader.pid)]
    wait_until(lambda: len(home.processes()) == 7)


@pytest.mark.parametrize(("count", "writes"), [(2, 10), (8, 50)])
def test_concurrent_creates_are_all_kept_once_while_leaders_are_killed(home, count, writes):
    windows = home.windows(count)
    reader = home.window()
    reading = threading.Lock()

    def write(number):
        ids = []
        for turn in range(writes):
            ids.append(windows[number].save(f"fact w{number}n{turn} holds")["id"])
            with reading:
                assert reader.search(f"w{number}n{turn}")[0]["id"] == ids[-1]
        return ids

    with leaders_being_killed(home), ThreadPoolExecutor(count) as pool:
        acknowledged = [key for ids in pool.map(write, range(count)) for key in ids]
    home.run("index")
    assert sorted(key for (key,) in home.rows("SELECT id FROM memories")) == sorted(acknowledged)
    assert len(acknowledged) == count * writes == home.json("status")["memories"]["total"]


def test_an_appended_line_is_found_from_a_follower(home):
    windows = home.windows(2)
    leader = home.await_leader()
    follower = next(window for window in windows if window.pid != leader.host_pid)
    transcript = home.transcript().prompt("where do the quokkas sleep")
    wait_until(lambda: follower.search("quokkas"))
    transcript.reply("under the tamarisk")
    (hit,) = wait_until(lambda: follower.search("tamarisk"))
    assert (hit["kind"], hit["session_id"], hit["project"]) == (
        "reply",
        transcript.session_id,
        str(home.project),
    )
    assert hit["asked"] == "where do the quokkas sleep"


def test_any_leader_reads_the_folders_of_every_window(home):
    leading = home.window()
    home.await_leader()
    home.claude = home.root / "work account"
    home.transcript().prompt("the invoice numbering changed")
    home.window(env={"CLAUDE_CONFIG_DIR": str(home.claude)})
    assert wait_until(lambda: leading.search("invoice"))[0]["content"] == "the invoice numbering changed"


def test_each_event_is_logged_once_with_pid_and_role(home):
    windows = home.windows(3)
    leader = home.await_leader()
    home.transcript().prompt("something")
    home.run("index")
    events = home.json("log")["events"]
    (stored,) = [event for event in events if event["message"].startswith("stored 1 ")]
    assert (stored["pid"], stored["role"]) == (leader.pid, "leader")
    assert sorted(event["pid"] for event in events if event["role"] == "window") == sorted(w.pid for w in windows)
