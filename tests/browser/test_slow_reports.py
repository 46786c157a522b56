"""What the admin sees while a report is being calculated, and when it changes."""

import re
from contextlib import contextmanager, suppress

import psutil
import pytest
from playwright.sync_api import expect

from tests import make
from tests.browser.steps import check, create_account, sign_in
from tests.faults.steps import children_now
from tests.sites import Site


@pytest.fixture(scope="module")
def site(browser, tmp_path_factory):
    with Site(tmp_path_factory.mktemp("slow") / "home").serving() as site:
        with browser.new_context() as context:
            create_account(context.new_page(), site.first_link, "admin")
        site.run("create_study", "s", "--framework", "lend_an_ear")
        site.run(
            "import_conversations", make.INPUTS / "conversations/transcripts.csv", "--study", "s"
        )
        site.run("import_ratings", make.INPUTS / "ratings/clean.csv", "--study", "s")
        site.run("set_gold", "--study", "s", "--raters", "r1,r2")
        yield site


@pytest.fixture
def page(site, new_page):
    page = new_page()
    page.goto(f"{site.url}/admin/studies/s/")
    sign_in(page, "admin")
    expect(page.locator("#finding #heat-map")).to_be_visible()
    return page


@contextmanager
def paused(site):
    processes = children_now(site.process)
    for process in processes:
        process.suspend()
    try:
        yield
    finally:
        for process in processes:
            with suppress(psutil.NoSuchProcess):
                process.resume()


def test_a_slow_page_shows_its_progress_and_then_itself(site, page):
    address = f"{site.url}/admin/studies/s/details/?open=pairs"
    with paused(site):
        page.goto(address)
        expect(page.get_by_role("progressbar")).to_be_visible()
        check(page, "calculating-page")
    expect(page.locator("#answer-pairs")).to_be_visible()
    expect(page).not_to_have_url(re.compile("ticket"))
    page.go_back()
    expect(page.locator("#finding #heat-map")).to_be_visible()


def test_a_slow_download_shows_its_progress_and_arrives_once(site, page):
    page.request.get(f"{site.url}/admin/studies/s/tables/f1.csv")  # which starts its process
    downloads = []
    page.on("download", lambda download: downloads.append(download))
    with paused(site):
        page.locator("#later").get_by_role("link", name="CSV").dblclick(no_wait_after=True)
        expect(page.get_by_role("heading", name="Making the file")).to_be_visible()
        check(page, "calculating-file")
    if not downloads:
        page.wait_for_event("download")
    expect(page.get_by_text("The file is ready")).to_be_visible()
    check(page, "calculated-file")
    [download] = downloads
    printed = site.run("report", "gold", "--study", "s", "--format", "csv").stdout
    assert download.path().read_text("utf-8-sig").splitlines() == printed.splitlines()
    page.get_by_role("link", name="Back to the report").click()
    expect(page.locator("#finding #heat-map")).to_be_visible()


def test_a_chart_says_that_it_is_coming_and_is_asked_for_again_after_an_error(site, page):
    held = []
    page.route("**/charts/*", lambda route: held.append(route))
    page.goto(
        f"{site.url}/admin/studies/s/details/?open=distributions&open=groups",
        wait_until="domcontentloaded",
    )
    expect(page.get_by_text("Drawing the chart…").first).to_be_visible()
    check(page, "chart-drawing")
    while held:
        held.pop().fulfill(status=503)
    page.unroute("**/charts/*")
    expect(page.locator(".chart:not([data-state=drawn])")).to_have_count(0)
    expect(page.get_by_text("Drawing the chart…").first).to_be_hidden()
    assert page.locator(".chart img").first.evaluate("image => image.naturalWidth") > 100


def test_a_live_tab_redraws_only_what_changed(site, page, write):
    page.goto(f"{site.url}/admin/studies/s/details/?open=distributions&open=groups")
    expect(page.locator(".chart[data-state=drawn]").first).to_be_visible()
    expect(page.locator(".chart:not([data-state=drawn])")).to_have_count(0)
    page.get_by_text("The figures").first.click()
    page.evaluate("for (const part of document.querySelectorAll('#report *')) part.isOld = true")
    charts = []
    page.on("request", lambda request: "/charts/" in request.url and charts.append(request.url))

    before = page.locator("#report").get_attribute("hx-get")
    site.run("invite", "--rater", "newcomer", "--study", "s")
    expect(page.locator("#report")).not_to_have_attribute("hx-get", before)
    assert page.evaluate("[...document.querySelectorAll('#report *')].every(part => part.isOld)")
    assert charts == []

    changed = write("conversation_id,rater,advice_giving\n007,r1,5\n007,r2,1\n")
    site.run("import_ratings", changed, "--study", "s", "--replace")
    if not charts:
        page.wait_for_event("request", lambda request: "/charts/" in request.url)
    expect(page.locator(".chart:not([data-state=drawn])")).to_have_count(0)
    expect(page.locator("#figures-distributions")).to_have_attribute("open", "")
    patched = page.locator("#report").text_content()
    page.reload()
    assert page.locator("#report").text_content() == patched
    check(page, "chart-drawn")
