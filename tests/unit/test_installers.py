"""What `install` writes for each client, and what `uninstall` leaves."""

import json
import sys

import pytest

from logs import jsonc, shell
from logs.errors import BadInput
from logs.store import Store
from recall.install import planning
from recall.install.checks import installation_problems
from recall.install.installer import InstallOptions
from recall.install.registry import INSTALLERS
from recall.install.server_entry import launch_command

SERVERS = {
    "copilot-cli": (".copilot/mcp-config.json", "mcpServers"),
    "vscode": (".config/Code/User/mcp.json", "servers"),
    "cursor": (".cursor/mcp.json", "mcpServers"),
    "gemini-cli": (".gemini/settings.json", "mcpServers"),
    "opencode": (".config/opencode/opencode.jsonc", "mcp"),
    "pi": (".pi/agent/mcp.json", "mcpServers"),
    "qwen-code": (".qwen/settings.json", "mcpServers"),
}
"""For each client: its file of servers on Linux, and the key that lists them."""
THEIRS = '// Zoë\'s\r\n{\r\n\t"KEY": {\r\n\t\t/* keep */ "other": {"url": "http://x//y"}, // mine\r\n\t},\r\n}\r\n'

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the paths are those of Linux")


@pytest.fixture(autouse=True)
def no_programs(home, monkeypatch):
    monkeypatch.setenv("PATH", str(home.root / "bin"))


def install(client):
    planning.install(outcome := planning.Outcome(False, print), client, InstallOptions(), with_service=False)
    return outcome


def uninstall(client):
    planning.uninstall(outcome := planning.Outcome(False, print), client)
    return outcome


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode())
    return path


def read(path):
    return jsonc.loads(path.read_text(encoding="utf-8-sig"))


def files(home):
    return {path: path.read_bytes() for path in home.root.rglob("*") if path.is_file()}


@pytest.mark.parametrize("client", SERVERS)
def test_the_users_text_stays_and_uninstall_restores_every_byte(home, client):
    name, key = SERVERS[client]
    path = write(home.root / name, "\ufeff" + THEIRS.replace("KEY", key))
    before = files(home)
    assert install(client).failures == []
    servers = read(path)[key]
    assert list(servers) == ["other", "local-recall"] and launch_command()[0] in json.dumps(servers)
    assert path.read_bytes().startswith(before[path].partition(b"// mine")[0] + b"// mine\r\n\t\t")
    assert b"\n" not in path.read_bytes().replace(b"\r\n", b"")
    assert installation_problems() == [] and install(client).changes == []
    uninstall(None)
    assert files(home) == before


@pytest.mark.parametrize("client", SERVERS)
def test_uninstall_keeps_what_was_changed_since(home, client):
    name, key = SERVERS[client]
    path = write(home.root / name, THEIRS.replace("KEY", key))
    install(client)
    path.write_bytes(path.read_bytes().replace(b"http://x", b"http://z") + b"// later")
    uninstall(client)
    assert files(home) == {path: THEIRS.replace("KEY", key).replace("http://x", "http://z").encode() + b"// later"}


@pytest.mark.parametrize("client", INSTALLERS)
def test_uninstall_removes_the_files_that_install_made(home, client):
    assert install(client).changes and INSTALLERS[client]().is_installed()
    uninstall(client)
    assert files(home) == {}


@pytest.mark.parametrize("client", SERVERS)
def test_a_moved_installation_is_reported_and_repaired(home, client):
    install(client)
    installed = files(home)
    for path, content in installed.items():
        path.write_bytes(content.replace(launch_command()[0].encode(), b"/gone/local-recall"))
    problems = [found.problem for found in installation_problems()]
    assert len(problems) >= 2 and all("/gone/local-recall" in problem for problem in problems)
    install(client)
    assert installation_problems() == [] and files(home).keys() == installed.keys()


def test_only_the_clients_that_are_found_get_it_and_a_broken_file_stops_only_its_own(home):
    broken = write(home.root / ".cursor/mcp.json", '{\n"mcpServers": {')
    (home.root / ".gemini").mkdir()
    write(home.root / "bin/opencode", "").chmod(0o755)
    assert planning.found_clients() == ["cursor", "gemini-cli", "opencode"]
    (failure,) = install(None).failures
    assert str(broken) in str(failure) and "line 2" in str(failure)
    assert list(broken.parent.iterdir()) == [broken]
    for client in set(INSTALLERS) - {"cursor"}:
        assert INSTALLERS[client]().is_installed() == (client in ("claude-code", "gemini-cli", "opencode"))
    assert uninstall(None).failures == []


def test_the_hook_for_vs_code_does_not_make_copilot_cli_seem_present():
    install("vscode")
    assert planning.found_clients() == ["vscode"]


@pytest.mark.parametrize(
    ("client", "variable", "file"),
    [
        ("copilot-cli", "COPILOT_HOME", "hooks/local-recall.json"),
        ("cursor", "CURSOR_CONFIG_DIR", "hooks.json"),
        ("gemini-cli", "GEMINI_CLI_HOME", ".gemini/settings.json"),
        ("opencode", "XDG_CONFIG_HOME", "opencode/opencode.json"),
        ("pi", "PI_CODING_AGENT_DIR", "extensions/local-recall.js"),
        ("qwen-code", "QWEN_HOME", "settings.json"),
        ("vscode", "XDG_CONFIG_HOME", "Code/User/mcp.json"),
    ],
)
def test_a_clients_variable_moves_its_files(home, monkeypatch, client, variable, file):
    monkeypatch.setenv(variable, str(home.root / "moved"))
    assert home.root / "moved" / file in [change.path for change in install(client).changes]


@pytest.mark.parametrize(
    ("platform", "data"), [("darwin", "Library/Application Support"), ("win32", "AppData/Roaming")]
)
def test_each_edition_of_vs_code_that_was_used_gets_the_server(home, monkeypatch, platform, data):
    folders = [home.root / data / name / "User" for name in ("Code - Insiders", "VSCodium")]
    for folder in folders:
        folder.mkdir(parents=True)
    with monkeypatch.context() as elsewhere:
        elsewhere.setattr(sys, "platform", platform)
        # From Python 3.12 on, it would call Windows.
        elsewhere.setattr("shutil.which", lambda *_, **__: None)
        changes = INSTALLERS["vscode"]().plan_install(InstallOptions()).changes
    assert [change.path for change in changes[:-1]] == [folder / "mcp.json" for folder in folders]


def test_vs_codes_remote_side_and_its_profiles_with_servers_of_their_own_get_the_server(home):
    profile = write(home.root / ".config/Code/User/profiles/1a2b/mcp.json", "{}")
    (profile.parents[1] / "shares the default").mkdir()
    (remote := home.root / ".vscode-server/data/User").mkdir(parents=True)
    install("vscode")
    assert set(home.root.rglob("mcp.json")) == {profile, profile.parents[2] / "mcp.json", remote / "mcp.json"}
    assert "local-recall" in read(profile)["servers"]


def test_the_users_own_hooks_and_their_changes_to_ours_stay(home):
    path = write(home.root / ".cursor/hooks.json", '{"version": 1, "hooks": {"sessionStart": [{"command": "x"}]}}')
    install("cursor")
    theirs, ours = (data := read(path))["hooks"]["sessionStart"]
    assert shell.words_of(ours["command"])[1:5] == ["hook", "session-start", "--client", "cursor"]
    ours["timeout"] = 30
    write(path, json.dumps(data | {"note": 1}))
    assert install("cursor").changes == []
    uninstall("cursor")
    assert read(path) == {"version": 1, "hooks": {"sessionStart": [theirs]}, "note": 1}


def test_opencode_2s_list_of_servers_is_used_where_there_is_one(home):
    path = write(home.root / ".config/opencode/opencode.json", '{"mcp": {"servers": {"other": {"type": "remote"}}}}')
    install("opencode")
    assert read(path)["mcp"]["servers"]["local-recall"]["command"] == [*launch_command(), "serve"]


def test_a_plugin_of_our_name_that_we_did_not_write_is_left_alone(home):
    path = write(home.root / ".pi/agent/extensions/local-recall.js", "export default () => {};")
    assert "did not write it" in str(install("pi").failures[0])
    assert uninstall("pi").changes == [] and list(files(home)) == [path]


@pytest.mark.parametrize(
    ("client", "setting"),
    [("gemini-cli", '"hooksConfig": {"enabled": false}'), ("qwen-code", '"disableAllHooks": true')],
)
def test_a_setting_that_turns_hooks_off_is_pointed_out(home, client, setting):
    write(home.root / SERVERS[client][0], f"{{{setting}}}")
    assert "No hook runs" in install(client).notes[0]
    assert ["No hook runs" in found.problem for found in installation_problems()] == [True]


def test_a_store_whose_name_a_client_would_expand_is_written_so_that_it_cannot(home, monkeypatch):
    monkeypatch.setenv("LOCAL_RECALL_HOME", str(store := home.root / "a $HOME {env:X}"))
    install("gemini-cli")
    text = (home.root / ".gemini/settings.json").read_text()
    written = json.loads(text)["mcpServers"]["local-recall"]["env"]["LOCAL_RECALL_HOME"]
    assert "$" not in text and Store.at("the store", written).home == store
    assert install("gemini-cli").changes == [] and installation_problems() == []


def test_a_file_that_changes_between_planning_and_writing_is_not_overwritten(home):
    install("pi")
    (change, _) = INSTALLERS["pi"]().plan_uninstall().changes
    write(change.path, '{"mcpServers": {}}')
    with pytest.raises(BadInput, match="another program"):
        change.apply()


@pytest.mark.parametrize("client", INSTALLERS)
def test_on_windows_no_hook_is_left_for_a_shell_to_misread(home, monkeypatch, client):
    monkeypatch.setattr(shell, "is_windows", lambda: True)
    monkeypatch.setenv("LOCAL_RECALL_HOME", str(home.root / "O'Neil's store"))
    install(client)
    text = "".join(content.decode() for content in files(home).values())
    if client == "claude-code":
        assert read(home.claude / "settings.json")["hooks"]["SessionStart"][0]["hooks"][0]["args"][0] == "hook"
    elif client in ("opencode", "pi"):
        assert f'const COMMAND = ["{launch_command()[0]}", "hook"' in text
    else:
        assert f"\"& '{launch_command()[0]}' hook session-start --client {client} --store '" in text
        assert "O''Neil''s store'\"" in text and '"bash"' not in text
    assert installation_problems() == [] and install(client).changes == []
    uninstall(client)
    assert files(home) == {}


@pytest.mark.parametrize(("version", "shell_name", "start"), [("2.1.139", "powershell", "& '"), ("2.1.138", None, "/")])
def test_on_windows_claude_codes_prompt_command_never_depends_on_args(home, monkeypatch, version, shell_name, start):
    monkeypatch.setattr(shell, "is_windows", lambda: True)
    monkeypatch.setattr("recall.install.clients.claude.run_client", lambda *arguments: version)
    write(home.root / "bin/claude", "").chmod(0o755)
    INSTALLERS["claude-code"]().plan_install(InstallOptions(prompt_hook="command")).changes[-1].apply()
    (at_start,), (on_prompt,) = (groups[0]["hooks"] for groups in read(home.claude / "settings.json")["hooks"].values())
    assert ("args" in at_start, "args" in on_prompt) == (version == "2.1.139", False)
    assert on_prompt.get("shell") == shell_name and on_prompt["command"].startswith(start)


@pytest.mark.parametrize("is_windows", [True, False])
def test_a_command_line_is_read_back_as_it_was_written(monkeypatch, is_windows):
    monkeypatch.setattr(shell, "is_windows", lambda: is_windows)
    argv = [r"C:\Program Files\local-recall.exe", "hook", "--store", 'C:\\it\'s \u2019$x; `y` & "z"\\', ""]
    assert shell.words_of(shell.command_line(argv)) == argv
