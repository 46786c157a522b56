from playwright.sync_api import expect

from tests import make
from tests.browser.steps import check, create_account, press
from tests.sites import Site


def test_a_study_is_set_up_and_a_participant_joins_by_its_link(new_page, tmp_path):
    admin = new_page(permissions=["clipboard-read", "clipboard-write"])
    with Site(tmp_path / "home").serving() as site:
        create_account(admin, site.first_link, "admin")
        admin.get_by_role("link", name="New study").click()
        admin.get_by_label("Name", exact=True).fill("Spring pilot")
        admin.get_by_role("radio", name="Lend an Ear").check()
        press(admin, "Create study")
        press(admin, "Back")
        admin.get_by_label("Short name").press("Enter")
        admin.get_by_label("Files").set_input_files(make.INPUTS / "conversations/transcripts.csv")
        press(admin, "Continue")
        press(admin, "Confirm import")

        admin.get_by_label("Consent").fill("I am **18** or older.\n\n- I can stop at any time.")
        expect(admin.locator(".previewed strong")).to_have_text("18")
        check(admin)
        press(admin, "Save and continue")
        admin.get_by_label("Names").fill("first\nsecond")
        press(admin, "Make invitation links")
        press(admin, "Copy all")
        expect(admin.get_by_role("button", name="Copied")).to_be_visible()
        assert admin.evaluate("navigator.clipboard.readText()").splitlines() == [
            f"{name}\t{admin.get_by_label(f'Link for {name}').input_value()}"
            for name in ("first", "second")
        ]
        press(admin, "Continue")
        expect(admin.get_by_role("heading", name="Ready for rating", exact=True)).to_be_visible()

        admin.get_by_role("link", name="Crowd link").click()
        admin.get_by_label("Most participants").fill("5")
        press(admin, "Make the link")
        worker = new_page(viewport={"width": 375, "height": 740})
        worker.goto(admin.get_by_label("Paste this").input_value())
        worker.get_by_label("Your participant id").fill("5f3c9e0b7a1d4c2e8b6a0f91")
        check(worker)
        press(worker, "I agree")
        expect(worker.get_by_role("heading", name="Before you start")).to_be_visible()
        admin.reload()
        expect(admin.get_by_role("cell", name="5f3c9e0b7a1d4c2e8b6a0f91")).to_be_visible()
        check(admin)
