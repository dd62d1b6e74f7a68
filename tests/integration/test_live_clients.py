"""A leader follows clients that are running, in other processes than its own."""

import sqlite3
from contextlib import closing

import pytest

from tests.support.conversations.cursor import CursorAgentConversation, CursorConversation, CursorTranscriptConversation
from tests.support.conversations.opencode import OpenCodeConversation
from tests.support.conversations.script import write_exchange
from tests.support.conversations.vscode import VSCodeConversation
from tests.support.home import wait_until


@pytest.mark.parametrize("mode", ["wal", "delete"])
def test_a_client_that_writes_all_the_time_never_meets_a_lock_and_loses_nothing(home, mode):
    conversation = CursorConversation(home)
    with closing(sqlite3.connect(conversation.path, timeout=0, isolation_level=None)) as client:
        client.executescript(f"PRAGMA journal_mode = {mode}; PRAGMA synchronous = OFF")
        home.window()
        home.await_leader()

        def write_then_look(text):
            for _ in range(20):
                client.execute("INSERT INTO ItemTable VALUES ('state', randomblob(5000))")
            return text in home.contents()

        for text in (texts := [f"Message {number}." for number in range(5)]):
            conversation.prompt(text)
            wait_until(lambda text=text: write_then_look(text), what=text)
        assert client.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
    assert home.contents() == texts


def test_a_window_finds_what_each_client_says_also_in_a_client_that_is_new(home):
    window = home.window()
    home.await_leader()
    writers = [VSCodeConversation, CursorAgentConversation, CursorTranscriptConversation, OpenCodeConversation]
    conversations = [writer(home) for writer in writers]
    for turn in ("first", "second"):
        words = [f"{turn}{number}x" for number in range(len(writers))]
        for conversation, word in zip(conversations, words, strict=True):
            write_exchange(conversation, "Go on.", word)
        for word in words:
            wait_until(lambda word=word: window.search(f'"{word}"'), 90, word)
    assert "cursor, opencode, vscode" in home.run("status").stdout
