"""Many windows on one store: one leader, no lost write, and every write seen from everywhere."""

import asyncio
import json
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import mcp
import pytest

from tests.support.chaos import leaders_being_killed
from tests.support.home import COMMAND, is_running, wait_until


def test_six_windows_started_together_have_one_leader(home):
    windows = home.windows(6)
    leader = home.await_leader()
    statuses = [window.call("recall_status") for window in windows]
    assert {status["leader"]["pid"] for status in statuses} == {leader.pid}
    assert {window["pid"] for window in statuses[0]["windows"]} == {window.pid for window in windows}
    assert leader.host_pid in {window.pid for window in windows}
    assert home.rows("SELECT epoch, pid FROM leaders") == [(1, leader.pid)]
    wait_until(lambda: len(home.processes()) == 7)


@pytest.mark.parametrize("victim", ["leader", "window"])
def test_another_leads_after_a_kill_without_any_tool_call(home, victim):
    windows = home.windows(3)
    first = home.await_leader()
    if victim == "leader":
        home.signal_leader(signal.SIGKILL)
    else:
        next(window for window in windows if window.pid == first.host_pid).process.kill()
    assert home.await_leader(other_than=first).epoch == first.epoch + 1
    assert not is_running(first.pid)


@pytest.mark.parametrize("ending", [None, signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_no_process_outlives_its_window(home, ending):
    window = home.window()
    leader = home.await_leader()
    window.process.send_signal(ending) if ending else window.close()
    wait_until(lambda: not is_running(window.pid) and not is_running(leader.pid))
    assert home.json("status")["leader"] is None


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


@pytest.mark.parametrize("mode", ["auto", "legacy"])
def test_every_tool_works_through_the_sdk_client(home, mode):
    transcript = home.transcript().prompt("pick a queue").think("rabbit needs a broker").reply("use sqlite")
    home.run("index")

    async def use():
        server = mcp.StdioServerParameters(command=COMMAND, args=["serve"], env=home.env, cwd=home.project)
        async with mcp.Client(server, mode=mode) as client:

            async def call(tool, **arguments):
                result = await client.call_tool(tool, arguments)
                assert not result.is_error and result.structured_content is None, result
                return json.loads(result.content[0].text)

            listed = await client.list_tools()
            assert len(listed.model_dump_json(by_alias=True, exclude_none=True)) < 9000
            note = await call("episodic_create", subject="queue", content="polling is enough", keywords=["jobs"])
            assert (await call("episodic_get", id=note["id"]))["keywords"] == ["jobs"]
            assert (await call("episodic_search", query="polling"))["results"][0]["id"] == note["id"]
            assert (await call("episodic_search", query="broker"))["results"] == []
            (thought,) = (await call("thinking_search", query="broker"))["results"]
            whole = await call("thinking_get", id=thought["id"])
            assert whole["content"] == "## Thought\n\nrabbit needs a broker\n\n## Output\n\nuse sqlite"
            page = await call("session_read", session_id=transcript.session_id)
            assert [turn["kind"] for turn in page["messages"]] == ["prompt", "thinking", "reply"]
            assert (await call("memory_forget", id=note["id"]))["forgotten"] == [note["id"]]
            assert (await call("recall_status"))["problems"] == []

    asyncio.run(use())
