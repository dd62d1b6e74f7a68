"""The command line, the hooks, `install` and the service, as each system runs them."""

import ctypes
import json
import os
import shutil
import subprocess
import sys
from contextlib import suppress

import psutil
import pytest

from logs import shell
from recall.install.daemon_service import local_service
from tests.support.home import is_running, wait_until
from tests.support.viewer import Viewer

TEXT = "Zoë's 東京 deploy needs %PATH%, $HOME, ~ and *"


@pytest.fixture
def no_clients(home):
    """Keeps `install` from running any client that this machine has."""
    folders = home.env["PATH"].split(os.pathsep)
    kept = (folder for folder in folders if not any(shutil.which(name, path=folder) for name in ("claude", "codex")))
    home.env["PATH"] = os.pathsep.join(kept)
    home.claude.mkdir()


def command_of(hook):
    """Return what Claude Code runs for a hook. Wine has no PowerShell, so there its line is split here."""
    if "args" in hook:
        return [hook["command"], *hook["args"]]
    if hook.get("shell") != "powershell":
        return ["/bin/sh", "-c", hook["command"]]
    if hasattr(ctypes.cdll.ntdll, "wine_get_version"):
        return shell.words_of(hook["command"])
    return ["powershell", "-NoProfile", "-Command", hook["command"]]


def test_text_is_utf_8_on_pipes_and_arguments_are_not_expanded(home):
    (home.project / "a file").touch()
    home.run("add", TEXT)
    home.run("add", "-", input="piped: naïve Ελλάδα")
    assert TEXT in home.run("search", "deploy").stdout
    assert "naïve Ελλάδα" in home.run("search", "piped", "--json").stdout
    assert "東京" in home.run("show", "東京", check=False).stderr


def test_export_backup_and_import(home):
    home.run("add", TEXT, "--topic", "deploy")
    home.run("backup", home.root / "copy.db")
    home.run("export", home.root / "exported")
    other = {"LOCAL_RECALL_HOME": str(home.root / "other store")}
    home.run("import", home.root / "exported", env=other)
    assert TEXT in home.search("deploy", env=other)[0]["content"] and (home.root / "copy.db").stat().st_size


def test_the_installed_server_and_hooks_run(home, no_clients):
    home.run("add", f"the staging database password rotation runs on Fridays. {TEXT}")
    home.run("install", "--client", "claude-code", "--prompt-hook", "command")
    hooks = json.loads((home.claude / "settings.json").read_bytes())["hooks"]
    given = {"prompt": "when does the staging database password rotation run", "cwd": str(home.project)}

    def run_hook(event):
        command = command_of(hooks[event][0]["hooks"][0])
        env, data = home.environment({"TEST_HOOK_SECONDS": "120"}), json.dumps(given).encode()
        return subprocess.run(command, input=data, env=env, capture_output=True, check=True).stdout.decode()

    assert "東京" in run_hook("SessionStart") and "東京" in run_hook("UserPromptSubmit")
    server = json.loads((home.claude / ".claude.json").read_bytes())["mcpServers"]["local-recall"]
    assert os.path.isfile(server["command"]) and server["args"] == ["serve"]
    home.command = server["command"]
    # Claude Code names its session in a file for its own PID, which on Windows is not that of the server's parent.
    (home.claude / "sessions").mkdir()
    (home.claude / "sessions" / f"{os.getpid()}.json").write_text('{"sessionId": "the open session"}')
    window = home.window(env=server["env"])
    assert window.call("episodic_get", id=window.save("a finding")["id"])["session_id"] == "the open session"
    home.run("uninstall")
    assert not (home.claude / "settings.json").exists()


def test_the_viewer_shows_a_search(home):
    home.run("add", TEXT)
    assert "東京" in Viewer(home.start("ui", "--port", "0", "--no-open")).get("/", q="deploy").text


def test_a_daemon_takes_the_lead_from_a_window_and_gives_it_back(home):
    window = home.window()
    first = home.await_leader(seconds=90)
    daemon = home.start("daemon", stderr=subprocess.PIPE)
    leader = home.await_leader(other_than=first, seconds=90)
    assert any(f"Leading as PID {leader.pid}".encode() in line for line in daemon.stderr)
    window.save("kept")
    assert leader.mode == "daemon" and wait_until(home.contents, 90) == ["kept"]
    daemon.kill()
    assert home.await_leader(other_than=leader, seconds=90).mode == "window"
    assert " error " not in (home.store / "recall.log").read_text(encoding="utf-8")


@pytest.mark.skipif(sys.platform != "win32", reason="only on Windows can the service start without a service manager")
def test_the_startup_script_runs_the_daemon(home, no_clients):
    home.store = home.root / "100% R&D (store)"
    home.env["LOCAL_RECALL_HOME"] = str(home.store)
    home.run("install", "--client", "claude-code", "--service")
    script = local_service().path
    assert script.is_relative_to(home.root) and home.json("doctor")["problems"] == []
    home.transcript().prompt("recorded with no window open")
    nowhere = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
    elsewhere = home.env | {"LOCAL_RECALL_HOME": str(home.root / "wrong store")}
    subprocess.run(["cmd", "/c", script.name], cwd=script.parent, env=elsewhere, check=True, **nowhere)
    leader = home.await_leader(seconds=90)
    try:
        assert leader.mode == "daemon" and wait_until(home.contents, 90) == ["recorded with no window open"]
    finally:
        with suppress(psutil.NoSuchProcess):
            psutil.Process(leader.host_pid).kill()
    wait_until(lambda: not is_running(leader.pid))
    home.run("uninstall")
    assert not script.exists()


def test_case_is_ignored_where_the_volume_ignores_it(home):
    for folder in ("Work/Private", "Work/Shop"):
        (home.root / folder).mkdir(parents=True)
    if not (home.root / "work").exists():
        pytest.skip("this volume tells case apart")
    home.configure('exclude = ["~/work/private"]')
    home.transcript(home.root / "Work/Private").prompt("salaries are confidential")
    home.transcript(home.root / "Work/Shop").prompt("vouchers expire")
    home.transcript(home.root / "work/shop").prompt("refunds take days")
    home.run("index")
    assert sorted(home.contents()) == ["refunds take days", "vouchers expire"]
    assert home.rows("SELECT DISTINCT project FROM memories") == [(str(home.root / "Work/Shop"),)]
