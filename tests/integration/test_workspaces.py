"""Which project a window serves when an editor starts it outside the project."""

import json

import pytest

from tests.integration.test_handshake import INITIALIZED, result_of, send

SAVE = {"name": "episodic_create", "arguments": {"subject": "deploys", "content": "Ship on Fridays"}}
VS_CODE = {"name": "Visual Studio Code - Insiders", "version": "1"}


def connect(home, client, capabilities, cwd=None, env=None):
    server = home.start("serve", cwd=cwd or home.root, env=env)
    greeting = {"protocolVersion": "2025-11-25", "capabilities": capabilities, "clientInfo": client}
    send(server, {"id": "initialize", "method": "initialize", "params": greeting}, INITIALIZED)
    result_of(server, "initialize")
    return server


def save(server, answer=None):
    """Save a note, and return its id. `answer` is for the server's question about the roots."""
    send(server, {"id": "save", "method": "tools/call", "params": SAVE})
    if answer:
        question = json.loads(server.stdout.readline())
        assert question["method"] == "roots/list"
        send(server, {"id": question["id"], **answer})
    return saved_id(result_of(server, "save"))


def saved_id(result):
    return json.loads(result["content"][0]["text"])["id"]


def roots(*folders):
    return {"result": {"roots": [{"uri": folder.as_uri()} for folder in folders]}}


def project_of(home, note_id):
    home.run("index")
    return home.rows("SELECT project FROM memories WHERE id = ?", note_id)[0][0]


def test_the_window_follows_the_editors_roots(home):
    (other := home.root / "other").mkdir()
    server = connect(home, VS_CODE, {"roots": {}})
    assert project_of(home, save(server, roots(home.project, other))) == str(home.project)
    assert [window["project"] for window in home.json("status")["windows"]] == [str(home.project)]
    assert project_of(home, save(server, roots(other))) == str(other)


def test_of_several_roots_the_one_that_the_server_started_in_is_taken(home):
    server = connect(home, VS_CODE, {"roots": {}}, cwd=home.project)
    assert project_of(home, save(server, roots(home.root / "other", home.project))) == str(home.project)


def test_an_editor_that_cannot_list_its_roots_is_asked_once(home):
    server = connect(home, VS_CODE, {"roots": {}}, cwd=home.project)
    save(server, {"error": {"code": -32601, "message": "no roots"}})
    assert project_of(home, save(server)) == str(home.project)


def test_a_stateless_editor_is_asked_for_its_roots_in_the_reply(home):
    meta = {"protocolVersion": "2026-07-28", "clientInfo": VS_CODE, "clientCapabilities": {"roots": {}}}
    call = SAVE | {"_meta": {f"io.modelcontextprotocol/{name}": value for name, value in meta.items()}}
    send(server := home.start("serve", cwd=home.root), {"id": 1, "method": "tools/call", "params": call})
    question = result_of(server, 1)
    answers = dict.fromkeys(question["inputRequests"], roots(home.project)["result"])
    call |= {"inputResponses": answers, "requestState": question["requestState"]}
    send(server, {"id": 2, "method": "tools/call", "params": call})
    assert project_of(home, saved_id(result_of(server, 2))) == str(home.project)


@pytest.mark.parametrize(("named", "project"), [("~/my shop", "my shop"), ("${workspaceFolder}", "")])
def test_cursor_names_its_workspace_in_a_variable(home, named, project):
    server = connect(home, {"name": "cursor-vscode", "version": "1"}, {}, env={"LOCAL_RECALL_WORKSPACE": named})
    assert project_of(home, save(server)) == str(home.root / project)


def test_a_client_that_claude_code_started_in_another_folder_has_that_folders_project(home):
    client, inherited = {"name": "gemini-cli-mcp-client", "version": "1"}, {"CLAUDE_PROJECT_DIR": str(home.root)}
    server = connect(home, client, {"roots": {}}, cwd=home.project, env=inherited)
    assert project_of(home, save(server)) == str(home.project)
