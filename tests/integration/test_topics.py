"""Topics, compare-and-swap, corrections, buffers and credit."""

import re
import signal
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.chaos import leaders_being_killed
from tests.support.home import wait_until
from tests.support.window import ToolFailed


def test_a_plain_write_adds_and_only_an_informed_one_replaces(home):
    window = home.window()
    first = window.save("timeout 30 s", topic="http", wait=True)
    second = window.save("retries 3", topic="http")
    (hit,) = window.search("timeout")
    assert (first["version"], hit["id"], hit["version"]) == (1, second["id"], 2)
    assert re.fullmatch(r"\[\d{4}-.*\] retries 3\n\n\[\d{4}-.*\] timeout 30 s", hit["content"])
    assert window.call("episodic_get", id=first["id"])["superseded_by"] == second["id"]
    with pytest.raises(ToolFailed, match=r"(?s)version 2.*retries 3.*timeout 30 s"):
        window.save("timeout 5 s", topic="http", expected_version=1)
    third = window.save("timeout 5 s", topic="http", expected_version=2)
    whole = window.call("episodic_get", id=third["id"])
    assert (whole["content"], whole["version"]) == ("timeout 5 s", 3)
    assert [earlier["content"] for earlier in whole["history"]] == ["retries 3", "timeout 30 s"]
    assert window.search("retries") == []
    assert window.save("timeout 9 s", supersedes=third["id"], wait=True)["version"] == 4
    assert [hit["content"] for hit in window.search("", topic="http")] == ["timeout 9 s"]
    (elsewhere := home.root / "elsewhere").mkdir()
    assert home.json("add", "other project", "--topic", "http", cwd=elsewhere)["version"] == 1


def test_correcting_an_earlier_version_hides_nothing_that_others_added(home):
    window = home.window()
    first = window.save("timeout 30", topic="cfg", wait=True)["id"]
    window.save("retries 3", topic="cfg", wait=True)
    with pytest.raises(ToolFailed, match="another topic"):
        window.save("timeout 90", topic="timeouts", supersedes=first, wait=True)
    window.save("timeout 90", supersedes=first, wait=True)
    (hit,) = window.search("retries")
    assert re.findall(r"\] (.*)", hit["content"]) == ["timeout 90", "retries 3"]


def test_a_correction_retires_a_note_but_not_conversation(home):
    home.transcript().prompt("the cache is slow")
    window = home.window()
    guess = window.save("the cache is to blame")["id"]
    fix = window.save("the cache is innocent", supersedes=guess)["id"]
    hits = wait_until(lambda: len(found := window.search("cache")) == 2 and guess not in str(found) and found)
    assert hits[0]["id"] == fix
    for key, cause in [(hits[1]["id"], "only notes"), ("0" * 36, "no memory")]:
        with pytest.raises(ToolFailed, match=f"supersedes.*{cause}"):
            window.save("x", supersedes=key)


def test_eight_windows_count_to_eighty_while_leaders_are_killed(home):
    home.configure("wait_seconds = 120")
    windows = home.windows(8)

    def count_ten(window):
        version, value, wins = 0, 0, 0
        while wins < 10:
            try:
                version = window.save(str(value + 1), topic="counter", expected_version=version)["version"]
                value, wins = value + 1, wins + 1
            except ToolFailed as conflict:
                version, value = map(int, re.search(r"(?s)at version (\d+).*\n(\d+)$", str(conflict)).groups())

    with leaders_being_killed(home), ThreadPoolExecutor(8) as pool:
        list(pool.map(count_ten, windows))
    assert [(hit["content"], hit["version"]) for hit in windows[0].search("counter")] == [("80", 80)]
    assert home.contents() == [str(number) for number in range(1, 81)]


def test_eighty_plain_writes_leave_one_memory_with_every_fact_in_each_windows_order(home):
    windows = home.windows(8)
    calls = [
        (
            window,
            window.send(
                "tools/call", name="episodic_create", arguments={"subject": "s", "content": f"w{w}n{n}", "topic": "t"}
            ),
        )
        for n in range(10)
        for w, window in enumerate(windows)
    ]
    for window, request in calls:
        window.receive(request)
    home.run("index")
    (hit,) = windows[0].search("w3n4")
    for w in range(8):
        assert re.findall(rf"w{w}n(\d)", hit["content"]) == list("9876543210")
    assert hit["version"] == 80 and home.json("status")["memories"]["total"] == 1


def test_a_wait_that_times_out_says_what_is_known(home):
    home.configure("wait_seconds = 0.2")
    window = home.window()
    home.signal_leader(signal.SIGSTOP)
    assert window.save("plain", wait=True)["queued"] is True
    with pytest.raises(ToolFailed, match="not yet known"):
        window.save("conditional", topic="t", expected_version=0)
    assert "queued" in window.call("episodic_search", query="conditional")["warnings"][-1]
    home.signal_leader(signal.SIGCONT)
    wait_until(lambda: home.contents() == ["plain", "conditional"])


def test_a_buffer_survives_failover_and_is_never_seen_half_filled(home):
    windows = home.windows(3)
    parts = []
    for number, window in enumerate(windows):
        assert windows[0].search("finding") == []
        parts.append(window.save(f"finding {number}", buffer="review", parts=3, topic="audit", wait=True))
        home.await_leader(other_than=home.signal_leader(signal.SIGKILL))
    (whole,) = windows[0].search("finding")
    assert whole["id"] in parts[-1]["message"] and whole["topic"] == "audit"
    assert all(part["id"] in whole["content"] and f"finding {n}" in whole["content"] for n, part in enumerate(parts))
    home.run("forget", parts[0]["id"])
    assert sorted(hit["content"] for hit in windows[0].search("finding")) == ["finding 1", "finding 2"]


def test_a_buffer_that_is_never_filled_appears_after_its_time_limit(home):
    home.configure("buffer_seconds = 0.5")
    window = home.window()
    window.save("lone finding", buffer="review", parts=5)
    assert "lone finding" in wait_until(lambda: window.search("finding"))[0]["content"]


@pytest.mark.parametrize("transcript_first", [True, False])
def test_the_transcript_tells_which_session_saved_a_note(home, transcript_first):
    window, transcript = home.window(env={"CLAUDE_CODE_SESSION_ID": "stale"}), home.transcript().prompt("remember")

    def record_call():
        transcript.tool("mcp__local-recall__episodic_create", {}, call_id="toolu_1")
        home.run("index")

    if transcript_first:
        record_call()
    key = window.save("a fact", wait=True, _meta={"claudecode/toolUseId": "toolu_1"})["id"]
    if not transcript_first:
        record_call()
    note = window.call("episodic_get", id=key)
    assert (note["session_id"], note["client"]) == (transcript.session_id, "claude-code")


def test_entities_link_memories(home):
    home.transcript().edit("src/pool.py", "a", "b")
    window = home.window()
    about_file = window.save("keep it small", applies_to="file:src/pool.py")["id"]
    about_both = window.save("pool.py reads MAX_IDLE")["id"]
    about_name = window.save("maxIdle was raised")["id"]
    window.save("unrelated")
    home.run("index")

    def related(key):
        return {note["id"] for note in window.call("episodic_get", id=key)["related"]}

    assert related(about_both) == {about_file, about_name}
    assert related(window.search("pool.py", kind="action")[0]["id"]) == {about_file, about_both}
    assert {hit["id"] for hit in window.search("who touched pool.py", limit=2)} == {about_file, about_both}
