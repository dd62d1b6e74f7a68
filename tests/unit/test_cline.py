"""What is particular to Cline."""

import pytest

from tests.support.conversations.cline import ClineConversation
from tests.support.conversations.reading import turns
from tests.support.conversations.script import write_exchange


@pytest.mark.parametrize(
    ("text", "metadata", "expected"),
    [
        ('<user_input mode="plan"><mode_notice>Now planning.</mode_notice>\nWhy?</user_input>', {}, ["Why?"]),
        ('<user_command slash="review">the kiln</user_command>', {}, ["/review the kiln"]),
        ("Typed with no tags.", {}, ["Typed with no tags."]),
        ('<hook_context source="start">Added.</hook_context>', {}, []),
        ("Finish your task.", {"userRunSpan": 0}, []),
        ("Context summary: So far.", {"kind": "compaction_summary", "summary": "So far."}, ["So far."]),
    ],
)
def test_only_what_was_typed_is_a_prompt(home, local, text, metadata, expected):
    ClineConversation(home).message("user", {"type": "text", "text": text}, metadata=metadata)
    assert turns(home, local) == expected


def test_each_command_of_a_call_has_its_own_outcome_and_a_failed_edit_is_not_stored(home, local):
    conversation = ClineConversation(home)
    outcomes = [{"result": "", "error": "no rule", "success": False}, {"result": "fine", "success": True}]
    conversation.tool("run_commands", {"commands": ["make", {"command": "echo", "args": ["a b"]}]}, outcomes)
    refusal = '{"error":"Rejected. -- NOT a tool or system failure."}'
    conversation.tool("run_commands", {"commands": ["make clean"]}, refusal, is_error=True)
    conversation.tool("editor", {"path": "a.py", "new_text": "one"}, '{"error":"not found","success":false}')
    assert turns(home, local) == [
        "$ make\nFailed: no rule",
        "$ echo 'a b'\nfine",
        "~$ make clean\nRefused by the user.",
    ]


def test_a_subagent_is_a_thread_of_its_session(home, local):
    main = write_exchange(ClineConversation(home), "Review it.", "Delegated.")
    subagent = ClineConversation(home)
    subagent.path = main.path.with_name("agent_1.messages.json")
    write_exchange(subagent, "List the functions.", "There is one.")
    assert turns(home, local) == ["Review it.", "Delegated.", "There is one."]
    assert home.rows("SELECT id FROM sessions") == [(main.session_id,)]


def test_a_session_waits_for_the_manifest_that_names_its_project(home, local):
    conversation = write_exchange(ClineConversation(home), "Hello.")
    conversation.manifest.unlink()
    local.leader.catch_up()
    assert home.contents() == [] and "manifest is missing" in local.problems()[0]
    conversation.title("Back")
    assert turns(home, local) == ["Hello.", "Noted."]
