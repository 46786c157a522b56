import os
import re
import shutil

import pytest
from playwright.sync_api import Browser, expect, sync_playwright

expect.set_options(timeout=60_000)


# Playwright runs an event loop, beside which Django refuses to query. So it lasts for one file.
@pytest.fixture(scope="module")
def browser():
    names = [os.environ.get("ATTUNE_CHROMIUM", "chromium"), "chromium-browser", "google-chrome"]
    if not (path := next(filter(None, map(shutil.which, names)), None)):
        pytest.skip("Chromium is not on the PATH; ATTUNE_CHROMIUM can name it")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=path, args=["--disable-background-networking"]
        )


@pytest.fixture(autouse=True)
def violations(monkeypatch):
    """Any page of any test that breaks its content security policy fails that test."""
    found, make_context = [], Browser.new_context

    def note(message):
        if re.search("Content.Security.Policy", message.text):
            found.append(message.text)

    def watched(browser, **options):
        context = make_context(browser, **options)
        context.on("console", note)
        return context

    monkeypatch.setattr(Browser, "new_context", watched)
    yield found
    assert found == []


@pytest.fixture
def new_page(browser):
    contexts, errors = [], []

    def new_page(**options):
        contexts.append(
            browser.new_context(**{"viewport": {"width": 1440, "height": 900}} | options)
        )
        contexts[-1].set_default_timeout(60_000)
        page = contexts[-1].new_page()
        page.on("pageerror", lambda error: errors.append(error))
        return page

    yield new_page
    for context in contexts:
        context.close()
    assert errors == []
