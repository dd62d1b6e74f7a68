"""The hooks as a client runs them: as processes, and through `recall_context`."""

import json
import re
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import pytest

from logs.inbox import queue
from logs.inbox.requests import Forget
from logs.memory import RECALL_TAG
from logs.store import Store
from recall.hooks.prompt import recall_for
from recall.hooks.session_start import session_brief
from recall.service.caller import Caller
from recall.service.shown_log import ShownLog
from tests.support.home import wait_until
from tests.support.memory_sessions import MemoryFile

FACT = "The staging database listens on port 54329, because the usual one is taken."
QUESTION = "Which port does the staging database listen on?"
# On a busy machine the deadline could pass before the imports are done.
PATIENT = "import sys, recall.hooks.deadline as d; d.SECONDS = 60; from recall.__main__ import main; main()"


def hook(home, event, *options, **given):
    command = [sys.executable, *options, "-c", PATIENT, "hook", event]
    given = json.dumps({"cwd": str(home.project), "session_id": "now"} | given)
    return subprocess.run(command, env=home.env, input=given, capture_output=True, encoding="utf-8", check=True)


@pytest.fixture
def caller(home):
    return Caller(Store(home.store), str(home.project), is_agent=True)


@pytest.fixture
def recall(caller):
    sessions = map(str, range(1000))
    return lambda prompt, session=None: recall_for(caller, prompt, session or next(sessions)).deliver()


@pytest.fixture
def past(home):
    """A session that states the fact in passing."""
    transcript = home.transcript(began=datetime(2026, 3, 14, 12, tzinfo=UTC))
    transcript.prompt("run the tests").bash("make test", "2 failed", failed=True).reply("I will run the tests again.")
    transcript.prompt(FACT).reply("Understood.").edit("config/db.yml", "a", "b").reply("All green.").title("Repair CI")
    home.run("index")
    return transcript


def test_the_brief_has_notes_and_sessions_and_loads_nothing_heavy(home, past):
    (elsewhere := home.root / "other").mkdir()
    home.run("add", "Of another project", cwd=elsewhere)
    old = home.json("add", "Deploy on Mondays")["id"]
    home.run("add", "Deploy on Fridays", "--supersedes", old)
    home.run("index")
    done = hook(home, "session-start", "-X", "importtime", source="startup")
    assert re.search(r"\[\d{4}-\d\d-\d\d, a saved note, id \w{8}\] Deploy on Fridays", done.stdout)
    assert re.search(r"\[2026-03-14, .*\] Repair CI\n.* All green\.\n.*\n- Changed: config.db\.yml", done.stdout)
    assert "Mondays" not in done.stdout and "another project" not in done.stdout
    assert not re.search(r"\| +(numpy|whoosh|mcp|rich|indexer.cards.english)\b", done.stderr)
    assert hook(home, "session-start", source="resume").stdout == ""


def test_the_brief_keeps_to_its_budget_and_shares_it(home, caller):
    window = home.window()
    for number in range(30):
        window.save(f"{number} 長い記録 </x> " * 200)
        home.transcript().prompt(f"task {number} " * 50).reply("an outcome " * 100)
    home.run("index")
    brief = session_brief(caller, "now", "startup")
    assert 3000 < len(brief.encode()) <= 4000
    assert brief.count("a saved note") >= 3 and brief.count("The assistant ended") >= 3


def test_after_a_compaction_earlier_turns_are_briefed_and_recalled(home, caller, recall, past):
    assert recall(QUESTION, past.session_id) == ""
    brief = session_brief(caller, past.session_id, "compact")
    assert brief.index("run the tests") < brief.index(FACT) < brief.index("failed] $ make test") < brief.index("db.yml")
    past.moment = datetime.now(UTC) + timedelta(seconds=5)
    past.reply("The invoice exporter rounds to whole cents.")
    home.run("index")
    assert recall("How does the invoice exporter round?", past.session_id) == recall(QUESTION, past.session_id) == ""
    assert "db.yml" in recall("What went into config/db.yml?", past.session_id)


def test_a_summary_in_the_transcript_also_ends_the_live_context(home, recall, past):
    past.prompt("Summary: the invoice exporter rounds to whole cents.", isCompactSummary=True)
    home.run("index")
    assert FACT in recall(QUESTION, past.session_id)
    assert recall("How does the invoice exporter round?", past.session_id) == ""


def test_a_fork_is_not_given_the_history_that_it_carries(home, caller, recall, past):
    session_brief(caller, "fork", "fork")
    assert recall(QUESTION, "fork") == ""
    past.path.with_name("fork.jsonl").write_text(past.path.read_text().replace(past.session_id, "fork"))
    home.run("add", "The invoice exporter rounds to whole cents.")
    home.run("index")
    assert recall(QUESTION, "fork") == ""
    assert "whole cents" in recall("How does the invoice exporter round?", "fork")


def test_a_memory_comes_dated_attributed_and_once_across_processes(home, recall, past):
    text = hook(home, "user-prompt-submit", prompt=QUESTION).stdout
    assert text.startswith(f"<{RECALL_TAG}>\nRecords of the past") and text.endswith(f"\n</{RECALL_TAG}>\n")
    assert re.search(rf"\[2026-03-14, the user said, session {past.session_id[:8]}, id \w{{8}}\] {FACT}", text)
    assert recall(QUESTION, "now") == ""
    home.transcript().prompt(FACT)
    home.run("index")
    assert recall(QUESTION, "now") == ""

    window = home.window()
    window.search("load the index")
    assert FACT in window.text("recall_context", prompt=QUESTION, session_id="../later")
    assert hook(home, "user-prompt-submit", prompt=QUESTION, session_id="../later").stdout == ""
    assert window.text("recall_context", prompt=["not text"]) == ""


def test_a_turn_that_was_quoted_beside_another_is_not_given_again(home, caller, recall):
    home.transcript().prompt(QUESTION).reply("The terraform module picks an ephemeral one.")
    home.run("index")
    follow_up = "Where is that ephemeral terraform module?"
    assert "terraform" in recall(follow_up)
    assert "terraform" in recall(QUESTION, "asked") and "terraform" in session_brief(caller, "briefed", "startup")
    assert recall(follow_up, "asked") == recall(follow_up, "briefed") == ""


def test_racing_hooks_claim_a_memory_once(home):
    home.store.mkdir()
    keys = [f"key {number}" for number in range(50)]
    with ThreadPoolExecutor(8) as pool:
        claimed = pool.map(lambda _: ShownLog(Store(home.store), "now").claim(keys), range(8))
    assert sorted(key for mine in claimed for key in mine) == sorted(keys)


def test_only_a_prompt_about_the_subject_gets_it(recall, past):
    pasted = "\n".join(f"frame {number} in module{number}.py" for number in range(50_000))
    for prompt in (
        QUESTION,
        'remind me, what\'s the "staging database" port again?',
        f"I am rewriting the onboarding guide for new contractors this week. {QUESTION} Mention the VPN too.",
        f"{pasted}\n{QUESTION}",
    ):
        assert FACT in recall(prompt), prompt[-80:]
    for prompt in ("run the tests", "", "?!", "\ud83d", "port this parser to Rust", "Add a database index for orders"):
        assert recall(prompt) == "", prompt


def test_what_the_brief_gave_or_is_being_forgotten_is_not_recalled(home, caller, recall):
    note = home.json("add", FACT)["id"]
    assert FACT in session_brief(caller, "now", "startup")
    assert recall(QUESTION, "now") == ""
    assert FACT in recall(QUESTION)
    queue.submit(caller.store, Forget(ids=[note]))
    assert recall(QUESTION) == session_brief(caller, "next", "startup") == ""


def test_settings_turn_recall_down_or_off(home, caller, recall, monkeypatch):
    for cause in ("a firewall rule", "the old proxy", "an audit finding", "a typo years ago"):
        home.transcript().reply(f"The staging database listens on port 54329 because of {cause}. {cause * 30}")
    home.transcript().think("So the staging database must listen on another port.")
    home.run("index")

    def with_settings(**settings):
        with monkeypatch.context() as patch:
            for name, value in settings.items():
                patch.setenv(f"LOCAL_RECALL_{name}", str(value))
            return recall(QUESTION)

    assert with_settings().count("\n- [") == 3
    assert with_settings(MAX_CONTEXT=1).count("\n- [") == 1
    assert with_settings(MAX_CONTEXT=0) == with_settings(EPISODIC_ENABLED="false", THINKING_ENABLED=0) == ""
    small = with_settings(EPISODIC_MAX_TOKENS=100, THINKING_ENABLED="false")
    assert "54329" in small and len(small) <= 400
    for thoughts in (with_settings(EPISODIC_ENABLED="false"), with_settings(EPISODIC_MIN_SIMILARITY=0.99)):
        assert "the assistant thought" in thoughts and "54329" not in thoughts
    assert with_settings(EPISODIC_ENABLED="false", THINKING_MIN_SIMILARITY=0.99) == ""
    assert "thought" in with_settings(EPISODIC_MAX_TOKENS=0, MAX_CONTEXT=1)
    for narrowing in ('{"hooks": {"maxContextMemories": 0}}', '{"record": false}'):
        (home.project / ".local-recall.json").write_text(narrowing)
        assert recall(QUESTION) == session_brief(caller, "now", "startup") == ""


def test_a_repositorys_notes_are_announced_and_then_attributed(home, caller, recall):
    (source := home.root / "source").mkdir()
    home.run("add", FACT, cwd=source, env=(theirs := {"LOCAL_RECALL_HOME": str(home.root / "their store")}))
    home.run("export", home.project / "local-recall", cwd=source, env=theirs)
    notice = session_brief(caller, "first", "startup")
    assert "local-recall import" in notice and "54329" not in notice
    home.run("import", home.project / "local-recall")
    for text in (session_brief(caller, "second", "startup"), recall(QUESTION)):
        assert re.search(r"came with the repository.*54329", text)


def test_of_a_memory_file_only_the_lost_entries_are_given(home, caller, recall):
    file = MemoryFile(home)
    late = file.session("second")
    file.session("first").write(f"- {FACT}\n")
    late.write("- The invoice exporter rounds to whole cents.\n")
    home.run("index")
    brief = session_brief(caller, "now", "startup")
    assert "lost --restore" in brief and FACT in brief and "whole cents" not in brief
    assert "an entry of a memory file" in recall(QUESTION)
    assert "an entry of a memory file" not in recall("How does the invoice exporter round?")


@pytest.mark.skipif(sys.platform == "win32", reason="needs SIGSTOP")
def test_the_brief_says_when_recording_has_stalled(home, caller):
    home.start("daemon")
    home.signal_leader(signal.SIGSTOP)
    assert "Recording has stalled" in wait_until(lambda: session_brief(caller, "now", "startup"))


@pytest.mark.parametrize(
    ("arguments", "given"),
    [
        ([], "{}"),
        (["--bogus", "stop"], "{}"),
        (["session-start", "--store"], "{}"),
        (["session-start"], "\udcff not JSON"),
        (["session-start"], '{"cwd": 7, "session_id": null}'),
        (["user-prompt-submit"], "[" * 100_000),
        (["user-prompt-submit"], '{"prompt": "staging database \\ud83d", "cwd": "\\u0000"}'),
    ],
    ids=range(7),
)
def test_bad_arguments_or_input_exit_0_and_create_nothing(home, arguments, given):
    done = home.run("hook", *arguments, input=given)
    assert done.stdout == "" and "Traceback" not in done.stderr
    assert not home.store.exists()


@pytest.mark.parametrize(("name", "cause"), [("recall.db", "damaged"), ("config.toml", "config.toml")])
def test_a_broken_store_blocks_nothing_and_is_named(home, name, cause):
    home.store.mkdir()
    (home.store / name).write_text("not what it should be " * 100)
    assert cause in hook(home, "session-start").stdout
    assert hook(home, "user-prompt-submit", prompt=QUESTION).stdout == ""


def test_a_hook_gives_up_on_input_that_never_ends(home):
    process = home.start("hook", "session-start")
    assert (process.wait(30), process.stdout.read()) == (0, b"")
