"""Listing, merging and splitting projects, and restoring the memory files that a rename strands."""

import shutil
from pathlib import Path

import pytest

from indexer.claude_memory.locations import default_folder
from logs.errors import BadInput
from logs.settings import PROJECT_FILE
from recall.service.listings import list_notes, list_projects
from recall.service.projects import merging, restoring
from recall.service.projects.listing import get_projects
from recall.service.projects.merging import merge_projects, split_folder
from recall.service.projects.restoring import restore_stranded
from recall.service.search import search
from recall.service.search_arguments import SearchArguments
from tests.support.repositories import SHOP, SteppedClient, found, move_to, repository


@pytest.fixture(autouse=True)
def stepped(local, monkeypatch):
    for module in (merging, restoring):
        monkeypatch.setattr(module, "leader_present", SteppedClient(local))


def with_note(home, local, name, remote=None, **arguments):
    move_to(local, folder := repository(home.root / name, remote)).save(f"Vouchers in {name}", **arguments)
    return str(folder)


def test_a_merge_keeps_two_topics_of_one_name_and_a_split_undoes_it(home, local):
    old, new = (with_note(home, local, name, topic="vouchers") for name in ("old", "new"))
    merged = merge_projects(local.caller, [old], new)
    assert (merged.merged, merged.topics_in_several, merged.project.notes) == ([old], ["vouchers"], 2)
    assert merge_projects(local.caller, [old], new).merged == []
    assert found(local, "vouchers", topic="vouchers") == ["Vouchers in new", "Vouchers in old"]
    local.save("Vouchers, replaced", topic="vouchers", expected_version=1)
    assert found(local, "vouchers") == ["Vouchers in old", "Vouchers, replaced"]
    assert list_projects(move_to(local, home.project).caller) == [new]
    split_folder(local.caller, "old")
    assert found(local, "vouchers", project=old) == ["Vouchers in old"]
    with pytest.raises(BadInput, match="of its own already"):
        split_folder(local.caller, old)


def test_a_split_holds_against_the_remote_and_keeps_the_rest_together(home, local):
    alone, fork, main = (with_note(home, local, *given) for given in [("alone",), ("fork", SHOP), ("main", SHOP)])
    merge_projects(local.caller, [alone], fork)
    split_folder(local.caller, fork)
    move_to(local, fork).save("Vouchers again")
    local.leader.catch_up()
    assert found(local, "vouchers") == ["Vouchers again", "Vouchers in fork"]
    assert found(move_to(local, main), "vouchers") == ["Vouchers in alone", "Vouchers in main"]
    merge_projects(local.caller, [fork], main)
    assert len(list_notes(local.caller, None, 10)) == 4


def test_a_merge_shows_nothing_that_an_opt_out_or_confine_hides(home, local):
    old, new = (with_note(home, local, name) for name in ("old", "new"))
    merge_projects(local.caller, [old], new)
    home.configure("confine = true")
    assert found(move_to(local, new, is_agent=True), "vouchers") == ["Vouchers in new"]
    merge_projects(move_to(local, new).caller, [old], new, for_confined=True)
    assert len(found(move_to(local, new, is_agent=True), "vouchers")) == 2
    assert found(move_to(local, old, is_agent=True), "vouchers") == ["Vouchers in old"]
    Path(old, PROJECT_FILE).write_text('{"record": false}')
    home.transcript(cwd=old).prompt("Vouchers are secret")
    local.leader.catch_up()
    assert found(move_to(local, new), "vouchers") == ["Vouchers in new"] and len(home.contents()) == 2
    with pytest.raises(BadInput, match="is not recorded"):
        merge_projects(local.caller, [old], new)


def test_a_folder_can_be_split_off_while_it_is_left_out(home, local):
    old, new = (with_note(home, local, name) for name in ("old", "new"))
    merge_projects(local.caller, [old], new)
    (opt_out := Path(old, PROJECT_FILE)).write_text('{"record": false}')
    split_folder(move_to(local, new).caller, old)
    opt_out.unlink()
    assert found(move_to(local, new), "vouchers") == ["Vouchers in new"]


def test_a_merge_outlasts_forgetting_the_new_folders_only_note(home, local):
    old, new = (with_note(home, local, name) for name in ("old", "new"))
    merge_projects(local.caller, [old], new)
    local.forget(matching="in new")
    assert found(local, "vouchers") == ["Vouchers in old"]


def test_a_name_stands_for_its_project_and_a_wrong_one_gets_the_choices(home, local):
    api, other_api, shop = (with_note(home, local, *given) for given in [("a/api",), ("b/api",), ("x", SHOP)])
    assert found(local, "vouchers", project="b/api") == ["Vouchers in b/api"]
    assert found(local, "vouchers", project="shop") == ["Vouchers in x"]
    for name, choices in (("api", [api, other_api]), ("apy", [api, other_api, shop])):
        for use in (lambda n: list_notes(local.caller, n, 1), lambda n: merge_projects(local.caller, [n], shop)):
            with pytest.raises(BadInput) as error:
                use(name)
            assert all(choice in str(error.value) for choice in choices)
    nowhere = str(home.root / "nowhere")
    assert shop in search(local.caller, SearchArguments("x", project=nowhere)).warnings[-1]
    assert list_notes(local.caller, nowhere, 1) == [] and shop in local.caller.why_unknown(nowhere)
    with pytest.raises(BadInput, match="into itself"):
        merge_projects(local.caller, [shop], shop)


def test_merges_are_suggested_for_folders_that_are_gone(home, local):
    shop = Path(with_note(home, local, "code/shop", SHOP))
    shutil.rmtree(with_note(home, local, "rival/shop", "git@example.com:rival/shop"))
    (shop / "src").mkdir()
    for gone in ("code/shop-refunds", "trees/worktrees/shop/brave-owl", "backup/shop", "code/shopping", "docs"):
        home.transcript(cwd=home.root / gone).prompt("Hello")
    talk = home.transcript(cwd=home.root / "first name")
    for name in ("src/cart.py", "src/tax.py"):
        talk.edit(name, "a", "b")
        (shop / name).touch()
    local.leader.catch_up()
    suggested = get_projects(move_to(local, shop).caller).suggested_merges
    assert {merge.new for merge in suggested} == {str(shop)}
    olds = [merge.old for merge in suggested]
    names = {Path(old).relative_to(home.root).as_posix() for old in olds}
    assert names == {"code/shop-refunds", "trees/worktrees/shop/brave-owl", "backup/shop", "first name"}
    assert len(merge_projects(local.caller, olds, str(shop)).project.folders) == 5
    assert get_projects(local.caller).suggested_merges == []


@pytest.mark.parametrize("gone", [".codex/worktrees/1a2b/shop", "workspaces/shop"])
def test_a_plain_folder_is_not_suggested_for_the_worktrees_below_it(home, local, gone):
    (folder := home.root / "dev").mkdir()
    for cwd in (folder, folder / gone):
        home.transcript(cwd=cwd).prompt("Hello")
    local.leader.catch_up()
    overview = get_projects(move_to(local, folder).caller)
    assert (len(overview.projects), overview.suggested_merges) == (2, [])


def test_a_search_in_a_folder_without_history_names_the_merge_that_seems_due(home, local):
    home.transcript(cwd=(old := home.root / "code" / "shop")).prompt("Vouchers expire")
    local.leader.catch_up()
    move_to(local, new := repository(home.root / "code" / "market"))
    assert "projects merge" in search(local.caller, SearchArguments("vouchers")).warnings[-1]
    merge_projects(local.caller, [str(old)], str(new))
    assert found(local, "vouchers") == ["Vouchers expire"]


@pytest.mark.parametrize("written_since", ["", "# Facts\n- pears\n- plums\n"])
def test_stranded_memory_files_are_restored_without_loss_or_what_was_forgotten(home, local, written_since):
    old, new = repository(home.root / "shop", SHOP), repository(home.root / "market", SHOP)
    before, after = (Path(default_folder(str(home.claude / "projects"), str(path))) for path in (old, new))
    before.mkdir(parents=True)
    (before / "MEMORY.md").write_text(index := "# Facts\n- apples\n- pears\n- quinces\n")
    (before / "tax.md").write_text(topic := "---\ndescription: Tax\n---\nTax is rounded down.\n")
    local.leader.catch_up()
    local.forget(matching="quinces")
    assert get_projects(move_to(local, new).caller).stranded_memory == []
    shutil.rmtree(old)
    if written_since:
        after.mkdir(parents=True)
        (after / "MEMORY.md").write_text(written_since)
    (listed,) = get_projects(local.caller).stranded_memory
    assert listed.files == ["MEMORY.md", "tax.md"] and listed.new_folder == str(after)
    assert restore_stranded(local.caller, None, dry_run=True).restored == [listed] and not (after / "tax.md").exists()
    restore_stranded(local.caller, None)
    assert (after / "MEMORY.md").read_text() == (written_since + "- apples\n- quinces\n" if written_since else index)
    assert (after / "tax.md").read_text() == topic and (before / "MEMORY.md.restored").read_text() == index
    local.leader.catch_up()
    assert get_projects(local.caller).stranded_memory == []
    assert found(local, "apples quinces") == ["- apples"]


def test_a_long_path_has_the_folder_name_that_claude_code_gives_it():
    # Java's hash of this path is -1,924,122,513.
    assert Path(default_folder("root", "/" + "a" * 300)).parent.name == "-" + "a" * 199 + "-vtkmfl"
