import pytest

from recall.service.cards.listing import ListArguments, list_sessions


@pytest.fixture
def cards(local):
    """Reads the transcripts, and returns the cards for these arguments."""

    def listed(query=None, **arguments):
        local.leader.catch_up()
        return list_sessions(local.caller, ListArguments(query, **arguments)).sessions

    return listed
