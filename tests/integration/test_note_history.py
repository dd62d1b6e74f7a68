"""A note's history lists what would be forgotten with the note."""

import pytest

from recall.service.forget import forget
from recall.service.history import list_history
from tests.support.local import Local


@pytest.fixture
def local(home):
    return Local(home)


def history(local, key, limit=50, offset=0):
    return [note.id for note in list_history(local.caller, key, limit, offset)]


def forgotten_with(local, key):
    return {memory.id for memory in local.plan(key).memories} - {key}


def corrections(local, count):
    ids = []
    for number in range(count):
        ids.append(local.save(f"Invoices go out on day {number}", supersedes=ids[-1:]).id)
    return ids


def test_the_history_goes_on_past_a_forgotten_version(local):
    first, second, third, fourth = corrections(local, 4)
    forget(local.caller, local.plan(third))
    assert history(local, fourth) == [second, first], "the version is hidden, and not yet erased"
    local.leader.catch_up()
    assert history(local, fourth) == [second, first]
    assert forgotten_with(local, fourth) == {second, first}
    assert history(local, fourth, limit=1, offset=1) == [first]


def test_a_queued_correction_has_its_history(local):
    first, second = corrections(local, 2)
    queued = local.queue("Invoices go out daily", supersedes=[second]).id
    assert history(local, queued) == [second, first]
    assert forgotten_with(local, queued) == {second, first}


def test_a_topics_history_ends_with_the_note_that_it_replaced(local):
    plain = local.save("Port 80").id
    first = local.save("Port 8080", topic="ports", supersedes=[plain]).id
    second = local.save("And port 443", topic="ports").id
    assert history(local, second) == [first, plain]
    assert forgotten_with(local, second) == {first, plain}


def test_the_json_states_a_state_only_if_it_is_not_current(local):
    first, second = corrections(local, 2)
    queued = local.queue("Refunds take a week").id
    assert [local.get(key).get("state") for key in (first, second, queued)] == ["superseded", None, "queued"]
