"""Editing Codex's `config.toml` changes our server's table, and no other line."""

import tomllib

import pytest

from recall.install.clients.codex_config import with_server
from recall.install.settings_file import SettingsFile

SERVER = {"command": 'C:\\my "tools"\\local-recall', "args": ["serve"], "env": {"A": "é\n"}}
OURS = '[mcp_servers.local-recall]\ncommand = "old"\n'


@pytest.fixture
def edit(tmp_path):
    def edited(text, table):
        (path := tmp_path / "config.toml").write_bytes(text.encode())
        return with_server(SettingsFile(path), table)

    return edited


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize(
    "text",
    [
        "",
        "# only a comment\n",
        'a = 1\nmodel = "no line break follows"',
        'model = "x"  # why\n\n',
        '[mcp_servers.other]\n  command = "other"\n\n# about the next table\n[tui]\na = 1\n',
        "[mcp_servers.a]\nc = 1\n[tui]\n[mcp_servers.b]\nc = 1\n",
        '[mcp_servers]\nother = {command = "x"}\n',
        'mcp_servers.other.command = "x"\nmodel = "y"\n[tui]\n',
        f"instructions = '''\n{OURS}'''\n",
    ],
)
def test_adding_and_removing_the_server_restores_the_text(edit, text, newline):
    text = text.replace("\n", newline)
    added = edit(text, SERVER)
    assert added.startswith(text) and tomllib.loads(added)["mcp_servers"]["local-recall"] == SERVER
    assert not text or added.count("\n") == added.count(newline)
    assert edit(added, SERVER) == added
    assert edit(added, None) == text


@pytest.mark.parametrize(
    ("text", "remaining"),
    [
        (f"a = 1\n\n{OURS}\n# next\n[tui]\n", "a = 1\n\n# next\n[tui]\n"),
        (f"{OURS}[mcp_servers.local-recall.env]\nA = 1\n# next\n[mcp_servers.b]\n", "# next\n[mcp_servers.b]\n"),
        (f"{OURS}[tui]\n[mcp_servers.'local-recall'.env]\nA = 1\n# last\n", "[tui]\n# last\n"),
        ('[mcp_servers.local-recall]\nargs = [\n  ["nested"],\n]\n[tui]\n', "[tui]\n"),
        ('[mcp_servers]\nlocal-recall = {command = "x"}\nb = {}\n', "[mcp_servers]\nb = {}\n"),
    ],
)
def test_removing_the_server_keeps_the_comments_that_follow_it(edit, text, remaining):
    assert edit(text, None) == remaining
