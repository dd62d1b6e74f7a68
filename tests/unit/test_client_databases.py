"""A client's database is never written to or held up, and only its tables of conversation are read."""

import shutil
import sqlite3
from contextlib import closing

import pytest

from indexer.transcripts import database_listing
from indexer.transcripts.client_database import reading
from indexer.transcripts.source import BusyTranscript, UnreadableTranscript
from indexer.transcripts.sources import SOURCES
from recall.service.doctor import run_checks
from recall.service.recording import preview_projects
from tests.support.conversations.cursor import CursorAgentConversation, CursorConversation
from tests.support.conversations.opencode import OpenCode2Conversation, OpenCodeConversation
from tests.support.conversations.script import write_exchange, write_whole

IN_ONE_FILE = [CursorConversation, OpenCodeConversation, OpenCode2Conversation]
EVERY_DATABASE = pytest.mark.parametrize("writer", [*IN_ONE_FILE, CursorAgentConversation])


def files_beside(path):
    return {file.name: (file.read_bytes(), file.stat().st_mtime_ns) for file in path.parent.iterdir()}


def connected(path, *statements):
    """Returns a connection that fails at once if anything holds it up."""
    db = sqlite3.connect(path, timeout=0, isolation_level=None)
    for statement in statements:
        db.execute(statement).fetchall()
    return closing(db)


def read_in_every_way(local, conversation):
    local.leader.catch_up()
    run_checks(local.caller)
    preview_projects(local.caller)
    SOURCES[conversation.client].resume(conversation.session_id, "")
    assert local.problems() == []


@EVERY_DATABASE
@pytest.mark.parametrize("mode", ["wal", "delete"])
def test_no_file_of_a_closed_database_is_created_or_changed(home, local, writer, mode):
    conversation = write_whole(writer(home))
    with connected(conversation.path, f"PRAGMA journal_mode = {mode}"):
        pass
    before = files_beside(conversation.path)
    read_in_every_way(local, conversation)
    assert home.contents()
    assert files_beside(conversation.path) == before


@EVERY_DATABASE
def test_the_log_that_a_killed_client_left_is_read_and_stays_as_it_is(home, local, writer):
    conversation = writer(home)
    folder, copy = conversation.path.parent, home.root / "copy"
    with connected(conversation.path, "SELECT * FROM sqlite_master"):
        write_exchange(conversation, "Only in the log.")
        shutil.copytree(folder, copy)
    shutil.rmtree(folder)
    copy.rename(folder)
    before = files_beside(conversation.path)
    assert b"Only in the log." not in before[conversation.path.name][0]
    read_in_every_way(local, conversation)
    assert home.contents() == ["Only in the log.", "Noted."]
    assert files_beside(conversation.path) == before


@pytest.mark.parametrize("writer", IN_ONE_FILE)
def test_no_table_of_credentials_is_opened(home, local, writer):
    """Its page is overwritten, so that any query on it would fail."""
    conversation = write_exchange(writer(home), "Hello.")
    data = conversation.path.read_bytes()
    start = data.index(b"hunter2") // 4096 * 4096
    conversation.path.write_bytes(data[:start] + b"\xff" * 4096 + data[start + 4096 :])
    read_in_every_way(local, conversation)
    assert home.contents() == ["Hello.", "Noted."]


@pytest.mark.parametrize(
    "statement",
    ["SELECT * FROM credential", "DELETE FROM session", "PRAGMA wal_checkpoint", "ATTACH ':memory:' AS other"],
)
def test_nothing_but_reading_the_named_tables_is_possible(home, statement):
    path = str(OpenCodeConversation(home).path)
    with pytest.raises(UnreadableTranscript) as refused, reading(path, ["session"]) as db:
        db.execute(statement)
    assert refused.value.__cause__.sqlite_errorname == "SQLITE_AUTH"


def test_a_view_cannot_lead_to_another_table(home):
    path = OpenCodeConversation(home).path
    with connected(path, "CREATE VIEW shown AS SELECT value FROM credential"):
        pass
    with pytest.raises(UnreadableTranscript), reading(str(path), ["shown"]) as db:
        db.execute("SELECT * FROM shown")


def test_a_client_that_is_running_writes_while_it_is_read(home):
    path = OpenCodeConversation(home).path
    with connected(path, "SELECT * FROM session") as client, reading(str(path), ["session"]) as db:
        before = db.execute("SELECT title FROM session").fetchall()
        client.execute("UPDATE session SET title = 'Changed'")
        assert db.execute("SELECT title FROM session").fetchall() == before


@pytest.mark.parametrize("mode", ["wal", "delete"])
def test_a_client_that_starts_to_write_is_not_held_up_and_the_reading_does_not_count(home, mode):
    path = OpenCodeConversation(home).path
    with connected(path, f"PRAGMA journal_mode = {mode}"):
        pass
    with pytest.raises(BusyTranscript), reading(str(path), ["session"]) as db:
        db.execute("SELECT * FROM session").fetchall()
        with connected(path, "BEGIN EXCLUSIVE", "UPDATE session SET title = zeroblob(9000)", "COMMIT"):
            pass


@EVERY_DATABASE
@pytest.mark.parametrize("mode", ["wal", "delete"])
def test_a_locked_database_is_reported_and_is_read_once_it_is_released(home, local, writer, mode):
    conversation = write_exchange(writer(home), "Locked away.")
    home.transcript().prompt("Another client.")
    locking = [f"PRAGMA journal_mode = {mode}", "PRAGMA locking_mode = EXCLUSIVE", "PRAGMA cache_size = 1", "BEGIN"]
    with connected(conversation.path, *locking, "CREATE TABLE large AS SELECT zeroblob(900000)"):
        local.leader.catch_up()
        assert home.contents() == ["Another client."]
        (problem,) = local.problems()
        assert str(conversation.path) in problem and "its client" in problem
    local.leader.catch_up()
    assert home.contents() == ["Another client.", "Locked away.", "Noted."]
    assert local.problems() == []


@pytest.mark.parametrize("writer", IN_ONE_FILE)
@pytest.mark.parametrize("fault", ["cut short", "other tables"])
def test_a_database_that_cannot_be_understood_is_reported(home, local, writer, fault):
    path = write_whole(writer(home)).path
    if fault == "cut short":
        path.write_bytes(path.read_bytes()[:6000])
    else:
        path.unlink()
        with connected(path, "CREATE TABLE holograms (id)"):
            pass
    local.leader.catch_up()
    cause = "it is damaged" if fault == "cut short" else "its tables are of an unknown format"
    assert local.problems() == [f"cannot list transcripts: {cause}: {path}"]


@pytest.mark.parametrize("writer", IN_ONE_FILE)
def test_a_poll_finds_what_is_new_and_an_unchanged_database_is_not_opened(home, local, writer, monkeypatch):
    conversation = write_exchange(writer(home), "One.")
    local.leader.catch_up()
    monkeypatch.setattr(local.leader._transcripts, "_next_scan", float("inf"))
    conversation.prompt("Two.")
    with conversation.half_written(lambda: conversation.reply("Three.")):
        local.leader.run("transcripts")
        assert home.contents() == ["One.", "Noted.", "Two."]
    conversation.end_turn()
    monkeypatch.setattr(database_listing, "_SETTLING_SECONDS", 0)
    local.leader.run("transcripts")
    assert home.contents()[-1] == "Three."
    local.leader.catch_up()
    local.leader.catch_up()
    monkeypatch.setattr(sqlite3, "connect", lambda path, *_, **__: pytest.fail(f"opened {path}"))
    local.leader.catch_up()
