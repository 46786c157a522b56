"""Forms in a real browser: clicked twice on a slow connection, and on a quick one."""

import shutil
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests import make
from tests.browser.steps import at_conversation, check, create_account, press
from tests.sites import Site


def slow(page):
    """Every reply takes a second."""
    session = page.context.new_cdp_session(page)
    session.send("Network.enable")
    conditions = {"offline": False, "downloadThroughput": -1, "uploadThroughput": -1}
    session.send("Network.emulateNetworkConditions", conditions | {"latency": 1000})
    return page


def twice(target):
    """Two clicks, far enough apart that the browser sends the form for each."""
    target.scroll_into_view_if_needed()
    box = target.bounding_box()
    place = {"x": box["x"] + box["width"] / 2, "y": box["y"] + box["height"] / 2}
    # Playwright's own mouse would wait for the first click's page before the second click.
    session = target.page.context.new_cdp_session(target.page)
    for count in (1, 2):
        for kind in ("mousePressed", "mouseReleased"):
            event = {"type": kind, "button": "left", "clickCount": count}
            session.send("Input.dispatchMouseEvent", event | place)
        if count == 1:
            target.page.wait_for_timeout(200)


def press_twice(page, name):
    twice(page.get_by_role("button", name=name, exact=True))


def join(page, link, username):
    page.goto(link)
    page.get_by_label("Username").fill(username)
    page.get_by_label("Password", exact=True).fill(make.PASSWORD)
    page.get_by_label("Password again").fill(make.PASSWORD)
    press_twice(page, "Create account")


def test_the_whole_job_with_a_delay_and_every_button_clicked_twice(new_page, reference, tmp_path):
    admin, rater, posts = slow(new_page()), slow(new_page()), []
    admin.on("request", lambda sent: sent.method == "POST" and posts.append(sent.url))
    with Site(tmp_path / "home").serving() as site:
        join(admin, site.first_link, "admin")
        twice(admin.get_by_role("link", name="Load the published study"))
        archive = shutil.make_archive(tmp_path / "study", "zip", reference, "published")
        admin.get_by_label("Its zip").set_input_files(archive)
        press_twice(admin, "Load this copy")
        expect(admin.get_by_text("Loaded 200 conversations and 8,812 ratings")).to_be_visible()

        admin.goto(f"{site.url}/admin/studies/lend_an_ear/raters/")
        admin.get_by_label("Name", exact=True).fill("newcomer")
        press_twice(admin, "Make invitation link")
        join(rater, admin.get_by_label("Send this link").input_value(), "newcomer")
        assert [posts.count(url) for url in dict.fromkeys(posts)] == [2, 2, 2]
        twice(admin.get_by_role("link", name="Agreement"))
        press_twice(rater, "Start rating")

        given, line = {}, admin.locator("#later-map tr", has_text="newcomer")
        for number, digits in enumerate(("123451", "543215", "224411"), 1):
            at_conversation(rater, number)
            given["".join(rater.locator(".turn p").all_text_contents())] = digits
            for question, digit in zip(rater.locator(".question").all(), digits, strict=True):
                twice(question.locator(f"[value='{digit}']"))
            press_twice(rater, "Submit")
            expect(line.get_by_text(f"n = {number}", exact=True)).to_have_count(6)
        at_conversation(rater, 4)

        twice(admin.get_by_role("link", name="Export", exact=True))
        with admin.expect_download() as download:
            press_twice(admin, "Download")
        rows = make.records(Path(download.value.path()).read_text("utf-8"))
        turns = site.run("export", "--study", "lend_an_ear", "--layout", "conversations").stdout

    texts, exported = {}, {}
    for turn in make.records(turns):
        texts[turn["conversation_id"]] = texts.get(turn["conversation_id"], "") + turn["text"]
    for row in (row for row in rows if row["rater"] == "newcomer"):
        text = texts[row["conversation_id"]]
        exported[text] = exported.get(text, "") + row["value"]
    assert (exported, len(rows)) == (given, 3262 + 18)  # Only the study that was open.


@pytest.fixture(scope="module")
def admin(browser, tmp_path_factory):
    site = Site(tmp_path_factory.mktemp("forms") / "home")
    with site.serving(), browser.new_context() as context:
        create_account(page := context.new_page(), site.first_link, "admin")
        page.study = f"{site.url}/admin/studies/demo_lend_an_ear"
        yield page


def test_the_second_click_does_not_land_on_the_next_page(admin):
    admin.goto(f"{admin.study}/settings/")
    press(admin, "Pause study")
    admin.get_by_role("button", name="Resume study").hover()
    admin.mouse.down(click_count=2)
    admin.mouse.up(click_count=2)
    admin.reload()
    expect(admin.get_by_role("heading", name="The study is paused")).to_be_visible()
    admin.get_by_role("button", name="Resume study").dblclick()
    expect(admin.get_by_text("The study is open.")).to_be_visible()
    check(admin, "settings")


def test_a_button_asks_before_it_discards_what_another_form_holds(admin):
    admin.goto(f"{admin.study}/crowd/")
    admin.get_by_label("Most participants").fill("5")
    press(admin, "Make the link")
    admin.get_by_label("Completion code").fill("DONE42")
    asked = []
    admin.once("dialog", lambda dialog: (asked.append(dialog.message), dialog.dismiss()))
    press(admin, "Stop new participants")
    assert "not saved" in asked[0]
    press(admin, "Save")
    expect(admin.get_by_label("Completion code")).to_have_attribute("value", "DONE42")
    expect(admin.get_by_role("button", name="Stop new participants")).to_be_visible()
    check(admin, "crowd")


def test_back_does_not_bring_back_a_text_that_has_since_been_replaced(admin):
    other = admin.context.new_page()
    for tab, text in ((admin, "A draft"), (other, "The approved text")):
        tab.goto(f"{admin.study}/settings/")
        tab.get_by_label("Consent").fill(text)
        press(tab, "Save")
        expect(tab.get_by_text("The settings are saved")).to_be_visible()
    admin.go_back()
    admin.get_by_label("Description").fill("Typed, and not yet saved")
    admin.get_by_role("link", name="Data", exact=True).click()
    admin.go_back()
    press(admin, "Save")
    expect(admin.get_by_text("The settings are saved")).to_be_visible()
    expect(admin.get_by_label("Consent")).to_have_value("The approved text")
    expect(admin.get_by_label("Description")).to_have_value("Typed, and not yet saved")
