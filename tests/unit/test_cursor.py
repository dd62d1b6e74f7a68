"""What is particular to Cursor."""

import json
import os
import sqlite3
import time
from contextlib import closing

import pytest

from indexer.transcripts.sources import SOURCES
from tests.support.conversations.cursor import (
    KEY_VALUE,
    CursorAgentConversation,
    CursorConversation,
    CursorTranscriptConversation,
)
from tests.support.conversations.reading import projects, turns
from tests.support.conversations.script import write_exchange
from tests.support.conversations.vscode import workspace


def list_in_workspace(home, *chat_ids):
    path = workspace(home, "Cursor", home.project) / "state.vscdb"
    listed = json.dumps({"allComposers": [{"composerId": chat_id} for chat_id in chat_ids]})
    with closing(sqlite3.connect(path)) as db, db:
        db.execute(f"CREATE TABLE IF NOT EXISTS ItemTable {KEY_VALUE}")
        db.execute("INSERT INTO ItemTable VALUES ('composer.composerData', ?)", (listed,))
    return path


@pytest.mark.parametrize("place", ["workspace", "headers", "prompt", "files"])
def test_the_project_of_a_chat_that_does_not_name_it(home, local, place):
    conversation, fields = CursorConversation(home, workspaceIdentifier=None), {}
    if place == "workspace":
        list_in_workspace(home, conversation.session_id)
    elif place == "headers":
        with conversation.database() as db:
            db.execute("CREATE TABLE composerHeaders (composerId, workspaceId, isSubagent)")
            row = (conversation.session_id, workspace(home, "Cursor", home.project).name)
            db.execute("INSERT INTO composerHeaders VALUES (?, ?, 0)", row)
    elif place == "prompt":
        fields = {"workspaceUris": [home.project.as_uri()]}
    else:
        conversation.update(allAttachedFileCodeChunksUris=[(home.project / "src/kiln.py").as_uri()])
        fields = {"attachedFileCodeChunksMetadataOnly": [{"relativeWorkspacePath": "src/kiln.py"}]}
    conversation.bubble(1, text="Hello.", **fields)
    assert projects(home, local) == [str(home.project)]


@pytest.mark.parametrize("fault", ["not listed yet", "damaged"])
def test_a_chat_whose_project_is_not_known_yet_does_not_escape_exclude(home, local, fault):
    home.configure(f"exclude = {json.dumps([str(home.project)])}")
    path = list_in_workspace(home, "an earlier chat")
    conversation = CursorConversation(home, workspaceIdentifier=None)
    if fault == "damaged":
        path.write_bytes(b"x" * 5000)
    else:
        conversation.update(createdAt=int(time.time() * 1000))
    write_exchange(conversation, "Private.")
    assert projects(home, local) == []
    assert bool(local.problems()) == (fault == "damaged")
    path.unlink()
    list_in_workspace(home, conversation.session_id)
    conversation.title("Renamed")
    home.configure("")
    assert projects(home, local) == [str(home.project)]


def test_an_old_chat_holds_its_bubbles_and_their_time_is_its_own(home, local):
    conversation = CursorConversation(home, createdAt=1_700_000_000_000)
    conversation.update(conversation=[{"type": 1, "text": "Old.", "bubbleId": "a"}, {"type": 2, "text": "Indeed."}])
    assert turns(home, local) == ["Old.", "Indeed."]
    assert home.rows("SELECT DISTINCT occurred_at FROM memories") == [("2023-11-14T22:13:20.000Z",)]


@pytest.mark.parametrize("value", [None, "{", b"\xff\x00", "[]"])
def test_a_broken_row_costs_no_other(home, local, value):
    conversation = write_exchange(write_exchange(CursorConversation(home), "One.", "Lost."), "Three.", "Four.")
    with conversation.database() as db:
        db.execute("UPDATE cursorDiskKV SET value = ? WHERE instr(value, 'Lost.')", (value,))
        db.execute("INSERT INTO cursorDiskKV VALUES ('composerData:broken', ?), (NULL, NULL)", (value,))
    local.leader.catch_up()
    assert home.contents() == ["One.", "Three.", "Four."]


@pytest.mark.parametrize("begun", [None, '{"text": "Bec', '{"text": ""}'])
def test_a_last_bubble_that_is_not_whole_is_waited_for_even_in_a_completed_chat(home, local, begun):
    conversation = CursorConversation(home)
    conversation.prompt("Why?")
    with conversation.half_written(lambda: conversation.reply("Because.")):
        conversation.end_turn()
        with conversation.database() as db:
            db.execute("UPDATE cursorDiskKV SET value = ? WHERE instr(value, '\"Bec')", (begun,))
        assert turns(home, local) == ["Why?"]
    assert turns(home, local) == ["Why?", "Because."]


def test_rows_that_are_updated_in_place_are_seen(home, local):
    conversation = CursorConversation(home)
    conversation.on_conflict = "ON CONFLICT DO UPDATE SET value = excluded.value"
    conversation.prompt("Why?")
    with conversation.half_written(lambda: conversation.reply("Because.")):
        assert turns(home, local) == ["Why?"]
    conversation.end_turn()
    assert turns(home, local) == ["Why?", "Because."]
    conversation.title("Reasons")
    turns(home, local)
    assert home.rows("SELECT title FROM sessions") == [("Reasons",)]


@pytest.mark.parametrize(("age", "expected"), [(5, ["Why?"]), (7200, ["Why?", "Bec"])])
def test_the_last_reply_of_a_chat_that_is_saved_as_aborted_waits_an_hour(home, local, age, expected):
    conversation = write_exchange(CursorConversation(home), "Why?", "Bec")
    conversation.update(status="aborted", lastUpdatedAt=int(time.time() - age) * 1000)
    assert turns(home, local) == expected


def test_what_an_edited_prompt_replaces_is_abandoned(home, local):
    conversation = write_exchange(write_exchange(CursorConversation(home), "Keep.", "Kept."), "Drop.", "Gone.")
    turns(home, local)
    del conversation.headers[2:]
    conversation.prompt("Instead.")
    assert turns(home, local) == ["Keep.", "Kept.", "~Drop.", "~Gone.", "Instead."]


def test_the_editors_tools(home, local):
    conversation = CursorConversation(home)
    conversation.put("composer.content.a", "same")
    conversation.put("composer.content.b", "new")
    contents = {"beforeContentId": "composer.content.a", "afterContentId": "composer.content.b"}
    conversation.tool("edit_file_v2", {}, contents, params='{"relativeWorkspacePath": "a.py"}')
    conversation.tool("apply_patch", {}, {}, rawArgs="*** Begin Patch\n*** Add File: b.py\n+two\n*** End Patch")
    conversation.tool("write", {"file_path": "c.py", "contents": "three"}, {}, userDecision="rejected")
    conversation.tool("search_replace", {"file_path": "d.py", "new_string": "four"}, {}, status="error")
    conversation.tool("delete_file", {"target_file": "e.py"}, {})
    conversation.tool("run_terminal_command_v2", {"command": "make", "explanation": "Build"}, {"rejected": True})
    conversation.tool("mcp_local-recall_episodic_search", {"query": "kiln"}, {"result": "what was recalled"})
    conversation.tool("mcp_tracker_get", {"id": 7, "body": "private"}, {"result": "a stranger's text"})
    conversation.tool("CallMcpTool", {"server": "tracker", "toolName": "get", "arguments": {"id": 8}}, {})
    conversation.tool("CallMcpTool", {"server": "local-recall", "toolName": "ask", "arguments": {"query": "a"}}, {})
    conversation.tool("web_search", {"search_term": "celadon"}, {"result": "a stranger's text"})
    conversation.end_turn()
    assert turns(home, local) == [
        'Edited a.py\n"new"',
        "Wrote b.py\ntwo",
        "~Refused by the user: a change to c.py\nthree",
        "Deleted e.py",
        "~$ make\n# Build\nRefused by the user.",
        "Called mcp_tracker_get\nid: 7",
        "Called tracker get\nid: 8",
        "Searched the web for celadon",
    ]


def test_a_subagent_is_a_thread_of_its_parent(home, local):
    main = write_exchange(CursorConversation(home), "Review it.", "Delegated.")
    write_exchange(CursorConversation(home, subagentInfo={"parentComposerId": main.session_id}), "List.", "One.")
    other = write_exchange(CursorTranscriptConversation(home), "Review that.", "Delegated too.")
    child = CursorTranscriptConversation(home)
    child.path = other.path.parent / "subagents" / child.path.name
    write_exchange(child, "List.", "Two.")
    assert sorted(turns(home, local)) == ["Delegated too.", "Delegated.", "One.", "Review it.", "Review that.", "Two."]
    assert {key for (key,) in home.rows("SELECT id FROM sessions")} == {main.session_id, other.session_id}


@pytest.mark.parametrize("writer", [CursorConversation, CursorAgentConversation])
@pytest.mark.parametrize("copy_is_empty", [False, True])
def test_a_chat_that_is_also_copied_to_a_transcript_is_read_from_its_database(home, local, writer, copy_is_empty):
    chat, copy = writer(home), CursorTranscriptConversation(home)
    copy.path = copy.path.parents[1] / f"{chat.session_id}.jsonl"
    copy.end_turn()
    if copy_is_empty:
        assert turns(home, local) == []
    write_exchange(chat, "Hello.", "From the database.")
    write_exchange(copy, "Hello.", "From the copy.")
    assert turns(home, local) == ["Hello.", "From the database."]


@pytest.mark.parametrize("is_saved", [True, False])
def test_a_copy_that_comes_first_waits_briefly_for_the_editor(home, local, is_saved):
    chat, copy = CursorConversation(home), CursorTranscriptConversation(home)
    copy.path = copy.path.parents[1] / f"{chat.session_id}.jsonl"
    write_exchange(copy, "Hello.", "From the copy.")
    assert turns(home, local) == []
    if is_saved:
        write_exchange(chat, "Hello.", "From the database.")
    os.utime(copy.path, (1, 1))
    assert turns(home, local) == ["Hello.", "From the database." if is_saved else "From the copy."]


def test_a_transcript_has_commands_without_output_and_the_time_of_its_prompts(home, local):
    conversation = CursorTranscriptConversation(home)
    told = "<timestamp>Sunday, Mar 1, 2026, 3:04 PM (UTC+5:30)</timestamp>\n<user_query>\nBuild.\n</user_query>"
    conversation.message("user", {"type": "text", "text": told})
    conversation.tool("Shell", {"command": "make"})
    conversation.reply("Built.\n\n[REDACTED]")
    assert turns(home, local) == ["Build.", "$ make", "Built."]
    assert home.rows("SELECT DISTINCT occurred_at FROM memories") == [("2026-03-01T09:34:00.000Z",)]


@pytest.mark.parametrize("evidence", ["marker", "path"])
def test_a_slug_that_fits_two_folders_is_not_guessed(home, local, evidence):
    (home.root / "my" / "shop").mkdir(parents=True)
    conversation = write_exchange(CursorTranscriptConversation(home), "Hello.")
    assert projects(home, local) == []
    assert "several folders match" in local.problems()[0]
    if evidence == "marker":
        marker = conversation.path.parents[2] / ".workspace-trusted"
        marker.write_text(json.dumps({"workspacePath": str(home.project)}))
        conversation.reply("More.")
    else:
        conversation.edit("kiln.py", "new")
    assert projects(home, local) == [str(home.project)]


def test_only_a_chat_of_the_agent_can_be_resumed_by_a_command(home):
    editor, agent = CursorConversation(home), CursorAgentConversation(home)
    assert SOURCES["cursor"].resume(editor.session_id, "") is None
    assert SOURCES["cursor"].resume(agent.session_id, "") == f"cursor-agent --resume {agent.session_id}"
