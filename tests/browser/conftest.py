import os
import re
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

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


@pytest.fixture
def new_page(browser):
    """A script's error or a breach of the content security policy fails the test."""
    contexts, errors = [], []

    def note(message):
        if re.search("Content.Security.Policy", message.text):
            errors.append(message.text)

    def new_page(**options):
        contexts.append(
            browser.new_context(**{"viewport": {"width": 1440, "height": 900}} | options)
        )
        contexts[-1].set_default_timeout(60_000)
        contexts[-1].on("console", note)
        page = contexts[-1].new_page()
        page.on("pageerror", lambda error: errors.append(error))
        return page

    new_page.errors = errors
    yield new_page
    for context in contexts:
        context.close()
    assert errors == []
