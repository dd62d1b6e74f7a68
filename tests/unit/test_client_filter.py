"""A search or a question can be narrowed to one client."""

import pytest

from logs.errors import BadInput
from recall import Recall
from recall.service.answers.ask import ask
from recall.service.answers.results import AskArguments
from tests.support.conversations.codex import CodexConversation


@pytest.fixture(autouse=True)
def two_clients(home, local):
    home.transcript().prompt("The kiln fires at cone six")
    CodexConversation(home).prompt("The kiln needs a new thermostat")
    local.save("The kiln is in the shed")
    local.queue("The kiln is insured")
    local.leader.run("transcripts")


def test_only_the_named_clients_sessions_are_searched(home, local):
    assert len(local.search("kiln")) == 4
    assert [hit["content"] for hit in local.search("kiln", client="claude-code")] == ["The kiln fires at cone six"]
    assert [hit["content"] for hit in local.search("", client=" Codex")] == ["The kiln needs a new thermostat"]
    with Recall(project=home.project) as memory:
        assert memory.search("kiln", client="codex").total == 1
        text = memory.ask("kiln", client="codex").text
    assert "thermostat" in text and "cone six" not in text


def test_an_unknown_client_is_refused_with_the_choices(local):
    with pytest.raises(BadInput, match=r"one of claude-code, .*codex.*not 'emacs'"):
        ask(local.caller, AskArguments("kiln", client="emacs"))
