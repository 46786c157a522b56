"""What a person does in the browser."""

import os
from pathlib import Path

from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from tests.make import PASSWORD


def create_account(page, link, username):
    page.goto(link)
    page.get_by_label("Username").fill(username)
    page.get_by_label("Password", exact=True).fill(PASSWORD)
    page.get_by_label("Password again").fill(PASSWORD)
    page.get_by_role("button", name="Create account").click()


def sign_in(page, username):
    page.get_by_label("Username").fill(username)
    page.get_by_label("Password").fill(PASSWORD)
    page.get_by_role("button", name="Sign in").click()


def start_rating(page):
    page.get_by_role("button", name="Start rating").click()
    at_conversation(page, 1)


def at_conversation(page, number):
    expect(page).to_have_title(f"Conversation {number} · Attune")
    expect(page.locator(".question.current")).to_have_count(1)


def key_in(page, digits):
    page.keyboard.type(digits)
    page.keyboard.press("Enter")


def chosen(page):
    return "".join(
        radio.get_attribute("value") for radio in page.locator(".question :checked").all()
    )


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def check(page, name=""):
    """Fail on a serious or critical fault by axe-core, or on a page wider than its window."""
    if name and (folder := os.environ.get("ATTUNE_SCREENSHOTS")):
        page.screenshot(path=Path(folder) / f"{name}.png", full_page=True)
    found = Axe().run(page).response["violations"]
    grave = [fault for fault in found if fault["impact"] in ("serious", "critical")]
    assert [(fault["id"], fault["nodes"][0]["html"]) for fault in grave] == [], page.url
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth"), page.url
