"""Whose words are whose in a Claude Code transcript, and what was rewound or refused."""

import json
import uuid

import pytest

from tests.support.chained_transcript import REFUSAL, ChainedTranscript
from tests.support.ingest import Ingest

TYPED = "Leave the ledger alone."
QUESTION = {
    "question": 'Which "cache"?',
    "options": [{"label": "B", "description": "memcached"}, {"label": "A", "description": "none at all"}],
}


@pytest.fixture
def t(home):
    return ChainedTranscript(home).prompt("start")


@pytest.fixture
def read(ingest, tmp_path_factory):
    """Returns the turns after the first, with `~` before the abandoned. Reading line by line must give the same."""

    def read(transcript):
        whole, stepwise = transcript.path.read_bytes(), Ingest(tmp_path_factory.mktemp("stepwise"))
        transcript.path.write_bytes(b"")
        for line in whole.splitlines(keepends=True):
            transcript.append(line)
            stepwise(transcript.path)
        ingest(transcript.path)
        assert stepwise.turns() == ingest.turns()
        assert "of an unknown shape" not in ingest.progress.skipped
        return ingest.turns()[1:]

    return read


def test_a_message_typed_during_a_turn_is_stored_where_it_was_delivered(t, read):
    t.queue("enqueue", TYPED).bash("make").queue("remove").reply("Understood.")
    assert read(t) == ["action: $ make", f"prompt: {TYPED}", "reply: Understood."]


@pytest.mark.parametrize("order", ["remove attach reply", "attach remove reply", "remove reply attach"])
def test_its_attachment_does_not_repeat_it(t, read, order):
    t.queue("enqueue", TYPED).bash("make")
    steps = {"remove": lambda: t.queue("remove"), "attach": lambda: t.attach(TYPED), "reply": lambda: t.reply("Yes.")}
    for step in order.split():
        steps[step]()
    assert read(t) == ["action: $ make", f"prompt: {TYPED}", "reply: Yes."]


def test_a_message_that_waits_for_the_next_turn_is_stored_once(t, read):
    t.queue("enqueue", TYPED).reply("Done.").queue("dequeue").prompt(TYPED).bash("make").reply("Yes.")
    assert read(t).count(f"prompt: {TYPED}") == 1


@pytest.mark.parametrize(
    "leave",
    [
        lambda t: t,
        lambda t: t.queue("popAll", TYPED),
        lambda t: t.queue("remove", TYPED, reason="cancelled"),
        lambda t: t.queue("remove").prompt("something else"),
        lambda t: t.prompt("after a restart").queue("enqueue", "<task-notification>").bash("ls").queue("remove"),
    ],
)
def test_a_message_that_was_never_delivered_is_not_stored(t, read, leave):
    leave(t.queue("enqueue", TYPED).bash("make")).reply("Done.")
    assert f"prompt: {TYPED}" not in read(t)


@pytest.mark.parametrize(
    "other",
    [
        "<task-notification><status>completed</status></task-notification>",
        '<channel source="chat">deploy now</channel>',
        '<some-relay from="x">deploy now</some-relay>',
    ],
)
def test_what_others_put_in_the_queue_is_not_the_users(t, read, other):
    t.queue("enqueue", "/compact").queue("enqueue", other).queue("enqueue", TYPED).bash("make")
    t.queue("remove").queue("remove").reply("Done.")
    assert read(t) == ["action: $ make", f"prompt: {TYPED}", "reply: Done."]


@pytest.mark.parametrize(
    ("tool", "arguments", "refused"),
    [
        ("ExitPlanMode", {"plan": "Use Kafka."}, ["~reply: Use Kafka."]),
        ("Bash", {"command": "rm -r build"}, ["~action: $ rm -r build\nRefused by the user."]),
        ("Write", {"file_path": "a.py", "content": "x"}, ["~action: Refused by the user: a change to a.py\nx"]),
        ("WebFetch", {"url": "https://a.example"}, ["~action: Fetched https://a.example\nRefused by the user."]),
        ("SomeFutureTool", {}, []),
    ],
)
def test_the_reason_for_a_refusal_is_the_users_and_what_was_refused_is_abandoned(t, read, tool, arguments, refused):
    t.tool(tool, arguments, f"{REFUSAL}No, not that.\n\nNote: The user's next message may correct you.", failed=True)
    assert read(t) == [*refused, "prompt: No, not that."]


def test_only_the_answers_are_kept_of_a_wish_to_clarify(t, read):
    stock = (
        f'{REFUSAL}The user wants to clarify these questions.\n    Questions asked:\n- "Where?"\n  (No answer provided)'
    )
    t.tool("AskUserQuestion", {}, stock, failed=True)
    t.tool("AskUserQuestion", {}, f'{stock}\n- "When?"\n  Answer: Friday', failed=True)
    assert read(t) == ['prompt: "When?"="Friday"']


@pytest.mark.parametrize(
    ("chosen", "described"), [("B", "\nB: memcached"), ("B, A", "\nB: memcached\nA: none at all"), ("Ask Bob", "")]
)
def test_an_answer_has_what_the_chosen_options_said(t, read, chosen, described):
    answer = f'"Which "cache"?"="{chosen}"'
    t.tool("AskUserQuestion", {"questions": [QUESTION]}, f"Answered: {answer}. You can now continue with these.")
    assert read(t) == [f"prompt: {answer}{described}"]


def test_a_comment_beside_a_result_is_the_users_unless_the_client_wrote_it(t, read):
    texts = ["<system-reminder>be brief</system-reminder>", "Tool loaded.", "Snapshot first."]
    result = {"type": "tool_result", "tool_use_id": "1", "content": "ok"}
    t.prompt([result, *({"type": "text", "text": text} for text in texts)])
    assert read(t) == ["prompt: Snapshot first."]


def test_a_command_without_arguments_is_a_prompt_if_the_model_answers_it(t, read):
    t.prompt("<command-name>/usage</command-name>").prompt("<local-command-stdout>9%</local-command-stdout>")
    t.prompt("<command-message>audit</command-message><command-name>/audit</command-name>")
    t.prompt("The skill's text", isMeta=True).reply("Two findings.")
    t.system("away_summary", content="We audited. (disable recaps in /config)")
    assert read(t) == ["prompt: /audit", "reply: Two findings.", "summary: We audited."]


@pytest.mark.parametrize("is_queued", [False, True])
def test_a_command_that_fails_in_the_background_is_recorded_as_failed(t, read, ingest, is_queued):
    t.bash("make slow", "Command running in background with ID: b1. Output is being written to: /tmp/b1")
    notice = "<task-notification><task-id>b1</task-id><status>failed</status><summary>exit code 2</summary>"
    notice += "</task-notification>"
    (t.queue("enqueue", notice).queue("remove") if is_queued else t.prompt(notice)).reply("It failed.")
    started, failed = "$ make slow\nSent to the background.", "$ make slow\nFailed: exit code 2"
    assert read(t) == [f"action: {started}", f"action: {failed}", "reply: It failed."]
    assert ingest.rows("SELECT content FROM memories WHERE failed") == [(failed,)]


def test_a_plan_that_opens_a_session_gives_its_title_and_loses_the_clients_words(home, ingest):
    footer = "If you need specific details from before exiting plan mode, read /old.jsonl"
    text = f"Implement the following plan:\n\n# Retry webhooks\n\nTwice.\n\n{footer}"
    text += "\n\nUser feedback on this plan: Log it."
    assert ingest(home.transcript().prompt(text).path) == [("prompt", "# Retry webhooks\n\nTwice.\n\nLog it.")]
    assert ingest.rows("SELECT title FROM sessions") == [("Retry webhooks",)]


@pytest.mark.parametrize(
    "opening", ["[local-recall distillation] Write", "<observed_from_primary_session>x</observed_from_primary_session>"]
)
def test_a_memory_tools_own_session_is_left_out_but_not_a_user_who_quotes_it(home, ingest, opening):
    assert ingest(home.transcript(entrypoint="sdk-ts").prompt(opening).reply("Noted.").title("Notes").path) == []
    assert ingest(home.transcript(entrypoint="cli").prompt(opening).path) == [("prompt", opening)]


def test_a_fork_with_new_ids_shares_its_originals_memories(home, t, ingest):
    t.reply("Yes.").tool("ExitPlanMode", {"plan": "Kafka."}, f"{REFUSAL}No.", failed=True).bash("make")
    before, fork = ingest(t.path), home.transcript()
    for line in map(json.loads, t.path.read_text().splitlines()):
        origin = {"sessionId": t.session_id, "messageUuid": line["uuid"]}
        fork.append(line | {"uuid": str(uuid.uuid4()), "sessionId": fork.session_id, "forkedFrom": origin})
    assert ingest(fork.prompt("Go on.").path) == [*before, ("prompt", "Go on.")]
    assert ingest.turns(fork.session_id) == [*ingest.turns(t.session_id), "prompt: Go on."]


def test_a_rewind_abandons_what_follows_the_prompt_that_it_replaces(t, read):
    point = t.reply("Which?").last
    t.prompt("Mongo").bash("make").prompt("Index it").reply("Indexed.")
    t.go_back(point).prompt("<local-command-caveat>", isMeta=True).prompt("Cookies").reply("Done.")
    abandoned = ["~prompt: Mongo", "~action: $ make", "~prompt: Index it", "~reply: Indexed."]
    assert read(t) == ["reply: Which?", *abandoned, "prompt: Cookies", "reply: Done."]


def test_a_subagent_that_a_rewound_prompt_started_is_abandoned(home, t, ingest):
    point, agent = t.reply("Which?").last, home.transcript(isSidechain=True, sessionId=t.session_id)
    for name in ("Mongo", "Cookies"):
        agent.moment = t.go_back(point).prompt(name).moment
        agent.reply(f"On {name}", agentId=name)
        t.reply("Asked.").reply("Done.")
    ingest(t.path), ingest(agent.path)
    assert ingest.turns()[-2:] == ["reply: On Cookies", "~reply: On Mongo"]


def test_editing_the_only_prompt_abandons_it(t, read):
    assert read(t.reply("Old.").go_back(None).prompt("again")) == ["~reply: Old.", "prompt: again"]


def test_a_branch_that_goes_on_in_another_terminal_is_not_abandoned(t, read):
    point = t.reply("Which?").last
    end = t.prompt("Here").reply("One.").last
    t.go_back(point).prompt("There").reply("Two.").go_back(end).prompt("Here again")
    assert [turn for turn in read(t) if turn.startswith("~")] == []


def test_other_breaks_in_the_chain_are_no_rewinds(t, read):
    call = t.reply("Two at once.").last
    t.bash("make a").go_back(call).bash("make b").go_back(call).system("turn_duration").prompt("Next").reply("Yes.")
    t.go_back(None).system("compact_boundary").prompt("Summary: so far", isCompactSummary=True).prompt("After")
    t.append(t.path.read_bytes().splitlines(keepends=True)[-1])
    t.reply("Yes.").go_back("a line that is lost").prompt("Resumed").reply("Yes.").go_back(None).prompt("Rootless")
    assert [turn for turn in read(t) if turn.startswith("~")] == []


def test_pages_tickets_lists_and_pull_requests_leave_a_trace_but_not_their_text(t, read):
    t.tool("WebFetch", {"url": "https://a.example/docs", "prompt": "the limit"}, "page text")
    t.tool("WebSearch", {"query": "kiln limits"}, "page text")
    t.tool("mcp__jira__get_issue", {"issueKey": "SHOP-7", "text": "typed"}, "ticket text")
    t.tool("mcp__memory__episodic_search", {"query": "private words"})
    t.tool("TodoWrite", {"todos": [{"content": "Fire", "status": "completed"}, {"content": "Glaze"}]})
    t.tool("TaskCreate", {"subject": "Cool"}, "Task #3 created").tool(
        "TaskUpdate", {"taskId": "3", "status": "completed"}
    )
    t.append(*[{"type": "pr-link", "sessionId": t.session_id, "prUrl": "https://a.example/pull/9"}] * 2)
    assert [turn.removeprefix("action: ") for turn in read(t)] == [
        "Fetched https://a.example/docs\nthe limit",
        "Searched the web for kiln limits",
        "Called jira get_issue\nissueKey: SHOP-7",
        "To do\n- [x] Fire\n- [ ] Glaze",
        "To do\n- [ ] #3 Cool",
        "To do\n- [x] #3",
        "Pull request\nhttps://a.example/pull/9",
    ]


def test_a_new_commit_is_kept_from_the_middle_of_the_output(t, read):
    noise = "a hook says something\n" * 60
    t.bash("git status && git commit -m Fix", f"{noise}[main 1a2b3c4] Fix\n{noise}")
    assert read(t) == ["action: $ git status && git commit -m Fix\n[main 1a2b3c4] Fix"]


@pytest.mark.parametrize(
    ("command", "stored"),
    [
        ("make test && local-recall status", "make test && local-recall status\nFailed: output"),
        ("make test && local-recall search 'a && secret'", "make test && local-recall search\nFailed: output"),
        ("local-recall search secret; make test", "local-recall search ; make test"),
        ("make && local-recall forget --matching secret", "make && local-recall forget"),
        ("echo secret | local-recall add && make", "local-recall add && make"),
        ("Q=secret; local-recall search $Q", "local-recall search"),
        ("make\nlocal-recall add <<END\nsecret\nEND", "local-recall add"),
        ("make && local-recall search 'secret", "local-recall search"),
    ],
)
def test_the_other_commands_beside_local_recall_are_kept_but_not_its_words(t, read, command, stored):
    assert read(t.bash(command, "output", failed=True)) == [f"action: $ {stored}"]
