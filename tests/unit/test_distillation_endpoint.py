"""The calls to an OpenAI-compatible endpoint, against a loopback one."""

import pytest

from indexer.distillation.backends import openai
from indexer.distillation.backends.errors import CallFailed
from logs.settings import Distill
from tests.support.mock_endpoint import MockEndpoint


@pytest.fixture
def server():
    with MockEndpoint() as server:
        yield server


def ask(url, **settings):
    return openai.ask(Distill(backend="openai", model="small", endpoint=url, **settings), "a record")


@pytest.mark.parametrize("limit", ["max_tokens", "max_completion_tokens"])
def test_the_answer_is_limited_under_the_name_that_the_model_takes(server, limit):
    server.refuses_max_tokens = limit != "max_tokens"
    assert ask(server.url) == ({"notes": []}, 700)
    assert [{name: call[name] for name in call if name.endswith("tokens")} for call in server.calls] == [{limit: 2000}]


@pytest.mark.parametrize(
    ("answer", "cause"),
    [((400, {}), "HTTP 400"), ("", "reasoning included"), ("x" * 1_000_001, "over 1,000,000 bytes")],
    ids=["refused", "cut short", "huge"],
)
def test_a_failure_is_named_and_not_repeated(server, answer, cause):
    server.answers = [answer]
    with pytest.raises(CallFailed, match=cause):
        ask(server.url)
    assert len(server.calls) == 1


def test_a_local_endpoint_is_not_reached_through_a_proxy(server, monkeypatch):
    with MockEndpoint() as proxy:
        for name in ("no_proxy", "NO_PROXY"):
            monkeypatch.delenv(name, raising=False)
        for name in ("http_proxy", "all_proxy"):
            monkeypatch.setenv(name, f"http://127.0.0.1:{proxy.server_port}")
        ask(server.url)
        assert (len(server.calls), len(proxy.calls)) == (1, 0)
        monkeypatch.setattr(openai, "_LOCAL_HOSTS", ())
        ask(server.url)
        assert (len(server.calls), len(proxy.calls)) == (1, 1)


@pytest.mark.parametrize("key", ["hunter\n2", "hunter語"])
def test_a_malformed_key_is_neither_sent_nor_quoted(server, monkeypatch, key):
    monkeypatch.setenv("A_KEY", key)
    with pytest.raises(CallFailed, match="malformed") as failure:
        ask(server.url, api_key_env="A_KEY")
    assert (failure.value.fault, server.calls) == ("unsent", []) and "hunter" not in str(failure.value)
