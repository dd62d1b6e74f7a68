"""The brief says where the last work on the current branch stopped."""

from datetime import UTC, datetime

import pytest

from logs.checkouts import current_branch
from recall.hooks.session_start import session_brief
from recall.service.caller import Caller


def on(day):
    return datetime(2026, 3, day, 12, tzinfo=UTC)


@pytest.fixture
def brief(home, local):
    def read(head="ref: refs/heads/refunds", session_id="now", source="startup"):
        (home.project / ".git").mkdir(exist_ok=True)
        (home.project / ".git/HEAD").write_text(head + "\n")
        local.leader.catch_up()
        return session_brief(Caller(local.store, str(home.project), is_agent=True), session_id, source)

    return read


def last_work(brief):
    return brief.partition("Where the last work")[2].partition("Latest sessions")[0]


def test_the_branch_s_last_work_is_told_however_old(home, brief):
    talk = home.transcript(began=on(1), gitBranch="refunds").prompt("Design the refund ledger")
    talk.edit("ledger.py", "a", "b").reply("The ledger has two tables. The migration is not written yet.")
    home.transcript(began=on(2), gitBranch="refunds").prompt("hi").reply("Hello! What shall we do?")
    for number in range(35):
        home.transcript(began=on(3)).prompt(f"Translate page number {number}").reply("Translated.")
    told = last_work(brief())
    assert told.startswith(" on this branch, refunds, stopped:") and "Design the refund ledger" in told
    assert "- Unfinished: The migration is not written yet.\n- Changed: ledger.py" in told
    assert "Translate page" in last_work(brief(head="1a2b3c4" * 5))
    assert last_work(text := brief(head="ref: refs/heads/new")) == "" and "Translate page" in text


def test_a_session_that_left_the_branch_is_told_as_it_stood_then(home, brief):
    talk = home.transcript(began=on(1), gitBranch="refunds").prompt("Design the refund ledger").reply("Two tables.")
    talk.moment, talk.fields = on(9), {}
    talk.prompt("Rotate the signing keys").reply("They are rotated.")
    assert "The assistant ended: Two tables.\n" in last_work(brief())
    home.transcript(began=on(5), gitBranch="refunds").prompt("Index the refund ledger").reply("It is indexed.")
    assert "The assistant ended: It is indexed.\n" in last_work(brief())


def test_neither_narration_nor_a_report_is_given_as_the_conclusion(home, brief):
    talk = home.transcript(gitBranch="refunds").prompt("Design the refund ledger").reply("Let me ask a subagent.")
    talk.tool("Agent", {"prompt": "Look"}, "REPORT: it needs two tables.")
    home.transcript(isSidechain=True, agentId="a1").reply("REPORT: of a session that is not stored.")
    text = brief()
    assert "Unfinished: Not concluded: Design the refund ledger" in text
    assert "REPORT" not in text and "subagent" not in text and "The assistant ended" not in text


def test_a_script_s_sessions_do_not_take_every_place(home, brief):
    home.transcript(began=on(1)).prompt("Why is the basket slow?").reply("It loads each price by itself.")
    for number in range(8):
        home.transcript(began=on(2)).prompt(f"You are an observer of sessions. Step {number}.").reply(f"Note {number}")
    assert "basket" in brief()


def test_after_a_compaction_the_session_is_told_how_to_search_itself(home, local, brief):
    talk = home.transcript().prompt("The staging port is 54329").reply("Noted.")
    home.transcript().prompt("The staging port was 11111")
    assert f'session_id="{talk.session_id}"' in brief(session_id=talk.session_id, source="compact")
    assert "11111" not in str(found := local.search("staging port", session_id=talk.session_id)) and found


def test_the_branch_is_that_of_the_worktree(tmp_path):
    (git_dir := tmp_path / "main/.git/worktrees/w").mkdir(parents=True)
    (folder := tmp_path / "w/src").mkdir(parents=True)
    (tmp_path / "w/.git").write_text("gitdir: ../main/.git/worktrees/w\n")
    (git_dir / "HEAD").write_bytes("ref: refs/heads/fix/größe\r\n".encode())
    assert current_branch(str(folder)) == "fix/größe"
    (git_dir / "HEAD").unlink()
    assert current_branch(str(folder)) is None
