"""The pages of `session_read`: their budget, and the cuts that they state."""

import pytest
from msgspec import to_builtins

from logs.errors import BadInput
from logs.store import Store
from recall.service import sessions
from recall.service.caller import Caller
from recall.service.cards.listing import ListArguments, list_sessions
from recall.service.sessions import PageArguments


@pytest.fixture
def caller(home):
    return Caller(Store(home.store), str(home.project))


@pytest.mark.parametrize("max_tokens", [1, 100, 2000])
def test_the_budget_counts_bytes_and_a_cut_turn_goes_on_in_the_next_page(home, caller, max_tokens):
    texts = ["短い", "数据库🙂迁移。" * (6 if max_tokens == 1 else 900), "  the end\n"]
    talk = home.transcript().prompt(texts[0]).reply(texts[1]).prompt(texts[2])
    home.run("index")
    read, cursor = {}, None
    while cursor or not read:
        page = to_builtins(
            sessions.read_session(caller, PageArguments(talk.session_id, cursor=cursor, max_tokens=max_tokens))
        )
        assert 0 < sum(len(turn["content"].encode()) for turn in page["messages"]) <= 4 * max_tokens
        for turn in page["messages"]:
            assert turn.get("offset", 0) == len(read.get(turn["id"], ""))
            read[turn["id"]] = read.get(turn["id"], "") + turn["content"]
            [(whole,)] = home.rows("SELECT content FROM memories WHERE id = ?", turn["id"])
            assert turn.get("truncated", False) == (read[turn["id"]] != whole)
        cursor = page["next_cursor"]
    assert "".join(read.values()) == "".join(texts)


def test_the_cut_to_twenty_changed_files_is_stated(home, caller):
    talk = home.transcript()
    for number in range(23):
        talk.edit(f"file{number}.py", "a", "b")
    home.run("index")
    page = sessions.read_session(caller, PageArguments(talk.session_id))
    for described in (page, *list_sessions(caller, ListArguments()).sessions):
        assert (len(described.files), described.file_count) == (20, 23)


@pytest.mark.parametrize("cursor", ["x", "s:after:x", "s:sideways:1", "s:after:1+-1"])
def test_a_made_up_cursor_is_refused(caller, cursor):
    with pytest.raises(BadInput, match="cursor must be"):
        sessions.read_session(caller, PageArguments(cursor=cursor))


CODE = "    first line, indented\n```python\n" + "".join(f"        total_{n} = {n}\n" for n in range(300)) + "```\n"


def test_show_prints_a_message_whole_and_states_a_forgotten_part(home):
    t = home.transcript().prompt(CODE).reply("Done.")
    home.run("index")
    turns = home.json("show", t.session_id)["messages"]
    assert [(turn.get("chunk"), turn.get("chunks")) for turn in turns] == [*((n, 5) for n in range(5)), (None, None)]
    for arguments in ([t.session_id], [turns[2]["id"]], [turns[2]["id"], "--context"]):
        assert CODE in home.run("show", *arguments).stdout
    home.run("forget", "--matching", "total_150", "--yes")
    shown = home.run("show", t.session_id).stdout
    assert "[1 part of this message was forgotten]" in shown and "total_150" not in shown and "total_299" in shown
