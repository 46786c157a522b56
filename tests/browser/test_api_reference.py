"""From making a token to trying it on the reference page."""

from playwright.sync_api import expect

from tests.browser.steps import check, create_account, press
from tests.sites import Site


def test_a_token_is_made_tried_and_revoked(new_page, tmp_path):
    with Site(tmp_path / "home").serving() as site:
        page, requested = new_page(), []
        page.on("request", lambda request: requested.append(request.url))
        create_account(page, site.first_link, "ana")
        page.get_by_role("link", name="API", exact=True).click()
        page.get_by_label("What it is for").fill("Notebook")
        press(page, "Make a token")
        token = page.get_by_label("Your new token").input_value()
        check(page, "tokens")

        page.get_by_role("link", name="API reference").click()
        page.get_by_role("button", name="Authorize", exact=True).click()
        page.get_by_role("textbox").fill(token)
        page.get_by_role("button", name="Apply credentials").click()
        page.get_by_text("Close", exact=True).click()
        page.get_by_text("Get Table").click()
        expect(page.get_by_label("spacing")).to_be_visible()
        check(page, "api-reference")
        page.get_by_text("Get Table").click()
        page.get_by_text("List Studies").click()
        press(page, "Try it out")
        press(page, "Execute")
        answer = page.locator(".live-responses-table")
        expect(answer).to_contain_text("demo_lend_an_ear")

        other = page.context.new_page()
        other.goto(f"{site.url}/admin/tokens/")
        press(other, "Revoke Notebook")
        expect(other.get_by_text("is revoked")).to_be_visible()
        press(page, "Execute")
        expect(answer).to_contain_text("unknown, revoked or expired")
    assert [url for url in requested if not url.startswith((site.url, "data:", "blob:"))] == []
