"""Searching, lists and health: nothing is left out unsaid, and nothing on the page is stale."""

import shlex
import signal
from datetime import UTC, datetime

import psutil
import pytest
from playwright.sync_api import expect

from tests.integration.browser.test_reading import open_viewer
from tests.support.home import wait_until
from tests.support.memory_sessions import MemoryFile
from tests.support.viewer import start_viewer

pytestmark = pytest.mark.external


def sessions_of_every_page(page):
    sessions = []
    while True:
        links = page.locator(".row-link").evaluate_all("links => links.map(link => link.pathname)")
        sessions += [link.split("/")[2] for link in links]
        if not (further := page.get_by_role("link", name="Next", exact=True)).count():
            return sessions
        with page.expect_navigation():
            further.click()


@pytest.mark.parametrize("query", ['"rotate the keys"', "rotate+the+keys"])
def test_a_phrase_is_reachable_in_every_session_that_has_it(home, page, query):
    talks = [home.transcript().prompt("Please rotate the keys").session_id for _ in range(170)]
    open_viewer(home, page, f"/?q={query}")
    assert sorted(sessions_of_every_page(page)) == sorted(talks)


def test_dates_without_words_list_each_session_once_and_lead_to_all_of_its_messages(home, page):
    day = datetime(2025, 3, 14, 9, tzinfo=UTC)
    quiet = [home.transcript(began=day).prompt("The same question").session_id for _ in range(20)]
    busy = home.transcript(began=day.replace(hour=15))
    for number in range(160):
        busy.reply(f"Step {number % 2}")
    home.transcript().prompt("On another day")
    viewer = open_viewer(home, page, path := "/?since=2025-03-14&until=2025-03-14")
    listed = sessions_of_every_page(page)
    assert listed[0] == busy.session_id and sorted(listed[1:]) == sorted(quiet)
    page.goto(viewer.origin + path)
    with page.expect_navigation():
        page.get_by_role("link", name="All 160 in this session").click()
    assert sessions_of_every_page(page) == [busy.session_id] * 160


def test_keys_pressed_before_the_results_arrive_open_the_new_hit(home, page):
    home.transcript().prompt("About walnuts")
    wanted = home.transcript().prompt("About zeppelins")
    open_viewer(home, page, "/?q=walnuts")
    held = []
    page.route("**/?q=zeppelins", lambda route: held.append(route))  # noqa: PLW0108
    page.get_by_role("searchbox").fill("zeppelins")
    for key in ("ArrowDown", "Enter"):
        page.keyboard.press(key)
    wait_until(lambda: page.title() and held)
    expect(page.locator(".row-link")).to_have_text("About walnuts")
    held[0].continue_()
    page.wait_for_url(f"**/sessions/{wanted.session_id}?*")


def test_projects_of_one_name_are_told_apart(home, page):
    for folder in ("work/api", "play/api", "work/site"):
        home.transcript(home.root / folder).prompt(f"A walnut in {len(folder)}")
    viewer = open_viewer(home, page, "/")
    for path in ("/sessions", "/?q=walnut", "/health"):
        page.goto(viewer.origin + path)
        assert sorted(page.locator("main span[title]").all_text_contents()) == ["play/api", "site", "work/api"]


def test_a_page_past_the_end_of_a_list_says_so(home, page):
    home.transcript().prompt("A walnut")
    viewer = open_viewer(home, page, "/")
    for path in ("/notes?", "/lost?", "/?q=walnut&", "/sessions?"):
        page.goto(f"{viewer.origin}{path}page=99")
        expect(page.locator(".empty h2")).to_have_text("There is no page 99")
    page.get_by_role("link", name="first page").click()
    expect(page.locator(".row-link")).to_have_text("A walnut")


def test_the_restore_command_works_when_the_project_folder_is_gone(home, page):
    file = MemoryFile(home)
    file.put("- Use pnpm\n")
    writer, overwriter = file.session("writer"), file.session("overwriter")
    writer.write("- Use pnpm\n- Ana reviews billing\n")
    overwriter.write("- Use pnpm\n- Bo is on call\n")
    open_viewer(home, page, "/lost")
    home.project.rmdir()
    program, *arguments = shlex.split(page.locator(".command code").text_content())
    assert program == "local-recall"
    assert "Restored 1 entry" in home.run(*arguments, cwd=home.root).stdout


def test_health_goes_on_while_a_pid_is_selected_and_gives_a_repair_that_works(home, page):
    window, viewer = home.window(), start_viewer(home)
    leader = home.await_leader()
    page.goto(viewer.origin + viewer.signed("/health"))
    page.evaluate("""pid => {
        const text = document.querySelector("#leader p:not(.figure)").firstChild, at = text.data.indexOf(pid);
        getSelection().setBaseAndExtent(text, at, text, at + pid.length);
    }""", str(leader.pid))  # fmt: skip
    psutil.Process(window.pid).suspend()
    home.signal_leader(signal.SIGSTOP)
    expect(page.locator("#leader")).to_contain_text("Stalled")
    assert page.evaluate("getSelection().toString()") == str(leader.pid)
    expect(page.locator("#problems")).to_contain_text(f"kill -CONT {leader.pid}")
    expect(page.locator("#problems")).to_contain_text(f"its window, PID {window.pid}, is stopped too")
    home.signal_leader(signal.SIGCONT)
    expect(page.locator("#problems")).to_contain_text("No problems")
