import pytest
from playwright.sync_api import expect

from tests.browser.steps import check, create_account, press
from tests.sites import Site


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    with Site(tmp_path_factory.mktemp("security") / "home").serving() as site:
        yield site


def test_an_inline_script_does_not_run_and_is_noticed(site, new_page):
    page = new_page()
    page.goto(f"{site.url}/sign-in/")
    with page.context.expect_event("console"):
        page.evaluate(
            """() => document.body.append(
                Object.assign(document.createElement("script"), { text: "window.ran = true" })
            )"""
        )
    assert page.evaluate("window.ran") is None
    assert "script-src" in new_page.errors.pop()


def test_no_referrer_holds_a_link_and_the_saved_report_shows(site, new_page, tmp_path):
    page, referrers = new_page(), set()
    page.on("request", lambda request: referrers.add(request.headers.get("referer", "")))
    create_account(page, site.first_link, "ana")
    expect(page.get_by_role("heading", name="Studies")).to_be_visible()
    assert referrers - {""} == {f"{site.url}/"}

    page.get_by_role("link", name="Remove the demo").click()
    check(page, "remove-demo")
    report = page.request.get(f"{site.url}/admin/studies/demo_lend_an_ear/report.html", timeout=0)
    (tmp_path / "report.html").write_bytes(report.body())
    page.goto((tmp_path / "report.html").as_uri())
    expect(page.locator(".card").first).to_have_css("border-top-style", "solid")
    assert page.locator(".chart img").first.evaluate("chart => chart.naturalWidth") > 100


def test_the_lock_out_page(site, new_page):
    page = new_page(viewport={"width": 390, "height": 700}, color_scheme="dark", locale="ar")
    page.goto(f"{site.url}/sign-in/")
    for _ in range(5):
        page.locator("[name=username]").fill("ben")
        page.locator("[name=password]").fill("a guess")
        with page.expect_navigation():
            page.keyboard.press("Enter")
    expect(page.get_by_role("heading")).to_contain_text("كلمة مرور خاطئة")
    check(page, "locked-out")
    press(page, "English")
    expect(page.get_by_role("heading")).to_have_text("Sign in")
