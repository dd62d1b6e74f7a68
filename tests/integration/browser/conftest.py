"""Fixtures for the tests in headless Chromium."""

import os

import pytest
from playwright.sync_api import expect

from tests.support.viewer import CHROMIUM, chromium

expect.set_options(timeout=30_000)


# Not for the whole session: while Playwright runs, its event loop keeps other tests from starting their own.
@pytest.fixture(scope="module")
def browser_context(tmp_path_factory):
    """One browser window for a file's tests, since Chromium takes a second of processor time to open one."""
    if CHROMIUM is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("chromium is not on PATH")
    with chromium(tmp_path_factory.mktemp("browser")) as browser:
        context = browser.new_context(permissions=["clipboard-read", "clipboard-write"])
        context.new_page()  # keeps the window open between tests
        yield context


@pytest.fixture
def page(browser_context):
    """A new tab. Fails the test on a script error, or on anything that the content security policy had to stop."""
    page, errors = browser_context.new_page(), []
    page.on("pageerror", errors.append)
    page.on("console", lambda said: "Content Security Policy" in said.text and errors.append(said.text))
    yield page
    for tab in browser_context.pages[1:]:
        tab.close()
    browser_context.clear_cookies()
    assert errors == []
