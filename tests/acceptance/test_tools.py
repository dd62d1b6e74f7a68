"""Every MCP tool, through the installed command and the SDK's client."""

import asyncio
import json

import mcp
import pytest

from tests.support.home import COMMAND
from tests.support.reference_memory import entity, relation


@pytest.mark.parametrize("mode", ["auto", "legacy"])
def test_every_tool_works_through_the_sdk_client(home, mode):
    transcript = home.transcript().prompt("pick a queue").think("rabbit needs a broker").reply("use sqlite")
    home.run("index")

    async def use():
        server = mcp.StdioServerParameters(command=COMMAND, args=["serve"], env=home.env, cwd=home.project)
        async with mcp.Client(server, mode=mode) as client:

            async def call(tool, **arguments):
                result = await client.call_tool(tool, arguments)
                assert not result.is_error and result.structured_content is None, result
                return json.loads(result.content[0].text)

            listed = await client.list_tools()
            assert len(listed.model_dump_json(by_alias=True, exclude_none=True)) < 9000
            note = await call("episodic_create", subject="queue", content="polling is enough", keywords=["jobs"])
            assert (await call("episodic_get", id=note["id"]))["keywords"] == ["jobs"]
            assert (await call("episodic_search", query="polling"))["results"][0]["id"] == note["id"]
            assert (await call("episodic_search", query="broker"))["results"] == []
            (thought,) = (await call("thinking_search", query="broker"))["results"]
            whole = await call("thinking_get", id=thought["id"])
            assert whole["content"] == "## Thought\n\nrabbit needs a broker\n\n## Output\n\nuse sqlite"
            page = await call("session_read", session_id=transcript.session_id)
            assert [turn["kind"] for turn in page["messages"]] == ["prompt", "thinking", "reply"]
            page = await call("session_read", session_id=transcript.session_id, view="outline", from_end=True)
            assert [turn["kind"] for turn in page["messages"]] == ["prompt", "reply"]
            (card,) = (await call("session_list", query="sqlite"))["sessions"]
            assert (card["title"], card["outcome"], card["unfinished"]) == ("pick a queue", "use sqlite", None)
            assert (await call("memory_forget", id=note["id"]))["forgotten"] == [note["id"]]
            assert (await call("recall_status"))["problems"] == []

    asyncio.run(use())


GRAPH = ("--tools", "graph")


@pytest.mark.parametrize("mode", ["auto", "legacy"])
def test_the_sdk_client_accepts_the_results_and_the_resource(home, mode):
    async def use():
        server = mcp.StdioServerParameters(command=COMMAND, args=["serve", *GRAPH], env=home.env, cwd=home.project)
        async with mcp.Client(server, mode=mode) as client:
            assert len((await client.list_tools()).tools) == 9
            made = await client.call_tool("create_entities", {"entities": [entity("Ada", "counts")]})
            assert made.structured_content == {"entities": [entity("Ada", "counts")]}
            (contents,) = (await client.read_resource("memory://knowledge-graph")).contents
            assert json.loads(contents.text) == (await client.call_tool("read_graph", {})).structured_content

    asyncio.run(use())


def test_every_graph_tool_and_the_prompt_hook_s_tool(home):
    window = home.window("--tools", "all")
    ada, bob, knows = entity("Ada", "counts"), entity("Bob"), relation("Ada", "knows", "Bob")
    assert window.call("create_entities", entities=[ada, bob]) == [ada, bob]
    assert window.call("create_relations", relations=[knows]) == [knows]
    window.call("add_observations", observations=[{"entityName": "Bob", "contents": ["bakes", "sings"]}])
    window.text("delete_observations", deletions=[{"entityName": "Bob", "observations": ["sings"]}])
    assert window.call("search_nodes", query="bakes")["entities"] == [entity("Bob", "bakes")]
    assert window.call("open_nodes", names=["Ada", "Bob"])["relations"] == [knows]
    window.text("delete_relations", relations=[knows])
    assert window.call("read_graph")["relations"] == []
    window.text("delete_entities", entityNames=["Bob"])
    assert window.call("read_graph") == {"entities": [ada], "relations": []}

    window.save(fact := "The staging database listens on port 54329.")
    assert window.search("staging")
    question = "Which port does the staging database listen on?"
    assert fact in window.text("recall_context", prompt=question, session_id="now")
