"""The knowledge graph under many windows, and as part of the store."""

import signal
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.reference_memory import entity, relation
from tests.support.window import ToolFailed

GRAPH = ("--tools", "graph")
EMPTY = {"entities": [], "relations": []}
KEY = "ghp_" + "a1B2" * 9


def create(window, *entities):
    return window.call("create_entities", entities=entities)


def observe(window, name, *contents):
    (result,) = window.call("add_observations", observations=[{"entityName": name, "contents": contents}])
    return result["addedObservations"]


@pytest.mark.parametrize(("count", "writes"), [(2, 10), (8, 50)])
def test_concurrent_creates_are_all_kept_while_leaders_are_killed(home, count, writes):
    windows = home.windows(count, *GRAPH, env={"MEMORY_FILE_PATH": str(home.root / "memory.jsonl")})
    mine = [[entity(f"w{number}n{turn}", f"fact {turn}") for turn in range(writes)] for number in range(count)]

    def write(window, entities):
        for turn, new in enumerate(entities):
            if window is windows[0] and turn in (writes // 3, 2 * writes // 3):
                home.await_leader(other_than=home.signal_leader(signal.SIGKILL))
            assert create(window, new) == [new]

    with ThreadPoolExecutor(count) as pool:
        list(pool.map(write, windows, mine))
    kept = windows[0].call("read_graph")["entities"]
    assert [[found for found in kept if found["name"].startswith(f"w{number}n")] for number in range(count)] == mine
    home.run("index")
    assert len(home.contents()) == 2 * count * writes
    assert home.leader().epoch >= 3


def test_of_windows_that_race_for_a_name_one_gets_it(home):
    windows = home.windows(3, *GRAPH)
    create(windows[0], entity("log"))

    def race(window):
        won = [made for turn in range(15) for made in create(window, entity(f"n{turn}", f"by {window.pid}"))]
        assert observe(window, "log", f"seen by {window.pid}")
        return won

    with ThreadPoolExecutor(3) as pool:
        won = [made for wins in pool.map(race, windows) for made in wins]
    log, *kept = windows[1].call("read_graph")["entities"]
    assert len(kept) == 15 and kept == sorted(won, key=lambda made: int(made["name"][1:]))
    assert len(log["observations"]) == 3


def test_a_leader_killed_in_mid_write_leaves_no_half_of_it(home):
    window = home.window(*GRAPH, env=home.fault("logs.db.memory_log:append", call=2))
    assert create(window, entity("Ada", "counts")) == [entity("Ada", "counts")]
    home.run("index")
    assert home.faults_fired() == 1
    assert home.contents() == ["Ada (thing)", "counts"]


def test_calls_sent_together_see_exactly_those_before_them(home):
    window, sent = home.window(*GRAPH), []
    for turn in range(5):
        for tool, arguments in (
            ("create_entities", {"entities": [entity("Ada", str(turn))]}),
            ("open_nodes", {"names": ["Ada"]}),
            ("delete_entities", {"entityNames": ["Ada"]}),
            ("read_graph", {}),
        ):
            sent.append(window.send("tools/call", name=tool, arguments=arguments))
    replies = [window.receive(request)["structuredContent"] for request in sent]
    assert [reply["entities"] for reply in replies[1::4]] == [[entity("Ada", str(turn))] for turn in range(5)]
    assert replies[3::4] == [EMPTY] * 5


def test_a_stopped_leader_changes_no_reply(home):
    daemon = home.start("daemon")
    home.await_leader()
    one, other = home.windows(2, "--tools", "all")
    create(one, entity("Ada", "counts"), entity("Bob", "bakes"))
    (hit,) = other.search("bakes")
    daemon.send_signal(signal.SIGSTOP)
    assert create(one, entity("Ada"), entity("Cy", "sails")) == [entity("Cy", "sails")]
    assert observe(other, "Cy", "sails", "rows") == ["rows"]
    other.text("delete_entities", entityNames=["Ada"])
    with pytest.raises(ToolFailed, match="Entity with name Ada not found"):
        observe(one, "Ada", "sings")
    other.call("memory_forget", id=hit["id"])
    expected = {"entities": [entity("Bob"), entity("Cy", "sails", "rows")], "relations": []}
    assert one.call("read_graph") == expected
    daemon.send_signal(signal.SIGCONT)
    home.run("index")
    assert one.call("read_graph") == expected
    assert home.contents() == ["Bob (thing)", "Cy (thing)", "sails", "rows"]


def test_search_finds_an_observation_until_it_is_deleted_and_again_once_it_is_back(home):
    window = home.window("--tools", "all")
    create(window, entity("Ada", "keeps quokkas"))
    for _ in range(2):
        (hit,) = window.search("quokkas")
        assert (hit["subject"], hit["content"], hit["kind"]) == ("Ada", "keeps quokkas", "note")
        window.text("delete_observations", deletions=[{"entityName": "Ada", "observations": ["keeps quokkas"]}])
        assert window.search("quokkas") == []
        assert observe(window, "Ada", "keeps quokkas") == ["keeps quokkas"]
    window.text("delete_entities", entityNames=["Ada"])
    home.run("index")
    assert home.files_holding("quokkas") == []


def test_forget_reaches_names_types_observations_and_relations(home):
    window = home.window(*GRAPH)
    create(window, entity("Zebulon", "tall"), entity("Ada", "met zebulon", "counts"), entity("Bob", kind="zebulonian"))
    links = [relation("Ada", "knows", "Zebulon"), relation("Ada", "zebulonises", "X"), relation("Ada", "owns", "X")]
    window.call("create_relations", relations=links)
    home.run("forget", "--matching", "zebulon", "--yes")
    assert window.call("read_graph") == {"entities": [entity("Ada", "counts")], "relations": links[2:]}
    home.run("index")
    assert home.files_holding("zebulon") == []


def test_forgetting_an_entity_takes_its_observations_and_relations(home):
    window = home.window("--tools", "all")
    create(window, entity("Ada", "counts", kind="mathematician"), entity("Bob"))
    window.call("create_relations", relations=[relation("Bob", "knows", "Ada")])
    window.call("memory_forget", id=window.search("mathematician")[0]["id"])
    assert window.call("read_graph") == {"entities": [entity("Bob")], "relations": []}


def test_secrets_are_redacted_at_once_and_under_later_rules(home):
    window = home.window(*GRAPH)
    clean = entity("bot [REDACTED]", "uses [REDACTED]", "room 4711 ", kind="[REDACTED]")
    secret = entity(f"bot {KEY}", f"uses {KEY}", "room 4711 <private>by the stairs</private>", kind=KEY)
    assert create(window, secret) == [clean]
    create(window, entity("Room 4711"))
    window.call("create_relations", relations=[relation("Room 4711", f"hides {KEY}", f"bot {KEY}")])
    assert window.call("open_nodes", names=[f"bot {KEY}"])["entities"] == [clean]
    assert home.files_holding(KEY) == home.files_holding("stairs") == []
    home.configure(r"redact = ['(?i)room \d+']")
    home.run("index")
    assert window.call("open_nodes", names=["Room 4711"]) == {
        "entities": [entity("[REDACTED]")],
        "relations": [relation("[REDACTED]", "hides [REDACTED]", "bot [REDACTED]")],
    }
    assert home.files_holding("room 4711") == []


def test_projects_share_the_default_graph_unless_confined_or_left_out(home):
    (elsewhere := home.root / "elsewhere").mkdir()
    here, there = home.window(*GRAPH), home.window(*GRAPH, cwd=elsewhere)
    create(here, entity("Ada", "counts"))
    assert there.call("read_graph")["entities"] == [entity("Ada", "counts")]
    home.configure("confine = true")
    assert there.call("read_graph") == EMPTY
    assert create(there, entity("Ada", "sings")) == [entity("Ada", "sings")]
    there.text("delete_entities", entityNames=["Ada"])
    assert here.call("read_graph")["entities"] == [entity("Ada", "counts")]
    home.configure("exclude = ['elsewhere']")
    with pytest.raises(ToolFailed, match=r"nothing was saved: .* is not recorded"):
        create(there, entity("Bob"))


def test_input_past_a_limit_is_refused_whole(home):
    window = home.window(*GRAPH)
    for wrong, cause in ((entity("n" * 1001), "a name or type"), (entity("n", "x" * 1_000_001), "an observation")):
        with pytest.raises(ToolFailed, match=f"{cause} is too long"):
            create(window, entity("fine"), wrong)
    assert window.call("read_graph") == EMPTY
