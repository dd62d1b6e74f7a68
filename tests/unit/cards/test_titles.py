"""A card's title and goal say what the work was."""

import pytest

PLAN = "Implement the following plan:\n\n# Plan: Cache the voucher lookup\n\n## Context\n\nEach basket asks twice."
SUMMARY = (
    "This session is being continued from a previous conversation.\nSummary:\n"
    "1. Primary Request and Intent:\n   The user wants invoices rounded to whole cents.\n2. Files:\n   - a.py"
)


@pytest.mark.parametrize(
    ("prompt", "title"),
    [
        (PLAN, "Cache the voucher lookup"),
        (SUMMARY, "The user wants invoices rounded to whole cents"),
        ("Hi! Could you please rotate the signing keys?", "Rotate the signing keys"),
        ("<rules>\nYou work in a sandbox.\n</rules>\n\nSpeed up the basket page", "Speed up the basket page"),
        ("Please fix https://example.com/acme/shop/issues/12 today", "Fix shop#12 today"),
        ("```\nKeyError: 'sku'\n```\nWhy does the importer crash?", "Why does the importer crash?"),
        ("Warum ist der Warenkorb so langsam? Bitte prüfen.", "Warum ist der Warenkorb so langsam?"),
        ("修复购物车的缓存问题。然后运行测试。", "修复购物车的缓存问题"),
    ],
)
def test_the_title_is_the_sentence_that_says_what_is_wanted(home, cards, prompt, title):
    home.transcript().prompt(prompt).reply("Done.")
    assert cards()[0].title == title


def test_the_goal_passes_over_greetings_and_stock_lines(home, cards):
    home.transcript().prompt("hello").reply("Hello!").prompt(PLAN)
    assert cards()[0].goal == "Plan: Cache the voucher lookup: Each basket asks twice."


def test_a_client_s_title_is_kept_unless_it_says_nothing(home, cards):
    home.transcript().prompt("why is the basket slow").title("Basket latency")
    home.transcript().prompt("rotate the signing keys").title("Implement the following plan")
    assert {card.title for card in cards()} == {"Basket latency", "rotate the signing keys"}


def test_a_vague_request_is_told_apart_by_its_branch_or_by_what_followed(home, cards):
    home.transcript(gitBranch="fix/voucher-race").prompt("review the changes").reply("Looks fine.")
    home.transcript().prompt("review the changes").reply("The lock on vouchers is released too early.")
    titles = {"fix/voucher-race: review the changes", "The lock on vouchers is released too early"}
    assert {card.title for card in cards()} == titles


def test_sessions_that_open_with_one_template_get_different_titles(home, cards):
    for table in ("orders", "vouchers", "refunds"):
        home.transcript().prompt("Run the nightly database audit").reply(f"The {table} table lacks an index.")
        cards()
    assert {card.title for card in cards()} == {
        f"Run the nightly database audit — The {table} table lacks an index"
        for table in ("orders", "vouchers", "refunds")
    }


def test_a_fork_is_described_by_its_own_work(home, cards):
    original = home.transcript().prompt("Design the refund ledger").edit("ledger.py", "a", "b")
    original.bash("git commit -m 'Add a ledger'", "[main 1a2b3c4] Add a ledger").reply("It is designed.")
    cards()
    fork = home.transcript(began=original.moment)
    fork.append(original.path.read_bytes().replace(original.session_id.encode(), fork.session_id.encode()))
    fork.prompt("Write the German manual").reply("It is written.")
    forked, first = cards()
    assert (forked.title, forked.commits) == ("Write the German manual", [])
    assert forked.goal == "Write the German manual (continuing: Design the refund ledger)"
    assert (first.title, first.commits) == ("Design the refund ledger", ["1a2b3c4 Add a ledger"])
    assert [card.session_id for card in cards(file="ledger.py")] == [original.session_id]


def test_a_question_after_pasted_text_is_in_the_goal(home, cards):
    home.transcript().prompt(
        "Traceback: the importer stopped\n" + "  File importer.py, line 3\n" * 40 + "\nWhy is that?"
    )
    goal = cards()[0].goal
    assert goal.startswith("Traceback: the importer stopped") and goal.endswith(" … Why is that?") and len(goal) <= 300


def test_a_skill_is_a_request_and_a_command_to_the_client_is_not(home, cards):
    command = "<command-name>/{}</command-name><command-args></command-args>"
    home.transcript().prompt(command.format("audit")).reply("Three vouchers never expire.")
    home.transcript().prompt(command.format("model")).prompt("Rotate the signing keys")
    assert {card.goal for card in cards()} == {"/audit", "Rotate the signing keys"}


def test_a_subagent_without_its_parent_is_named_as_one(home, cards):
    verdict = '{"findings": [{"title": "Hold the lock"}], "verdict": "wrong", "why": "The voucher lock ends early."}'
    home.transcript(isSidechain=True, agentId="a1", gitBranch="fix/race").reply(verdict)
    (card,) = cards()
    assert card.title.startswith("Subagent on fix/race: The voucher lock ends early")
    assert (card.goal, card.outcome) == (None, "The voucher lock ends early. wrong; Hold the lock")
