"""Whose words are whose in a Codex rollout, what its scripts did, and what was rolled back or refused."""

import json
import os

import pytest

from tests.support.conversations.codex import CodexConversation

PATCH = '*** Begin Patch\n*** Update File: tax.py\n@@\n-old\n+rate = "é"\n*** End Patch'
SCRIPT = (
    f"const patch = {json.dumps(PATCH)}; await tools.exec_command({{cmd: 'pytest'}}); await tools.apply_patch(patch)"
)
RAN = {"type": "CommandExecution", "command": ["bash", "-lc", "pytest"], "exit_code": 1, "aggregated_output": "boom"}
CHANGED = {"type": "FileChange", "changes": {"tax.py": {"type": "update", "unified_diff": '@@\n-old\n+rate = "é"\n'}}}
FAILURE, EDIT = "action: $ pytest\nFailed: Exit code 1\nboom", 'action: Edited tax.py\nrate = "é"'


@pytest.fixture
def c(home):
    return CodexConversation(home)


@pytest.fixture
def read(ingest):
    def read(*conversations):
        for conversation in conversations:
            ingest(conversation.path, "codex")
            assert "of an unknown shape" not in ingest.progress.skipped
        return ingest.turns()

    return read


@pytest.mark.parametrize("mode", ["paginated", "legacy"])
def test_a_scripts_commands_and_edits_are_read_from_their_items_once(home, read, ingest, mode):
    c = CodexConversation(home, history_mode=mode)
    c.script(SCRIPT, RAN, CHANGED)
    assert read(c) == [FAILURE, EDIT]
    assert ingest.rows("SELECT path FROM session_files") == [(str(home.project / "tax.py"),)]


def test_what_no_item_reports_is_read_from_the_script(c, read):
    c.script(SCRIPT, output="Script completed\nOutput:\n3 passed")
    c.script(SCRIPT, RAN)
    c.script(SCRIPT, RAN, output="Script failed\nOutput:\n")
    assert read(c) == ["action: $ pytest\n3 passed", EDIT, FAILURE, EDIT, FAILURE]


def test_a_script_that_runs_long_is_read_when_it_ends(c, read):
    c.script(SCRIPT, output="Script running with cell ID 7\nOutput:\n")
    assert read(c) == []
    c.line("event_msg", type="patch_apply_end", call_id="p", success=True, changes=CHANGED["changes"])
    c.call("wait", {"cell_id": "7"}, "Script completed\nOutput:\nok")
    assert read(c) == [EDIT, "action: $ pytest\nok"]


def test_the_item_of_a_direct_call_does_not_repeat_it(c, read):
    c.command("pytest", "boom", failed=True)
    c.line("event_msg", type="item_completed", item={"id": "another", **RAN})
    assert read(c) == [FAILURE]


def test_what_the_user_declined_is_abandoned_and_a_failed_patch_is_left_out(c, read):
    c.script("", RAN | {"status": "declined"}, CHANGED | {"status": "declined"}, CHANGED | {"status": "failed"})
    c.call("exec_command", {"cmd": "pytest"}, "exec command rejected by user")
    c.call("apply_patch", {"input": PATCH}, "patch rejected by user")
    refused = [
        "~action: $ pytest\nRefused by the user.",
        '~action: Refused by the user: a change to tax.py\nrate = "é"',
    ]
    assert read(c) == refused * 2


def test_a_rollback_abandons_the_last_turns_that_still_stand(c, read):
    for text in ("one", "two", "three"):
        c.prompt(text)
        c.prompt("<environment_context>")
        c.reply(text)
    c.line("event_msg", type="thread_rolled_back", num_turns=1)
    c.prompt("four")
    read(c)
    c.line("event_msg", type="thread_rolled_back", num_turns=2)
    c.prompt("five")
    turns = read(c)
    assert len(turns) == 8
    assert [turn for turn in turns if not turn.startswith("~")] == ["prompt: one", "reply: one", "prompt: five"]


@pytest.mark.parametrize("is_live", [False, True])
def test_a_revert_abandons_what_its_new_rollout_does_not_keep(home, c, local, is_live):
    rollout_id = c.session_id
    for number in range(3):
        c.prompt(f"kept {number}")
        kept_bytes = c.path.stat().st_size
        c.prompt(f"reverted {number}")
        os.utime(c.path, (number, number))
        rollout_id = c.revert(rollout_id, kept_bytes)
        if is_live:
            local.leader.catch_up()
    (other := CodexConversation(home)).prompt("reverted whole")
    other.revert()
    other.prompt("kept alone")
    local.leader.catch_up()
    query = "SELECT content FROM turns t JOIN memories USING (seq) WHERE t.session_id = ? ORDER BY position"
    said = [f"{fate} {number}" for number in range(3) for fate in ("kept", "reverted")]
    assert [content for (content,) in home.rows(query, c.session_id)] == said
    marked = home.rows("SELECT content FROM turn_marks JOIN memories USING (seq) WHERE changes % 2 ORDER BY content")
    assert [content for (content,) in marked] == [*said[1::2], "reverted whole"]


def test_an_answer_is_the_users_and_has_what_the_option_said(c, read):
    question = {"id": "q", "question": "Where?", "options": [{"label": "B", "description": "memcached"}]}
    answers = {"answers": {"q": {"answers": ["B", "user_note: for a day"]}}}
    c.call("request_user_input", {"questions": [question]}, json.dumps(answers))
    assert read(c) == ['prompt: "Where?"="B, for a day"\nB: memcached']


@pytest.mark.parametrize(
    ("sent", "typed"),
    [
        ("# Context from my IDE setup:\n\n## Active file: a.py\n\n## My request:\nRound down.", "Round down."),
        ("\n# Files mentioned by the user:\n\n## a.png: /a.png\n\n## My request for Codex:\nGrey.\n", "Grey."),
        ("# Diff comments:\nRename it\n## My request:\nFix", "# Diff comments:\nRename it\n## My request:\nFix"),
        ("# My own heading\nText", "# My own heading\nText"),
        ('<in-app-browser-context source="x">a page</in-app-browser-context>\nBigger.', "Bigger."),
        ("<user_shell_command>\n<command>\nls\n</command>\n<result>a.py</result></user_shell_command>", "! ls"),
        ("A previous agent produced the plan below. Implement it.\n\n# Plan\nStep", "# Plan\nStep"),
    ],
)
def test_a_prompt_loses_the_clients_wrapper(c, read, sent, typed):
    c.prompt(sent)
    assert read(c) == [f"prompt: {typed}"]


def test_a_goal_is_stored_once(c, read):
    for goal in ("Port a &amp; b", "Port a &amp; b", "Ship"):
        c.prompt(f'<codex_internal_context source="goal">Go on.<objective>{goal}</objective></codex_internal_context>')
    c.prompt('<codex_internal_context source="recovery">Go on.</codex_internal_context>')
    assert read(c) == ["prompt: Port a & b", "prompt: Ship"]


def test_a_subagent_is_a_thread_of_its_parent_and_a_guardian_is_left_out(home, c, read, ingest):
    c.prompt("Clear the cache.")
    source = {"subagent": {"thread_spawn": {"parent_thread_id": c.session_id}}}
    agent = CodexConversation(home, source=source, forked_from_id=c.session_id)
    agent.append(*map(json.loads, c.path.read_text().splitlines()))
    guardian = CodexConversation(home, source={"subagent": {"other": "guardian"}}, parent_thread_id=c.session_id)
    for other, reply in ((agent, "It is in Redis."), (guardian, '{"outcome":"allow"}')):
        other.prompt("Look at the cache.")
        other.reply(reply)
    assert set(read(c, agent, guardian)) == {"prompt: Clear the cache.", "reply: It is in Redis."}
    turns = {(c.session_id, ""), (c.session_id, agent.session_id), (agent.session_id, "")}
    assert set(ingest.rows("SELECT session_id, thread FROM turns")) == turns
    assert ingest.rows("SELECT session_id FROM memories ORDER BY seq") == [(c.session_id,), (agent.session_id,)]


def test_a_subagent_does_not_bring_back_a_parent_that_is_not_stored(home, read, ingest):
    agent = CodexConversation(home, source={"subagent": {"thread_spawn": {"parent_thread_id": "gone"}}})
    agent.reply("It is in Redis.")
    assert read(agent) == ["reply: It is in Redis."]
    assert ingest.rows("SELECT id FROM sessions") == [(agent.session_id,)]


def test_pages_tickets_and_plans_leave_a_trace(c, read):
    action = {"type": "open_page", "url": "https://a.example"}
    c.line("turn_context", turn_id="1")
    c.line("event_msg", type="web_search_end", action=action)
    c.line("response_item", type="web_search_call", action=action)
    c.call("mcp__linear__get_issue", {"id": "SHOP-7"}, "ticket text")
    c.script("", {"type": "McpToolCall", "server": "linear", "tool": "get_issue", "arguments": {"id": "SHOP-8"}})
    c.call("update_plan", {"plan": [{"step": "Fire", "status": "pending"}]}, "Plan updated")
    calls = [f"action: Called linear get_issue\nid: SHOP-{number}" for number in (7, 8)]
    assert read(c) == ["action: Fetched https://a.example", *calls, "action: To do\n- [ ] Fire"]


def test_a_session_takes_its_latest_name_from_the_index(home, c, local):
    c.prompt("Hello")
    for name in ("First name", "Second name"):
        with (home.codex / "session_index.jsonl").open("a") as index:
            index.write(f"not JSON\n{json.dumps({'id': c.session_id, 'thread_name': name})}\n")
        local.leader.catch_up()
        assert home.rows("SELECT title FROM sessions") == [(name,)]
