import re

import pytest
from playwright.sync_api import expect

from tests import make
from tests.browser.steps import check, create_account, press, sign_in
from tests.sites import Site

RATINGS = make.INPUTS / "ratings/clean.csv"


@pytest.fixture(scope="module")
def site(browser, tmp_path_factory):
    with Site(tmp_path_factory.mktemp("controls") / "home").serving() as site:
        with browser.new_context() as context:
            create_account(context.new_page(), site.first_link, "admin")
        yield site


def open_new_study(site, page, slug):
    site.run("create_study", slug, "--framework", "lend_an_ear")
    site.run("import_conversations", make.INPUTS / "conversations/transcripts.csv", "--study", slug)
    page.goto(f"{site.url}/admin/studies/{slug}/")
    sign_in(page, "admin")


def shows(page, name):
    if page.locator("#gold").count():  # With one gold set, there is nothing to choose.
        expect(page.locator("#gold :checked")).to_have_text(name)
    expect(page.locator("#report")).to_contain_text(f"Gold: {name},")


def follow(page, name):
    page.get_by_role("link", name=name, exact=True).first.click()


def test_an_open_report_gets_its_controls_and_keeps_its_gold_set(site, new_page):
    page = new_page()
    open_new_study(site, page, "live")
    expect(page.get_by_text("No ratings yet")).to_be_visible()
    page.evaluate("window.neverReloaded = true")
    site.run("import_ratings", RATINGS, "--study", "live")
    expect(page.get_by_role("link", name="Disagreements")).to_be_visible()
    site.run("set_gold", "--study", "live", "--raters", "r1,r2")
    shows(page, "panel")

    page.get_by_text("Options").click()
    page.evaluate("document.getElementById('spacing').wasNotReplaced = true")
    site.run("set_gold", "--study", "live", "--raters", "r1,r2", "--rule", "mean")
    expect(page.locator("#report")).to_contain_text("the mean of r1 and r2")
    assert page.evaluate("document.getElementById('spacing').wasNotReplaced")
    expect(page.locator("#spacing")).to_be_visible()
    page.keyboard.press("Escape")
    expect(page.locator("#spacing")).to_be_hidden()

    site.run("set_gold", "--study", "live", "--raters", "r1,r3", "--name", "new", "--default")
    expect(page.locator("#gold option")).to_have_count(2)
    shows(page, "panel")
    assert page.evaluate("window.neverReloaded")
    follow(page, "Data")
    follow(page, "Agreement")
    shows(page, "panel")

    site.execute("UPDATE frameworks_goldset SET name = 'old' WHERE rule = 'mean'")
    site.execute("UPDATE frameworks_study SET revision = revision + 1")
    expect(page.get_by_text("“panel” is now called “old”")).to_be_visible()
    shows(page, "old")
    check(page)


def test_the_gold_set_follows_the_reader_and_back_shows_what_the_figures_are(site, new_page):
    page = new_page()
    open_new_study(site, page, "back")
    site.run("import_ratings", RATINGS, "--study", "back")
    site.run("set_gold", "--study", "back", "--raters", "r1,r2")
    site.run("set_gold", "--study", "back", "--raters", "r1,r3", "--name", "mixed")
    page.reload()
    page.get_by_label("Gold set").select_option("mixed")
    shows(page, "mixed")
    page.get_by_text("Options").click()
    check(page)
    page.get_by_label("Measure", exact=True).select_option("f1_macro")
    expect(page.locator("#options summary")).to_have_text("Options F1, macro")
    expect(page.locator("#report")).to_contain_text("The macro form")
    page.go_back()
    expect(page.get_by_label("Measure", exact=True)).to_have_value("kappa")
    page.go_back()
    shows(page, "panel")
    page.go_forward()

    follow(page, "Raters")
    page.locator("a[href*='/status/']").first.click()
    for link in ("LLM judges", "Settings", "Assignment", "Results", "Conversations"):
        follow(page, link)
    page.get_by_label("Search ids and texts").fill("café")
    press(page, "Search")
    follow(page, "Agreement")
    shows(page, "mixed")

    page.locator("#later-map tr", has_text="r2").get_by_role("link").nth(1).click()
    page.get_by_role("link", name="Adjudicate this conversation").last.click()
    page.get_by_label("Gold for Validating emotions").select_option("3")
    page.get_by_label("Reason").fill("It names the feeling")
    press(page, "Save and go back")
    expect(page).to_have_url(re.compile(r"/cell/\?gold=mixed&.*b=r2.*#conversation-"))
    expect(page.get_by_text("It names the feeling")).to_be_in_viewport()
    check(page)


def test_details_keeps_what_is_open_live_and_after_back(site, new_page):
    page = new_page()
    open_new_study(site, page, "folded")
    site.run("import_ratings", RATINGS, "--study", "folded")
    page.goto(f"{site.url}/admin/studies/folded/details/")
    expect(page.locator("table")).to_have_count(0)
    page.evaluate("window.neverReloaded = true")
    page.get_by_text("How well does each pair").click()
    pairs = page.locator("#pairs")
    pairs.get_by_label("Figure").select_option("exact")
    expect(pairs.locator("td a").first).to_contain_text("%")
    pairs.get_by_text("How is this calculated?").click()

    site.run("set_gold", "--study", "folded", "--raters", "r1,r2")
    expect(pairs.get_by_role("columnheader", name="gold")).to_be_visible()
    expect(pairs.get_by_text("Gold: panel,")).to_be_visible()
    assert page.evaluate("window.neverReloaded")
    check(page, "details")

    pairs.locator("td a").first.click()
    expect(page).to_have_url(re.compile("/cell/"))
    page.go_back()
    expect(pairs.locator("td a").first).to_contain_text("%")
    page.get_by_text("Options").click()
    page.get_by_label("Spacing").select_option("rank")
    expect(page).to_have_url(re.compile("spacing=rank"))
    expect(pairs.get_by_label("Figure")).to_have_value("exact")

    page.get_by_text("How well does each pair").click()
    expect(page).not_to_have_url(re.compile("open=pairs"))
    page.goto(f"{site.url}/admin/studies/folded/details/#groups")
    expect(page.locator("#groups table").first).to_be_in_viewport()
    expect(pairs.locator("table")).to_have_count(0)
