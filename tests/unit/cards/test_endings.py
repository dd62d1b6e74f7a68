"""A card says how the work ended, what is unfinished, and what was committed."""

import pytest

from indexer.cards import english
from indexer.cards.roles.parsing import commits_in, pull_requests_in
from indexer.transcripts.events import Said
from indexer.transcripts.sources import SOURCES
from logs.db import abandoned

FIXED = "The basket loaded each price by itself. It now loads them in one query."
URL = "https://example.com/acme/shop/pull/12"


@pytest.fixture
def talk(home):
    return home.transcript().prompt("Why is the basket slow?").reply("Let me look.").edit("basket.py", "a", "b")


def test_the_outcome_is_the_last_conclusion_without_markup_or_offers(talk, cards):
    talk.reply(f"Here's the summary:\n\n**Cause**\n- {FIXED}\n\nWant me to add an index too?").prompt("thanks!")
    (card,) = cards()
    assert (card.outcome, card.unfinished) == (f"Cause: {FIXED}", "Want me to add an index too?")


def test_a_wrap_up_follows_the_work_that_it_ends(talk, cards):
    talk.reply(f"{FIXED} Shall I commit?").prompt("put it in a tidy commit and open a pull request")
    talk.bash("git commit -qm 'Load prices together'").bash("gh pr create --fill", URL)
    talk.reply("Committed as `1a2b3c4`.")
    (card,) = cards()
    assert (card.outcome, card.unfinished) == (f"{FIXED} Then: Committed as `1a2b3c4`.", None)
    assert (card.commits, card.pull_requests) == (["1a2b3c4 Load prices together"], [URL])


def test_a_long_wrap_up_does_not_follow_an_aside(talk, cards):
    talk.reply(FIXED).prompt("Why does my login fail?").reply("Your token expired. It is not renewed yet.")
    talk.prompt("Where are tokens kept?").reply("In the keychain.").prompt("The linter fails on the basket")
    talk.bash("make format && git commit -qam Format").reply("The basket is formatted. " + "All checks pass. " * 30)
    (card,) = cards()
    assert card.outcome.startswith("The basket is formatted.") and card.unfinished is None


def test_the_outcome_does_not_repeat_the_next_steps(talk, cards):
    talk.reply(f"{FIXED}\n\nNext steps:\n- Add an index")
    (card,) = cards()
    assert (card.outcome, card.unfinished) == (FIXED, "Next steps: Add an index")


def test_the_project_s_own_files_come_first(home, talk, cards):
    talk.edit(scratch := home.root / "a.txt", "a", "b")
    assert cards()[0].files == [str(home.project / "basket.py"), str(scratch)]


def test_work_that_broke_off_has_no_outcome_of_its_own(talk, cards):
    talk.reply(FIXED).prompt("Now migrate the orders table").reply("I'll run the migration.")
    talk.prompt("use the staging database").bash("make migrate", "locked", failed=True)
    (card,) = cards()
    assert card.outcome == f"Earlier: {FIXED}"
    assert card.unfinished == (
        "Not concluded: Now migrate the orders table; Then: use the staging database; "
        "The last action failed: $ make migrate"
    )


def test_assent_is_quoted_with_the_question_that_it_answers(talk, cards):
    talk.reply(f"{FIXED} Should I also cache the prices?").prompt("yes")
    assert cards()[0].unfinished == "Not concluded: yes (after: Should I also cache the prices?)"


def test_a_subagent_folds_into_its_parent_and_its_report_is_no_outcome(home, talk, cards):
    report = "REPORT: the prices come from four places."
    agent = home.transcript(session_id=talk.session_id, began=talk.moment, isSidechain=True, agentId="a1")
    agent.path = talk.path.with_name("agent-a1.jsonl")
    agent.prompt("Find the prices").edit("prices.py", "a", "b").reply(report)
    talk.reply("Asking a subagent to find the prices.").tool("Agent", {"prompt": "Find the prices"}, report)
    (card,) = cards()
    assert (card.outcome, card.unfinished) == (None, "Not concluded: Why is the basket slow?")
    assert card.files == [str(home.project / "basket.py"), str(home.project / "prices.py")]
    talk.reply(FIXED).prompt("<task-notification><result>REPORT: a late one.</result></task-notification>")
    assert cards()[0].outcome == FIXED


def test_abandoned_work_is_in_no_field(home, local, talk, cards):
    talk.reply(FIXED).prompt("Move it to Redis").edit("redis.py", "a", "b")
    talk.bash("git commit -m Redis", "[main 1a2b3c4] Redis").reply("It is in Redis now.")
    assert cards()[0].commits
    with local.leader.context.db.transaction() as db:
        abandoned.mark(db, talk.session_id, [seq for (seq,) in home.rows("SELECT seq FROM turns")][4:], abandoned=True)
    (card,) = cards()
    assert (card.outcome, card.unfinished, card.commits) == (FIXED, None, [])
    assert card.files == [str(home.project / "basket.py")] and cards(file="redis.py") == []


@pytest.mark.parametrize(
    ("closing", "unfinished"),
    [
        (
            "## Next steps\n- Add an index\n- Warm the cache\n\nAll tests pass.",
            "Next steps: Add an index; Warm the cache",
        ),
        ("Tests pass. I haven't deployed it yet.", "I haven't deployed it yet."),
        ("- [x] Prices\n- [ ] Vouchers", "To do: Vouchers"),
        ("I could drop the old index. Want me to?", "I could drop the old index. Want me to?"),
        ("All tests pass.", None),
    ],
)
def test_what_a_conclusion_leaves_open_is_unfinished(talk, cards, closing, unfinished):
    talk.reply(f"{FIXED}\n\n{closing}")
    assert cards()[0].unfinished == unfinished


@pytest.mark.parametrize(
    ("reply", "is_narration"),
    [
        ("Found it. Now let me update the tests.", True),
        ("Good. I need to check the callers first.", True),
        ("Running the suite again.", True),
        ("I’m checking the logs now.", True),
        ("Running the suite twice fixed it.", False),
        ("Testing shows that the cache is innocent.", False),
        ("It works. Let me know if you want more.", False),
        ("Fixed. If you want, I'll push it.", False),
    ],
)
def test_narration_is_told_from_a_conclusion(reply, is_narration):
    assert english.announces_work(reply) == is_narration


@pytest.mark.parametrize(
    ("kind", "text", "commits"),
    [
        ("action", "$ git commit -am x && git push\nFailed: [main (root-commit) 1a2b3c4] x", [("1a2b3c4", "x")]),
        ("action", "$ git add . && git commit -q -m \"$(cat <<'EOF'\nAdd a ledger\n\nWhy", [("", "Add a ledger")]),
        ("action", "$ cd $(mktemp -d) && git init && git commit -m init", []),
        ("reply", "Lint passes. Pushed as commit `1a2b3c4` to the branch.", [("1a2b3c4", "")]),
        ("action", "$ git commit --dry-run -m x", []),
        ("action", "$ grep 'git commit -m x' notes.md", []),
        ("reply", "Commit: `1a2b3c4`, a fast-forward from `9f8e7d6`.", [("1a2b3c4", "")]),
        (
            "reply",
            "Committed in two parts:\n- `1a2b3c4` `One`\n- `9f8e7d6 Two`",
            [("1a2b3c4", "One"), ("9f8e7d6", "Two")],
        ),
        ("reply", "The bug came in with commit `1a2b3c4`.", []),
    ],
)
def test_only_commits_that_were_made_count(kind, text, commits):
    assert commits_in(kind, text, failed=False) == commits


def test_only_pull_requests_that_were_opened_count():
    assert pull_requests_in("action", f"$ gh pr create --body 'After {URL}0'\n{URL}") == [URL]
    assert pull_requests_in("reply", f"I pushed the branch and opened the PR: {URL}") == [URL]
    assert pull_requests_in("action", f"$ gh pr view\n{URL}") == pull_requests_in("reply", f"I read {URL}.") == []


def test_the_open_items_of_the_latest_to_do_list_are_unfinished(talk, cards):
    for done in (1, 2):
        steps = enumerate(("Load prices", "Add an index", "Warm the cache"))
        todos = [{"content": step, "status": "completed" if n < done else "pending"} for n, step in steps]
        talk.reply(FIXED).tool("TodoWrite", {"todos": todos})
    assert (cards()[0].outcome, cards()[0].unfinished) == (FIXED, "To do: Warm the cache")
    for number in range(4):
        talk.prompt(f"Translate page number {number}").reply("Translated.")
    assert cards()[0].unfinished is None


def test_turns_that_a_later_version_of_the_source_finds_count_where_they_stand(local, talk, cards):
    talk.tool("TodoWrite", {"todos": [{"content": "Warm the cache", "status": "pending"}]}).reply(FIXED)
    for number in range(3):
        talk.prompt(f"Translate page number {number}").edit("pages.py", "a", "b").reply(f"Translated page {number}.")
    talk.prompt("Which table holds the prices?").reply("The `offers` table.")
    source = SOURCES["claude-code"]
    events = source.events
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(source, "events", lambda *given: (each for each in events(*given) if isinstance(each, Said)))
        patch.setattr(source, "version", 1)
        assert cards()[0].files == []
    local.restart_leader()
    local.leader.run("transcripts")
    (card,) = cards()
    assert (card.outcome, card.unfinished) == ("Translated page 2. Then: The `offers` table.", None)


def test_a_subagent_s_edits_are_the_work_of_the_exchange_that_started_it(home, talk, cards):
    talk.reply(FIXED).prompt("Have the vouchers cached")
    agent = home.transcript(session_id=talk.session_id, began=talk.moment, isSidechain=True, agentId="a1")
    agent.path = talk.path.with_name("agent-a1.jsonl")
    talk.moment = agent.edit("vouchers.py", "a", "b").moment
    talk.reply("The vouchers are cached.")
    assert cards()[0].outcome == "The vouchers are cached."


def test_a_short_answer_follows_the_work_before_it(talk, cards):
    talk.reply(FIXED).prompt("Which table holds the prices?").reply("The `offers` table.")
    assert cards()[0].outcome == f"{FIXED} Then: The `offers` table."


def test_a_reply_that_the_client_marks_as_interim_is_no_outcome(talk, cards):
    record = talk.record("assistant", [{"type": "text", "text": "The prices are the cause."}])
    record["message"]["stop_reason"] = "tool_use"
    talk.append(record)
    assert cards()[0].outcome is None


def test_the_client_s_recap_fills_what_the_conversation_lacks(talk, cards):
    def recap(text):
        talk.append(talk.record("system", "", subtype="away_summary") | {"content": text})

    recap("You are speeding up the basket.")
    assert cards()[0].outcome == "You are speeding up the basket."
    talk.reply(FIXED)
    recap("The basket is quick. Next: commit it.")
    assert (cards()[0].outcome, cards()[0].unfinished) == (FIXED, "Next: commit it.")
