"""What is particular to the sources of Copilot CLI, Gemini CLI, pi, Qwen Code and Droid."""

import hashlib
import json
import shutil

import pytest

from indexer.transcripts import ingest
from indexer.transcripts.sources import SOURCES
from logs.db import abandoned, processed_log
from logs.db.connection import snapshot
from tests.conftest import SHARED
from tests.support.conversations.base import new_id
from tests.support.conversations.copilot import CopilotConversation
from tests.support.conversations.droid import DroidConversation
from tests.support.conversations.gemini import GeminiConversation, GeminiJsonConversation
from tests.support.conversations.pi import PiConversation
from tests.support.conversations.qwen import QwenConversation
from tests.support.conversations.script import write_exchange

WRITERS = [CopilotConversation, GeminiConversation, PiConversation, QwenConversation, DroidConversation]


@pytest.fixture
def read(home, local):
    """Gives a function that reads what is new, and returns the kind and text of every memory."""

    def read():
        local.leader.catch_up()
        assert not {"not JSON", "of an unknown shape"} & {key for p in progresses(local) for key in p.skipped}
        return home.rows("SELECT kind, content FROM memories ORDER BY seq")

    return read


@pytest.fixture(params=["at once", "by line"])
def given_up(request, home, read, monkeypatch):
    """Gives a function that reads what is new, and returns the text of the abandoned memories."""
    if request.param == "by line":
        monkeypatch.setattr(ingest, "SLICE_BYTES", 1)

    def given_up():
        read()
        query = f"SELECT content FROM memories m WHERE {abandoned.memory_is_abandoned('m.seq')} ORDER BY seq"
        return [content for (content,) in home.rows(query)]

    return given_up


def progresses(local):
    with snapshot(local.store) as db:
        return [progress for _, _, progress in processed_log.entries(db)]


@pytest.mark.parametrize(
    ("client", "later_prompts", "resume"),
    [
        ("copilot-cli", 3, "copilot --resume=da619e80-0ab0-41ac-b140-c1e175ce1fae"),
        ("gemini-cli", 1, "gemini --resume cdd31f61-c4b5-409c-b955-26a33f91449d"),
        ("pi", 1, "pi --session 01a2ae4c-34ab-7755-9016-c40c67deae2d"),
        ("qwen-code", 0, "qwen --resume 70f182aa-39fd-40ad-b91e-4d29150df74b"),
    ],
)
def test_a_real_clients_files_are_understood(home, local, read, client, later_prompts, resume):
    if not (sample := SHARED / "client-homes" / client).is_dir():
        pytest.skip(f"no {sample}")
    shutil.copytree(sample, home.root, dirs_exist_ok=True)
    memories = read()
    kinds, texts = zip(*memories, strict=True)
    assert kinds[:7] == ("prompt", "thinking", "reply", "action", "reply", "action", "reply")
    assert texts[0] == "The price check fails. Fix the rounding in prices.py."
    assert texts[1].endswith("Reproduce the failure before editing.")
    assert texts[3].startswith("$ python3 check.py\n") and "Failed:" in texts[3] and "AssertionError: 2.67" in texts[3]
    assert texts[5].startswith("Edited prices.py\nreturn float(Decimal(")
    assert texts[6] == "Fixed: to_cents now uses Decimal with ROUND_HALF_UP."
    assert kinds.count("prompt") == 1 + later_prompts
    for boilerplate in (
        "HOOKMARK",
        "_context",
        "PGID",
        "shellId",
        "tokens_used",
        "Decimal rounding",
        "List the functions",
    ):
        assert boilerplate not in repr(texts)
    ((session_id, project),) = home.rows("SELECT id, project FROM sessions")
    assert SOURCES[client].resume(session_id, project) == f"cd /home/dev/shop && {resume}"
    assert home.rows("SELECT path, changed FROM session_files") == [("/home/dev/shop/prices.py", 1)]
    assert home.rows("SELECT * FROM turn_marks") == []
    narration = home.rows("SELECT content FROM memories WHERE json_extract(details, '$.interim') ORDER BY seq")
    assert narration == ([] if client == "gemini-cli" else [(texts[2],), (texts[4],)])
    assert [progress.unknown for progress in progresses(local)] == [{}]
    if client == "copilot-cli":
        assert texts.count("prices.py defines to_cents.") == kinds.count("summary") == 1


@pytest.mark.parametrize("writer", WRITERS)
def test_an_unknown_kind_is_counted(home, local, read, writer):
    write_exchange(writer(home), "Hello.").unknown()
    read()
    (progress,) = progresses(local)
    ((version, kinds),) = progress.unknown.items()
    assert version == {"copilot-cli": "1.0.102", "qwen-code": "0.24.4"}.get(writer.client, "")
    assert [("hologram" in kind, count) for kind, count in kinds.items()] == [(True, 1)]


@pytest.mark.parametrize("writer", WRITERS)
def test_a_clients_variable_moves_its_folder(home, local, read, writer, monkeypatch):
    source = SOURCES[writer.client]
    for variable in (source.home_variable, *source.other_variables):
        home.env[variable] = str(home.root / variable)
        monkeypatch.setenv(variable, home.env[variable])
        assert variable in write_exchange(writer(home), variable).path.parts
        local.restart_leader()
        assert ("prompt", variable) in read()


@pytest.mark.parametrize("writer", WRITERS)
def test_a_result_of_recall_is_not_stored_and_a_save_is_credited(home, read, writer):
    conversation, note_id = write_exchange(writer(home), "Remember it."), new_id()
    conversation.tool("mcp_recall_episodic_search", {"query": "kiln"}, "an old memory")
    conversation.tool("mcp_recall_episodic_create", {}, json.dumps({"success": True, "id": note_id}))
    assert read() == [("prompt", "Remember it."), ("reply", "Noted.")]
    assert home.files_holding(note_id)


@pytest.mark.parametrize(
    ("writer", "tool", "arguments", "failure"),
    [
        (CopilotConversation, "create", {"path": "a.py", "file_text": "X = 1"}, {"error": {"message": "No."}}),
        (GeminiConversation, "write_file", {"file_path": "a.py", "content": "X = 1"}, {"status": "error"}),
        (QwenConversation, "write_file", {"file_path": "a.py", "content": "X = 1"}, {"status": "cancelled"}),
        (PiConversation, "write", {"path": "a.py", "content": "X = 1"}, {"failed": True}),
        (DroidConversation, "Create", {"file_path": "a.py", "content": "X = 1"}, {"failed": True}),
    ],
)
def test_a_new_file_is_stored_only_if_it_was_written(home, read, writer, tool, arguments, failure):
    conversation = writer(home)
    conversation.tool(tool, arguments, **failure)
    conversation.tool(tool, {}, **failure)
    assert read() == []
    conversation.tool(tool, arguments)
    assert read() == [("action", "Wrote a.py\nX = 1")]


@pytest.mark.parametrize(
    ("writer", "tool", "refusal"),
    [
        (CopilotConversation, "bash", {"error": {"message": "The user rejected this tool call."}}),
        (GeminiConversation, "run_shell_command", {"output": "Reason: User denied execution.", "status": "cancelled"}),
        (QwenConversation, "run_shell_command", {"output": "User did not allow tool call", "status": "cancelled"}),
        (DroidConversation, "Execute", {"output": "Error: Tool execution cancelled by user", "failed": True}),
    ],
)
def test_a_refused_command_is_abandoned(home, given_up, writer, tool, refusal):
    write_exchange(writer(home), "Clean up.").tool(tool, {"command": "rm -r kiln"}, **refusal)
    assert given_up() == ["$ rm -r kiln\nRefused by the user."]


@pytest.mark.parametrize(
    ("writer", "tool", "output"),
    [
        (CopilotConversation, "ask_user", "User responded: Use cone six."),
        (CopilotConversation, "ask_user", "User responded:\nUse cone six."),
        (
            CopilotConversation,
            "exit_plan_mode",
            "Plan not approved. User feedback:\n\nUse cone six.\n\nPlease update the plan based on this feedback.",
        ),
        (
            GeminiConversation,
            "exit_plan_mode",
            "Plan rejected. User feedback: Use cone six.\n\nThe plan is stored at: x",
        ),
        (QwenConversation, "ask_user_question", "User has provided the following answers:\n\nUse cone six."),
    ],
)
def test_an_answer_is_the_users(home, read, writer, tool, output):
    writer(home).tool(tool, {}, output)
    assert read() == [("prompt", "Use cone six.")]


def test_a_chosen_option_is_stored_with_its_question(home, read):
    options = [{"label": "A", "description": "Cone four"}, {"label": "B", "description": "Cone six"}]
    questions = [{"question": "When?"}, {"question": "How hot?", "options": options}]
    GeminiConversation(home).tool("ask_user", {"questions": questions}, '{"answers":{"1":"B, slowly"}}')
    CopilotConversation(home).tool("ask_user", {"question": "Glaze first?"}, "User selected: Yes")
    assert sorted(read()) == [("prompt", '"Glaze first?"="Yes"'), ("prompt", '"How hot?"="B, slowly"\nB: Cone six')]


TO_DO = "To do\n- [x] Fire\n- [ ] Glaze"


@pytest.mark.parametrize(
    ("writer", "tool", "arguments", "text"),
    [
        (CopilotConversation, "update_todo", {"todos": "# Plan\n- [x] Fire\n- [ ] Glaze"}, TO_DO),
        (DroidConversation, "TodoWrite", {"todos": "1. [completed] Fire\n2. [in_progress] Glaze"}, TO_DO),
        (
            GeminiConversation,
            "write_todos",
            {"todos": [{"description": "Fire", "status": "completed"}, {"description": "Glaze"}]},
            TO_DO,
        ),
        (GeminiConversation, "web_fetch", {"prompt": "Read https://kiln.test/a now"}, "Fetched https://kiln.test/a"),
        (QwenConversation, "web_search", {"query": "cone six"}, "Searched the web for cone six"),
        (PiConversation, "mcp__tracker__get", {"id": 7, "body": "private"}, "Called mcp__tracker__get\nid: 7"),
    ],
)
def test_other_actions_are_stored_without_their_results(home, read, writer, tool, arguments, text):
    writer(home).tool(tool, arguments, "What came back.")
    assert read() == [("action", text)]


class TestCopilot:
    def test_what_nobody_typed_is_not_a_prompt(self, home, read):
        conversation = CopilotConversation(home)
        conversation.prompt("The skill's text.", source="skill-pdf")
        conversation.prompt("Keep going.", isAutopilotContinuation=True)
        conversation.agent_id = new_id()
        conversation.prompt("Review it.")
        assert read() == []

    def test_the_reason_for_a_refusal_is_kept(self, home, given_up):
        error = {"message": "The user rejected this tool call. User feedback: Keep the old ramp."}
        CopilotConversation(home).tool("edit", {"path": "kiln.py", "new_str": "RAMP = 9"}, error=error)
        assert given_up() == ["Refused by the user: a change to kiln.py\nRAMP = 9"]
        assert home.rows("SELECT content FROM memories WHERE kind = 'prompt'") == [("Keep the old ramp.",)]

    def test_a_patch_gives_an_edit(self, home, read):
        CopilotConversation(home).tool("apply_patch", "*** Begin Patch\n*** Add File: a.py\n+X = 1\n*** End Patch")
        assert read() == [("action", "Wrote a.py\nX = 1")]

    def test_thinking_that_is_written_twice_is_stored_once(self, home, read):
        conversation = CopilotConversation(home)
        conversation.event("assistant.reasoning", content="Too steep.")
        conversation.think("Too steep.")
        assert read() == [("thinking", "Too steep.")]

    @pytest.mark.parametrize("is_read_between", [False, True])
    def test_what_a_rewind_removes_is_abandoned(self, home, given_up, is_read_between):
        conversation = write_exchange(CopilotConversation(home), "First.", "Kept.")
        kept = conversation.path.read_bytes()
        write_exchange(conversation, "Try tin.", "Tin it is.")
        conversation.agent_id = new_id()
        conversation.reply("Tin is scarce.")
        conversation.agent_id = None
        assert given_up() == []
        conversation.path.write_bytes(kept)
        if is_read_between:
            assert given_up() == ["Try tin.", "Tin it is.", "Tin is scarce."]
        write_exchange(conversation, "Try zinc. " * 200)
        assert given_up() == ["Try tin.", "Tin it is.", "Tin is scarce."]

    def test_a_file_that_is_read_while_it_is_rewritten_loses_nothing(self, home, given_up):
        conversation = write_exchange(write_exchange(CopilotConversation(home), "First."), "Second.")
        whole = conversation.path.read_bytes()
        given_up()
        conversation.path.write_bytes(whole[: len(whole) // 2])
        assert given_up()
        conversation.path.write_bytes(whole)
        assert given_up() == []

    def test_a_session_follows_its_folder_and_branch(self, home, read):
        conversation = write_exchange(CopilotConversation(home), "Here.")
        conversation.event("session.context_changed", cwd=str(home.root / "other"), branch="glaze")
        read()
        conversation.prompt("There.")
        read()
        assert home.rows("SELECT branch FROM memories ORDER BY seq") == [("main",), ("main",), ("glaze",)]

    def test_a_folder_that_is_gone_is_known_by_its_repository(self, home, read):
        for name in ("one", "two"):
            conversation = CopilotConversation(home, home.root / name)
            conversation.path.unlink()
            place = {"cwd": str(conversation.cwd), "hostType": "github", "repository": "pottery/kiln"}
            conversation.event("session.start", context=place)
            conversation.prompt(name)
        read()
        ((identity,),) = home.rows("SELECT DISTINCT identity FROM project_folders")
        assert identity.startswith("remote:")

    def test_only_transcripts_are_read_in_either_layout(self, home, read):
        conversation = write_exchange(CopilotConversation(home), "Old layout.")
        folder = conversation.path.parent
        conversation.path.rename(folder.with_suffix(".jsonl"))
        (folder / "files").mkdir()
        (folder / "files" / "events.jsonl").write_text("the user's own\n")
        assert read()[0] == ("prompt", "Old layout.")
        assert home.rows("SELECT id FROM sessions") == [(conversation.session_id,)]

    @pytest.mark.parametrize(
        ("text", "title"), [("name: 12", "12"), ("summary: Old", "Old"), ("name: '", None), ("- a", None)]
    )
    def test_any_workspace_file_leaves_the_transcript_readable(self, home, read, text, title):
        write_exchange(CopilotConversation(home), "Hello.").path.with_name("workspace.yaml").write_text(text)
        assert len(read()) == 2
        assert home.rows("SELECT title FROM sessions") == [(title,)]


class TestGemini:
    def test_what_the_client_adds_is_not_the_users(self, home, read):
        conversation = GeminiConversation(home)
        conversation.message("user", [{"text": "Please continue."}], displayContent=[{"text": "Go."}])
        conversation.prompt("Here is the user's editor context as a JSON object. {}")
        conversation.message("gemini", [{"text": "[The previous response was interrupted before it completed.]"}])
        conversation.message("user", [{"text": "See @a"}, {"text": "\n--- Content from referenced files ---\nA"}])
        conversation.message("user", [{"text": "The command's long text."}], displayContent=[{"text": "/review a"}])
        command = "I ran the following shell command:\n```sh\nmake\n```"
        conversation.prompt(f"{command}\n\nThis produced the following result:\n```\nok\n```")
        assert read() == [("prompt", "See @a"), ("prompt", "/review a"), ("action", "$ make\nok")]

    @pytest.mark.parametrize("results", [[], [{"functionResponse": {"name": "glob", "response": {"output": "a.py"}}}]])
    def test_what_is_typed_while_the_agent_works_is_the_users(self, home, read, results):
        hint = "User steering update:\n<user_input>\nSpare the kiln.\n</user_input>\nInternal instruction: Plan again."
        GeminiConversation(home).message("user", [{"text": hint}, *results])
        assert read() == [("prompt", "Spare the kiln.")]

    def test_a_rewind_abandons_its_message_and_all_after_it(self, home, given_up):
        conversation = write_exchange(GeminiConversation(home), "First.", "Kept.")
        for metal in ("tin", "lead"):
            target = conversation.prompt(f"Try {metal}.")
            conversation.command(f"add {metal}", "")
            conversation.append({"$rewindTo": target["id"]}, {"$rewindTo": "no such id"})
        write_exchange(conversation, "Try zinc.")
        assert given_up() == ["Try tin.", "$ add tin", "Try lead.", "$ add lead"]

    @pytest.mark.parametrize("form", ["$patch", "$set"])
    def test_a_compaction_adds_only_its_summary(self, home, given_up, form):
        conversation = GeminiConversation(home)
        removed = [conversation.prompt("First.")["id"], conversation.reply("Kept.")["id"]]
        texts = [("user", "<state_snapshot>So far.</state_snapshot>"), ("gemini", "Got it."), ("user", "First.")]
        history = [{"id": new_id(), "type": kind, "content": [{"text": text}]} for kind, text in texts]
        conversation.append(
            *([*history, {form: {"removeIds": removed}}] if form == "$patch" else [{form: {"messages": history}}])
        )
        conversation.prompt("Next.")
        assert given_up() == []
        assert home.contents() == ["First.", "Kept.", "So far.", "Next."]

    def test_a_session_in_both_forms_is_stored_once(self, home, read):
        old = write_exchange(GeminiJsonConversation(home), "First.")
        header = json.loads(old.path.read_text())
        lines = [header, *header.pop("messages"), {"id": new_id(), "type": "user", "content": "Resumed."}]
        old.path.with_suffix(".jsonl").write_text("".join(json.dumps(line) + "\n" for line in lines))
        assert sorted(text for _, text in read()) == ["First.", "Noted.", "Resumed."]

    def test_a_folder_that_is_named_by_a_hash_finds_its_project(self, home, read):
        folder = write_exchange(GeminiJsonConversation(home), "First.").project_folder
        (folder / ".project_root").unlink()
        folder.rename(folder.with_name(hashlib.sha256(str(home.project).encode()).hexdigest()))
        (folder.parents[1] / "projects.json").write_text(json.dumps({"projects": {str(home.project): "shop"}}))
        read()
        assert home.rows("SELECT DISTINCT project FROM memories") == [(str(home.project),)]

    def test_a_subagent_is_a_thread_of_its_parent(self, home, read):
        parent, child = write_exchange(GeminiConversation(home), "First."), GeminiConversation(home)
        child.path = parent.path.parent / parent.session_id / f"{child.session_id}.jsonl"
        child.append({"sessionId": child.session_id, "kind": "subagent"})
        write_exchange(child, "Review it.", "Looking.")
        assert len(read()) == 3
        threads = home.rows("SELECT DISTINCT session_id, thread FROM turns ORDER BY thread")
        assert threads == [(parent.session_id, ""), (parent.session_id, child.session_id)]

    def test_output_that_looks_like_the_clients_fields_is_kept(self, home, read):
        GeminiConversation(home).command("make", "Exit Code: 7\nall well")
        assert read() == [("action", "$ make\nExit Code: 7\nall well")]


class TestPi:
    def test_only_the_current_branch_counts(self, home, given_up):
        conversation = write_exchange(PiConversation(home), "First.", "Kept.")
        fork = conversation.leaf
        tin = write_exchange(conversation, "Try tin.", "Tin.").leaf
        conversation.leaf = fork
        conversation.entry("branch_summary", summary="Tin was tried.")
        write_exchange(conversation, "Try zinc.", "Zinc.")
        assert given_up() == ["Try tin.", "Tin.", "Tin was tried."]
        conversation.leaf = tin
        conversation.prompt("Tin after all.")
        assert given_up() == ["Tin was tried.", "Try zinc.", "Zinc."]
        conversation.leaf = None
        conversation.prompt("From the start.")
        assert given_up() == home.contents()[:-1]

    def test_a_lost_line_is_no_rewind(self, home, given_up):
        conversation = write_exchange(PiConversation(home), "First.")
        conversation.leaf = "0badc0de"
        conversation.prompt("Next.")
        assert given_up() == []

    def test_a_fork_and_a_migration_add_nothing(self, home, read):
        original = write_exchange(PiConversation(home), "First.")
        whole = original.path.read_text()
        header, *entries = map(json.loads, whole.splitlines())
        original.path.unlink()
        original.append(header, *({k: v for k, v in entry.items() if k not in ("id", "parentId")} for entry in entries))
        assert len(read()) == 2
        original.path.write_text(whole)
        PiConversation(home, parentSession=str(original.path)).append(*entries)
        assert len(read()) == 2

    def test_what_the_client_adds_is_not_the_users(self, home, read):
        conversation = PiConversation(home)
        conversation.title("Named first")
        conversation.entry("custom_message", content="From an extension.")
        read()
        conversation.prompt('<skill name="pdf" location="/s">\nLong text.\n</skill>\n\nSplit it.')
        conversation.prompt('<file name="/a.py">\nX = 1\n</file>\nExplain.')
        conversation.message("bashExecution", command="make", output="no", exitCode=2)
        conversation.message("bashExecution", command="make private", output="", exitCode=0, excludeFromContext=True)
        assert read() == [
            ("prompt", "/skill:pdf Split it."),
            ("prompt", "@/a.py Explain."),
            ("action", "$ make\nFailed: no"),
        ]
        assert home.rows("SELECT title FROM sessions") == [("Named first",)]


class TestQwen:
    def test_a_rewind_abandons_what_followed_its_parent(self, home, given_up):
        conversation = write_exchange(QwenConversation(home), "First.", "Kept.")
        fork = conversation.leaf
        write_exchange(conversation, "Try tin.", "Tin.").leaf = fork
        conversation.system("rewind", truncatedCount=2)
        write_exchange(conversation, "Try zinc.")
        assert given_up() == ["Try tin.", "Tin."]

    def test_only_what_was_typed_is_a_prompt(self, home, read):
        conversation = QwenConversation(home)
        conversation.record("user", {"text": "A task ended."}, subtype="notification", provenance="system")
        payload = {"displayText": "Use zinc."}
        conversation.record(
            "user", {"text": "[Mid-turn] Use zinc."}, subtype="mid_turn_user_message", systemPayload=payload
        )
        history = [{"parts": [{"text": "<state_snapshot>So far.</state_snapshot>"}]}, {"parts": [{"text": "Got it."}]}]
        conversation.system("chat_compression", compressedHistory=history)
        assert read() == [("prompt", "Use zinc."), ("summary", "So far.")]

    def test_a_subagents_report_is_stored_once(self, home, read):
        parent = QwenConversation(home)
        child = QwenConversation(home, isSidechain=True, agentId="a1", sessionId=parent.session_id)
        child.path = parent.path.parents[1] / "subagents" / parent.session_id / "agent-a1.jsonl"
        write_exchange(child, "Review it.", "It is sound.")
        assert read() == [("reply", "It is sound.")]
        parent.tool("agent", {"prompt": "Review it."}, "It is sound.")
        assert read() == [("reply", "It is sound.")]
        assert home.rows("SELECT session_id, thread FROM turns") == [(parent.session_id, "")]


class TestDroid:
    def test_what_the_client_adds_is_not_the_users(self, home, read):
        conversation = DroidConversation(home)
        conversation.message("user", {"type": "text", "text": "A notice."}, visibility="llm_only")
        conversation.prompt("<system-reminder>Today is Monday.</system-reminder>\nFire the kiln.")
        conversation.prompt("Request interrupted by user")
        conversation.record("compaction_state", summaryText="So far.")
        assert read() == [("prompt", "Fire the kiln."), ("summary", "So far.")]
        assert home.rows("SELECT title FROM sessions") == [(None,)]

    def test_answers_are_the_users(self, home, read):
        output = "1. [question] Cone?\n[answer] Six,\nor ten\n\n2. [question] Glaze?\n[answer] Tin"
        DroidConversation(home).tool("AskUser", {}, output)
        assert read() == [("prompt", '"Cone?"="Six,\nor ten", "Glaze?"="Tin"')]

    def test_a_fork_adds_only_its_own_turns(self, home, read):
        original = write_exchange(DroidConversation(home), "First.")
        fork = DroidConversation(home, parent=original.session_id)
        fork.append(*map(json.loads, original.path.read_text().splitlines()[1:]))
        fork.prompt("Forked.")
        assert [text for _, text in read()] == ["First.", "Noted.", "Forked."]

    def test_a_subagent_is_a_thread_of_its_caller(self, home, read):
        caller = write_exchange(DroidConversation(home), "First.")
        write_exchange(DroidConversation(home, callingSessionId=caller.session_id), "Review it.", "It is sound.")
        assert [text for _, text in read()] == ["First.", "Noted.", "It is sound."]
        assert home.rows("SELECT id FROM sessions") == [(caller.session_id,)]
