"""What is particular to one client is applied to that client alone, and a new client needs only its source."""

import json
import os

import pytest

from indexer.transcripts.events import Said, Where
from indexer.transcripts.jsonl import JsonlSource
from indexer.transcripts.sources import SOURCES
from logs.store import Store
from recall.install.clients.codex import CodexInstaller
from recall.install.installer import InstallOptions
from recall.install.server_entry import launch_command
from recall.server.dispatch import Call
from recall.server.toolsets.memory import _create
from recall.service.caller import Caller
from recall.service.memories import GetArguments, get_memory
from recall.service.recording import client_home_variables, preview_projects


class NewClient(JsonlSource):
    """A client with no home variable, whose transcripts have no `cwd` key."""

    client, version, home_variable = "new-client", 1, None

    def __init__(self, folder):
        self.folder = folder

    def home(self):
        return self.folder

    def root(self):
        return self.folder

    def events(self, record, context):
        yield Said(Where("s", "", record["workspace"], None, ""), "key", "prompt", record["text"])


@pytest.fixture
def caller(home):
    caller = Caller(Store(home.store), str(home.project))
    yield caller
    caller.close()


def write_lines(path, *records):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps(record) + "\n" for record in records))


@pytest.mark.parametrize(
    ("client", "session_id"), [("claude-code", "outer"), ("mcp", "outer"), ("codex-mcp-client", None)]
)
@pytest.mark.parametrize("is_in_file", [True, False])
def test_another_clients_note_is_not_credited_to_claude_code(home, caller, monkeypatch, client, session_id, is_in_file):
    if is_in_file:
        write_lines(home.claude / "sessions" / f"{os.getppid()}.json", {"sessionId": "outer"})
    else:
        monkeypatch.setenv("CLAUDE_CODE_SESSION_ID", "outer")
    saved = _create(Call(caller, {"subject": "a note", "content": "a fact"}, client, None))
    note = get_memory(caller, GetArguments(saved["id"]))
    assert (note.client, note.session_id) == (client, session_id)


def test_each_clients_transcripts_are_previewed_through_its_source(home, caller, monkeypatch):
    monkeypatch.setitem(SOURCES, "new-client", NewClient(home.root / "new"))
    write_lines(home.root / "new" / "s.jsonl", {"cwd": "/elsewhere"}, {"workspace": str(home.project), "text": "hello"})
    meta = {"type": "session_meta", "payload": {"id": "s", "cwd": str(home.project)}}
    write_lines(home.codex / "sessions" / "s.jsonl", meta)
    home.transcript().title("A title").prompt("hello")
    assert [(found.project, found.transcripts) for found in preview_projects(caller)] == [(str(home.project), 3)]
    assert None not in client_home_variables()


def test_codex_is_up_to_date_whatever_the_order_of_its_variables(home):
    names = ("CODEX_HOME", "CLAUDE_CONFIG_DIR", "LOCAL_RECALL_HOME")
    command, *arguments = [*launch_command(), "serve"]
    lines = ["[mcp_servers.local-recall]", f"command = {json.dumps(command)}", f"args = {json.dumps(arguments)}"]
    lines += [f"env.{name} = {json.dumps(home.own_env[name])}" for name in names]
    home.codex.mkdir()
    (home.codex / "config.toml").write_text("\n".join(lines))
    assert [change.path.name for change in CodexInstaller().plan_install(InstallOptions()).changes] == ["hooks.json"]
