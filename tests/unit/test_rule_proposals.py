"""Instructions that the user repeats in several sessions are proposed as rules, and nothing else is."""

import pytest

from recall.service.notes import Author
from recall.service.rules import pinning
from recall.service.rules.listing import list_rules
from recall.service.rules.pinning import dismiss_rule, pin_rule
from tests.support.repositories import SteppedClient, move_to, repository

PNPM = ["Always use pnpm, not npm.", "Fix the cart. Again: use pnpm instead of npm!", "don't use npm, use pnpm"]


@pytest.fixture(autouse=True)
def stepped(local, monkeypatch):
    monkeypatch.setattr(pinning, "leader_present", SteppedClient(local))


def say(home, local, prompts, **options):
    for prompt in prompts:
        home.transcript(**options).prompt(prompt)
    local.leader.catch_up()


def proposed(local, project=None):
    return list_rules(local.caller, project).proposed


@pytest.mark.parametrize(
    "prompts",
    [
        PNPM,
        ["Never push to main.", "and please, never push directly to main"],
        [
            "Run the tests before committing",
            "Make sure you run the tests before you commit.",
            "run tests before commits",
        ],
        ["No emojis in commit messages", "Don’t use emojis in commit messages.", "- no emoji in commit messages"],
        ["Bitte schreibe alle Kommentare immer auf Deutsch."] * 3,
        ["コメントは必ず日本語で書いてください。"] * 3,
    ],
)
def test_a_repeated_instruction_is_proposed_with_a_quotation_from_each_session(home, local, prompts):
    say(home, local, prompts)
    (proposal,) = proposed(local)
    assert proposal.sessions == len(prompts) == len({quotation.session_id for quotation in proposal.quotations})
    assert all(quotation.text in local.get(quotation.id)["content"] for quotation in proposal.quotations)
    assert list_rules(local.caller, None).rules == []


@pytest.mark.parametrize(
    "prompts",
    [
        ["yes", "continue", "commit and push", "Implement the following plan:", "Don't commit yet", "keep going"] * 3,
        ["Why do we always use pnpm?", "It never works on Fridays."] * 3,
        ["```\nalways use pnpm\n```", "> always use pnpm", "cart.go:12: never call this, use Add"] * 3,
        ["Always use pnpm, not npm.", "Always use npm, not pnpm."],
        ["Never push to main.", "Always push to main.", "Never push to staging."],
        ["Keep it short."] * 2,
        ["Always use pnpm. Really, always use pnpm."],
    ],
)
def test_what_is_no_repeated_instruction_is_not_proposed(home, local, prompts):
    say(home, local, prompts)
    assert proposed(local) == []


def test_only_the_users_own_words_count(home, local):
    for _ in range(3):
        home.transcript().prompt("Hello").reply(PNPM[0]).prompt(PNPM[0], isSidechain=True, agentId="helper")
    local.leader.catch_up()
    assert proposed(local) == []


@pytest.mark.parametrize("wording", [None, "Packages come from one manager."])
def test_a_pinned_proposal_is_a_rule_and_is_not_proposed_again(home, local, wording):
    say(home, local, PNPM)
    (proposal,) = proposed(local)
    say(home, local, PNPM)
    pin_rule(local.caller, proposal.id[:8], Author("test"), text=wording)
    say(home, local, PNPM)
    listed = list_rules(local.caller, None)
    assert len(listed.rules) == 1 and listed.proposed == []
    assert listed.rules[0].content == wording if wording else "pnpm" in listed.rules[0].content


def test_a_dismissal_holds_and_is_erased_with_its_prompts(home, local):
    say(home, local, PNPM)
    dismiss_rule(local.caller, proposed(local)[0].id[:8])
    say(home, local, PNPM)
    assert proposed(local) == []
    local.forget(matching="pnpm")
    assert home.rows("SELECT * FROM dismissed_sentences") == [] and not home.files_holding("pnpm")


def test_what_is_said_in_several_projects_is_proposed_for_the_user(home, local):
    for name in ("one", "two"):
        say(home, local, ["Never push to main."], cwd=repository(home.root / name))
    assert proposed(local, str(home.root / "one")) == []
    pin_rule(local.caller, proposed(local, "all")[0].id, Author("test"))
    (rule,) = list_rules(move_to(local, repository(home.root / "three")).caller, None).rules
    assert (rule.content, rule.applies_to, rule.project) == ("Never push to main.", "user", None)
