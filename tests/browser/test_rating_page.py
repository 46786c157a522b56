import sqlite3
from contextlib import closing

import pytest
from playwright.sync_api import expect

from tests.browser.network import close_offline
from tests.browser.steps import (
    at_conversation,
    chosen,
    create_account,
    key_in,
    sign_in,
    start_rating,
)
from tests.sites import Site

TEN_POINTS = """key = "ten"
name = "Ten"
scale = { min = 0, max = 10 }
dimensions = [
    { key = "a", label = "A", question = "?" },
    { key = "b", label = "B", question = "?" },
]
"""


@pytest.fixture(scope="module")
def site(browser, tmp_path_factory):
    with Site(tmp_path_factory.mktemp("rating") / "home").serving() as site:
        yield site


@pytest.fixture(scope="module")
def links(site):
    """A rater for each test, all invited by one process."""
    script = (
        "from django.core.management import call_command\n"
        "for n in range(12): call_command('invite', study='demo_lend_an_ear', rater=f'rater{n}')"
    )
    return enumerate(site.run("shell", "-v0", "-c", script).stdout.split())


@pytest.fixture
def invitation(links):
    number, link = next(links)
    return f"rater{number}", link


@pytest.fixture
def name(invitation):
    return invitation[0]


@pytest.fixture
def joined(new_page, invitation):
    def joined(link=invitation[1], **options):
        page = new_page(**options)
        create_account(page, link, invitation[0])
        return page

    return joined


@pytest.fixture
def page(joined):
    page = joined()
    start_rating(page)
    return page


@pytest.fixture
def stored(site, name):
    def stored(column="CAST(value AS int)"):
        with closing(sqlite3.connect(site.home / "attune.sqlite3")) as database:
            rows = database.execute(
                f"SELECT {column} FROM frameworks_rater p JOIN "
                f"frameworks_submission s ON s.rater_id = p.id "
                "JOIN frameworks_rating r ON r.submission_id = s.id WHERE p.name = ? ORDER BY r.id",
                [name],
            )
            return "".join(str(value) for (value,) in rows)

    return stored


def saved(page):
    expect(page.locator("#status")).to_contain_text("Draft saved")


def test_all_six_questions_stand_beside_the_conversation(page):
    for question in page.locator(".question").all():
        expect(question).to_be_in_viewport(ratio=1)
    expect(page.locator("#submit")).to_be_in_viewport(ratio=1)
    reading, sheet = (page.locator(part).bounding_box() for part in ("#reading", "#sheet"))
    assert reading["x"] + reading["width"] <= sheet["x"] + 1
    page.keyboard.type("3")
    expect(page.locator("#guide")).to_contain_text("Open questions")


def test_drafts_corrections_comments_and_skips_by_keyboard(page, stored):
    page.keyboard.type("129")
    expect(page.locator(".current .nudge")).to_have_text("Choose from 1 to 5")
    page.keyboard.press("Enter")
    saved(page)
    page.reload()
    at_conversation(page, 1)
    page.keyboard.press("Backspace")
    page.keyboard.type("53451c")
    page.keyboard.type("5 is close")
    page.keyboard.press("Escape")
    page.keyboard.press("Enter")
    at_conversation(page, 2)
    assert (stored(), stored("DISTINCT comment")) == ("153451", "5 is close")

    page.keyboard.press("b")
    at_conversation(page, 1)
    key_in(page, "4")
    at_conversation(page, 2)
    page.keyboard.press("s")
    expect(page.get_by_label("It is too upsetting")).to_be_focused()
    page.keyboard.press("ArrowDown")
    page.keyboard.press("Enter")
    at_conversation(page, 3)
    assert stored() == "453451"
    page.get_by_text("2 of 18 done").click()
    expect(page.get_by_text("Skipped: The text is incomplete")).to_be_visible()


def test_french_and_arabic_keyboards_need_no_shift(page):
    keyboard = page.context.new_cdp_session(page)
    keys = [
        ("&", "Digit1"),
        ("é", "Digit2"),
        ('"', "Digit3"),
        ("٤", "Digit4"),
        ("5", "Numpad5"),
        ("٢", ""),
    ]
    for key, code in keys:
        keyboard.send("Input.dispatchKeyEvent", {"type": "keyDown", "key": key, "code": code})
    assert chosen(page) == "123452"


def test_a_lost_connection_is_shown_and_loses_nothing(page, stored):
    page.context.set_offline(True)
    key_in(page, "123451")
    expect(page.locator("#status")).to_contain_text("No connection, so not saved yet")
    assert stored() == ""
    page.context.set_offline(False)
    at_conversation(page, 2)
    assert stored() == "123451"


def abandon_offline(page, digits):
    """Answer and submit with no connection, close the tab, and open a new one."""
    page.context.set_offline(True)
    key_in(page, digits)
    expect(page.locator("#status")).to_contain_text("kept on this device")
    close_offline(page)
    page.context.set_offline(False)
    return page.context.new_page()


def test_an_unsent_correction_outlives_the_tab_and_is_pointed_to(site, page, stored):
    key_in(page, "123451")
    at_conversation(page, 2)
    page.keyboard.press("b")
    at_conversation(page, 1)
    again = abandon_offline(page, "245")
    again.goto(f"{site.url}/rate/demo_lend_an_ear/")
    again.locator("#unsent").get_by_role("link", name="conversation 1").click()
    expect(again.locator("#status")).to_have_text("Conversation 1 is saved")
    expect(again.locator("#unsent")).to_be_hidden()
    assert stored() == "245451"


def test_unsent_answers_do_not_overwrite_newer_ones(page, new_page, stored):
    url, elsewhere = page.url, new_page(storage_state=page.context.storage_state())
    again = abandon_offline(page, "111111")
    elsewhere.goto(url)
    at_conversation(elsewhere, 1)
    elsewhere.keyboard.type("555555")
    saved(elsewhere)
    again.goto(url)
    expect(again.locator("#conflict")).to_be_visible()
    assert (chosen(again), stored()) == ("555555", "")
    again.get_by_role("button", name="Use the kept answers").click()
    assert chosen(again) == "111111"


def test_answers_are_there_after_signing_in_again(page, name):
    page.context.clear_cookies(name="attune_session")
    page.keyboard.type("1234")
    page.get_by_role("link", name="Sign in again").click()
    sign_in(page, name)
    saved(page)
    assert chosen(page) == "1234"


def test_it_works_without_javascript(joined, stored):
    page = joined(java_script_enabled=False)
    page.get_by_role("button", name="Start rating").click()
    for question, digit in zip(page.locator(".question").all(), "543215", strict=True):
        question.locator(f"[value='{digit}']").check()
    page.get_by_role("button", name="Submit").click()
    expect(page).to_have_title("Conversation 2 · Attune")
    assert stored() == "543215"


def test_it_works_by_touch_on_a_phone(joined, stored):
    page = joined(viewport={"width": 360, "height": 740}, is_mobile=True, has_touch=True)
    start_rating(page)
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    for question, digit in zip(page.locator(".question").all(), "212121", strict=True):
        question.locator(f"[value='{digit}']").tap()
    page.get_by_role("button", name="Submit").tap()
    at_conversation(page, 2)
    assert stored() == "212121"


def test_two_digit_points_are_typed_as_they_read(site, joined, tmp_path):
    (tmp_path / "ten.toml").write_text(TEN_POINTS)
    site.run("load_framework", tmp_path / "ten.toml")
    site.run(
        "create_study", "ten", "--framework", "ten", "--conversations-from", "demo_lend_an_ear"
    )
    page = joined(site.run("invite", "--study", "ten", "--rater", "ten").stdout)
    start_rating(page)
    page.keyboard.type("107")
    assert chosen(page) == "107"
