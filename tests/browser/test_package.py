"""Making a replication package and loading it, in a real browser on a served site."""

from playwright.sync_api import expect

from tests import make
from tests.browser.steps import check, create_account, press
from tests.exchange.package.steps import files_in
from tests.sites import Site


def test_a_study_is_packed_without_texts_and_loaded_again(new_page, tmp_path):
    page, path = new_page(), tmp_path / "package.zip"
    with Site(tmp_path / "home").serving() as site:
        site.run("load_study", make.INPUTS / "packages/format_1.zip")
        site.run("load_study", make.INPUTS / "packages/format_1_chats.zip")
        create_account(page, site.first_link, "admin")
        page.get_by_role("link", name="Export", exact=True).click()
        check(page, "export")
        page.get_by_label("Everything").check()
        page.get_by_label("Study", exact=True).select_option("talk")
        listed = page.get_by_role("region", name="In the package")
        expect(listed).to_contain_text("Chats")
        page.get_by_label("Leave out texts").check()
        expect(listed).to_contain_text("no conversation's text")
        check(page, "export-package")
        with page.expect_download() as download:
            press(page, "Download")
        download.value.save_as(path)
        assert "rained" not in str(files_in(path))

        page.goto(f"{site.url}/admin/")
        page.get_by_text("Load", exact=True).click()
        page.get_by_role("link", name="A replication package").click()
        page.get_by_label("Package").set_input_files(path)
        press(page, "Preview")
        expect(page.get_by_label("Short name")).to_have_value("talk_2")
        check(page, "package-preview")
        page.get_by_role("button", name="Load this study").dblclick()
        expect(page).to_have_url(f"{site.url}/admin/studies/talk_2/")
