"""The rules and projects pages in headless Chromium, at the width of a desktop and of a phone."""

from pathlib import Path

import pytest
from playwright.sync_api import expect

from indexer.claude_memory.locations import default_folder
from tests.support.repositories import SHOP, repository
from tests.support.viewer import start_viewer

pytestmark = [pytest.mark.external, pytest.mark.parametrize("width", [1280, 340])]

MARKUP = "<img src=pixel> & co"


def assert_fits_and_stays_text(page, width):
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert page.locator("main img").count() == 0
    expect(page.get_by_role("link", name="Health")).to_be_in_viewport(ratio=0.99)


def test_proposals_are_pinned_and_dismissed_and_rules_added_and_unpinned(home, page, width):
    for _ in range(2):
        home.transcript().prompt("Always use pnpm, not npm.").prompt(f"Never write {MARKUP} in a {'long' * 20} page.")
    home.run("index")
    page.set_viewport_size({"width": width, "height": 700})
    page.goto(start_viewer(home).url)
    page.get_by_role("link", name="Rules").click()
    expect(page.locator("#proposed q")).to_have_count(4)
    assert_fits_and_stays_text(page, width)

    proposal = page.locator(".proposal", has_text="pnpm")
    proposal.get_by_role("textbox").fill(f"Use pnpm {MARKUP}")
    proposal.get_by_label("For all my projects").check()
    proposal.get_by_role("button", name="Pin").click()
    expect(page.locator("#pinned")).to_contain_text(f"Use pnpm {MARKUP}")
    expect(page.locator("#pinned")).to_contain_text("all your projects")
    assert_fits_and_stays_text(page, width)
    page.locator("#proposed .timeline a").first.click()
    expect(page.locator(".hit")).to_contain_text("Never write")
    page.go_back()
    page.get_by_role("button", name="Dismiss").click()
    expect(page.get_by_role("status")).to_contain_text("Dismissed")
    expect(page.locator("#proposed")).to_have_count(0)

    page.get_by_role("link", name="a saved note").click()
    page.get_by_role("link", name="Correct").click()
    page.get_by_label("Text").fill("Use pnpm 9")
    page.get_by_role("button", name="Save new version").click()
    expect(page.locator(".badge", has_text="pinned")).to_be_visible()
    page.get_by_role("link", name="Rules").click()
    page.get_by_role("link", name="Add a rule").click()
    page.get_by_label("Text").fill("Deploy on Fridays")
    page.get_by_role("button", name="Save note").click()
    expect(page.get_by_role("button", name="Unpin")).to_be_visible()
    assert_fits_and_stays_text(page, width)
    page.get_by_role("button", name="Unpin").click()
    expect(page.get_by_role("status")).to_contain_text("Unpinned")
    assert [(rule["content"], rule["applies_to"]) for rule in home.json("rules")["rules"]] == [("Use pnpm 9", "user")]


def test_a_suggested_merge_is_made_and_undone_and_stranded_memory_restored(home, page, width):
    shop, old = repository(home.root / "code" / "shop", SHOP), home.root / MARKUP / "shop"
    for folder in (shop, old):
        home.transcript(cwd=folder).prompt("Vouchers expire")
    before, after = (Path(default_folder(str(home.claude / "projects"), str(path))) for path in (old, shop))
    before.mkdir()
    (before / "MEMORY.md").write_text("- apples\n")
    home.run("index")
    page.set_viewport_size({"width": width, "height": 700})
    page.goto(start_viewer(home).url)
    page.get_by_role("link", name="Projects").click()
    expect(page.locator("#suggested")).to_contain_text(MARKUP)
    assert_fits_and_stays_text(page, width)

    page.locator("#suggested").get_by_role("button", name="Merge").click()
    expect(page.locator("#projects > li")).to_have_count(1)
    assert_fits_and_stays_text(page, width)
    page.get_by_role("button", name="Restore").click()
    expect(page.get_by_role("status")).to_contain_text("Restored")
    assert (after / "MEMORY.md").read_text() == "- apples\n"
    page.locator(".folder", has_text="gone").get_by_role("button", name="Split off").click()
    expect(page.locator("#projects > li")).to_have_count(2)

    page.get_by_label("History of").select_option(str(old))
    page.get_by_label("Into").select_option(str(shop))
    page.locator(".merge").get_by_role("button").click()
    expect(page.get_by_role("status")).to_contain_text("Merged")
    assert len(home.search("vouchers", cwd=shop)) == 2
