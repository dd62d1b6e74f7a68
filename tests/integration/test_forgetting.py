"""Forgetting for real, and leaving projects out."""

import json
import signal
import sqlite3
from contextlib import closing
from datetime import UTC, datetime, timedelta

import psutil
import pytest
from msgspec.structs import replace

from recall.cli.commands.forget import command as forget_command
from tests.support.home import wait_until
from tests.support.window import ToolFailed

WORD = "zanzibarqux"


def test_a_memory_is_hidden_at_once_from_every_window_even_with_the_leader_stopped(home):
    one, other = home.windows(2)
    committed = one.save(f"{WORD} committed", wait=True)["id"]
    home.signal_leader(signal.SIGSTOP)
    queued = one.save(f"{WORD} queued")["id"]
    for key in (committed, queued):
        assert "transcript" in other.call("memory_forget", id=key)["message"]
        with pytest.raises(ToolFailed, match="was forgotten"):
            one.call("episodic_get", id=key)
    assert one.search(WORD) == [] and one.call("recall_status")["memories"]["total"] == 0
    home.signal_leader(signal.SIGCONT)
    home.run("index")
    assert home.files_holding(WORD) == []


def test_no_byte_remains_and_nothing_brings_it_back(home):
    t = home.transcript().prompt(f"the {WORD} merger").title(f"Planning {WORD}").edit(f"{WORD}.md", "", "draft")
    for turn in range(300):
        t.reply(f"harmless turn {turn} " * 20)
    home.run("add", f"note on {WORD}", "-k", WORD)
    window = home.window()
    wait_until(lambda: len(window.search(WORD)) == 3)
    home.run("index")
    assert len(home.files_holding(WORD)) >= 2
    assert len(home.json("forget", "--matching", WORD.upper(), "--yes")["forgotten"]) == 3
    assert home.files_holding(WORD) == []
    fork = home.transcript().append(*(json.loads(line) for line in t.path.read_text().splitlines()))
    t.title(f"Planning {WORD}").path.rename(fork.path.with_name("copy.jsonl"))
    home.run("index", "--rebuild")
    assert home.files_holding(WORD) == [] and window.search(WORD) == []
    assert len(home.contents()) == 300


def test_matching_reaches_titles_forks_chunk_borders_and_its_own_command(home):
    titled = home.transcript().prompt("harmless").title(f"About {WORD} Ltd").tool("Read", {"file_path": f"/{WORD} ltd"})
    long = home.transcript().prompt(f"{'x' * 1485} {WORD} Ltd {'y ' * 900}")
    original = home.transcript().prompt(f"bill {WORD} Ltd").reply("done")
    home.run("forget", "--matching", f"{WORD} ltd", "--yes")
    fork = home.transcript()
    for line in original.path.read_text().splitlines():
        fork.append(json.loads(line) | {"sessionId": fork.session_id})
    fork.title(f"Billing {WORD}")
    titled.title(f"About {WORD} Ltd")
    long.bash(f"local-recall forget --matching '{WORD} ltd' --yes")
    home.run("index")
    assert home.files_holding(WORD) == [] and {"harmless", "done"} <= set(home.contents())


def test_a_mistyped_project_is_not_the_repository_around_it(home):
    (home.project / ".git").mkdir()
    home.run("add", "precious")
    assert home.json("forget", "--project", "oldclient", "--yes")["forgotten"] == []
    assert home.search("precious", "--project", "oldclient") == []


def test_the_matching_text_never_enters_the_inbox(home):
    home.run("add", f"about {WORD}", "--wait")
    home.run("forget", "--matching", WORD, "--yes", env=home.fault("indexer.privacy.erasure:erase", "stop"))
    (request,) = [path.read_text() for path in (home.store / "inbox").iterdir() if "forget" in path.read_text()]
    assert WORD not in request and home.search(WORD) == []


@pytest.mark.parametrize("by", ["session", "project", "before"])
def test_forgetting_by_condition_reaches_transcripts_not_yet_read(home, by):
    doomed = home.transcript(home.root / "client", began=datetime(2020, 1, 1, tzinfo=UTC))
    doomed.prompt(f"{WORD} one").reply("two").title(f"{WORD} title").tool("Read", {"file_path": f"/{WORD}"})
    home.transcript().prompt("kept")
    value = {"session": doomed.session_id, "project": home.root / "client", "before": "2021-01-01"}[by]
    assert "--yes" in home.run("forget", f"--{by}", value, check=False).stderr
    assert len(home.json("forget", f"--{by}", value, "--dry-run")["would_forget"]) == 2
    assert len(home.contents()) == 3
    home.run("forget", f"--{by}", value, "--yes")
    doomed.path.touch()
    home.run("index")
    assert home.contents() == ["kept"] and home.files_holding(WORD) == []
    assert len(home.json("sessions", "--project", "all")["sessions"]) == 1


def test_forgetting_one_addition_keeps_the_rest_of_a_topic(home):
    window = home.window()
    ids = [
        window.save(text, topic="db", wait=True)["id"] for text in ("port 5432", f"{WORD} host", "pool 9", f"{WORD}2")
    ]
    home.run("index")
    home.run("forget", "--matching", WORD, "--yes")
    (hit,) = window.search("port")
    assert hit["id"] == ids[2] and "pool 9" in hit["content"] and home.files_holding(WORD) == []
    home.run("forget", ids[2])
    assert home.contents() == []


def test_a_reader_that_holds_up_the_erase_is_named(home):
    home.timings = replace(home.timings, reader_patience=0.5)
    key = home.json("add", WORD, "--wait")["id"]
    with closing(sqlite3.connect(f"{(home.store / 'recall.db').as_uri()}?mode=ro", uri=True)) as stuck:
        stuck.execute("BEGIN").execute("SELECT * FROM memories").fetchall()
        assert not home.json("forget", key)["erased"]
        held = home.run("index", check=False)
        assert held.returncode == 1 and f"process {psutil.Process().pid} " in held.stderr
    home.run("index")
    assert home.files_holding(WORD) == []


@pytest.mark.parametrize("rule", ["exclude = ['~/clients/*']", "exclude = ['acme']", "include = ['~/my shop']", None])
def test_a_project_left_out_is_not_recorded_until_it_is_let_in(home, rule):
    (secret := home.root / "clients" / "acme").mkdir(parents=True)
    home.configure(rule or "")
    (own_file := secret / ".local-recall.json").write_text("{}" if rule else '\ufeff{"record": false}\r\n')
    home.transcript(secret).title(f"{WORD} early").prompt(WORD).title(f"{WORD} title")
    home.transcript().prompt("kept")
    assert "not recorded" in home.run("add", WORD, cwd=secret, check=False).stderr
    home.run("index")
    assert home.contents() == ["kept"] and home.files_holding(WORD) == []
    home.configure("")
    own_file.unlink()
    home.run("index")
    assert home.contents() == ["kept", WORD]


def test_a_project_file_that_cannot_be_read_holds_the_project_back_and_is_named(home):
    (own_file := home.project / ".local-recall.json").write_text('{"record": false,}')
    home.transcript().prompt(WORD)
    assert str(own_file) in home.run("index", cwd=home.root).stderr
    assert home.contents() == []
    own_file.write_text("{}")
    assert home.json("index")["problems"] == [] and home.contents() == [WORD]


def test_raw_conversation_expires_and_notes_do_not(home):
    home.transcript(began=datetime.now(UTC) - timedelta(days=40)).prompt(WORD).title(WORD)
    home.transcript().prompt("recent")
    home.run("add", "a note")
    home.run("index")
    home.configure("keep_days = 30")
    home.transcript(began=datetime.now(UTC) - timedelta(days=50)).prompt("never stored").title(WORD)
    home.run("index")
    assert sorted(home.contents()) == ["a note", "recent"] and home.files_holding(WORD) == []


def test_a_confined_agent_cannot_reach_another_project(home):
    other = home.transcript(home.root / "other").prompt(WORD)
    home.configure("confine = true")
    home.run("index")
    (hit,) = home.search(WORD, "--project", "all")
    window = home.window()
    for tool, arguments in [
        ("episodic_search", {"query": WORD, "project": "all"}),
        ("episodic_search", {"query": WORD, "project": "../other"}),
        ("episodic_get", {"id": hit["id"]}),
        ("memory_forget", {"id": hit["id"]}),
        ("session_read", {"session_id": other.session_id}),
    ]:
        with pytest.raises(ToolFailed, match="confine"):
            window.call(tool, **arguments)
    assert window.search(WORD, session_id=other.session_id) == []


def test_the_command_asks_again_if_the_list_has_changed_meanwhile(home, monkeypatch, capsys):
    home.run("add", "the first otter")
    questions = []

    def confirm(question, **_):
        questions.append(question)
        if len(questions) == 1:
            home.run("add", "the second otter")
        else:
            assert len(home.search("otter")) == 2

    monkeypatch.setattr("sys.stdin.isatty", lambda: True)
    monkeypatch.setattr("click.confirm", confirm)
    forget_command.main(["--matching", "otter"], standalone_mode=False)
    printed = capsys.readouterr()
    assert len(questions) == 2 and "the list has changed" in printed.err and "Erased." in printed.out
    assert home.files_holding("otter") == []
