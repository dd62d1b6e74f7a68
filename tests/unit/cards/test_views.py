"""A long session can be read as an outline, as its prompts, and from its end."""

import pytest

from logs.errors import BadInput
from recall.service.sessions import PageArguments, read_session

LONG_PROMPT = "Keep these rules in mind. " * 100


@pytest.fixture
def read(home, local):
    talk = home.transcript().prompt(LONG_PROMPT).reply("Understood. " * 200)
    for number in range(20):
        talk.prompt(f"Step {number}").think("hm").reply("Let me see.").bash("make", "boom", failed=True)
        talk.edit(f"src/f{number}.py", "a", "b").reply(f"Finished {number}.")
    talk.prompt("One more").reply("Let me see.").bash("make")
    agent = home.transcript(session_id=talk.session_id, isSidechain=True, agentId="a1")
    agent.path = talk.path.with_name("agent-a1.jsonl")
    agent.reply("A subagent's words")
    local.leader.catch_up()
    return lambda **arguments: read_session(local.caller, PageArguments(talk.session_id, **arguments))


def contents(page):
    return [turn.content for turn in page.messages]


def test_the_outline_has_each_prompt_what_was_done_and_the_last_reply(read):
    turns = read(view="outline").messages
    assert [turn.kind for turn in turns] == ["prompt", "reply"] * 22
    assert all(turn.shortened and len(turn.content) <= 300 for turn in turns[:2])
    assert (turns[2].content, turns[2].actions, turns[2].failures, turns[2].files) == ("Step 0", 2, 1, ["src/f0.py"])
    assert (turns[3].content, turns[3].interim, turns[-1].interim) == ("Finished 0.", False, True)
    assert "Finished 0." in contents(read(around=turns[3].id, max_tokens=100))


def test_a_subagent_s_report_is_not_the_outline_s_reply(home, local):
    talk = home.transcript().prompt("Find the prices").reply("I'll ask a subagent.")
    talk.tool("Agent", {"prompt": "Find the prices"}, "They come from four places.")
    local.leader.catch_up()
    assert "They come from four places." in contents(read_session(local.caller, PageArguments(talk.session_id)))
    outline = read_session(local.caller, PageArguments(talk.session_id, view="outline"))
    assert contents(outline) == ["Find the prices", "I'll ask a subagent."] and outline.messages[1].interim


def test_the_prompts_are_whole(read):
    assert "".join(contents(read(view="prompts"))) == LONG_PROMPT + "".join(f"Step {n}" for n in range(20)) + "One more"


@pytest.mark.parametrize("view", ["outline", "prompts"])
def test_a_cursor_keeps_its_view_in_both_directions(read, view):
    whole = contents(read(view=view))
    page = read(view=view, max_tokens=500)
    forwards = contents(page)
    while page.next_cursor:
        forwards += contents(page := read(cursor=page.next_cursor, max_tokens=500))
    page = read(view=view, max_tokens=500, from_end=True)
    backwards = contents(page)
    assert len(backwards) < len(whole)
    while page.previous_cursor:
        backwards[:0] = contents(page := read(cursor=page.previous_cursor, max_tokens=500))
    assert forwards == backwards == whole


def test_the_end_is_that_of_the_main_conversation(read):
    page = read(from_end=True, max_tokens=100)
    assert contents(page) == ["One more", "Let me see.", "$ make"]
    assert contents(read(cursor=page.next_cursor)) == ["A subagent's words"]


def test_arguments_that_contradict_each_other_are_refused(read):
    page = read(view="outline", max_tokens=100)
    with pytest.raises(BadInput, match="belongs to the outline view"):
        read(view="full", cursor=page.next_cursor)
    with pytest.raises(BadInput, match="either around or from_end"):
        read(around=page.messages[0].id, from_end=True)


@pytest.mark.parametrize("view", ["outline", "prompts"])
def test_a_session_of_actions_alone_has_an_empty_view(home, local, view):
    talk = home.transcript().bash("make")
    local.leader.catch_up()
    assert read_session(local.caller, PageArguments(talk.session_id, view=view, from_end=True)).messages == []
