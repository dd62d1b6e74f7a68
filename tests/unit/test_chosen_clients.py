"""The `clients` setting, and what the user is told of the clients that are found and read."""

import pytest

from indexer.transcripts import ingest
from indexer.transcripts.sources import SOURCES
from logs import clock
from logs.clients import CLIENTS
from logs.db.connection import set_meta
from logs.errors import BadInput
from logs.settings import load_settings
from recall.hooks.session_start import session_brief
from recall.service.doctor import run_checks
from recall.service.recording import preview_projects
from recall.service.status import get_status
from tests.support.conversations.claude import ClaudeConversation
from tests.support.conversations.cursor import CursorConversation
from tests.support.conversations.opencode import OpenCodeConversation
from tests.support.conversations.script import write_exchange
from tests.support.conversations.vscode import VSCodeConversation
from tests.support.conversations.writers import WRITERS


def clients_stored(home):
    return {client for (client,) in home.rows("SELECT client FROM memories")}


def test_every_source_can_be_named():
    assert set(CLIENTS) == set(SOURCES)


def test_only_the_chosen_clients_are_read_and_a_change_needs_no_restart(home, local):
    for writer in WRITERS:
        write_exchange(writer(home), f"Said in {writer.__name__}.")
    for setting, expected in [
        ("clients = []", set()),
        ('clients = ["Claude", " cursor"]', {"claude-code", "cursor"}),
        ('clients = ["opencode"]', {"claude-code", "cursor", "opencode"}),
        ("", set(SOURCES)),
    ]:
        home.configure(setting)
        local.leader.run("transcripts")
        assert clients_stored(home) == expected


def test_a_client_that_is_left_out_is_shown_but_not_opened(home, local):
    write_exchange(ClaudeConversation(home), "Read.")
    write_exchange(CursorConversation(home), "Not read.").damage()
    write_exchange(VSCodeConversation(home), "Not read.").damage()
    local.leader.catch_up()
    assert len(local.problems()) == 2
    home.configure('clients = ["claude-code"]')
    local.leader.catch_up()
    status = get_status(local.caller)
    found = [(client.client, client.read, client.transcripts) for client in status.clients]
    assert found == [("claude-code", True, 1), ("cursor", False, 0), ("vscode", False, 0)]
    assert [source.client for source in status.sources] == ["claude-code"]
    assert (status.problems, status.backlog.transcripts) == ([], 0)
    assert [problem for check in run_checks(local.caller) for problem in check.problems] == []


def test_the_preview_of_install_counts_only_the_chosen_clients(home, local):
    write_exchange(ClaudeConversation(home), "Read.")
    write_exchange(OpenCodeConversation(home), "Not read.")
    assert [project.transcripts for project in preview_projects(local.caller)] == [2]
    home.configure('clients = ["claude-code"]')
    assert [project.transcripts for project in preview_projects(local.caller)] == [1]


def test_leaving_a_client_out_stops_a_backfill_that_is_under_way(home, local, monkeypatch):
    monkeypatch.setattr(ingest, "SLICE_BYTES", 1)
    write_exchange(OpenCodeConversation(home), "First.", "Second.")
    assert local.leader.context.lanes["transcripts"].step()
    home.configure("clients = []")
    local.leader.catch_up()
    assert home.contents() == ["First."]


def test_memory_files_are_not_read_without_claude_code(home, local):
    transcript = home.transcript()
    transcript.prompt("Hello.")
    (folder := transcript.path.with_name("memory")).mkdir()
    (folder / "MEMORY.md").write_text("- Fire the kiln slowly.\n")
    home.configure('clients = ["codex"]')
    local.leader.catch_up()
    assert home.contents() == []
    home.configure("")
    local.leader.catch_up()
    assert any("Fire the kiln" in content for content in home.contents())


@pytest.mark.parametrize(("value", "cause"), [('["curser"]', "'curser' under `clients`.*cursor"), ('"pi"', "clients")])
def test_a_wrong_name_is_refused_with_the_choices(home, local, value, cause):
    home.configure(f"clients = {value}")
    with pytest.raises(BadInput, match=cause):
        load_settings(local.store)


def as_an_earlier_release_left_it(local):
    local.leader.catch_up()
    with local.leader.context.db.transaction() as db:
        set_meta(db, "clients", None)


def test_an_upgrade_says_which_clients_it_has_begun_to_read(home, local, monkeypatch):
    write_exchange(ClaudeConversation(home), "Read all along.")
    as_an_earlier_release_left_it(local)
    write_exchange(CursorConversation(home), "Read from now on.")
    write_exchange(OpenCodeConversation(home), "Read from now on.")
    (notice,) = get_status(local.caller).notices
    assert "conversations of Cursor, OpenCode. The `clients` setting" in notice
    for _ in range(2):
        local.restart_leader()
        local.leader.catch_up()
        assert get_status(local.caller).notices == [notice]
    assert notice in session_brief(local.caller, "new", "startup")
    later = clock.shifted(clock.now(), 15 * 86_400)
    monkeypatch.setattr(clock, "now", lambda: later)
    assert get_status(local.caller).notices == []
    assert notice not in session_brief(local.caller, "newer", "startup")


def test_there_is_no_notice_for_a_new_store_or_once_the_user_has_chosen(home, local):
    write_exchange(CursorConversation(home), "There from the start.")
    local.leader.catch_up()
    assert get_status(local.caller).notices == []
    as_an_earlier_release_left_it(local)
    home.configure('clients = ["cursor"]')
    assert get_status(local.caller).notices == []
