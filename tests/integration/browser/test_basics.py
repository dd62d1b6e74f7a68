"""The viewer in headless Chromium."""

import signal

import pytest
from playwright.sync_api import expect

from tests.support.viewer import ACTIVE_TEXT, start_viewer

pytestmark = pytest.mark.external


def test_search_as_you_type_to_a_conversation_by_keyboard(home, page):
    talk = home.transcript().prompt("Start here")
    for number in range(60):
        talk.reply("The zeppelin is moored" if number == 30 else f"Step {number}")
    home.transcript().prompt("Is a zeppelin worth all the trouble that it brings with it")
    home.run("index")
    viewer = start_viewer(home)
    page.goto(viewer.url)
    expect(page.get_by_role("searchbox")).to_be_focused()
    page.keyboard.type("zepp")
    expect(page.locator("#results mark")).to_have_text(["zeppelin"] * 2)
    page.get_by_label("Kind").select_option("reply")
    expect(page.get_by_role("status")).to_have_text("1 match")
    assert page.url == f"{viewer.origin}/?q=zepp&kind=reply"

    page.reload()
    expect(page.get_by_label("Kind")).to_have_value("reply")
    for key in ("/", "ArrowDown", "Enter"):
        page.keyboard.press(key)
    expect(page.locator(".hit mark")).to_be_in_viewport()
    expect(page.get_by_role("heading", name="Start here")).not_to_be_in_viewport()
    expect(copy := page.get_by_role("button", name="Copy")).to_be_in_viewport()
    copy.click()
    assert page.evaluate("navigator.clipboard.readText()").endswith(f"claude --resume {talk.session_id}")
    page.go_back()
    expect(page.get_by_role("searchbox")).to_have_value("zepp")
    expect(page.locator("#results mark")).to_have_count(1)


def test_a_note_is_added_corrected_and_forgotten(home, page):
    page.goto(start_viewer(home).url)
    page.get_by_role("link", name="Notes").click()
    page.get_by_role("link", name="Add a note").click()
    page.get_by_label("Text").fill("Deploy on **Monday**")
    page.get_by_role("button", name="Save note").click()
    expect(page.locator("article strong")).to_have_text("Monday")
    page.get_by_role("link", name="Correct").click()
    expect(page.get_by_label("Text")).to_have_value("Deploy on **Monday**")
    page.wait_for_load_state()
    page.get_by_label("Text").fill("Deploy on Friday")
    page.keyboard.press("Control+Enter")
    expect(page.locator(".timeline")).to_contain_text("Monday")

    page.get_by_role("link", name="Forget").click()
    page.get_by_role("link", name="Keep").click()
    expect(page.get_by_role("heading", name="Deploy on Friday")).to_be_visible()
    page.get_by_role("link", name="Forget").click()
    page.get_by_role("button", name="for good").click()
    expect(page.get_by_role("link", name="Back to search")).to_be_visible()
    assert home.search("Friday") == []


def test_remembered_text_stays_text_and_fits_a_phone(home, page):
    text = f"{ACTIVE_TEXT}\n\n{'wide' * 80}\n\n{'| a ' * 40}|\n{'|--:' * 40}|"
    line = ACTIVE_TEXT.partition("\n")[0]
    talk = home.transcript(home.root / "<img src=pixel>", gitBranch=line)
    talk.prompt(text).title(line).reply(text).bash(text, text, failed=True).edit('"><img src=pixel>', "a", text)
    note = home.json("add", text, "--subject", line, "--topic", line, "-k", line)["id"]
    home.run("index")
    viewer, requested = start_viewer(home), set()
    page.on("request", lambda request: request.is_navigation_request() or requested.add(request.url))
    page.set_viewport_size({"width": 340, "height": 700})
    page.goto(viewer.url)
    about_note = [f"/memories/{note}", f"/correct/{note}", f"/forget?id={note}", "/notes"]
    session = f"/sessions/{talk.session_id}"
    about_session = [session, f"{session}?view=outline", "/sessions", "/files", "/files?file=%22><img+src=pixel>"]
    for path in ("/", "/?q=gadget+script", *about_session, *about_note, "/health"):
        page.goto(viewer.origin + path)
        assert "<img src=" in page.locator("main").text_content()
        assert page.locator("main :is(script, img, style, iframe, [onload], [onclick], [onerror])").count() == 0
        assert page.locator("main a:not([href^='/']), main a[href='/pixel']").count() == 0
        assert page.title().endswith("local-recall")
        assert page.evaluate("document.documentElement.scrollWidth") <= 340, path
    assert all(url.startswith((f"{viewer.origin}/static/", f"{viewer.origin}/health")) for url in requested)
    page.goto(f"{viewer.origin}/correct/{note}")
    expect(page.get_by_label("Text")).to_have_value(text)


def test_colours_follow_the_system(home, page):
    page.goto(start_viewer(home).url)
    red = "name => parseInt(getComputedStyle(document.body)[name].slice(4))"
    assert page.evaluate(red, "color") < 64 and page.evaluate(red, "backgroundColor") > 192
    page.emulate_media(color_scheme="dark")
    assert page.evaluate(red, "color") > 192 and page.evaluate(red, "backgroundColor") < 64


def test_health_follows_a_takeover_and_notices_that_the_viewer_stopped(home, page):
    viewer = start_viewer(home)
    page.goto(viewer.origin + viewer.signed("/health"))
    expect(page.locator("#leader")).to_contain_text("Nobody")
    window = home.window()
    first = home.signal_leader(signal.SIGTERM)
    second = home.await_leader(other_than=first)
    expect(page.locator("#leader")).to_contain_text(f"PID {second.pid}, for window {window.pid}")
    expect(page.locator("#windows")).to_contain_text(f"PID {window.pid}")
    expect(page.locator("#takeovers li")).to_contain_text([f"PID {second.pid} ", f"PID {first.pid} "])
    viewer.process.kill()
    expect(page.get_by_role("alert")).to_contain_text("does not answer")


def test_an_answer_leads_from_a_withdrawn_decision_to_the_later_one(home, page):
    talk = home.transcript().prompt("pick a store for the carts").reply("We keep the cart sessions\n  in Redis.")
    talk.prompt("Scrap that. Postgres is enough.")
    home.run("index")
    page.goto(start_viewer(home).url)
    page.get_by_role("link", name="Ask", exact=True).click()
    page.get_by_role("searchbox").fill("where do we keep the cart sessions?")
    page.keyboard.press("Enter")
    assert page.locator("blockquote").first.inner_text() == "We keep the cart sessions\n  in Redis."
    page.locator("li", has_text="in Redis.").get_by_role("link", name="May be outdated").click()
    expect(page.locator(":target blockquote")).to_have_text("Scrap that. Postgres is enough.")
    page.locator(":target .row-link").click()
    expect(page.locator(".hit")).to_contain_text("Postgres is enough")
