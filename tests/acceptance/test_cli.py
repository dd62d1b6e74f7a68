"""The command line: what it prints, and how it refuses."""

import os
import pty
import re
from contextlib import suppress

import click
import pytest

from logs.version import VERSION
from recall.cli.app import root
from tests.support.window import ToolFailed


def on_terminal(home, *arguments):
    ours, theirs = pty.openpty()
    home.start(*arguments, stdout=theirs, stderr=theirs, env={"TERM": "xterm"})
    os.close(theirs)
    shown = b""
    with suppress(OSError), open(ours, "rb", buffering=0) as terminal:
        while block := terminal.read(4096):
            shown += block
    return shown.decode()


def test_reading_commands_create_nothing(home):
    assert home.run("status").stdout.startswith("Leader    none")
    assert home.search("anything") == []
    for command in ("sessions", "log", "doctor"):
        home.run(command)
    assert not home.store.exists()


def test_with_no_transcripts_index_says_where_it_looked(home):
    said = home.run("index").stdout
    assert str(home.claude / "projects") in said and str(home.codex / "sessions") in said


def test_the_store_is_its_owners_alone(home):
    home.store.mkdir(mode=0o755)
    home.transcript().prompt("something")
    home.window().save("a note", wait=True)
    home.run("index")
    assert [path.name for path in (home.store, *home.store.rglob("*")) if path.lstat().st_mode & 0o077] == []


def test_add_search_show_and_sessions(home):
    transcript = home.transcript().prompt("prune the roses").reply("In February.").title("Rose care")
    key = home.run("add", "-", "--keywords", "garden,winter", input="\ufeffroses like\r\nmulch\r\n").stdout.strip()
    home.run("index")
    assert re.search(
        rf"\d{{4}}-\d\d-\d\d \d\d:\d\d  note .* {key}\n  roses like mulch", home.run("search", "mulch").stdout
    )
    shown = home.json("show", key[:8])
    assert (shown["content"], shown["keywords"]) == ("roses like\nmulch", ["garden", "winter"])
    assert "Rose care" in home.run("sessions").stdout
    assert re.search(
        r"(?s)claude --resume.*prune the roses.*In February", home.run("show", transcript.session_id).stdout
    )


def test_a_terminal_gets_highlights_and_a_progress_bar_but_no_remembered_escape(home):
    hostile = "bell \x1b]0;pwned\x07 \x9b2J [bold red]markup[/] [link=file:///x]y[/link] \u202e"
    transcript = home.transcript(gitBranch=hostile).prompt(hostile).title(hostile)
    assert "Reading transcripts" in on_terminal(home, "index")
    assert click.style("bell", "yellow", bold=True) in on_terminal(home, "search", "bell")
    key = home.search("bell")[0]["id"]
    for arguments in (
        ["search", "bell"],
        ["show", key],
        ["show", key, "--json"],
        ["show", transcript.session_id],
        ["sessions"],
    ):
        shown = on_terminal(home, *arguments)
        assert "[bold red]markup[/]" in shown and not re.search("\x1b]|\x07|\x9b|\u202e", shown)


def test_a_bad_tool_argument_is_a_tool_error_that_names_it(home):
    window = home.window()
    for tool, arguments, named in [
        ("episodic_create", {"subject": "s"}, "content"),
        ("episodic_create", {"subject": "s", "content": "x" * 1_000_001}, "content is too long"),
        ("episodic_create", {"subject": "s", "content": "c", "keywords": 7}, "keywords"),
        ("episodic_search", {"query": "x", "limit": -1}, "limit"),
        ("episodic_search", {"query": "x", "projct": "all"}, "projct"),
        ("session_read", {}, "session_id or around"),
        ("session_read", {"cursor": "x"}, "cursor"),
        ("no_such_tool", {}, "no_such_tool"),
    ]:
        with pytest.raises(ToolFailed, match=named):
            window.call(tool, **arguments)
    key = window.save("half \ud83d emoji, whole \U0001f642, literal \\ud83d, nul \0 end", wait=True)["id"]
    assert window.call("episodic_get", id=key)["content"] == "half \ufffd emoji, whole 🙂, literal \\ud83d, nul \0 end"


def test_help_version_and_completion(home):
    context = click.Context(root)
    for command in (root, *(root.get_command(context, name) for name in root.list_commands(context))):
        assert "Example" in command.help, command.name
    assert home.run("--version").stdout == f"local-recall {VERSION}\n"
    completing = {"_LOCAL_RECALL_COMPLETE": "bash_complete", "COMP_WORDS": "local-recall sea", "COMP_CWORD": "1"}
    assert home.run(env=completing).stdout.split() == ["plain,search"]


@pytest.mark.parametrize("command", ["sessions", "lost", "consolidate", "export out"])
def test_an_unknown_path_is_an_empty_project_with_a_warning_and_an_unknown_name_is_refused(home, command):
    home.transcript().prompt("fix the checkout")
    home.run("index")
    gone = home.run(*command.split(), "--project", str(home.root / "gone"), "--json")
    assert "checkout" not in gone.stdout and f"The choices are {home.project}" in gone.stderr
    mistyped = home.run(*command.split(), "--project", "shpo", check=False)
    assert mistyped.returncode and mistyped.stderr.count("The choices are") == 1
