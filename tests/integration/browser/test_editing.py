"""Typed text is never lost, and a memory's page reaches everything about it."""

import re

import pytest
from playwright.sync_api import expect

from tests.integration.browser.test_reading import open_viewer
from tests.support.memory_sessions import MemoryFile
from tests.support.viewer import Viewer

pytestmark = pytest.mark.external
TYPED = "  My <long> thought\n\nwith **care**"


def save(page):
    page.get_by_role("button", name="Save").click()


def test_text_for_a_note_that_was_forgotten_meanwhile_becomes_a_new_note(home, page):
    (other := home.root / "billing").mkdir()
    note = home.json("add", "Old text", "-k", "ops", cwd=other)["id"]
    open_viewer(home, page, f"/correct/{note}")
    page.get_by_role("textbox", name="Text").fill(TYPED)
    home.run("forget", note, "--yes", cwd=other)
    save(page)
    expect(page.get_by_role("alert")).to_contain_text("was forgotten")
    expect(page.get_by_role("textbox", name="Text")).to_have_value(TYPED)
    page.reload()
    expect(page.get_by_role("textbox", name="Text")).to_have_value(TYPED)
    save(page)
    expect(page.get_by_role("status")).to_have_text("Saved.")
    [saved] = home.search("thought", cwd=other)
    assert (saved["content"], saved["keywords"]) == (TYPED, ["ops"])


def test_text_outlasts_a_restart_of_the_viewer_and_is_not_kept_once_saved(home, page):
    viewer = open_viewer(home, page, "/notes/new")
    page.get_by_role("textbox", name="Text").fill(TYPED)
    viewer.process.kill()
    viewer.process.wait()
    save(page)
    expect(page.get_by_role("alert")).to_contain_text("does not answer")
    restarted = Viewer(home.start("ui", "--no-open", "--port", viewer.port))
    save(page)
    expect(page.get_by_role("alert")).to_contain_text("was restarted")
    page.context.new_page().goto(restarted.url)
    save(page)
    expect(page.get_by_role("status")).to_have_text("Saved.")
    assert [note["content"] for note in home.search("thought")] == [TYPED]
    assert page.evaluate("sessionStorage.length") == 0


def test_a_conflict_shows_and_keeps_the_others_fields_even_after_a_reload(home, page):
    window = home.window()
    note = window.save("Port 80", subject="Ports", keywords=["net", "old"], wait=True)["id"]
    open_viewer(home, page, f"/correct/{note}")
    page.get_by_role("textbox", name="Text").fill("Port 8080")
    page.get_by_label("Keywords").fill("net, mine")
    theirs = {"subject": "Open ports", "keywords": ["net", "old", "tls"], "applies_to": "area:edge"}
    window.save("Port 443", supersedes=note, wait=True, **theirs)
    page.reload()
    expect(page.get_by_role("textbox", name="Text")).to_have_value("Port 8080")
    save(page)
    expect(page.locator("article")).to_contain_text(re.compile("Open ports.*tls.*area:edge.*Port 443", re.DOTALL))
    save(page)
    expect(page.get_by_role("status")).to_have_text("Saved.")
    [saved] = window.search("port")
    assert [saved[name] for name in ("content", *theirs)] == [
        "Port 8080",
        "Open ports",
        ["net", "tls", "mine"],
        "area:edge",
    ]


def test_cancel_discards_the_draft(home, page):
    open_viewer(home, page, "/notes/new")
    page.get_by_role("textbox", name="Text").fill(TYPED)
    page.get_by_role("link", name="Cancel").click()
    page.get_by_role("link", name="Add a note").click()
    page.wait_for_load_state()
    expect(page.get_by_role("textbox", name="Text")).to_have_value("")


def test_correcting_a_memory_file_line_corrects_its_title(home, page):
    MemoryFile(home).session("writer").write("- Deploy on Monday\n")
    open_viewer(home, page, "/notes")
    page.locator(".row-link").click()
    page.get_by_role("link", name="Correct").click()
    page.wait_for_load_state()
    page.get_by_role("textbox", name="Text").fill("Deploy on Friday")
    save(page)
    expect(page.get_by_role("heading", level=1)).to_have_text("Deploy on Friday")


def test_a_long_topic_is_read_and_corrected_whole_and_its_history_goes_on(home, page):
    window = home.window()
    facts = [f"fact{number} " + "padding " * 150 + f"end{number}" for number in range(60)]
    ids = [window.save(fact, subject="Facts", topic="facts", wait=True)["id"] for fact in facts]
    viewer = open_viewer(home, page, "/?kind=note")
    expect(page.get_by_role("status")).to_have_text("1 match")
    page.goto(f"{viewer.origin}/?q=fact3")
    page.locator(".row-link").click()
    expect(page.locator("article mark", has_text=re.compile("^fact3$"))).to_be_in_viewport()
    text = page.locator("article").text_content()
    assert all(f" UTC] {fact}" in text for fact in facts)
    expect(page.locator(".timeline > li")).to_have_count(50)
    page.get_by_role("link", name="Older").click()
    expect(page.locator(".timeline > li")).to_have_count(9)
    page.get_by_role("link", name="more characters").last.click()
    expect(page.locator("article")).to_have_text(facts[0])

    page.goto(f"{viewer.origin}/correct/{ids[-1]}")
    typed = page.get_by_role("textbox", name="Text").input_value()
    assert all(fact in typed for fact in facts)
    home.run("forget", "--matching", "fact17 ", "--yes")
    save(page)
    expect(page.get_by_role("alert")).to_contain_text("was changed")


def test_a_topic_longer_than_a_page_can_be_continued(home, page):
    window = home.window()
    for letter in "abcde":
        last = window.save(f"{letter} {'x ' * 450_000}", subject="Big", topic="big", wait=True)["id"]
    open_viewer(home, page, f"/memories/{last}")
    text = page.locator("article pre").text_content()
    with page.expect_navigation():
        page.get_by_role("link", name="Continue the text").click()
    text += page.locator("article pre").text_content()
    assert re.findall(r"UTC\] (\w)", text) == list("edcba") and text.count("x") == 5 * 450_000
    expect(page.get_by_role("link", name="Continue the text")).to_have_count(0)
