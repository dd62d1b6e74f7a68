"""A session reads as it was written, and every part of it can be reached."""

import re
import subprocess

import pytest
from playwright.sync_api import expect

from tests.support.home import wait_until
from tests.support.viewer import start_viewer

pytestmark = pytest.mark.external
on_desktop_and_phone = pytest.mark.parametrize("width", [1280, 360])
CODE = "".join(f"    if step_{n}:\n        total = add(total, {n})\n\n" for n in range(400))


def open_viewer(home, page, path, width=1280):
    home.run("index")
    viewer = start_viewer(home)
    page.set_viewport_size({"width": width, "height": 700})
    page.goto(viewer.origin + viewer.signed(path))
    return viewer


def texts_of_every_page(page, selector):
    texts = page.locator(selector).all_text_contents()
    while (later := page.get_by_role("link", name="Later", exact=True)).count():
        with page.expect_navigation():
            later.click()
        texts += page.locator(selector).all_text_contents()
    return texts


def test_prompts_are_shown_as_typed_and_a_reply_can_be(home, page):
    typed = "\n  rm build/*.o dist/*.o\nsee __init__.py &amp; C:\\_x\n\n- old\n+ new\n# `a` **b**\n\tend  "
    reply = "| Flag | Does |\n|---|---|\n| `a|b` | **either** |"
    talk = home.transcript().prompt(typed).reply(reply)
    viewer = open_viewer(home, page, f"/sessions/{talk.session_id}")
    assert page.locator(".prompt pre").inner_text() == typed
    expect(page.locator(".reply td")).to_have_text(["a|b", "either"])
    page.get_by_role("link", name="Source").click()
    assert page.locator(".reply pre").inner_text() == reply
    page.get_by_role("link", name="Formatted").click()
    expect(page.locator(".reply strong")).to_have_text("either")
    page.goto(f"{viewer.origin}/?q=build")
    expect(page.locator(".passage")).to_contain_text("# `a` **b**")


def test_long_code_reads_back_exactly_and_once_wherever_pages_end(home, page):
    talk = home.transcript()
    for number in range(5):
        talk.reply(f"Part {number}:\n\n```\n{CODE}```\n\nThat is **all**.")
    open_viewer(home, page, f"/sessions/{talk.session_id}")
    assert texts_of_every_page(page, "pre code, strong") == [CODE, "all"] * 5


def test_a_message_longer_than_a_page_says_so_and_reads_back_exactly(home, page):
    text = f"```\n{CODE * 9}```\n"
    talk = home.transcript().reply(text)
    open_viewer(home, page, f"/sessions/{talk.session_id}")
    expect(page.locator(".gap")).to_have_text("This message goes on in the next page.")
    assert "".join(texts_of_every_page(page, ".prose")) == text
    expect(page.locator(".gap")).to_have_text("This message begins on an earlier page.")


def test_a_forgotten_part_of_a_message_is_stated(home, page):
    talk = home.transcript().reply(f"```\n{CODE}```\nThe end")
    home.run("index")
    for text in ("step_0:", "step_200:", "The end"):
        home.run("forget", "--matching", text, "--yes")
    open_viewer(home, page, f"/sessions/{talk.session_id}")
    expect(page.locator(".message")).to_have_count(1)
    expect(page.locator(".gap")).to_have_text(["1 part of this message was forgotten here."] * 3)


@on_desktop_and_phone
@pytest.mark.parametrize(
    ("kind", "text"),
    [
        ("reply", f"```python\n{CODE}{' ' * 300}zeppelin(moored)\n{CODE}```"),
        ("reply", f"{'Plain words. ' * 900}A zeppelin. {'Plain words. ' * 900}"),
        ("prompt", f"{CODE}zeppelin\n{CODE}"),
    ],
    ids=["code", "paragraph", "prompt"],
)
def test_a_hit_opens_at_the_match_with_the_resume_command_in_sight(home, page, kind, text, width):
    getattr(home.transcript(), kind)(text)
    open_viewer(home, page, "/?q=zeppelin", width)
    page.locator(".row-link").click()
    expect(page.locator(".hit mark")).to_be_in_viewport()
    expect(page.get_by_role("button", name="Copy")).to_be_in_viewport()
    assert page.evaluate("document.documentElement.scrollWidth") <= width


@on_desktop_and_phone
def test_start_and_end_are_one_click_away_and_every_changed_file_is_listed(home, page, width):
    talk = home.transcript().prompt("The opening").title("Long")
    for number in range(150):
        talk.reply("A zeppelin" if number == 70 else f"Step {number} " + "plain words " * 50)
        talk.edit(f"src/file{number % 45}.py", "a", "b")
    talk.reply("The closing")
    open_viewer(home, page, "/?q=zeppelin", width)
    page.locator(".row-link").click()
    page.get_by_role("link", name="End", exact=True).click()
    expect(page.get_by_text("The closing")).to_be_in_viewport()
    page.get_by_role("link", name="Start", exact=True).click()
    expect(page.locator(".dialogue").get_by_text("The opening")).to_be_in_viewport()
    page.get_by_text("45 changed files").click()
    expect(page.locator(".files a")).to_have_count(45)


def test_the_resume_command_works_when_the_folder_is_gone(home, page):
    talk = home.transcript(home.root / "it's gone").prompt("Hello")
    open_viewer(home, page, f"/sessions/{talk.session_id}")
    expect(page.get_by_text("folder is gone")).to_be_visible()
    command = re.sub("claude --resume .*", "pwd", page.locator(".command code").text_content())
    assert subprocess.check_output(["sh", "-c", command], text=True).strip() == str(home.root / "it's gone")


def test_forget_takes_the_parts_of_a_message_that_are_on_other_pages(home, page):
    talk = home.transcript().prompt("Kept").reply(CODE * 9)
    open_viewer(home, page, f"/sessions/{talk.session_id}")
    page.get_by_role("link", name="Forget this reply").click()
    page.get_by_role("button", name="for good").click()
    wait_until(lambda: page.title() and home.contents() == ["Kept"])
