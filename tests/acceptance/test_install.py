"""`install` and `uninstall` on files. No client is on PATH here, but for stand-ins that the tests write."""

import json
import os
import plistlib
import shlex
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

from logs.version import VERSION
from recall.install.checks import installation_problems
from recall.install.daemon_service import Launchd, Systemd
from tests.support.home import COMMAND

THEIR_HOOK = {"type": "command", "command": "echo local-recall hook session-start"}
THEIRS = {"model": "opus", "env": {"NAME": "Zoë"}, "hooks": {"SessionStart": [{"matcher": "x", "hooks": [THEIR_HOOK]}]}}
CODEX = '# mine\nmodel = "x"  # why\n\n[mcp_servers.other]\ncommand = "other"\n'

posix = pytest.mark.skipif(sys.platform == "win32", reason="needs links, modes or a shell")


@pytest.fixture(autouse=True)
def programs(home, monkeypatch):
    (folder := home.root / "bin").mkdir()
    home.env["PATH"] = str(folder)
    monkeypatch.setenv("PATH", str(folder))
    home.claude.mkdir()
    return folder


@pytest.fixture
def settings(home):
    return home.claude / "settings.json"


def read(path):
    return json.loads(path.read_text(encoding="utf-8-sig"))


def edit(path, change):
    change(data := read(path))
    path.write_text(json.dumps(data))


def files(home):
    return {path: path.read_bytes() for path in home.root.rglob("*") if path.is_file()}


def handler(settings, event):
    return read(settings)["hooks"][event][-1]["hooks"][0]


def stand_in(folder, script):
    (folder / "claude").write_text(f"#!/bin/sh\n{script}\n")
    (folder / "claude").chmod(0o755)


def test_install_is_safe_to_repeat_and_uninstall_restores_every_byte(home, settings):
    settings.write_text(json.dumps(THEIRS))
    home.codex.mkdir()
    (home.codex / "config.toml").write_text(CODEX)
    before = files(home)
    assert "Would change" in home.run("install", "--dry-run").stdout
    assert files(home) == before

    home.run("install")
    for server in (
        read(home.claude / ".claude.json")["mcpServers"]["local-recall"],
        tomllib.loads((home.codex / "config.toml").read_text())["mcp_servers"]["local-recall"],
    ):
        assert (Path(server["command"]).stem, server["args"]) == ("local-recall", ["serve"])
        assert os.path.isabs(server["command"])
        assert server["env"]["LOCAL_RECALL_HOME"] == str(home.store)
    assert handler(settings, "UserPromptSubmit")["tool"] == "recall_context"
    assert read(settings)["hooks"]["SessionStart"][0] == THEIRS["hooks"]["SessionStart"][0]
    assert installation_problems() == []

    installed = files(home)
    assert "nothing to change" in home.run("install").stdout
    home.run("uninstall", "--dry-run")
    assert files(home) == installed
    home.run("uninstall")
    assert files(home) == before
    assert home.json("uninstall")["changes"] == []


def test_uninstall_keeps_later_settings_and_the_store(home, settings):
    home.run("install")
    assert not home.codex.exists()
    home.run("add", "Keep me")
    edit(settings, lambda data: data.update(theme="dark"))
    edit(settings, lambda data: data["hooks"]["SessionStart"][0]["hooks"].append(THEIR_HOOK))
    home.run("uninstall")
    assert read(settings) == {"theme": "dark", "hooks": {"SessionStart": [{"hooks": [THEIR_HOOK]}]}}
    assert [hit["content"] for hit in home.search("keep")] == ["Keep me"]


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        (".claude/settings.json", b'{\n"model": "opus",\n}', "line"),
        (".claude/settings.json", "{}".encode("utf-16"), "UTF-8"),
        (".claude/settings.json", b"[]", "one object"),
        (".claude/settings.json", b'{"hooks": {"SessionStart": "x"}}', "hooks.SessionStart"),
        (".claude/.claude.json", b'{"mcpServers": []}', "mcpServers"),
        (".codex/config.toml", b"model = ", "Invalid value"),
        (".codex/config.toml", b'mcp_servers = {other = {command = "x"}}', "table"),
    ],
)
def test_a_file_that_cannot_be_used_stops_every_change_to_its_client(home, name, content, cause):
    (path := home.root / name).parent.mkdir(exist_ok=True)
    path.write_bytes(content)
    done = home.run("install", "--client", name.split("/")[0].lstrip("."), check=False)
    assert done.returncode == 2
    assert str(path) in done.stderr and cause in done.stderr and done.stderr.count("\n") == 1
    assert files(home) == {path: content}
    assert installation_problems() == []


@posix
def test_a_linked_file_keeps_its_link_mode_and_layout(home, settings):
    (target := home.root / "dotfiles.json").write_bytes(b'\xef\xbb\xbf{\r\n\t"a": "\\ud83d"\r\n}\r\n')
    settings.symlink_to(target)
    target.chmod(0o444)
    assert "read-only" in home.run("install", check=False).stderr
    target.chmod(0o640)
    home.run("install")
    assert settings.is_symlink() and target.stat().st_mode & 0o777 == 0o640
    assert target.read_bytes().startswith(b'\xef\xbb\xbf{\r\n\t"a": "\\ud83d",\r\n\t"hooks"')


@posix
def test_the_hook_runs_in_a_shell_with_no_environment_and_any_store_name(home, settings):
    env = {"LOCAL_RECALL_HOME": str(home.root / "it's $HOME; `x`")}
    home.run("add", "Ship on Fridays", env=env)
    home.run("install", env=env)
    command = handler(settings, "SessionStart")["command"]
    bare = {"HOME": str(home.root)}
    done = subprocess.run(command, shell=True, env=bare, input=b"{}", capture_output=True, check=True)
    assert b"Ship on Fridays" in done.stdout


def test_stale_and_half_wiring_is_reported_and_repaired(home, settings):
    home.run("install", "--tools", "all", "--prompt-hook", "command")
    state, gone = home.claude / ".claude.json", str(home.root / "old" / "local-recall")
    edit(state, lambda data: data["mcpServers"]["local-recall"].update(command=gone))
    edit(state, lambda data: data["mcpServers"]["local-recall"]["env"].update(MINE="1"))
    edit(settings, lambda data: data["hooks"].pop("SessionStart"))
    stale, half = installation_problems()
    assert gone in stale.problem and "no SessionStart" in half.problem

    home.run("install")
    assert installation_problems() == []
    server = read(state)["mcpServers"]["local-recall"]
    assert (server["args"], server["env"]["MINE"]) == (["serve", "--tools", "all"], "1")
    assert "user-prompt-submit" in handler(settings, "UserPromptSubmit")["command"]

    edit(settings, lambda data: data.update(enabledPlugins={"local-recall@local-recall": True}))
    assert any("twice" in found.problem for found in installation_problems())
    settings.write_text("{")
    assert [str(settings) in found.problem for found in installation_problems()] == [True]


def test_the_graph_tools_alone_get_the_command_hook(home, settings):
    home.run("install", "--tools", "graph")
    assert handler(settings, "UserPromptSubmit")["type"] == "command"
    assert "--tools" in home.run("install", "--prompt-hook", "tool", check=False).stderr


def test_another_server_of_our_name_is_replaced_openly_and_never_removed(home):
    (home.claude / ".claude.json").write_text('{"mcpServers": {"local-recall": {"command": "npx", "args": ["old"]}}}')
    assert home.json("uninstall")["changes"] == []
    assert "- server local-recall: npx old" in home.run("install").stdout


def test_codex_tables_that_codex_wrote_are_replaced_and_comments_stay(home):
    ours = (
        '[mcp_servers."local-recall"]\ncommand = "/old/local-recall"\nargs = [\n  "serve",\n]\ntool_timeout_sec = 9\n'
    )
    home.codex.mkdir()
    (config := home.codex / "config.toml").write_text(
        f'{ours}\n[mcp_servers.local-recall.env]\nA = "b"\n\n# next\n[tui]\n'
    )
    home.run("install", "--client", "codex")
    server = tomllib.loads(config.read_text())["mcp_servers"]["local-recall"]
    assert (server["tool_timeout_sec"], server["env"]["A"]) == (9, "b")
    assert "# next\n[tui]\n" in config.read_text()
    assert list(home.claude.iterdir()) == []


@posix
def test_an_old_client_gets_the_command_hook(home, settings, programs):
    stand_in(programs, 'echo "$@" >> "$HOME/calls"; echo "2.0.76 (Claude Code)"')
    home.run("install")
    assert shlex.split(handler(settings, "UserPromptSubmit")["command"])[:3] == [COMMAND, "hook", "user-prompt-submit"]
    assert "mcp add -s user local-recall" in (home.root / "calls").read_text()


@posix
def test_a_client_that_refuses_is_quoted_and_gets_no_hooks(home, settings, programs):
    stand_in(programs, '[ "$1" = --version ] || { echo "blocked by policy" >&2; exit 1; }')
    done = home.run("install", check=False)
    assert (done.returncode, settings.exists()) == (1, False)
    assert "`claude mcp add` failed with exit code 1: blocked by policy" in done.stderr


def test_install_says_which_clients_are_found_and_which_of_them_are_not_read(home):
    for folder in (".gemini", ".factory/sessions"):
        (home.root / folder).mkdir(parents=True)
    home.configure('clients = ["claude", "droid"]')
    found, not_read, by_hand, missing = home.run("install", "--dry-run").stdout.splitlines()[:4]
    assert found == "Clients found: claude-code, droid, gemini-cli"
    assert not_read.endswith(": gemini-cli") and by_hand.endswith(": droid") and "cursor" in missing


def test_install_says_which_projects_are_recorded(home):
    (private := home.root / "private").mkdir()
    (private / ".local-recall.json").write_text('{"record": false}')
    for folder in (home.project, home.project, private):
        home.transcript(folder).title("A title").prompt("hello")
    recorded, left_out = home.run("install").stdout.split("Left out")
    assert f"{home.project}  (2 transcripts)" in recorded
    assert f"{private}  (its .local-recall.json" in left_out and "exclude" in left_out


@posix
def test_the_service_is_written_checked_and_removed(home):
    (unit,) = (Path(c["file"]) for c in home.json("install", "--service")["changes"] if "daemon" in c["what"][0])
    assert home.json("install", "--service")["changes"] == []
    assert installation_problems() == []
    unit.write_text(unit.read_text().replace(COMMAND, "/gone/local-recall"))
    assert [found.repair for found in installation_problems()] == ["local-recall install --service"]
    home.run("uninstall")
    assert not unit.exists()


def test_service_files_keep_odd_paths_as_text():
    argv, env = ["/my 100%/local-recall", "daemon"], {"LOCAL_RECALL_HOME": '/a "<b>"\nExecStartPre=x'}
    unit = Systemd().definition(argv, env).decode().splitlines()
    assert 'ExecStart="/my 100%%/local-recall" daemon' in unit
    assert r'Environment="LOCAL_RECALL_HOME=/a \"<b>\"\nExecStartPre=x"' in unit
    agent = plistlib.loads(Launchd().definition(argv, env))
    assert (agent["ProgramArguments"], agent["EnvironmentVariables"]) == (argv, env)


def test_the_plugin_has_the_packages_version():
    assert read(Path(__file__).parents[2] / ".claude-plugin" / "plugin.json")["version"] == VERSION
