"""Distillation through real leaders, against a loopback endpoint."""

import json
import signal
from datetime import UTC, datetime, timedelta

import pytest

from indexer.distillation import prompt
from logs import clock
from tests.support.claude_cli import bare_path
from tests.support.home import wait_until
from tests.support.mock_endpoint import MockEndpoint

SECRET = "ghp_" + "a1B2" * 9


def lesson(**changes):
    return {"subject": "Queue", "content": "We chose SQLite for the queue.", "cites": ["m2"]} | changes


@pytest.fixture
def model(home):
    home.env["PATH"] = bare_path(home)
    with MockEndpoint() as endpoint:
        configure(home, endpoint)
        yield endpoint


def configure(home, server, top="", **settings):
    settings = {"backend": "openai", "model": "small", "endpoint": server.url} | settings
    home.configure(
        "\n".join([top, "[distill]", *(f"{name} = {json.dumps(value)}" for name, value in settings.items())])
    )


def talk(home, about="queue", **options):
    return home.transcript(**options).prompt(f"Which store for the {about}?").reply(f"SQLite suits the {about}.")


def distilled(home):
    return home.rows("SELECT content FROM memories WHERE origin = 'distilled'")


def problems(home):
    return " ".join(problem for (problem,) in home.rows("SELECT problem FROM problems"))


def test_a_default_install_calls_no_model(home, model):
    talk(home)
    home.env["PATH"] = bare_path(home)
    (program := home.root / "bin" / "claude").write_text(f'#!/bin/sh\n: > "{home.root}/called"\n')
    program.chmod(0o755)
    (home.store / "config.toml").unlink()
    window = home.window()
    home.run("index")
    assert "distillation is off" in home.run("distill", check=False).stderr
    assert len(home.json("distill", "--dry-run")["stretches"]) == 1
    assert not (home.root / "called").exists()
    assert (model.calls, home.rows("SELECT * FROM distill_spending")) == ([], [])
    # The same window does call once it is told to, so the silence above was the setting's doing.
    home.configure('[distill]\nbackend = "claude"')
    wait_until((home.root / "called").exists)
    window.close()


def test_each_stretch_is_done_once_and_its_notes_cite_their_messages(home, model):
    configure(home, model, api_key_env="MODEL_KEY")
    home.env["MODEL_KEY"] = "dummy"
    session = talk(home)
    talk(home, "unfinished", began=datetime.now(UTC))
    model.answers = [[lesson(content=f"We chose SQLite. The token is {SECRET}.")]]
    work = home.json("distill", "--dry-run")
    assert ([call["messages"] for call in work["stretches"]], model.calls) == ([2], [])
    assert work["tokens"] > 100

    (note,) = home.json("distill")["notes"]
    assert (model.calls[0]["path"], model.calls[0]["authorization"]) == ("/v1/chat/completions", "Bearer dummy")
    assert home.json("show", note["sources"][0])["content"] == "SQLite suits the queue."
    assert home.search("chose SQLite")[0]["origin"] == "distilled"
    assert home.files_holding(SECRET) == []

    history = session.path.read_text()
    fork = home.transcript().append(history.replace(session.session_id, "f" * 8).encode())
    session.prompt("And for the cache?")
    assert fork.path.exists() and home.json("distill")["calls"] == 1
    assert model.said()[1:] == [["And for the cache?"]]
    assert home.rows("SELECT calls, tokens FROM distill_spending") == [(2, 1400)]
    home.run("forget", note["sources"][0])
    assert distilled(home) == []


def test_a_long_session_goes_in_order_in_several_calls_until_the_cap(home, model):
    session, said = home.transcript(), [f"Step {number}: " + "word " * 250 + "end" for number in range(50)]
    for text in said:
        session.reply(text)
    configure(home, model, daily_tokens=3000)
    assert (home.json("distill")["outcome"], model.calls) == ("capped", [])
    configure(home, model, daily_calls=2)
    assert home.json("distill")["outcome"] == "capped"
    configure(home, model)
    assert home.json("distill")["calls"] == 1
    assert [text for call in model.said() for text in call] == said


def test_excluded_projects_and_our_own_calls_are_never_sent(home, model):
    (private := home.root / "private").mkdir()
    talk(home, cwd=private)
    home.transcript().prompt(f"{prompt.OPENING}\nthe record").reply("the notes")
    home.run("index")
    configure(home, model, 'exclude = ["private"]')
    assert (home.json("distill")["outcome"], model.calls) == ("finished", [])


def test_notes_are_superseded_and_combined_and_an_undo_holds(home, model):
    window = home.window()
    configure(home, model, backend="off")
    old = [window.save(text, wait=True)["id"] for text in ("The queue holds 500 jobs.", "The queue lives in Redis.")]
    session = talk(home, began=datetime.now(UTC))
    both = lesson(content="The queue lives in Redis and holds 500 jobs.", cites=[], combines=["n1", "n2"])
    model.answers = [[both], [both | {"cites": ["m1"]}, lesson(cites=["m1"], supersedes=["n1", "n2"])]]
    configure(home, model)
    (whole,) = home.json("distill", "--session", session.session_id)["notes"]
    assert set(whole["sources"]) == set(whole["parents"]) == set(old)
    assert set(home.json("consolidate", "--undo", whole["id"])["restored"]) == set(old)
    session.prompt("Move the queue.")
    second = home.json("distill", "--session", session.session_id)
    assert (second["rejected"], set(second["notes"][0]["parents"])) == (1, set(old))
    assert [hit["content"] for hit in window.search("queue", kind="note")] == [lesson()["content"]]


def test_work_goes_on_during_a_call_and_what_is_forgotten_meanwhile_stays_out(home, model):
    talk(home, "quokka")
    model.gate.clear()
    model.answers = [[lesson(content="The quokka question was settled.")]]
    window = home.window()
    wait_until(lambda: model.calls)
    assert "queued" not in window.save("Saved during the call.", wait=True)
    talk(home, "ledger", began=datetime.now(UTC))
    home.run("index")
    assert window.search("ledger")
    home.run("forget", "--matching", "Which store for the quokka", "--yes")
    model.gate.set()
    home.run("distill")
    assert (distilled(home), model.said()[1:]) == ([], [["SQLite suits the quokka."]])


def test_a_call_that_dies_with_its_leader_counts_against_the_cap(home, model):
    talk(home)
    configure(home, model, daily_calls=2)
    model.gate.clear()
    home.window()
    for count in (1, 2):
        wait_until(lambda count=count: len(model.calls) == count)
        home.await_leader(other_than=home.signal_leader(signal.SIGKILL))
    model.gate.set()
    assert (home.json("distill")["outcome"], len(model.calls)) == ("capped", 2)


def test_an_interrupted_command_leaves_no_call_for_the_next_leader(home, model):
    talk(home)
    model.gate.clear()
    command = home.start("distill")
    wait_until(lambda: model.calls)
    command.kill()
    wait_until(lambda: not home.leader())
    model.gate.set()
    home.run("index")
    assert (len(model.calls), home.rows("SELECT id FROM receipts WHERE task IS NOT NULL")) == (1, [])


def test_a_rate_limit_pauses_every_later_leader(home, model):
    talk(home)
    model.answers = [(429, {"Retry-After": 3000})]
    assert "HTTP 429" in home.run("distill", check=False).stderr
    assert "rate limited" in home.run("status").stdout
    paused = home.run("distill", "--json", check=False)
    assert (paused.returncode, len(model.calls)) == (1, 1)
    assert json.loads(paused.stdout)["until"] > clock.shifted(clock.now(), 2500)
    configure(home, model, model="another")
    assert home.json("distill")["calls"] == 1
    assert problems(home) == ""


def test_bad_output_is_rejected_then_given_up_and_can_be_retried(home, model):
    talk(home)
    wrapped = f"<think>hm</think>\n```json\n{json.dumps({'notes': [lesson()]})}\n```"
    model.answers = ["Sure, wombat!", '{"notes": "wombat"}', [lesson(content="wombat", cites=["m9"])], wrapped]
    for _ in range(3):
        assert home.run("distill", check=False).returncode == 1
    assert "gave up on 2 messages" in problems(home)
    assert (home.json("distill")["outcome"], home.files_holding("wombat")) == ("finished", [])
    assert len(home.json("distill", "--retry")["notes"]) == 1
    assert problems(home) == ""


def test_a_stretch_that_fails_does_not_hold_up_the_others(home, model):
    talk(home, "older", began=datetime.now(UTC) - timedelta(days=1))
    talk(home, "newer")
    model.answers = ["nonsense"]
    home.run("distill", check=False)
    home.run("distill")
    assert ["newer" in call[0] for call in model.said()] == [True, False, True]


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"endpoint": "localhost"}, "starts with http"),
        ({"api_key_env": "NO_SUCH_KEY"}, "`api_key_env` names is not set"),
        ({"backend": "claude"}, "'claude' was not found"),
    ],
)
def test_a_wrong_setting_is_named_and_costs_nothing(home, model, settings, cause):
    talk(home)
    configure(home, model, **settings)
    assert cause in home.run("distill", check=False).stderr
    assert cause in problems(home)
    assert home.rows("SELECT calls, tokens FROM distill_spending") == [(0, 0)]


def test_a_redirect_is_not_followed_and_silence_times_out(home, model):
    talk(home)
    model.answers = [(302, {"Location": f"{model.url}/elsewhere"})]
    assert "redirects are not followed" in home.run("distill", check=False).stderr
    configure(home, model, timeout_seconds=0.2)
    model.gate.clear()
    assert "timeout_seconds" in home.run("distill", check=False).stderr
