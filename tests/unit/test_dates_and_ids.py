"""Dates in words, and the messages for a date or a short id that cannot be used."""

import uuid
from datetime import date, datetime, timedelta

import pytest

from logs.errors import BadInput, NotFound
from recall.service.dates import days_of, parse_bound
from tests.support.repositories import move_to, repository


@pytest.mark.parametrize(
    ("words", "first", "last"),
    [
        ("today", "2026-03-04", "2026-03-04"),
        ("yesterday", "2026-03-03", "2026-03-03"),
        ("this week", "2026-03-02", "2026-03-08"),
        ("last week", "2026-02-23", "2026-03-01"),
        ("last month", "2026-02-01", "2026-02-28"),
        ("this month", "2026-03-01", "2026-03-31"),
        ("last year", "2025-01-01", "2025-12-31"),
        ("friday", "2026-02-27", "2026-02-27"),
        ("wednesday", "2026-03-04", "2026-03-04"),
        ("last wednesday", "2026-02-25", "2026-02-25"),
    ],
)
def test_a_period_as_seen_from_a_wednesday(words, first, last):
    assert days_of(words, date(2026, 3, 4)) == (date.fromisoformat(first), date.fromisoformat(last) + timedelta(1))


def test_a_period_starts_and_ends_at_local_midnight_however_it_is_typed():
    start = datetime.fromisoformat(parse_bound("since", " Last  Week ")).astimezone()
    end = datetime.fromisoformat(parse_bound("until", "last-week", end_of_day=True)).astimezone()
    assert (f"{start:%a %H:%M}", f"{end:%a %H:%M}", (end.date() - start.date()).days) == ("Mon 00:00", "Sun 23:59", 6)


@pytest.mark.parametrize("text", ["7d", "1w", "168h", "7 days ago", "a week ago", "past week", "last 7 days"])
def test_an_age_in_words(text):
    bound = datetime.fromisoformat(parse_bound("since", text))
    age = datetime.now().astimezone() - bound
    assert abs(age - timedelta(days=7)) < timedelta(minutes=5)


@pytest.mark.parametrize("text", ["next week", "last", "3m", "-3d", "ad", "2026-02-30", "99999 years ago"])
def test_a_bad_date_gets_the_forms_that_work(text):
    with pytest.raises(BadInput, match=r"^since must be .* 3d .*yesterday.*last week"):
        parse_bound("since", text)


def test_a_session_s_id_in_place_of_a_memory_s_gets_the_commands_that_take_it(home, local):
    key = home.transcript().prompt("Hello").session_id[:8]
    local.leader.catch_up()
    with pytest.raises(NotFound, match=r"a session has it.*forget --session"):
        local.get(key)
    home.configure("confine = true")
    move_to(local, repository(home.root / "other"), is_agent=True)
    with pytest.raises(NotFound, match=f"no memory has the id '{key}'$"):
        local.get(key)


def test_an_ambiguous_id_names_the_choices_that_the_caller_may_see(home, local, monkeypatch):
    sessions = [home.transcript(session_id=f"abcdef{number}-0000").prompt("Hello").session_id for number in (1, 2)]
    notes, random = [], uuid.uuid4
    with monkeypatch.context() as patch:
        patch.setattr(uuid, "uuid4", lambda: uuid.UUID("123456" + random().hex[6:]))
        notes += (local.save(text).id for text in ("apples", "pears"))
    local.leader.catch_up()
    uses = [
        (lambda: local.get("123456"), notes),
        (lambda: local.search("hello", session_id="abcdef"), sessions),
        (lambda: local.plan(session="abcdef"), sessions),
    ]
    for use, choices in uses:
        with pytest.raises(BadInput) as error:
            use()
        assert all(key in str(error.value) for key in choices)
    assert local.get(notes[0][:13].upper())["content"] == "apples"
    assert len(local.plan(session="abcdef1").memories) == 1
    home.configure("confine = true")
    move_to(local, repository(home.root / "other"), is_agent=True)
    with pytest.raises(BadInput, match="confine") as error:
        local.get("123456")
    assert "apples" not in str(error.value)
