"""Every command works from a new interpreter, which has imported only what that command imports."""

import json
import signal

from recall.cli.app import COMMANDS
from tests.support.claude_cli import bare_path
from tests.support.home import wait_until
from tests.support.memory_sessions import MemoryFile
from tests.support.viewer import Viewer
from tests.support.window import Window

FACT = "Run the migrations before deploying."


def test_every_command_in_one_story(home):
    home.env["PATH"], used = bare_path(home), set()

    def run(*arguments, **options):
        used.add(arguments[0])
        return home.run(*arguments, **options).stdout

    def report(*arguments, **options):
        return json.loads(run(*arguments, "--json", **options))

    def start(*arguments):
        used.add(arguments[0])
        return home.start(*arguments)

    talk = home.transcript().prompt("Which store for the queue?").reply("SQLite suits the queue.").title("Queue")
    file = MemoryFile(home)
    late = file.session("second")
    file.session("first").write("- apples\n")
    late.write("- pears\n")

    run("install")
    assert "session-start" in (home.claude / "settings.json").read_text()
    daemon = start("daemon")
    assert home.await_leader().pid == daemon.pid
    assert report("index")["problems"] == []
    assert report("status")["leader"]["pid"] == daemon.pid
    assert report("search", "suits")["results"][0]["session_id"] == talk.session_id
    assert "Queue" in run("sessions") and "SQLite suits" in run("show", talk.session_id)
    assert "SQLite suits" in run("ask", "Which store suits the queue?")
    assert "- apples" in run("lost")
    assert [listed["project"] for listed in report("projects")["projects"]] == [str(home.project)]

    key = report("add", FACT, "--subject", "deploys", "--wait")["id"]
    run("add", f"Please {FACT.lower()}", "--subject", "deploys", "--wait")
    run("consolidate")
    assert report("rules") == {"rules": [], "proposed": [], "more_proposed": 0}
    assert home.rows("SELECT state != 'current' FROM memories WHERE id = ?", key) == [(1,)]
    home.configure('[distill]\nbackend = "openai"\nmodel = "small"\nendpoint = "http://127.0.0.1:9"')
    assert talk.session_id[:8] in run("distill", "--session", talk.session_id, "--dry-run")
    home.configure("")
    # On a loaded machine a hook can miss its deadline, and then prints nothing.
    assert "migrations" in wait_until(lambda: run("hook", "session-start"), 60)

    viewer = Viewer(start("ui", "--no-open", "--port", 0))
    assert "SQLite suits" in viewer.get("/", q="suits").text
    assert Window(start("serve")).ready().search("suits")[0]["session_id"] == talk.session_id

    run("backup", copy := home.root / "copy.db")
    assert FACT.encode() in copy.read_bytes()
    run("export", exported := home.root / "exported", "--format", "jsonl")
    elsewhere = {"LOCAL_RECALL_HOME": str(home.root / "second store")}
    assert report("import", exported, env=elsewhere)["imported"] >= len(home.contents())
    run("share")
    assert any("migrations" in path.read_text() for path in (home.project / "local-recall").rglob("*.md"))
    assert report("forget", "--session", talk.session_id, "--yes")["erased"]
    assert report("hub", "status")["joined"] is False
    assert run("sync", check=False) == ""
    assert "took the lead" in run("log")

    daemon.send_signal(signal.SIGTERM)
    assert daemon.wait(20) == 0
    run("uninstall")
    assert not any("session-start" in path.read_text() for path in home.claude.glob("settings.json"))
    assert report("doctor")["problems"] == []
    assert used == set(COMMANDS)
