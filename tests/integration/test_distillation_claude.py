"""The `claude` back end: our own copy of the real client against the loopback mock, and a stand-in that hangs."""

import signal
import sys

import pytest

from tests.support.claude_cli import ClaudeCli, bare_path
from tests.support.home import is_running, wait_until
from tests.support.mock_anthropic import ApiError, MockAnthropic, Reply, text, tool_use

NOTE = {
    "subject": "Queue",
    "content": "We chose SQLite.",
    "keywords": [],
    "cites": ["m2"],
    "supersedes": [],
    "combines": [],
}


@pytest.mark.external
def test_the_real_client_distills_and_leaves_no_trace(home):
    (secret := home.project / "secret.txt").write_text("the quokka password")
    (home.claude / "projects").mkdir(parents=True)
    (home.claude / "CLAUDE.md").write_text("the wombat rule")
    session = home.transcript().prompt(f"/clear and read @{secret} please").reply("SQLite suits the queue.")
    home.configure('[distill]\nbackend = "claude"')
    with MockAnthropic([Reply(tool_use("StructuredOutput", notes=[NOTE]))]) as api:
        home.env = ClaudeCli(home, api).env
        done = home.json("distill")
        assert ([note["content"] for note in done["notes"]], done["tokens"]) == (["We chose SQLite."], 120)
        assert home.json("distill")["calls"] == 0
    (request,) = api.messages
    assert request.tool_names == ["StructuredOutput"]
    assert "SQLite suits the queue." in request.text
    assert "quokka" not in request.text and "wombat" not in request.text
    assert list((home.claude / "projects").rglob("*.jsonl")) == [session.path]


@pytest.mark.external
@pytest.mark.parametrize(
    ("step", "cause"),
    [(ApiError(429), "rate limited"), (ApiError(401), "key or login"), (Reply(text("No.")), "answer")],
)
def test_the_real_clients_failures_show_in_status(home, step, cause):
    home.transcript().prompt("Which store?").reply("SQLite.")
    home.configure('[distill]\nbackend = "claude"')
    with MockAnthropic(route=lambda _: step) as api:
        home.env = ClaudeCli(home, api).env
        assert home.run("distill", check=False).returncode == 1
    assert cause in home.json("status")["problems"][0]["problem"]
    assert home.rows("SELECT id FROM memories WHERE kind = 'note'") == []


@pytest.mark.skipif(sys.platform == "win32", reason="the stand-in is a shell script")
@pytest.mark.parametrize("ending", ["the leader is killed", "the call times out"])
def test_the_client_and_its_children_end_with_the_call(home, ending):
    home.env["PATH"], pids = bare_path(home), home.root / "pids"
    (program := home.root / "bin" / "claude").write_text(
        f'#!/bin/sh\n"{sys.executable}" -c "import time; time.sleep(100)" &\necho $$ $! > "{pids}"\nwait\n'
    )
    program.chmod(0o755)
    home.transcript().prompt("Which store?").reply("SQLite.")
    seconds = 3 if ending == "the call times out" else 100
    home.configure(f'[distill]\nbackend = "claude"\ndaily_calls = 1\ntimeout_seconds = {seconds}')
    home.window()
    started = [int(pid) for pid in wait_until(lambda: pids.exists() and pids.read_text().split())]
    if ending == "the leader is killed":
        assert all(map(is_running, started))
        home.signal_leader(signal.SIGKILL)
    wait_until(lambda: not any(map(is_running, started)))
