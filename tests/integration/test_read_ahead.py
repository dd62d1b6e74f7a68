"""A large backlog is read by a second process, which changes nothing that is stored."""

import json
import os

import psutil
import pytest

from indexer.transcripts import read_ahead
from indexer.transcripts.ingest import TranscriptSlice
from tests.support.conversations.codex import CodexConversation
from tests.support.conversations.script import stored, write_whole
from tests.support.local import Local

pytestmark = pytest.mark.skipif((os.cpu_count() or 1) < 2, reason="with one core, nothing is read ahead")


@pytest.fixture
def backlog(home):
    """Returns what a leader stores of it by itself."""
    (private := home.root / "private").mkdir()
    (private / ".local-recall.json").write_text('{"record": false}')
    for number, folder in enumerate((home.project, private, home.project)):
        t = home.transcript(folder).prompt(f"session {number} " * 400).edit("a.py", "x", "y").title(f"Title {number}")
        t.tool("Read", {"file_path": "/big"}, "x" * 40_000).append(b"not JSON\n").reply("The end.")
    origin = {"forkedFrom": {"sessionId": t.session_id}, "sessionId": "fork"}
    lines = t.path.read_text().replace("not JSON\n", "").splitlines()
    home.transcript(session_id="fork").append(*(json.loads(line) | origin for line in lines))
    write_whole(CodexConversation(home)).command("cat big", "x" * 40_000)
    own_store, home.store = home.store, home.root / "second store"
    Local(home).leader.catch_up()
    expected, home.store = stored(home), own_store
    return expected


def readers():
    running = (child for child in psutil.Process().children() if child.status() != psutil.STATUS_ZOMBIE)
    return [child for child in running if "indexer.work.reader" in child.cmdline()]


@pytest.mark.parametrize("fate", ["lives", "is killed", "hangs"])
def test_the_same_is_stored_whatever_becomes_of_the_second_process(home, backlog, local, monkeypatch, fate):
    read_here, read = [], TranscriptSlice.read
    monkeypatch.setattr(TranscriptSlice, "read", lambda *arguments: read_here.append(read(*arguments)))
    monkeypatch.setattr(read_ahead, "SMALLEST_BACKLOG", 1)
    monkeypatch.setattr(read_ahead, "_PATIENCE_SECONDS", 0.1 if fate == "hangs" else 120)
    local.leader.context.lanes["transcripts"].step()
    (reader,) = readers()
    if fate != "lives":
        reader.kill() if fate == "is killed" else reader.suspend()
    local.leader.catch_up()
    assert stored(home) == backlog
    assert len(read_here) == (0 if fate == "lives" else 5)
    assert not reader.is_running() and local.problems() == []
