"""Which memories the lines of a transcript become."""

import json
import tempfile
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from indexer.transcripts.sources import SOURCES
from logs import limits
from recall.cli.app import COMMANDS
from tests.support.ingest import Ingest
from tests.support.transcript import Transcript


def test_every_kind_is_kept_and_boilerplate_is_not(home, ingest):
    t = home.transcript()
    t.append({"type": "queue-operation", "content": "fix the till"}, {"type": "some-future-type"})
    t.prompt("<system-reminder>be nice</system-reminder>fix the till").prompt("skill body", isMeta=True)
    t.append(t.record("api-request-blob", "fix the till"))
    t.think("probably rounding").think("").reply("On it.").reply("API Error: 429", isApiErrorMessage=True)
    t.bash("pytest -x", "Exit code 1\nAssertionError: 3.01", failed=True).bash("cat till.py", "all of the file")
    t.tool("Read", {"file_path": "/x/read.py"}, "its text").edit("till.py", "float", "Decimal")
    t.tool("mcp__local-recall__episodic_search", {"query": "till"}, "an old memory")
    t.bash("local-recall search till", "an old memory")
    for attachment in (
        {"type": "queued_command", "prompt": "and add a test", "origin": {"kind": "human"}},
        {"type": "hook_additional_context", "content": ["an old memory"]},
    ):
        t.append(t.record("attachment", None, attachment=attachment))
    t.prompt("[Request interrupted by user]").prompt("<local-command-stdout>done</local-command-stdout>")
    t.prompt("<command-name>/review</command-name><command-args>the till</command-args>")
    t.prompt("<command-name>/exit</command-name><command-args></command-args>")
    summary = (
        "This session is being continued.\nSummary:\nTill fixed.\nIf you need specific details from before compaction"
    )
    t.prompt(summary, isCompactSummary=True).title("Till rounding")
    assert ingest(t.path) == [
        ("prompt", "fix the till"),
        ("thinking", "probably rounding"),
        ("reply", "On it."),
        ("action", "$ pytest -x\nFailed: Exit code 1\nAssertionError: 3.01"),
        ("action", "$ cat till.py"),
        ("action", "Edited till.py\nDecimal"),
        ("action", "$ local-recall search"),
        ("prompt", "and add a test"),
        ("prompt", "/review the till"),
        ("summary", "Till fixed."),
    ]
    assert ingest.rows("SELECT title, branch, project FROM sessions") == [("Till rounding", "main", str(home.project))]
    files = ingest.rows("SELECT path, changed FROM session_files ORDER BY changed")
    assert files == [("/x/read.py", 0), (str(home.project / "till.py"), 1)]
    assert ingest.progress.skipped["injected by the client"] == 4


def test_version_one_titles_and_sidechains(home, ingest):
    t = home.transcript()
    prompt = t.record("user", "tune the kiln")
    t.append({"type": "summary", "summary": "Another session", "leafUuid": "elsewhere"})
    t.append({"type": "summary", "summary": "Kiln tuning", "leafUuid": prompt["uuid"]}, prompt)
    t.prompt("find the thermostat code", isSidechain=True).reply("It is in kiln.c", isSidechain=True)
    t.tool("Task", {"prompt": "find the thermostat code"}, [{"type": "text", "text": "It is in kiln.c"}])
    assert ingest(t.path) == [("prompt", "tune the kiln"), ("reply", "It is in kiln.c")]
    assert ingest.rows("SELECT title FROM sessions") == [("Kiln tuning",)]


@settings(max_examples=25)
@given(st.lists(st.floats(0, 1), max_size=8))
def test_any_way_of_splitting_the_appends_gives_the_same_memories(cuts):
    with tempfile.TemporaryDirectory() as scratch:
        t = Transcript(Path(scratch), Path("/work/shop"))
        t.prompt("naïve 日本語 🙂").think("hm").bash("make", "boom", failed=True).append(b"{broken\n").title("T")
        t.edit("a.py", "x", "y").reply("One sentence here. " * 300)
        data = t.path.read_bytes()
        (whole := Path(scratch, "whole")).mkdir()
        (split := Path(scratch, "split")).mkdir()
        at_once, in_pieces = Ingest(whole), Ingest(split)
        at_once(t.path)
        for cut in [*sorted(int(cut * len(data)) for cut in cuts), len(data)]:
            t.path.write_bytes(data[:cut])
            in_pieces(t.path)
        for table in ("memories", "turns", "sessions", "session_files"):
            assert in_pieces.rows(f"SELECT * FROM {table}") == at_once.rows(f"SELECT * FROM {table}") != []


def test_odd_bytes_lose_nothing(home, ingest):
    t = home.transcript()

    def line(text):
        return json.dumps(t.record("user", text)).encode()

    t.append(b"\xef\xbb\xbf" + line("after a BOM") + b"\r\n", line("half \ud83d emoji") + b"\n", line("a\0nul") + b"\n")
    t.append(line("glued one") + line("glued two") + b"\n", line("latin XX").replace(b"XX", b"\xe9") + b"\n", b"\n")
    texts = [content for _, content in ingest(t.path)]
    assert texts == ["after a BOM", "half \ufffd emoji", "a\0nul", "glued one", "glued two", "latin \ufffd"]
    assert ingest.progress.skipped == {}


def test_bad_lines_are_counted_by_reason_and_the_rest_go_on(home, ingest, monkeypatch):
    monkeypatch.setattr(limits, "LINE_BYTES", 500_000)
    t = home.transcript().append(b"{broken\n", b"[1]\n", b"[" * 200_000 + b"\n", {"type": "user", "message": 7})
    t.append(t.record("assistant", [{"type": "text", "text": 7}])).prompt("x" * 600_000).prompt(
        "still here", timestamp=3
    )
    assert ingest(t.path) == [("prompt", "still here")]
    assert ingest.progress.skipped == {
        "not JSON": 1,
        "of an unknown shape": 3,
        "nested too deeply": 1,
        "longer than the 64 MB line limit": 1,
    }


def test_only_new_bytes_are_read(home, ingest):
    t = home.transcript().prompt("one")
    ingest(t.path)
    before = t.path.stat().st_size
    ingest(t.prompt("two").path)
    assert ingest.bytes_read == t.path.stat().st_size - before


@pytest.mark.parametrize("later", [["new"], ["new", "and", "much", "longer"]])
def test_a_rewritten_file_adds_only_what_is_new(home, ingest, later):
    t = home.transcript().prompt("kept").prompt("dropped by the rewrite").prompt("this too")
    ingest(t.path)
    t.path.write_bytes(t.path.read_bytes().splitlines(keepends=True)[0])
    for text in later:
        t.prompt(text)
    ingest(t.path)
    in_order = ingest.rows("SELECT content FROM turns JOIN memories USING (seq) ORDER BY position")
    assert [text for (text,) in in_order] == ["kept", "dropped by the rewrite", "this too", *later]


def test_a_better_extractor_reads_the_file_again_without_doubling(home, ingest, monkeypatch):
    t = home.transcript().prompt("one")
    ingest(t.path)
    monkeypatch.setattr(SOURCES["claude-code"], "version", SOURCES["claude-code"].version + 1)
    assert ingest(t.path) == [("prompt", "one")]
    assert ingest.bytes_read == t.path.stat().st_size


def codex_lines(session, **meta):
    def item(**payload):
        return {"type": "response_item", "timestamp": "2026-03-01T10:00:00Z", "payload": payload}

    def message(role, text):
        return item(type="message", role=role, content=[{"type": "input_text", "text": text}])

    def call(key, name, arguments, output):
        yield item(type="function_call", call_id=key, name=name, arguments=json.dumps(arguments))
        yield item(type="function_call_output", call_id=key, output=output)

    return [
        {"type": "session_meta", "payload": {"id": session, "cwd": "/srv/app", "git": {"branch": "dev"}, **meta}},
        {"type": "turn_context", "payload": {"turn_id": "t1"}},
        message("developer", "rules"),
        message("user", "<environment_context>x</environment_context>"),
        message("user", "fix the build"),
        {"type": "event_msg", "payload": {"type": "user_message", "message": "fix the build"}},
        item(type="reasoning", summary=[{"text": "check make"}]),
        *call("c1", "exec_command", {"cmd": "make"}, "Process running with session ID 7\nOutput:\n"),
        *call("c2", "write_stdin", {"session_id": 7}, "Process exited with code 2\nOutput:\nno rule"),
        *call("c3", "apply_patch", {"input": "*** Update File: Makefile\n-a\n+all:\n"}, "Success."),
        message("assistant", "Fixed."),
    ]


def test_codex_sessions_and_their_forks(home, ingest):
    original = Transcript(home.codex, "").append(*codex_lines("s1"))
    fork = Transcript(home.codex, "").append(*codex_lines("s2", forked_from_id="s1"))
    ingest(original.path, "codex")
    assert ingest(fork.path, "codex") == [
        ("prompt", "fix the build"),
        ("thinking", "check make"),
        ("action", "$ make"),
        ("action", "$ make\nFailed: Exit code 2\nno rule"),
        ("action", "Edited Makefile\nall:"),
        ("reply", "Fixed."),
    ]
    assert ingest.rows("SELECT id, client, branch FROM sessions") == [("s1", "codex", "dev"), ("s2", "codex", "dev")]


def test_what_codex_adds_to_a_prompt_from_an_editor_is_left_out(home, ingest):
    typed = "# Context from my IDE setup:\n\n## Open tabs:\n- till.py\n\n## My request for Codex:\nfix the till\n"
    message = {"type": "message", "role": "user", "content": [{"type": "input_text", "text": typed}]}
    lines = [("session_meta", {"id": "one", "cwd": str(home.project)}), ("response_item", message)]
    path = home.root / "rollout.jsonl"
    records = ({"timestamp": "2026-03-01T12:00:00.000Z", "type": kind, "payload": payload} for kind, payload in lines)
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    assert ingest(path, "codex") == [("prompt", "fix the till")]


@pytest.mark.parametrize("command", COMMANDS)
def test_a_command_that_can_print_memories_is_recorded_by_its_name_alone(home, ingest, command):
    shows_no_memory = [
        "backup",
        "daemon",
        "doctor",
        "export",
        "import",
        "index",
        "install",
        "serve",
        "share",
        "sync",
        "ui",
        "uninstall",
    ]
    transcript = home.transcript().bash(f"local-recall {command} some words", "an old memory")
    ((_, recorded),) = ingest(transcript.path)
    assert (recorded == f"$ local-recall {command}") == (command not in shows_no_memory)
