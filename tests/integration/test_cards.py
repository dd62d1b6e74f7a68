"""Session cards through the command, a window and the Python API."""

import pytest

from recall import Recall
from tests.support.home import Home
from tests.support.repositories import repository
from tests.support.window import ToolFailed


@pytest.fixture
def talk(home):
    talk = home.transcript().prompt("Retry the payment call").edit("pay.py", "a", "b")
    talk.bash("git commit -m Retry", "[main 1a2b3c4] Retry").reply("It retries thrice. The docs are not updated yet.")
    home.run("index")
    return talk


def test_every_front_end_gives_the_same_card(home, talk):
    (card,) = home.json("sessions", "payment", "--file", "pay.py", "--since", "1d", "--client", "claude-code")[
        "sessions"
    ]
    assert (card["unfinished"], card["commits"]) == ("The docs are not updated yet.", ["1a2b3c4 Retry"])
    assert home.window().call("session_list", file="pay.py") == {"sessions": [card]}
    with Recall() as memory:
        assert memory.sessions(file="pay.py")[0].changes[0].said == card["changes"][0]["said"]
        assert len(memory.read_session(talk.session_id, view="prompts", from_end=True).messages) == 1
    assert "unfinished  The docs are not updated yet." in home.run("sessions").stdout
    assert "asked  Retry the payment call" in home.run("sessions", "--file", "pay.py").stdout
    assert "[2 actions] pay.py" in home.run("show", talk.session_id, "--view", "outline").stdout


def test_the_commands_shorten_a_worktree_s_paths_and_mark_narration(home):
    repository(home.project)
    talk = home.transcript(cwd=home.project / ".claude" / "worktrees" / "owl").prompt("Retry the payment call")
    talk.reply("Let me look.").edit("pay.py", "a", "b")
    home.run("index")
    assert "files  pay.py" in home.run("sessions").stdout
    assert "Let me look.\n[not a conclusion]" in home.run("show", talk.session_id, "--view", "outline").stdout


def test_an_imported_session_has_its_card(home, talk):
    home.run("export", archive := home.root / "export", "--format", "jsonl")
    other = Home(home.root / "second")
    try:
        other.run("import", archive)
        listed = ("sessions", "--project", "all", "--file", "pay.py")
        assert other.json(*listed) == home.json(*listed) != {"sessions": []}
    finally:
        other.close()


def test_an_agent_reaches_its_own_session_as_current(home, talk):
    home.transcript().prompt("Cancel the payment call")
    home.run("index")
    window = home.window(env={"CLAUDE_CODE_SESSION_ID": talk.session_id})
    assert {hit["session_id"] for hit in window.search("payment", session_id="current")} == {talk.session_id}
    assert window.call("session_read", session_id="current")["session_id"] == talk.session_id
    with pytest.raises(ToolFailed, match="take its id from session_list"):
        home.window().call("session_read", session_id="current")
