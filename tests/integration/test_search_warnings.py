"""A search says when its store is incomplete, and a confined agent learns no other project's path from that."""

import json
import sqlite3
from contextlib import closing

import pytest

from indexer.transcripts import roots
from logs.db import problems, processed_log
from logs.problem import Problem
from logs.store import Store
from recall.cli.environment import current_caller
from recall.hooks import session_start
from recall.service.caller import Caller
from recall.service.confinement import without_other_projects
from recall.service.search import search
from recall.service.search_arguments import SearchArguments
from tests.support.home import wait_until


def warnings(home):
    return " ".join(search(Caller(Store(home.store), str(home.project)), SearchArguments("otter")).warnings)


def write(home, change):
    with closing(sqlite3.connect(home.store / "recall.db")) as db, db:
        change(db)


def set_aside(home, path):
    for _ in range(processed_log.TRIES):
        write(home, lambda db: processed_log.count_failure(db, str(path), "Permission denied"))


def test_before_the_first_indexing_and_while_nobody_leads(home):
    transcript = home.transcript().prompt("The otter job is locked.")
    assert "Nothing has been indexed yet" in warnings(home)
    home.run("index")
    assert warnings(home) == ""
    transcript.reply("It is free again.")
    assert "No leader is running, and 1 transcript has" in warnings(home)


def test_a_folder_that_cannot_be_listed(home):
    home.run("index")
    home.codex.mkdir()
    (home.codex / "sessions").symlink_to("sessions")
    assert warnings(home).count("cannot list transcripts") == 1
    home.run("index")
    assert warnings(home).count("cannot list transcripts") == 1


def test_set_aside_transcripts_and_skipped_lines_take_one_warning_each(home):
    paths = [home.transcript().prompt("otter").path for _ in range(3)]
    home.run("index")
    for path in paths:
        set_aside(home, path)
    write(home, lambda db: problems.report(db, "transcript line 7", Problem("a line was skipped", "")))
    write(home, lambda db: problems.report(db, "distillation", Problem("no gap in the store", "")))
    found = warnings(home)
    assert found.count("set aside") == 1 and "2 more" in found and any(str(path) in found for path in paths)
    assert "a line was skipped" in found and "no gap" not in found
    for path in paths:
        path.unlink()
    assert "set aside" not in warnings(home)


def test_with_a_leader_no_folder_is_listed(home, monkeypatch):
    home.transcript().prompt("otter")
    home.window()
    home.run("index")
    monkeypatch.setattr(roots, "transcripts", lambda *_: pytest.fail("a folder was listed"))
    wait_until(lambda: warnings(home) == "")


def test_a_confined_agent_is_warned_but_sees_no_other_project(home):
    (other := home.root / "my shop of zebras").mkdir()
    (other / ".local-recall.json").write_text("{")
    home.transcript(other).prompt("otter")
    failing = home.transcript(home.project / "zebras").prompt("otter")
    (home.root / "zebras").mkdir()
    home.window(cwd=home.root / "zebras", env={"CODEX_HOME": str(home.root / "zebras" / ".codex")})
    window = home.window()
    home.run("index")
    set_aside(home, failing.path)

    def told():
        return json.dumps([window.call("recall_status"), window.call("episodic_search", query="otter")])

    wait_until(lambda: "incomplete: a project is not recorded" in told())
    assert "zebras" in told()
    home.configure("confine = true")
    assert "zebras" not in told()
    assert "a project is not recorded" in told() and "a transcript is set aside" in told()
    assert "zebras" in home.run("status").stdout


def test_the_notice_of_a_hook_names_no_other_project(home, monkeypatch):
    home.configure("confine = true")
    monkeypatch.setattr("recall.service.brief.leader_problems", lambda *_: [Problem("cannot read /src/zebras/a", "")])
    brief = session_start.session_brief(current_caller(is_agent=True), "session", "startup")
    assert "Recording has stalled (cannot read" in brief and "zebras" not in brief


@pytest.mark.parametrize(
    ("message", "is_whole"),
    [
        ("{project}/.local-recall.json: JSON is malformed", True),
        ("{store}/recall.db is damaged", True),
        ("cannot fetch https://example.org/a/b, or Xenova/model", True),
        ("cannot read {project} of zebras", False),
        ("cannot read {project}/zebras/x", False),
        ("{store}/a failed: Permission denied: '/src/my zebras'", False),
        ("cannot read C:\\src\\zebras", False),
    ],
)
def test_what_a_confined_agent_sees_of_a_message(home, message, is_whole):
    home.configure("confine = true")
    message = message.format(project=home.project, store=home.store)
    seen = without_other_projects(current_caller(is_agent=True), message)
    assert (seen == message) == is_whole and "zebras" not in seen
    assert without_other_projects(current_caller(), message) == message


def test_doctor_says_that_nothing_is_installed_and_finds_no_fault_in_that(home):
    printed = home.run("doctor").stdout
    assert "ok    clients" not in printed and "not installed" in printed and "local-recall install" in printed
    assert [home.json("doctor")[name] for name in ("ok", "problems")] == [True, []]
    home.codex.mkdir()
    (home.codex / "config.toml").write_text(f"[mcp_servers.local-recall]\ncommand = '{home.command}'\nargs = ['serve']")
    assert "ok    clients" in home.run("doctor").stdout
