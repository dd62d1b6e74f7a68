"""What is particular to Copilot Chat in VS Code, and the folders of the editors that are built on it."""

import json
import os
import sys

import pytest

from indexer.transcripts.clients import editors
from indexer.transcripts.sources import SOURCES
from tests.support.conversations.cursor import CursorConversation
from tests.support.conversations.reading import projects, turns
from tests.support.conversations.script import write_exchange
from tests.support.conversations.vscode import VSCodeConversation, user_folder


@pytest.mark.parametrize(
    ("platform", "variables", "expected"),
    [
        ("linux", {}, ".config"),
        ("linux", {"XDG_CONFIG_HOME": "~/settings"}, "settings"),
        ("darwin", {"XDG_CONFIG_HOME": "~/settings"}, "Library/Application Support"),
        ("win32", {}, "AppData/Roaming"),
        ("win32", {"APPDATA": "~/roaming"}, "roaming"),
    ],
)
def test_the_editors_folders_on_each_system(home, monkeypatch, platform, variables, expected):
    with monkeypatch.context() as patched:
        patched.setattr(sys, "platform", platform)
        for name, value in variables.items():
            patched.setenv(name, value)
        found = [*SOURCES["vscode"].folders(), SOURCES["cursor"].folders()[1]]
    assert found == [home.root / expected / name / "User" for name in ("Code", "Code - Insiders", "VSCodium", "Cursor")]


@pytest.mark.parametrize(
    ("uri", "path"),
    [
        ("file:///home/dev/my%20caf%C3%A9", "/home/dev/my café"),
        ("file:///c%3A/Users/dev/shop", "C:\\Users\\dev\\shop"),
        ("file://server/share/shop", "\\\\server\\share\\shop"),
        ("vscode-remote://wsl%2Bubuntu/home/dev/shop", "/home/dev/shop"),
        ({"scheme": "file", "path": "/d:/shop"}, "D:\\shop"),
        ({"fsPath": "/home/dev/shop"}, "/home/dev/shop"),
    ],
)
def test_the_path_of_a_uri(uri, path):
    assert editors.path_of(uri) == path


SEVERAL_FOLDERS = """{
  "settings": {"folders": [{"path": "other"}]},
  "folders": [
    // {"path": "old"},
    /* {"path": "older"}, */ {"name": "x", "path": "my shop"},
    {"uri": "URI"},
  ]
}"""


@pytest.fixture(params=["vscode", "cursor"])
def workspace_file(request, home):
    """Gives the file of a workspace with the folders `my shop` and `docs`, in which there has been a chat."""
    (home.root / "docs").mkdir()
    file = home.root / "all.code-workspace"
    file.write_text(SEVERAL_FOLDERS.replace("URI", (home.root / "docs").as_uri()), encoding="utf-8-sig")
    if request.param == "cursor":
        write_exchange(CursorConversation(home, workspaceIdentifier={"configPath": file.as_uri()}), "Hello.")
    else:
        conversation = write_exchange(VSCodeConversation(home), "Hello.")
        (conversation.path.parents[1] / "workspace.json").write_text(json.dumps({"workspace": file.as_uri()}))
    return file


def test_a_workspace_of_several_folders_is_left_out_with_any_and_belongs_to_its_first(home, local, workspace_file):
    home.configure(f"exclude = {json.dumps([str(home.root / 'docs')])}")
    assert projects(home, local) == []
    home.configure("")
    assert projects(home, local) == [str(home.project)]


def test_the_chats_of_a_workspace_whose_file_is_damaged_are_reported_and_not_read(home, local, workspace_file):
    workspace_file.write_text(SEVERAL_FOLDERS[:-9])
    assert projects(home, local) == []
    assert "all.code-workspace is damaged" in str(local.problems())


def test_a_chat_without_a_folder_is_read_unless_only_some_projects_are(home, local):
    conversation = write_exchange(VSCodeConversation(home), "Hello.")
    (folder := user_folder(home, "Code") / "globalStorage/emptyWindowChatSessions").mkdir(parents=True)
    conversation.path.rename(moved := folder / conversation.path.name)
    home.configure(f"include = {json.dumps([str(home.project)])}")
    assert turns(home, local) == []
    home.configure("")
    moved.rename(folder / "another.jsonl")
    assert turns(home, local) == ["Hello.", "Noted."]


def test_a_log_that_is_replaced_by_one_line_adds_only_what_is_new(home, local):
    conversation = write_exchange(VSCodeConversation(home), "One.", "Two.")
    turns(home, local)
    write_exchange(conversation, "Three.", "Four.")
    conversation.path.write_text(json.dumps({"kind": 0, "v": conversation.document}))
    assert turns(home, local) == ["One.", "Two.", "Three.", "Four."]


def test_a_chat_that_goes_on_as_a_log_is_not_doubled(home, local):
    conversation = write_exchange(VSCodeConversation(home), "One.", "Two.")
    log = conversation.path.read_bytes()
    conversation.path.unlink()
    conversation.path.with_suffix(".json").write_text(json.dumps(conversation.document), encoding="utf-8-sig")
    assert turns(home, local) == ["One.", "Two."]
    conversation.path.write_bytes(log)
    write_exchange(conversation, "Three.", "Four.")
    assert turns(home, local) == ["One.", "Two.", "Three.", "Four."]


def test_an_undone_request_is_abandoned_until_it_is_redone_or_for_good_once_it_is_removed(home, local):
    conversation = write_exchange(write_exchange(VSCodeConversation(home), "Keep.", "Kept."), "Drop.", "Gone.")
    conversation.set_in_last_request(shouldBeRemovedOnSend={"requestId": "x"})
    assert turns(home, local) == ["Keep.", "Kept.", "~Drop.", "~Gone."]
    conversation.save({"kind": 3, "k": ["requests", 1, "shouldBeRemovedOnSend"]})
    assert turns(home, local) == ["Keep.", "Kept.", "Drop.", "Gone."]
    conversation.save({"kind": 2, "k": ["requests"], "i": 1})
    assert turns(home, local) == ["Keep.", "Kept.", "~Drop.", "~Gone."]


def test_a_response_waits_for_its_result_and_for_the_rest_of_its_save(home, local):
    conversation = VSCodeConversation(home)
    conversation.prompt("Why?")
    conversation.reply("Because")
    assert turns(home, local) == ["Why?"]
    conversation.end_turn()
    with conversation.half_written(lambda: conversation.reply(" it is.")):
        assert turns(home, local) == ["Why?"]
    assert turns(home, local) == ["Why?", "Because it is."]


def test_a_response_that_never_ended_is_stored_after_a_day(home, local):
    conversation = VSCodeConversation(home)
    conversation.prompt("Why?")
    conversation.reply("Because")
    os.utime(conversation.path, (1, 1))
    assert turns(home, local) == ["Why?", "Because"]


def test_links_stay_in_their_sentence_and_a_button_is_no_prompt(home, local):
    conversation = VSCodeConversation(home)
    conversation.prompt('@agent Continue: "Continue to iterate?"', confirmation="Continue")
    file = {"scheme": "file", "path": "/shop/kiln.py"}
    links = [{"kind": "inlineReference", "inlineReference": target} for target in (file, {"name": "ramp"})]
    conversation.respond({"value": "See "}, links[0], {"kind": "undoStop"}, {"value": " and "}, links[1])
    conversation.end_turn()
    assert turns(home, local) == ["See `kiln.py` and `ramp`"]


def test_a_skipped_command_is_abandoned_and_output_also_comes_from_the_models_record(home, local):
    conversation = VSCodeConversation(home)
    conversation.prompt("Build.")
    conversation.command("make clean", "", isConfirmed={"type": 5})
    conversation.command("make", "")
    calls = [{"name": "run_in_terminal", "id": key, "arguments": '{"command": "make"}'} for key in ("lost", "c")]
    metadata = {"toolCallRounds": [{"toolCalls": calls}], "toolCallResults": {"c": {"content": [{"value": "built"}]}}}
    conversation.set_in_last_request(result={"metadata": metadata})
    assert turns(home, local) == ["Build.", "~$ make clean\nRefused by the user.", "$ make\nbuilt"]


@pytest.mark.parametrize("is_automatic", [False, True])
def test_answers_are_the_users_unless_the_editor_gave_them(home, local, is_automatic):
    options = [{"id": value, "value": value, "label": label} for value, label in (("t", "Tin"), ("c", "Celadon"))]
    questions = [
        {"id": "a", "title": "Glaze", "message": {"value": "Which glaze?"}, "options": options},
        {"id": "b", "title": "Which others?", "options": options},
        {"id": "c", "title": "Skipped?"},
        {"id": "d", "title": "When?"},
    ]
    given = {"a": {"selectedValue": "c"}, "b": {"selectedValues": ["t"], "freeformValue": "ash"}, "d": "Today"}
    conversation = VSCodeConversation(home)
    conversation.prompt("Plan.")
    conversation.respond({"kind": "questionCarousel", "questions": questions, "data": given, "autoReply": is_automatic})
    conversation.end_turn()
    answers = '"Which glaze?"="Celadon"\n"Which others?"="Tin, ash"\n"When?"="Today"'
    assert turns(home, local) == ["Plan."] + [answers] * (not is_automatic)


def test_a_refused_plan_is_abandoned_and_the_reason_is_the_users(home, local):
    conversation = VSCodeConversation(home)
    conversation.prompt("Plan.")
    conversation.respond(
        {"kind": "planReview", "content": "Use gas.", "data": {"rejected": True, "feedback": "No gas."}}
    )
    conversation.respond({"kind": "planReview", "content": "Use wood.", "data": {"rejected": False}})
    conversation.end_turn()
    assert turns(home, local) == ["Plan.", "~Use gas.", "No gas.", "Use wood."]


def test_what_the_other_tools_did_is_stored_but_not_what_they_returned(home, local):
    to_do = {"kind": "todoList", "todoList": [{"title": "Fire", "status": "completed"}, {"title": "Glaze"}]}
    page = {"$mid": 1, "scheme": "https", "authority": "kiln.test", "path": "/a", "query": "b=1"}
    result = {"input": '{"query": "cones", "body": "private"}', "output": [{"value": "a stranger's text"}]}
    calls = [
        {"toolId": "manage_todo_list", "toolSpecificData": to_do},
        {"toolId": "copilot_fetchWebPage"},
        {"toolId": "vscode_fetchWebPage_internal", "resultDetails": [page]},
        {"toolId": "mcp_tracker_find", "resultDetails": result},
        {"toolId": "mcp_local-recall_episodic_search", "resultDetails": result},
    ]
    conversation = VSCodeConversation(home)
    conversation.prompt("Go.")
    conversation.respond(*({"kind": "toolInvocationSerialized"} | call for call in calls))
    conversation.end_turn()
    assert turns(home, local) == [
        "Go.",
        "To do\n- [x] Fire\n- [ ] Glaze",
        "Fetched https://kiln.test/a?b=1",
        "Called mcp_tracker_find\nquery: cones",
    ]


def test_a_damaged_line_costs_no_other(home, local):
    conversation = write_exchange(VSCodeConversation(home), "One.", "Two.")
    with conversation.path.open("ab") as file:
        file.write(b'{"kind": 1, "k": ["inp\n{"kind": 1, "k": ["none", 3], "v": 1}\n{"kind": 7}\n')
    write_exchange(conversation, "Three.", "Four.")
    assert turns(home, local) == ["One.", "Two.", "Three.", "Four."]
    (progress,) = home.rows("SELECT progress FROM transcripts")[0]
    assert json.loads(progress)["skipped"] == {"not JSON": 1, "of an unknown shape": 1, "of an unknown kind": 1}
