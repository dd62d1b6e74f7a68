"""The sessions by day, a session's outline, and a file's history."""

from datetime import datetime, timedelta

import pytest
from playwright.sync_api import expect

from tests.integration.browser.test_reading import on_desktop_and_phone, open_viewer

pytestmark = pytest.mark.external


def fits(page, width):
    return page.evaluate("document.documentElement.scrollWidth") <= width


@on_desktop_and_phone
def test_from_a_day_to_a_session_its_file_and_the_edit(home, page, width):
    noon = datetime(2026, 3, 2, 12).astimezone()
    talk = home.transcript(began=noon).prompt("Retry the payment call").edit("src/pay.py", "a", "retry(3)")
    talk.reply(f"It retries in `{'very_long_name_' * 8}`. The docs are not updated yet.")
    home.transcript(began=noon + timedelta(hours=1)).prompt("Rotate the signing keys")
    later = home.transcript(began=noon + timedelta(days=2)).prompt("Log each failed payment")
    later.edit("src/pay.py", "b", "c").reply("Failures are logged.")
    open_viewer(home, page, "/sessions", width)
    expect(page.locator(".day h2")).to_have_text(["Wednesday, 4 March 2026", "Monday, 2 March 2026"])
    expect(page.locator(".day").last.locator(".row-link")).to_have_text(
        ["Rotate the signing keys", "Retry the payment call"]
    )
    assert fits(page, width)

    page.get_by_label("About").fill("retry")
    expect(page.locator(".row-link")).to_have_text(["Retry the payment call"])
    expect(page.locator("dt.open + dd")).to_have_text("The docs are not updated yet.")
    page.locator(".row-link").click()
    page.get_by_role("link", name="Outline").click()
    page.get_by_role("link", name="src/pay.py").click()
    expect(page.locator(".history dd")).to_contain_text(["Log each", "are logged", "Retry the", "It retries"])
    assert fits(page, width)
    page.get_by_role("link", name="1 edit").last.click()
    expect(page.locator(".hit")).to_contain_text("retry(3)")
    expect(page.locator(".hit")).to_be_in_viewport()


def test_a_bad_date_and_an_unknown_file_are_explained_beside_the_form(home, page):
    home.transcript().prompt("Retry the payment call").edit("src/pay.py", "a", "b")
    open_viewer(home, page, "/sessions?since=soonish")
    expect(page.locator("#results")).to_contain_text("since must be")
    page.get_by_label("From").fill("2d")
    expect(page.locator(".row-link")).to_have_text(["Retry the payment call"])
    page.get_by_role("link", name="By file").click()
    expect(page.locator(".row-link")).to_have_text(["src/pay.py"])
    page.get_by_label("File").fill("missing.py")
    expect(page.locator(".empty h2")).to_have_text("No recorded session changed this file")
