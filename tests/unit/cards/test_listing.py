"""The list of sessions: its filters, a file's history, and what it must not show."""

from datetime import UTC, datetime

import msgspec
import pytest

from indexer.cards import jobs
from indexer.runtime import lane_names
from logs.errors import BadInput, NotAllowed
from recall.service.caller import Caller
from recall.service.cards.listing import ListArguments, list_sessions
from recall.service.forget import forget
from tests.support.conversations.codex import CodexConversation


def on(day):
    return datetime(2026, 3, day, 12, tzinfo=UTC)


def titles(cards):
    return [card.title for card in cards]


@pytest.fixture
def three(home):
    home.transcript(began=on(2)).prompt("Cache the voucher lookup").reply("Redis holds them.")
    moved = home.transcript(began=on(5), gitBranch="refunds").prompt("Design the refund ledger")
    moved.moment, moved.fields = on(20), {}
    moved.reply("The ledger is designed.")
    home.transcript(began=on(9)).prompt("Rotate the signing keys").reply("The voucher keys too.")


def test_the_newest_comes_first_and_the_rest_follow_in_pages(three, local, cards):
    assert titles(cards()) == ["Design the refund ledger", "Rotate the signing keys", "Cache the voucher lookup"]
    assert list_sessions(local.caller, ListArguments(limit=2)).next_offset == 2
    last = list_sessions(local.caller, ListArguments(limit=2, offset=2))
    assert (titles(last.sessions), last.next_offset) == (["Cache the voucher lookup"], None)


def test_a_period_has_the_sessions_that_were_active_in_it(three, cards):
    assert titles(cards(since="2026-03-07", until="2026-03-11")) == ["Rotate the signing keys"]
    assert titles(cards(until="2026-03-06")) == ["Design the refund ledger", "Cache the voucher lookup"]


def test_a_branch_that_the_session_left_and_a_client_select_it(home, local, three, cards):
    local.leader.run(lane_names.TRANSCRIPTS)
    assert titles(list_sessions(local.caller, ListArguments(branch="refunds")).sessions) == ["Design the refund ledger"]
    CodexConversation(home).prompt("Translate the checkout page")
    assert titles(cards(branch="refunds")) == ["Design the refund ledger"]
    assert titles(cards(client="codex")) == ["Translate the checkout page"]
    assert cards(client="codex", branch="refunds") == []


def test_a_query_ranks_sessions_within_the_filters(home, three, cards):
    assert titles(cards("voucher lookup")) == ["Cache the voucher lookup", "Rotate the signing keys"]
    assert titles(cards("voucher lookup", since="2026-03-04")) == ["Rotate the signing keys"]
    assert cards("zeppelin") == []
    home.transcript().prompt("look at the airship").title("Zeppelin repairs")
    assert titles(cards("zeppelin")) == ["Zeppelin repairs"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"since": "soonish"}, "since must be .*2026-03-14"),
        ({"since": "2026-03-09", "until": "2026-03-02"}, "later than until"),
        ({"client": "emacs"}, "one of .*claude-code, .*codex"),
        ({"limit": 0}, "limit must be from 1"),
        ({"offset": 10**30}, "offset must be from 0"),
    ],
)
def test_a_bad_argument_names_the_choices(three, cards, arguments, message):
    with pytest.raises(BadInput, match=message):
        cards(**arguments)


def test_a_file_s_history_has_what_was_asked_and_said_of_each_change(home, cards):
    talk = home.transcript().prompt("Retry the payment call").edit("src/pay.py", "a", "b").edit("src/pay.py", "b", "c")
    talk.reply("It retries three times.\n" + "Filler of no interest. " * 30 + "\n- `pay.py` now backs off\nAdd jitter?")
    talk.prompt("yes").reply("Adding jitter to the delay.").edit("src/pay.py", "c", "d")
    home.transcript().prompt("Explain the payment call").tool("Read", {"file_path": str(home.project / "src/pay.py")})
    (card,) = cards(file="src/pay.py")
    first, second = card.changes
    assert (first.edits, first.asked) == (2, "Retry the payment call")
    assert first.said.startswith("It retries three times.") and first.said.endswith("`pay.py` now backs off")
    assert (second.edits, second.asked, second.said) == (1, "yes (after: Add jitter?)", "Adding jitter to the delay.")
    for spelling in ("pay.py", "./src/pay.py", str(home.project / "src/pay.py")):
        assert cards(file=spelling) == [card]
    assert cards(file="ay.py") == []


def test_a_name_means_the_file_at_the_top_in_any_worktree(home, cards):
    (home.project / ".git").mkdir(exist_ok=True)
    home.transcript().prompt("Write the front page").edit("README.md", "a", "b")
    home.transcript().prompt("Write the docs index").edit("docs/README.md", "a", "b")
    home.transcript(home.project / ".claude/worktrees/w").prompt("Add a logo banner").edit("README.md", "b", "c")
    assert sorted(titles(cards(file="README.md"))) == ["Add a logo banner", "Write the front page"]
    assert titles(cards(file="docs/README.md")) == ["Write the docs index"]


def test_a_long_history_says_that_it_is_cut(home, cards):
    talk = home.transcript()
    for number in range(12):
        talk.prompt(f"Rename column number {number}").edit("db.py", "a", "b")
    (card,) = cards(file="db.py")
    assert card.earlier_changes and [change.asked[-2:] for change in card.changes][::9] == [" 2", "11"]


def test_a_card_is_whole_before_the_leader_has_looked_at_its_turns(home, local, cards):
    home.transcript().prompt("Add a ledger").edit("a.py", "a", "b").bash("git commit -m x", "[main 1a2b3c4] x")
    local.leader.run(lane_names.TRANSCRIPTS)
    early = list_sessions(local.caller, ListArguments(file="a.py")).sessions
    assert home.rows("SELECT count(*) FROM card_queue") == [(3,)] and early[0].commits == ["1a2b3c4 x"]
    assert cards(file="a.py") == early and home.rows("SELECT count(*) FROM card_queue") == [(0,)]


def test_what_is_forgotten_leaves_the_card_at_once_and_then_the_store(home, local, cards):
    talk = home.transcript().prompt("Buy Zanzibar Ltd").edit("zanzibar.md", "a", "b").title("Zanzibar deal")
    talk.bash("git commit -m Zanzibar", "[main 1a2b3c4] Zanzibar").reply("Zanzibar is bought.")
    talk.prompt("Water the office plants").reply("They are watered.").prompt("Announce the Zanzibar deal")
    assert cards()[0].commits
    forget(
        local.caller,
        local.plan(*(key for (key,) in home.rows("SELECT id FROM memories WHERE content LIKE '%anzibar%'"))),
    )
    for _ in ("hidden", "erased"):
        (card,) = list_sessions(local.caller, ListArguments()).sessions
        assert b"anzibar" not in msgspec.json.encode(card) and card.outcome == "They are watered."
        for arguments in (ListArguments("zanzibar"), ListArguments(file="zanzibar.md")):
            assert list_sessions(local.caller, arguments).sessions == []
        local.leader.catch_up()
    assert home.files_holding("anzibar") == [] and home.rows("SELECT * FROM card_turns") == []


def test_a_confined_agent_gets_no_word_of_another_project(home, local, cards):
    (other := home.root / "other").mkdir()
    talk = home.transcript().prompt("Tidy the basket code").reply("It is tidy.")
    talk.cwd = other
    talk.prompt("Buy Zanzibar Ltd").edit("zanzibar.md", "a", "b").reply("Zanzibar is bought.")
    home.transcript(other).prompt("Sell Zanzibar Ltd")
    assert len(cards(project="all")) == 2
    home.configure("confine = true")
    agent = Caller(local.store, str(home.project), is_agent=True)
    (card,) = list_sessions(agent, ListArguments()).sessions
    assert card.outcome == "It is tidy." and b"anzibar" not in msgspec.json.encode(card)
    with pytest.raises(NotAllowed):
        list_sessions(agent, ListArguments(project="all"))


def test_the_leader_keeps_cards_and_any_change_empties_them(home, local, cards, monkeypatch):
    talk = home.transcript().prompt("Escalate ticket ACME-48213 today").reply("It is escalated.")
    assert cards()[0].outcome == "It is escalated." and b"escalated" in home.rows("SELECT piece FROM card_texts")[0][0]
    talk.prompt("Close the ticket as solved").reply("It is closed.")
    assert cards()[0].outcome == "It is closed."
    assert b"closed" in home.rows("SELECT piece FROM card_texts")[0][0]
    home.configure("redact = ['ACME-\\d+']")
    assert "48213" not in cards()[0].title and home.files_holding("48213") == []
    monkeypatch.setattr(jobs, "RULES_VERSION", jobs.RULES_VERSION + 1)
    assert cards()[0].outcome == "It is closed." and home.rows("SELECT version FROM cards") == [(jobs.RULES_VERSION,)]
    local.forget(session=talk.session_id)
    assert cards() == home.rows("SELECT * FROM cards") == home.rows("SELECT * FROM card_texts") == []
