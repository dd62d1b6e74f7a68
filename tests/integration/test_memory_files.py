"""What becomes of each entry. Every story is told once, and read in several orders."""

import json
import shutil
import uuid

import pytest

from tests.support.home import Home, wait_until
from tests.support.memory_sessions import MemoryFile

STORIES = {}


def story(**expected):
    """Each entry's last word, with its state and writer."""

    def register(tell):
        STORIES[tell.__name__] = (tell, expected)
        return tell

    return register


def overwrite(file, name, **options):
    late = file.session(name("b"), **options)
    file.session(name("a")).write("- apples\n")
    yield
    return late


@story(apples="lost to b, by a", pears="current, by b")
def a_session_overwrites_what_it_never_saw(file, name):
    (yield from overwrite(file, name)).write("- pears\n")


@story(apples="lost to b, by a", pears="current, by b")
def the_client_records_only_a_patch(file, name):
    (yield from overwrite(file, name, records="patch")).write("- pears\n")


@story(apples="lost to b, by a", pears="current, by b")
def the_client_records_no_result(file, name):
    (yield from overwrite(file, name, records="nothing")).write("- pears\n")


@story(apples="superseded, by a", pears="current, by b")
def the_remover_had_read_it(file, name):
    (yield from overwrite(file, name, records="nothing")).read().write("- pears\n")


@story(apples="superseded, by a", pears="current, by b")
def the_remover_had_loaded_it(file, name):
    yield from overwrite(file, name)
    file.session(name("b")).write("- pears\n")


@story(apples="superseded, by a", pears="current, by b")
def the_client_showed_the_change(file, name):
    late = yield from overwrite(file, name)
    late.attach(type="edited_text_file", filename=str(file.path), snippet="1\t- apples").write("- pears\n")


@story(apples="superseded, by a", pears="current, by b")
def a_command_may_have_shown_it(file, name):
    late = yield from overwrite(file, name)
    late.call("Bash", {"command": f"head '{file.path}'"}, "- apples").write("- pears\n")


@story(apples="lost to b, by a", pears="current, by b")
def commands_that_cannot_have_shown_it(file, name):
    late = file.session(name("b")).call("Bash", {"command": f"cat '{file.path}'"})
    file.session(name("a")).write("- apples\n")
    yield
    late.call("Bash", {"command": f"mkdir -p '{file.path.parent}'"}).call("Bash", {"command": "cat README.md"})
    late.write("- pears\n").read()


@story(apples="superseded, by a", plums="lost to b, by a", pears="current, by b")
def an_old_client_does_not_record_what_it_loaded(file, name):
    first = file.session(name("a")).write("- apples\n")
    late = file.session(name("b"), loads=False, version="2.1.91")
    first.edit("- apples", "- apples\n- plums")
    yield
    late.write("- pears\n")


@story(apples="superseded, by None", plums="lost to b, by None")
def a_partial_read_shows_only_its_lines(file, name):
    late = file.session(name("b"))
    file.put("- apples\n- plums\n")
    yield
    late.read(limit=1).write("# Empty\n")


@story(apples="current, by a", plums="lost to b, by a", pears="current, by b")
def an_edit_does_not_show_the_rest_of_the_file(file, name):
    first = file.session(name("a")).write("- apples\n")
    late = file.session(name("b"))
    first.edit("- apples", "- apples\n- plums")
    yield
    late.edit("- apples", "- apples\n- pears").write("- apples\n- pears\n")


@story(apples="superseded, by a", figs="superseded, by a", plums="superseded, by b", pears="current, by b")
def edits_reword_and_remove(file, name):
    late = file.session(name("b"), records="patch")
    file.session(name("a")).write("- we sell apples\n- figs\n")
    yield
    late.edit("apples", "plums").edit("plums", "pears").edit("- figs\n", "")


@story(apples="superseded, by a", pears="current, by c")
def an_edit_of_a_fragment_leaves_doubt(file, name):
    late, other = file.session(name("c"), records="nothing"), file.session(name("b"), records="nothing")
    file.session(name("a")).write("- we sell apples\n")
    yield
    other.edit("we sell", "").file.put("")
    late.write("- pears\n")


@story(apples="superseded, by a", pears="current, by b")
def a_person_removed_it_first(file, name):
    late = yield from overwrite(file, name)
    file.put("# Nothing\n")
    yield
    late.write("- pears\n")


@story(apples="superseded, by a", pears="current, by b")
def a_person_removed_it_before_a_subagent_read(file, name):
    late = yield from overwrite(file, name, records="nothing")
    file.put("# Nothing\n")
    late.read().write("- pears\n")


@story(apples="superseded, by a")
def a_person_deletes_the_file(file, name):
    yield from overwrite(file, name)
    file.path.unlink()


@story(apples="current, by a")
def the_whole_folder_is_gone(file, name):
    yield from overwrite(file, name)
    shutil.rmtree(file.path.parent)


@story(apples="current, by a", pears="current, by b")
def a_lost_entry_comes_back(file, name):
    (yield from overwrite(file, name)).write("- pears\n")
    yield
    file.put("* pears\r\n* apples\r\n")


@story(apples="superseded, by a", pears="current, by b")
def it_comes_back_and_is_then_removed(file, name):
    (yield from overwrite(file, name)).write("- pears\n")
    yield
    file.put("- pears\n- apples\n")
    file.session(name("c")).write("- pears\n")


@story(figs="current, by None", apples="lost to b, by a", pears="current, by b")
def two_writes_race(file, name):
    file.put("- figs\n")
    first, second = file.session(name("a")), file.session(name("b"))
    first.write("- figs\n- apples\n")
    yield
    second.write("- figs\n- pears\n", over="- figs\n", seconds=0.002)


@story(figs="current, by None", apples="lost to b, by a", pears="current, by b")
def the_loser_of_a_race_is_recorded_last(file, name):
    file.put("- figs\n")
    first, second = file.session(name("a")), file.session(name("b"))
    yield
    first.write("- figs\n- apples\n")
    second.write("- figs\n- pears\n", over="- figs\n", seconds=-0.002)


@story(apples="lost to b, by z", pears="current, by b")
def a_fork_copies_calls_and_what_was_seen(file, name):
    late, first = file.session(name("b")), file.session(name("z")).write("- apples\n")
    yield
    fork = file.home.transcript(file.project, session_id=name("a"))
    for line in first.transcript.path.read_text().splitlines():
        fork.append(json.loads(line) | {"sessionId": name("a"), "forkedFrom": {}})
    late.write("- pears\n")


@story(apples="lost to a, by a", pears="current, by a")
def a_parent_does_not_see_what_its_subagent_wrote(file, name):
    parent = file.session(name("a"))
    file.session(name("agent"), records="nothing", sessionId=name("a"), isSidechain=True).write("- apples\n")
    yield
    parent.write("- pears\n")


def outcome(home, project):
    lost = {note["id"]: note for note in home.lost}
    found = {}
    query = "SELECT id, content, state, session_id FROM memories WHERE origin = 'memory-file' AND project = ?"
    for note_id, content, state, session in home.rows(query, str(project)):
        fate = f"lost to {lost[note_id]['overwritten_by'].split()[-1]}" if note_id in lost else state
        assert found.setdefault(content.split()[-1], said := f"{fate}, by {session and session.split()[-1]}") == said
    return found


def read_live(home, telling):
    while telling := [steps for steps in telling if next(steps, True) is None]:
        home.run("index")


def read_at_the_end(home, telling):
    for steps in telling:
        list(steps)


def read_one_by_one(home, telling, reverse=False):
    """The files first, and then each story's transcripts, one at a time."""
    read_at_the_end(home, telling)
    waiting = [sorted(folder.glob("*.jsonl"), reverse=reverse) for folder in (home.claude / "projects").iterdir()]
    waiting = [[path.rename(path.with_suffix(".later")) for path in paths] for paths in waiting]
    while any(waiting):
        home.run("index")
        for path in (paths.pop() for paths in waiting if paths):
            path.rename(path.with_suffix(".jsonl"))


def read_backwards(home, telling):
    read_one_by_one(home, telling, reverse=True)


def read_twice(home, telling):
    read_at_the_end(home, telling)
    home.run("index")
    for path in list(home.claude.rglob("*.jsonl")):
        shutil.copy(path, path.with_name(f"{uuid.uuid4()}.jsonl"))


@pytest.fixture(scope="module", params=[read_live, read_one_by_one, read_backwards, read_twice])
def told(request, tmp_path_factory):
    home = Home(tmp_path_factory.mktemp("stories").resolve())
    telling = []
    for title, (tell, _) in STORIES.items():
        (home.root / title).mkdir()
        telling.append(tell(MemoryFile(home, project=home.root / title), lambda name, title=title: f"{title} {name}"))
    request.param(home, telling)
    home.run("index")
    home.lost = home.json("lost", "--project", "all")["lost"]
    assert "passed over" not in home.run("log", "-n", "1000").stdout
    return home


@pytest.mark.parametrize("title", STORIES)
def test_story(told, title):
    assert outcome(told, told.root / title) == STORIES[title][1]


def notes(home, state="current"):
    query = "SELECT content FROM memories WHERE origin = 'memory-file' AND state = ? ORDER BY content"
    return [content for (content,) in home.rows(query, state)]


def test_a_rewording_names_its_successor_and_only_that_is_found(home):
    MemoryFile(home).session("a").write("- The port is 8000\n").edit("8000", "9000")
    home.run("index")
    (found,) = home.search("port", "--kind", "note")
    assert (found["content"], found["session_id"], found["origin"]) == ("- The port is 9000", "a", "memory-file")
    assert home.rows("SELECT superseded_by FROM memories WHERE content = '- The port is 8000'") == [(found["id"],)]


def test_a_running_leader_follows_hand_edits_and_never_writes_the_file(home):
    file = MemoryFile(home, "db.md")
    home.window()
    home.await_leader()
    file.put(text := "---\ndescription: Storage\n---\nWe use SQLite.\n")
    written = file.path.stat().st_mtime_ns
    wait_until(lambda: notes(home) == ["We use SQLite."])
    assert home.search("storage")[0]["subject"] == "Storage"
    assert (file.text(), file.path.stat().st_mtime_ns) == (text, written)


def test_a_forgotten_entry_stays_forgotten_though_the_file_still_has_it(home):
    file = MemoryFile(home)
    file.put("- figs\n- the walrus plan\n")
    home.run("index")
    home.run("forget", "--matching", "walrus", "--yes")
    home.configure('redact = ["plan"]')
    file.put("* the walrus plan\n- figs\n- plums\n")
    home.run("index")
    assert notes(home) == ["- figs", "- plums"]
    assert home.files_holding("walrus") == []


def test_a_new_redaction_rule_neither_doubles_nor_loses_an_entry(home):
    file = MemoryFile(home)
    file.put("- ask about ACME-77\n- ACME-78 is done\n")
    session = file.session("a")
    home.run("index")
    home.configure(r"redact = ['ACME-\d+']")
    home.run("index")
    session.write("- ACME-78 is done\n")
    home.run("index")
    assert (notes(home), notes(home, "superseded")) == (["- [REDACTED] is done"], ["- ask about [REDACTED]"])
    assert home.files_holding("ACME-7") == []


def test_a_patch_from_within_a_private_block_is_not_kept(home):
    file = MemoryFile(home)
    file.put("- figs\n<private>\n" + "- filler\n" * 5 + "- walrus one\n" + "- filler\n" * 5 + "</private>\n")
    file.session("a", records="patch").edit("one", "two")
    home.run("index")
    assert (notes(home), home.files_holding("walrus")) == (["- figs"], [])


def test_a_project_that_is_left_out_is_not_read_even_through_another_session(home):
    (secret := home.root / "secret").mkdir()
    file = MemoryFile(home, project=secret)
    file.project = home.project
    file.session("a").write("- figs\n")
    home.configure('exclude = ["secret"]')
    home.run("index")
    assert notes(home) == []
    home.configure("")
    home.run("index")
    assert home.rows("SELECT project FROM memories WHERE origin = 'memory-file'") == [(str(secret),)]


def test_worktrees_share_the_main_root_s_file(home):
    (home.project / ".git").mkdir()
    file = MemoryFile(home)
    late = file.session("b")
    file.project = home.project / ".claude" / "worktrees" / "fix"
    file.session("a").write("- apples\n")
    late.write("- pears\n")
    home.run("index")
    assert [note["content"] for note in home.json("lost")["lost"]] == ["- apples"]


def test_auto_memory_directory_is_followed_and_lookalike_folders_are_not(home):
    file = MemoryFile(home, folder=home.root / "notes")
    lookalike = MemoryFile(home, folder=home.root / "projects" / "x" / "memory")
    lookalike.session("c").write("- figs\n")
    (home.claude / "settings.json").write_text('{"autoMemoryDirectory": "~/notes"}')
    (home.root / "notes" / "topic.md").write_text("Plums.\n")
    late = file.session("b")
    file.session("a").write("- apples\n")
    late.write("- pears\n")
    home.run("index")
    assert notes(home) == ["- apples", "- pears", "Plums."]
    assert [note["file"] for note in home.json("lost")["lost"]] == [str(file.path)]


def test_a_repository_cannot_make_us_read_a_folder(home):
    MemoryFile(home, folder=home.root / "diary").put("- figs\n")
    (home.project / ".claude").mkdir()
    (home.project / ".claude" / "settings.json").write_text('{"autoMemoryDirectory": "~/diary"}')
    home.transcript().prompt("hello")
    home.run("index")
    assert notes(home) == []


@pytest.mark.parametrize(
    ("data", "cause"), [(b"- caf\xe9\n", "not UTF-8"), (b"- a\n" * 300_000, "limit")], ids=["latin", "large"]
)
def test_an_unreadable_file_is_reported_and_changes_nothing(home, data, cause):
    file = MemoryFile(home)
    file.put("- figs\n")
    home.run("index")
    file.path.write_bytes(data)
    home.run("index")
    assert notes(home) == ["- figs"]
    assert cause in str(home.json("status")["problems"])
    file.path.unlink()
    home.run("index")
    assert cause not in str(home.json("status")["problems"])


def test_a_malformed_call_does_not_hold_up_its_transcript(home):
    session = MemoryFile(home).session("a")
    session.call("Write", {"file_path": str(session.file.path), "content": "x"}, result={"structuredPatch": [3]})
    session.write("- figs\n")
    home.run("index")
    assert notes(home) == ["- figs"]
