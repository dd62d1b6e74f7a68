"""The graph tools against the real reference server: equal calls give equal replies."""

import json
import random

import pytest

from tests.support.reference_memory import entity, reference_windows, relation
from tests.support.window import ToolFailed

pytestmark = pytest.mark.external

URI = "memory://knowledge-graph"
# Few enough to collide often, and chosen where JavaScript, Python and SQLite could disagree.
NAMES = ["Ada", "ada", "Ada ", "", "ΟΔΟΣ", "İß", "a\0b", "a\0c", 'say "hi"\\', "7", "null", "__proto__", "🦊\u2028%_"]
TEXTS = [*NAMES, "likes tea", "Likes Tea", " ", "two\nlines\r\n\ttabbed", "\x1f\x7f\b\f", "e\u0301", "é", "x" * 300]
KINDS = ["person", "Person", "", "owns"]
QUERIES = [*TEXTS, "A", "σ", "ς", "ss", "i", "TEA", "%", "_", ".*", "son", "\0"]
JUNK = [None, 3, 1.5, True, "text", [], {}, [None], [{}]]


@pytest.fixture
def servers(home):
    with reference_windows(home, home.root / "theirs.jsonl") as (theirs,):
        yield home.window("--tools", "graph", env={"MEMORY_FILE_PATH": str(home.root / "ours.jsonl")}), theirs


def random_call(rng):
    def some(make, most=3):
        return [make() for _ in range(rng.randint(0, most))]

    def name():
        return rng.choice(NAMES)

    def texts():
        return some(lambda: rng.choice(TEXTS), 6)

    def link():
        return relation(name(), rng.choice(KINDS[2:]), rng.choice(NAMES[3:8]))

    calls = {
        "create_entities": {"entities": some(lambda: entity(name(), *texts(), kind=rng.choice(KINDS)), 4)},
        "create_relations": {"relations": some(link, 8)},
        "add_observations": {"observations": some(lambda: {"entityName": name(), "contents": texts()})},
        "delete_entities": {"entityNames": some(name, 2)},
        "delete_observations": {"deletions": some(lambda: {"entityName": name(), "observations": texts()})},
        "delete_relations": {"relations": some(link, 8)},
        "read_graph": {},
        "search_nodes": {"query": rng.choice(QUERIES)},
        "open_nodes": {"names": some(name)},
    }
    tool = rng.choice(list(calls))
    return tool, spoiled(rng, calls[tool]) if rng.random() < 0.15 else calls[tool]


def spoiled(rng, value):
    """With fields dropped, added, reordered or of the wrong type."""
    if isinstance(value, dict):
        fields = [(key, item) for key, item in value.items() if rng.random() > 0.1] + [("extra", 1), ("address", 2)]
        rng.shuffle(fields)
        return {key: rng.choice(JUNK) if rng.random() < 0.1 else spoiled(rng, item) for key, item in fields}
    if isinstance(value, list):
        return [rng.choice(JUNK) if rng.random() < 0.1 else spoiled(rng, item) for item in value]
    return value


def reply(window, method, /, **params):
    try:
        result = window.receive(window.send(method, **params))
    except ToolFailed as error:
        return {"failed": str(error)}
    # False is the protocol's default.
    return {key: value for key, value in result.items() if key != "isError"}


def without_descriptions(value):
    if isinstance(value, dict):
        return {key: without_descriptions(item) for key, item in value.items() if key != "description"}
    return [without_descriptions(item) for item in value] if isinstance(value, list) else value


def test_the_same_tools_and_resource_are_offered(servers):
    ours, theirs = (without_descriptions(reply(window, "tools/list"))["tools"] for window in servers)
    for tool in theirs:
        assert tool.pop("execution") == {"taskSupport": "forbidden"}  # also the default
    assert ours == theirs
    for method in ("resources/list", "resources/templates/list"):
        ours, theirs = (without_descriptions(reply(window, method)) for window in servers)
        assert ours == theirs


@pytest.mark.parametrize("seed", range(3))
def test_random_calls_give_equal_replies(servers, seed):
    rng, outcomes = random.Random(seed), set()
    for step in range(300):
        tool, arguments = random_call(rng)
        ours, theirs = (reply(window, "tools/call", name=tool, arguments=arguments) for window in servers)
        assert ours == theirs, (step, tool, arguments)
        outcomes.add(ours["failed"][:9] if "failed" in ours else tool)
        if step % 10 == 0:
            ours, theirs = (reply(window, "resources/read", uri=URI) for window in servers)
            assert ours == theirs, step
    assert len(outcomes) == 9 + len({"Entity wi", "MCP error"})


def test_subscribers_are_told_of_the_same_calls(servers):
    def told_of(window, method, /, **params):
        window.send(method, **params)
        notices = []
        while "id" not in (message := json.loads(window.process.stdout.readline())):
            notices.append(message)
        return notices

    rng, notices = random.Random(0), 0
    for change in ("resources/subscribe", "resources/unsubscribe"):
        assert [reply(window, change, uri=URI) for window in servers] == [{}, {}]
        for tool, arguments in (random_call(rng) for _ in range(30)):
            ours, theirs = (told_of(window, "tools/call", name=tool, arguments=arguments) for window in servers)
            assert ours == theirs, tool
            notices += len(ours)
    assert notices


def test_its_file_moves_here_and_back(home):
    file, rng = home.root / "memory.jsonl", random.Random(7)
    env = {"MEMORY_FILE_PATH": str(file)}
    with reference_windows(home, file) as (theirs,):
        for tool, arguments in (random_call(rng) for _ in range(150)):
            reply(theirs, "tools/call", name=tool, arguments=arguments)
        ours = home.window("--tools", "graph", env=env)
        assert ours.text("read_graph") == theirs.text("read_graph")
        theirs.call("create_entities", entities=[entity("written by the old server", "meanwhile")])
        assert ours.text("read_graph") == theirs.text("read_graph")
    ours.call("create_entities", entities=[entity("written here", "later")])
    home.run("export", home.root / "back", "--format", "graph", env=env)
    with reference_windows(home, home.root / "back" / "memory.jsonl") as (theirs,):
        assert theirs.text("read_graph") == ours.text("read_graph")
