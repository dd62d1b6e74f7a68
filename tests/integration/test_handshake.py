"""The ways in which clients open a connection."""

import json

import pytest

CLIENT = {"name": "a client", "version": "1"}
ENVELOPE = {
    "_meta": {
        "io.modelcontextprotocol/protocolVersion": "2026-07-28",
        "io.modelcontextprotocol/clientInfo": CLIENT,
        "io.modelcontextprotocol/clientCapabilities": {},
    }
}
DISCOVER = {"id": "discover", "method": "server/discover", "params": ENVELOPE}
GIVE_UP = {"method": "notifications/cancelled", "params": {"requestId": "discover"}}
INITIALIZE = {
    "id": "initialize",
    "method": "initialize",
    "params": {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": CLIENT},
}
INITIALIZED = {"method": "notifications/initialized"}


def send(server, *messages):
    server.stdin.write(b"".join(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n" for message in messages))
    server.stdin.flush()


def result_of(server, request_id):
    for reply in map(json.loads, server.stdout):
        assert "error" not in reply
        if reply["id"] == request_id:
            return reply["result"]
    raise AssertionError("the server closed its output")


@pytest.mark.parametrize(
    ("opening", "envelope"),
    [
        ([DISCOVER], ENVELOPE),
        ([INITIALIZE, INITIALIZED], {}),
        ([DISCOVER, INITIALIZE, INITIALIZED], {}),
        ([DISCOVER, GIVE_UP, INITIALIZE, INITIALIZED], {}),
        ([DISCOVER, INITIALIZE], ENVELOPE),
        ([INITIALIZE, DISCOVER, INITIALIZED], {}),
        ([INITIALIZE, INITIALIZED, DISCOVER], ENVELOPE),
    ],
)
def test_the_tools_work_after_an_opening_that_was_sent_before_the_server_started(home, opening, envelope):
    server = home.start("serve")
    send(server, *opening, {"id": "list", "method": "tools/list", "params": envelope})
    assert "recall_ask" in [tool["name"] for tool in result_of(server, "list")["tools"]]
    call = {"name": "episodic_create", "arguments": {"subject": "deploys", "content": "Ship on Fridays"}}
    send(server, {"id": "save", "method": "tools/call", "params": call | envelope})
    assert json.loads(result_of(server, "save")["content"][0]["text"])["success"]
    server.stdin.close()
    assert server.wait(30) == 0
