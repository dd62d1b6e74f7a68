"""Teams, with real git clones and a window open on each."""

import json
import os
import subprocess
import sys
from types import SimpleNamespace

import pytest

from tests.support.bare_store import an_id
from tests.support.home import Home, wait_until
from tests.support.viewer import start_viewer

posix = pytest.mark.skipif(sys.platform == "win32", reason="needs symbolic links and permission bits")


def git(home, *arguments):
    who = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    env = home.env | {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
    done = subprocess.run(
        ["git", *who, *arguments], cwd=home.project, env=env, capture_output=True, text=True, check=False
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def commit(home):
    git(home, "add", "-A")
    git(home, "commit", "-qm", "notes", "--allow-empty")


def pull(home, other):
    git(home, "pull", "-q", "--no-rebase", "--no-edit", str(other.project), "main")


def notes_of(home):
    return home.project / "local-recall" / "episodic-memory"


def in_tree(home, text):
    return any(text in path.read_text(encoding="utf-8") for path in notes_of(home).glob("[!.]*"))


def save(home, window, text, **arguments):
    saved = window.save(text, wait=True, **arguments)
    wait_until(lambda: in_tree(home, text))
    return saved["id"]


@pytest.fixture
def team(home):
    other = Home(home.root.parent / "other")
    git(home, "init", "-qb", "main")
    commit(home)
    git(other, "clone", "-q", str(home.project), ".")
    windows = [each.window() for each in (home, other)]
    for each in (home, other):
        each.run("share")
    yield SimpleNamespace(homes=(home, other), windows=windows)
    other.close()


def test_clones_merge_without_conflict_and_agree(team):
    (one, two), (first, second) = team.homes, team.windows
    one.transcript().prompt("raw conversation")
    start = save(one, first, "We use MySQL", topic="db")
    doomed = save(one, first, "The walrus release is on Friday")
    commit(one)
    pull(two, one)
    (found,) = wait_until(lambda: second.search("walrus"))
    assert (found["id"], found["origin"]) == (doomed, "repository")
    wait_until(lambda: second.search("MySQL"))

    loser = save(one, first, "We use Postgres", topic="db", expected_version=1)
    winner = save(two, second, "We use SQLite", topic="db", expected_version=1)
    for home in team.homes:
        home.run("forget", doomed)
        assert not in_tree(home, "walrus")
        commit(home)
    pull(one, two)
    pull(two, one)
    for home, window in zip(team.homes, team.windows, strict=True):
        wait_until(lambda home=home: len(home.contents()) >= 3 and "We use SQLite" in home.contents())
        home.run("index")
        assert [hit["id"] for hit in window.search("we use", topic="db")] == [winner]
        assert [old["id"] for old in window.call("episodic_get", id=winner)["history"]] == [loser, start]
        assert not in_tree(home, "raw conversation") and not in_tree(home, str(one.root))
        assert git(home, "status", "--porcelain") == ""


def test_an_older_branch_forgets_nothing_and_revives_nothing(team):
    (one, two), (first, second) = team.homes, team.windows
    doomed = save(one, first, "The walrus release is on Friday")
    commit(one)
    git(one, "branch", "old")
    pull(two, one)
    wait_until(lambda: second.search("walrus"))
    two.run("forget", doomed)
    save(two, second, "Narwhals ship on Monday")
    commit(two)
    pull(one, two)
    one.run("index")
    assert not first.search("walrus") and not one.files_holding("walrus")

    git(one, "checkout", "-q", "old")
    one.run("index")
    assert first.search("narwhals") and not first.search("walrus")
    assert git(one, "status", "--porcelain") == ""


def test_a_folder_is_read_only_once_trusted_and_written_only_once_shared(home):
    notes_of(home).mkdir(parents=True)
    log = notes_of(home) / "episodic-000001.jsonl"
    lines = [json.dumps({"action": "add", "id": an_id(n), "content": f"quince {n}"}) + "\n" for n in (1, 2, 3)]
    log.write_text("".join(lines[:2]))
    window = home.window()
    home.run("index")
    assert not window.search("quince") and "local-recall import" in home.run("status").stdout

    assert home.json("import", "local-recall")["imported"] == 2
    assert "local-recall import" not in home.run("status").stdout
    log.write_text("".join(lines))
    wait_until(lambda: len(window.search("quince")) == 3)
    mine = window.save("A medlar of my own")["id"]
    home.run("forget", an_id(1))
    assert list(notes_of(home).iterdir()) == [log] and log.read_text() == "".join(lines)

    home.run("share")
    home.run("forget", an_id(2))
    assert in_tree(home, "medlar") and in_tree(home, "quince 1") and not in_tree(home, "quince 2")
    (notes_of(home) / f"{mine}.md").unlink()
    home.run("share", "--restore")
    assert in_tree(home, "medlar")

    assert home.json("share", "--stop")["sharing"] is False
    window.save("A private persimmon")
    home.run("index")
    assert not in_tree(home, "persimmon")


@posix
def test_links_are_never_followed_and_files_are_readable(home):
    (outside := home.root / "outside" / "episodic-memory").mkdir(parents=True)
    (outside / "private.md").write_text("A private persimmon")
    (folder := home.project / "local-recall").symlink_to(outside.parent)
    for command in (["share"], ["import"], ["import", "local-recall"], ["import", "."]):
        assert "outside the project" in home.run(*command, check=False).stderr

    folder.unlink()
    home.project.chmod(0o755)
    window = home.window()
    home.run("share")
    written = notes_of(home) / f"{save(home, window, 'Shared medlars')}.md"
    wait_until(lambda: written.stat().st_mode & 0o777 == 0o644)
    assert notes_of(home).stat().st_mode & 0o777 == 0o755
    (notes_of(home) / "link.md").symlink_to(outside / "private.md")
    os.mkfifo(notes_of(home) / "pipe.md")
    assert home.json("import", check=False)["failed"] == 2

    folder.rename(home.project / "aside")
    folder.symlink_to(outside.parent)
    window.save("Must not leave the project")
    assert "link" in home.run("index").stderr
    assert not window.search("persimmon") and [path.name for path in outside.iterdir()] == ["private.md"]


def test_two_clones_may_use_one_store(home):
    git(home, "init", "-qb", "main")
    window = home.window()
    home.run("share")
    note = save(home, window, "The walrus release is on Friday")
    commit(home)
    git(home, "clone", "-q", ".", clone := str(home.root / "clone"))
    assert home.json("share", cwd=clone)["imported"] == 1
    (copy,) = window.search("walrus", project=clone)
    assert copy["id"] != note

    home.run("add", "It moved to Monday", "--supersedes", copy["id"], "--wait", cwd=clone)
    home.run("index")
    git(home, "-C", clone, "add", "-A")
    git(home, "-C", clone, "commit", "-qm", "correct")
    git(home, "pull", "-q", clone, "main")
    wait_until(lambda: window.search("Monday"))
    assert not window.search("walrus")


def test_forgetting_after_stopping_stays_local_and_the_viewer_says_which_applies(home):
    note = home.json("add", "Zebra is the codename")["id"]
    viewer = start_viewer(home)
    assert "memory folder" not in viewer.get(f"/forget?id={note}").text
    home.run("share")
    assert "forgotten for everyone who pulls: 1" in viewer.get(f"/forget?id={note}").text
    home.run("share", "--stop")
    assert "Forgotten only here" in viewer.get(f"/forget?id={note}").text
    home.run("forget", "--project", ".", "--yes")
    home.run("share")
    assert [path.name for path in notes_of(home).iterdir()] == [f"{note}.md"]
    assert in_tree(home, "Zebra") and home.contents() == []


def test_an_excluded_project_is_paused_but_still_forgets(home):
    home.run("add", "Acme pays late")
    home.run("share")
    home.configure(f"exclude = [{json.dumps(str(home.project))}]")
    assert home.run("share", "--status").stdout.startswith("Paused")
    home.run("forget", "--project", ".", "--yes")
    assert sorted(path.suffix for path in notes_of(home).iterdir()) == [".forgotten", ".md"]
    assert not in_tree(home, "Acme")


def test_export_refuses_a_trusted_folder(home):
    home.run("share")
    for arguments in (["local-recall"], ["local-recall/episodic-memory", "--format", "jsonl"]):
        done = home.run("export", *arguments, check=False)
        assert done.returncode == 2 and "local-recall share" in done.stderr
    assert not [path for path in home.project.rglob("*") if path.is_file()]
