"""History follows a repository through a rename, a second clone and a deleted worktree, and namesakes stay apart."""

import json
import shutil

import pytest

from logs.errors import BadInput, NotAllowed
from logs.settings import PROJECT_FILE
from recall.service.answers.ask import ask
from recall.service.answers.results import AskArguments
from recall.service.listings import list_notes, list_projects
from tests.support.repositories import SHOP, codex_session, found, move_to, renamed, repository

FACT = "Vouchers expire after ninety days."


def said_in(home, local, folder, text=FACT):
    talk = home.transcript(cwd=folder).prompt(text)
    local.leader.catch_up()
    return talk


def opt_out(folder):
    (folder / PROJECT_FILE).write_text('{"record": false}')


@pytest.mark.parametrize("remote", [SHOP, None])
@pytest.mark.parametrize("leaves_link", [False, True])
def test_history_follows_a_rename_before_any_leader_runs(home, local, remote, leaves_link):
    said_in(home, local, old := repository(home.root / "shop", remote))
    new = renamed(old, "market")
    if leaves_link:
        old.symlink_to(new)
    for project in (None, str(old)):
        (hit,) = move_to(local, new).search("vouchers", project=project)
        assert (hit["content"], hit["project"], local.get(hit["id"])["project"]) == (FACT, str(new), str(new))
    answer = ask(local.caller, AskArguments("When do vouchers expire?"))
    assert [source.project for source in answer.sources] == list_projects(local.caller) == [str(new)]


def test_a_second_clone_has_the_history_and_a_namesake_does_not(home, local):
    said_in(home, local, repository(home.root / "a" / "shop", SHOP))
    assert found(move_to(local, repository(home.root / "b", "git@example.com:acme/shop")), "vouchers") == [FACT]
    for number, remote in enumerate(["https://example.com/rival/shop.git", "https://example.org/acme/shop", None]):
        assert found(move_to(local, repository(home.root / str(number) / "shop", remote)), "vouchers") == []


def test_a_remote_outlives_its_folder_and_no_credential_is_stored(home, local):
    said_in(home, local, first := repository(home.root / "first", "https://ann:hunter2x@example.com/acme/shop.git"))
    codex_session(home, home.root / "gone", "https://tok3nvalue@example.com/acme/shop", "Refunds take five days.")
    shutil.rmtree(first)
    local.leader.catch_up()
    assert len(found(move_to(local, repository(home.root / "second", SHOP)), "vouchers refunds")) == 2
    assert home.files_holding("example.com/acme/shop")
    assert not home.files_holding("hunter2x") and not home.files_holding("tok3nvalue")


@pytest.mark.parametrize(
    ("old_remote", "new_remote"), [(SHOP, "git@example.com:rival/shop"), (SHOP, None), (None, None)]
)
def test_another_repository_at_the_same_path_starts_afresh(home, local, old_remote, new_remote):
    said_in(home, local, path := repository(home.root / "shop", old_remote))
    said_in(home, local, moved := renamed(path, "kept"), "Vouchers are green.")
    said_in(home, local, repository(path, new_remote), "Vouchers are a rival's business.")
    assert found(move_to(local, path), "vouchers") == ["Vouchers are a rival's business."]
    assert found(move_to(local, moved), "vouchers") == ["Vouchers are green.", FACT]


def test_a_new_clone_at_the_same_path_and_a_changed_remote_keep_the_history(home, local):
    said_in(home, local, path := repository(home.root / "shop", SHOP))
    for is_new_folder, remote in ((True, SHOP), (False, "https://example.com/newco/shop")):
        if is_new_folder:
            shutil.rmtree(path)
        repository(path, remote)
        local.leader.catch_up()
        assert found(move_to(local, path), "vouchers") == [FACT]
    assert found(move_to(local, repository(home.root / "template", SHOP)), "vouchers") == []


def work_in_deleted_worktrees(home, main):
    worktree = home.root / "shop-refunds"
    state = {"originalCwd": str(main), "worktreePath": str(worktree)}
    home.transcript(cwd=worktree).append({"type": "worktree-state", "worktreeSession": state}).prompt("Refunds: no.")
    codex_session(home, home.codex / "worktrees" / "1a2b" / "shop", SHOP, FACT)


def test_deleted_worktrees_belong_to_their_repository(home, local):
    work_in_deleted_worktrees(home, main := repository(home.root / "shop", SHOP))
    local.leader.catch_up()
    assert [hit["project"] for hit in move_to(local, main).search("vouchers refunds")] == [str(main)] * 2


@pytest.mark.parametrize("how", ["its file", "exclude", "its file, now gone"])
def test_an_opt_out_covers_deleted_worktrees_whichever_transcript_is_read_first(home, local, how):
    main = repository(home.root / "private" / "main", SHOP)
    if how == "exclude":
        home.configure(f"exclude = [{json.dumps(str(main.parent))}]")
    else:
        opt_out(main)
        home.transcript(cwd=main).prompt("Hello")
    if how == "its file, now gone":
        local.leader.catch_up()
        shutil.rmtree(main)
        local.restart_leader()
    work_in_deleted_worktrees(home, main)
    local.leader.catch_up()
    assert home.contents() == [] and not home.files_holding("example.com/acme/shop")
    home.configure("")
    (repository(main, SHOP) / PROJECT_FILE).write_text('{"record": true}')
    local.leader.catch_up()
    assert len(found(move_to(local, main), "vouchers refunds")) == 2


def test_each_clone_decides_for_itself_and_one_that_opts_out_stands_alone(home, local):
    one, other = (repository(home.root / name, SHOP) for name in ("one", "other"))
    said_in(home, local, one)
    opt_out(one)
    said_in(home, local, one, "Vouchers are secret.")
    said_in(home, local, other, "Vouchers are green.")
    assert found(move_to(local, other), "vouchers") == ["Vouchers are green."]
    assert found(move_to(local, one), "vouchers") == [FACT]


def test_a_confined_agent_follows_a_rename_but_gains_nothing_from_a_remote(home, local):
    home.configure("confine = true")
    said_in(home, local, old := repository(home.root / "shop", SHOP))
    (hit,) = move_to(local, new := renamed(old, "market"), is_agent=True).search("vouchers")
    move_to(local, repository(home.root / "pretender", SHOP), is_agent=True)
    assert local.search("vouchers") == [] and list_projects(local.caller) == []
    for refused in (lambda: local.get(hit["id"]), lambda: local.search("vouchers", project=str(new))):
        with pytest.raises(NotAllowed):
            refused()
    with pytest.raises(BadInput) as error:
        local.search("vouchers", project="market")
    assert str(new) not in str(error.value)


@pytest.mark.parametrize("is_rename", [True, False])
def test_a_topic_goes_on_in_another_folder_of_the_project(home, local, is_rename):
    move_to(local, old := repository(home.root / "shop", SHOP)).save("timeout 30 s", topic="limits")
    move_to(local, renamed(old, "market") if is_rename else repository(home.root / "clone", SHOP))
    assert local.save("3 retries", topic="limits").version == 2
    third = local.save("timeout 60 s", topic="limits", expected_version=2)
    assert local.save("timeout 90 s", supersedes=third.id).version == 4
    assert [note.content for note in list_notes(local.caller, None, 10)] == ["timeout 90 s"]


def test_forgetting_a_project_erases_all_its_folders_with_their_paths_and_remote(home, local):
    for name in ("north-clone", "south-clone"):
        move_to(local, folder := repository(home.root / name, SHOP)).save(FACT)
    assert "north-clone" in " ".join(local.plan(project=str(folder)).notices)
    assert len(local.forget(project=str(folder))) == 2
    assert not any(home.files_holding(text) for text in ("north-clone", "south-clone", "example.com/acme"))


@pytest.mark.parametrize("remote", [SHOP, None])
def test_a_note_that_still_waits_in_the_inbox_follows_a_rename(home, local, remote):
    move_to(local, old := repository(home.root / "shop", remote)).queue(FACT)
    assert found(move_to(local, renamed(old, "market")), "vouchers") == [FACT]
    local.leader.catch_up()
    assert found(local, "vouchers") == [FACT]


def test_a_deleted_worktree_does_not_belong_to_another_repository_around_it(home, local):
    repository(home.root, "https://example.com/ann/dotfiles")
    codex_session(home, home.codex / "worktrees" / "1a2b" / "shop", SHOP, FACT)
    local.leader.catch_up()
    assert found(move_to(local, home.root), "vouchers") == []
    assert found(move_to(local, repository(home.root / "shop", SHOP)), "vouchers") == [FACT]
