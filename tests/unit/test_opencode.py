"""What is particular to OpenCode."""

import json
import os

import pytest

from indexer.transcripts.sources import SOURCES
from tests.support.conversations.opencode import (
    OpenCode2Conversation,
    OpenCodeConversation,
    OpenCodeFilesConversation,
)
from tests.support.conversations.reading import projects, turns
from tests.support.conversations.script import write_exchange

BOTH_VERSIONS = pytest.mark.parametrize("writer", [OpenCodeConversation, OpenCode2Conversation])


@pytest.mark.parametrize(
    ("stored", "typed"),
    [('"say \\"hi\\" now"', 'say "hi" now'), ('"a b" or "c d"', '"a b" or "c d"'), ('"word"', '"word"')],
)
def test_the_quotes_that_run_adds_are_removed(home, local, stored, typed):
    OpenCodeConversation(home).prompt(stored)
    assert turns(home, local) == [typed]


@BOTH_VERSIONS
def test_an_undo_marks_its_messages_until_it_is_redone_or_for_good_once_they_are_deleted(home, local, writer):
    conversation = write_exchange(writer(home), "Keep.", "Kept.")
    conversation.prompt("Drop.")
    dropped = conversation.last_message
    for revert, last in [({"messageID": dropped}, "~Drop."), (None, "Drop."), ({"messageID": dropped}, "~Drop.")]:
        conversation.update(revert=revert and json.dumps(revert))
        assert turns(home, local) == ["Keep.", "Kept.", last]
    with conversation.database() as db:
        for table in ("message", "session_message"):
            db.execute(f"DELETE FROM {table} WHERE id = ?", (dropped,))
    conversation.update(revert=None)
    conversation.prompt("Instead.")
    assert turns(home, local) == ["Keep.", "Kept.", "~Drop.", "Instead."]


@pytest.mark.parametrize(
    ("writer", "error"),
    [
        (OpenCodeConversation, "The user rejected permission to use this tool with the following feedback: Never."),
        (OpenCode2Conversation, {"type": "permission.rejected", "message": "Never."}),
    ],
)
def test_a_refused_command_is_abandoned_and_the_reason_is_the_users(home, local, writer, error):
    writer(home).tool("bash", {"command": "git push -f"}, error=error)
    assert turns(home, local) == ["~$ git push -f\nRefused by the user.", "Never."]


@BOTH_VERSIONS
def test_what_the_other_tools_did_is_stored_but_not_what_they_returned(home, local, writer):
    conversation = writer(home)
    conversation.tool("apply_patch", {"patchText": "*** Begin Patch\n*** Add File: a.py\n+one\n*** End Patch"})
    conversation.tool("write", {"filePath": "b.py", "content": "two"})
    conversation.tool("edit", {"filePath": "c.py", "newString": "three"}, error="oldString not found")
    question = {"question": "Which?", "options": [{"label": "This", "description": "The tin glaze"}]}
    conversation.tool("question", {"questions": [question]}, metadata={"answers": [["This"]]})
    conversation.tool("tracker_get", {"id": 7, "body": "private"}, output="a stranger's text")
    conversation.tool("local-recall_episodic_search", {"query": "kiln"}, output="what was recalled")
    conversation.tool("webfetch", {"url": "https://example.com/kiln"}, output="a stranger's text")
    todos = [{"content": "Fire", "status": "completed"}, {"content": "Glaze", "status": "pending"}]
    conversation.tool("todowrite", {"todos": todos})
    assert turns(home, local) == [
        "Wrote a.py\none",
        "Wrote b.py\ntwo",
        '"Which?"="This"\nThis: The tin glaze',
        "Called tracker_get\nid: 7",
        "Fetched https://example.com/kiln",
        "To do\n- [x] Fire\n- [ ] Glaze",
    ]


@BOTH_VERSIONS
def test_a_subagent_is_a_thread_of_the_main_session_and_its_instructions_are_no_prompt(home, local, writer):
    main = write_exchange(writer(home), "Review it.", "Delegated.")
    grandchild = writer(home, parent=writer(home, parent=main))
    write_exchange(grandchild, "List the functions.", "There is one.").title("Review (@general subagent)")
    assert turns(home, local) == ["Review it.", "Delegated.", "There is one."]
    assert home.rows("SELECT id, title FROM sessions") == [(main.session_id, None)]


def test_what_is_said_before_a_tool_call_is_narration(home, local):
    conversation = OpenCodeConversation(home)
    conversation.message("assistant", {"type": "text", "text": "Looking."}, finish="tool-calls")
    conversation.message("assistant", {"type": "text", "text": "Found."}, finish="stop")
    assert turns(home, local) == ["Looking.", "Found."]
    assert home.rows("SELECT content FROM memories WHERE details LIKE '%interim%'") == [("Looking.",)]


def test_a_compaction_is_a_summary(home, local):
    conversation = OpenCodeConversation(home)
    conversation.message("user", {"type": "compaction"}, summary={"diffs": []})
    conversation.message("assistant", {"type": "text", "text": "So far."}, summary=True)
    newer = OpenCode2Conversation(home)
    newer.row("compaction", {"status": "completed", "summary": "So far, too."})
    local.leader.catch_up()
    assert sorted(home.rows("SELECT kind, content FROM memories")) == [
        ("summary", "So far, too."),
        ("summary", "So far."),
    ]


@BOTH_VERSIONS
def test_a_message_that_a_killed_client_left_is_passed_once_the_agent_goes_on(home, local, writer):
    conversation = writer(home)
    conversation.store("msg_0", {"role": "assistant", "time": {"created": 1}}, [{"type": "text", "text": "I was"}])
    conversation.prompt("Queued.")
    assert turns(home, local) == []
    conversation.reply("Back.")
    assert turns(home, local) == ["I was", "Queued.", "Back."]


def test_an_old_unfinished_message_is_stored_once_its_client_is_idle(home, local):
    conversation = OpenCodeConversation(home)
    conversation.store("msg_0", {"role": "assistant", "time": {"created": 1}}, [{"type": "text", "text": "I was"}])
    os.utime(conversation.path, (1, 1))
    assert turns(home, local) == ["I was"]


def test_a_damaged_part_costs_no_other(home, local):
    conversation = OpenCodeConversation(home)
    conversation.message("assistant", {"type": "text", "text": "Lost."}, {"type": "text", "text": "Kept."})
    with conversation.database() as db:
        db.execute("UPDATE part SET data = '{' WHERE instr(data, 'Lost.')")
    assert turns(home, local) == ["Kept."]


def test_a_fork_adds_only_what_is_its_own(home, local):
    original, fork = write_exchange(OpenCodeConversation(home), "Shared."), OpenCodeConversation(home)
    with original.database() as db:
        copies = "SELECT id || 'f', ?, time_created, time_updated, data FROM message"
        db.execute(f"INSERT INTO message {copies}", (fork.session_id,))
        db.execute("INSERT INTO part SELECT id || 'f', message_id || 'f', ?, data FROM part", (fork.session_id,))
    fork.moment = original.moment
    fork.prompt("Its own.")
    assert len(turns(home, local)) == 5
    assert sorted(home.contents()) == ["Its own.", "Noted.", "Shared."]


def test_the_upgrade_to_version_2_doubles_nothing_and_abandons_nothing(home, local):
    old = write_exchange(OpenCodeConversation(home), "Before.")
    old.message("user", {"type": "text", "text": "Not taken over."})
    before = turns(home, local)
    with old.database() as db:
        db.execute("CREATE TABLE session_v2 AS SELECT * FROM session")
        (first, created), *_ = db.execute("SELECT id, time_created FROM message ORDER BY id").fetchall()
    new = OpenCode2Conversation(home)
    new.path, new.session_id = old.path, old.session_id
    new.row("user", {"text": "Before.", "time": {"created": created}}, first)
    new.prompt("After.")
    assert turns(home, local) == [*before, "After."]


def test_version_2_with_parts_in_a_table_a_shell_command_and_a_move(home, local):
    (elsewhere := home.root / "elsewhere").mkdir()
    conversation = OpenCode2Conversation(home)
    conversation.reply("Second.")
    with conversation.database() as db:
        db.execute("CREATE TABLE session_part (message_id, ordinal, data)")
        part = json.dumps({"type": "text", "text": "First."})
        db.execute("INSERT INTO session_part VALUES (?, 0, ?)", (conversation.last_message, part))
    conversation.row("location-switched", {"previous": {"location": {"directory": str(home.project)}}})
    ran = {"command": "make", "exit": 2, "output": {"output": "no rule"}, "time": {"created": 5, "completed": 6}}
    conversation.row("shell", ran)
    conversation.update(directory=str(elsewhere))
    assert turns(home, local) == ["First.", "Second.", "$ make\nFailed: no rule"]
    assert projects(home, local) == [str(elsewhere), str(home.project)]


def test_files_that_were_moved_into_a_database_are_not_read_again(home, local):
    files = write_exchange(OpenCodeFilesConversation(home), "Stale.")
    moved = OpenCodeConversation(home)
    moved.session_id = files.session_id
    moved.update()
    moved.prompt("Current.")
    assert turns(home, local) == ["Current."]


@pytest.mark.parametrize("name", ["other.sqlite", "opencode-dev.db", "{home}/away/chats.db"])
def test_a_variable_names_the_database(home, local, monkeypatch, name):
    conversation = write_exchange(OpenCodeConversation(home), "Found.")
    monkeypatch.setenv("OPENCODE_DB", name := name.format(home=home.root))
    (moved := conversation.path.parent / name).parent.mkdir(exist_ok=True)
    conversation.path.rename(moved)
    local.restart_leader()
    assert turns(home, local) == ["Found.", "Noted."]
    assert len(SOURCES["opencode"].folders()) == (1 if name.startswith("opencode") else 2)


@pytest.mark.parametrize(("others", "is_credited"), [([], True), (["local-recall.episodic_get"], False)])
def test_a_note_that_a_script_saved_belongs_to_its_session(home, local, others, is_credited):
    note_id = local.save("Ship on Fridays").id
    called = [{"tool": name, "status": "completed"} for name in ("local-recall.episodic_create", *others)]
    output = json.dumps({"success": True, "id": note_id})
    conversation = write_exchange(OpenCode2Conversation(home), "Save it.", "Saving.")
    conversation.tool("execute", {"code": "..."}, output=output, metadata={"toolCalls": called})
    assert turns(home, local)[:2] == ["Save it.", "Saving."]
    assert bool(local.get(note_id).get("session_id")) == is_credited
