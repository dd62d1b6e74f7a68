"""Fixtures for the tests in headless Chromium."""

import os

import pytest
from playwright.sync_api import expect

from tests.support.viewer import CHROMIUM, chromium

expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    if CHROMIUM is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("chromium is not on PATH")
    with chromium(tmp_path_factory.mktemp("browser")) as launched:
        yield launched


@pytest.fixture
def page(browser):
    """Fails the test on a script error, or on anything that the content security policy had to stop."""
    with browser.new_context(permissions=["clipboard-read", "clipboard-write"]) as context:
        page, errors = context.new_page(), []
        page.on("pageerror", errors.append)
        page.on("console", lambda said: "Content Security Policy" in said.text and errors.append(said.text))
        yield page
    assert errors == []
