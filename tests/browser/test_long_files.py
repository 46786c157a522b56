import json
from pathlib import Path

from playwright.sync_api import expect

from tests import make
from tests.browser.steps import create_account
from tests.sites import Site


def test_a_long_import_and_export_go_through_the_worker(new_page, tmp_path, write):
    rows = "".join(
        f"demo-{c:02},{'worker' * 20}{w},1,2,3,4,5,5\n" for w in range(200) for c in range(1, 19)
    )
    file = write(f"id,rater,{','.join(make.KEYS)}\n{rows[:-2]}lots", "crowd.csv")
    page = new_page()
    with Site(tmp_path / "home").serving() as site:
        create_account(page, site.first_link, "admin")
        page.get_by_role("link", name="Demo: agreement").click()
        page.get_by_role("link", name="Data").click()
        page.get_by_label("Files").set_input_files(file)
        page.get_by_role("button", name="Preview").click()
        page.get_by_label("“lots” means").select_option("5")
        expect(page.get_by_text("line 3601")).to_be_visible()
        page.get_by_role("button", name="Update the preview").first.click()
        page.get_by_role("button", name="Confirm import").click()
        expect(page.get_by_role("progressbar")).to_be_visible()
        expect(page.get_by_text("Imported 21,600 ratings")).to_be_visible()

        page.get_by_role("link", name="Export this study").click()
        page.get_by_role("button", name="Download").click()
        with page.expect_download() as download:
            page.get_by_role("link", name="Download").click()
        exported = Path(download.value.path()).read_text("utf-8-sig")
        assert exported == site.run("export", "--study", "demo_lend_an_ear").stdout

        # A change by another process reaches the open report: here, a deletion.
        page.goto(f"{site.url}/admin/studies/demo_lend_an_ear/")
        expect(page.get_by_text("173 more raters")).to_be_visible()
        listed = site.run("imports", "--study", "demo_lend_an_ear").stdout.splitlines()
        site.run("undo_import", listed[-2].split()[0], "--study", "demo_lend_an_ear")
        expect(page.locator("#later-map .heat")).to_have_count(0)
        expect(page.locator("#heat-map .heat")).to_have_count(24)
        rows = json.loads(
            site.run("report", "verdicts", "--study", "demo_lend_an_ear", "--format", "json").stdout
        )
        expect(page.locator("#report")).to_contain_text(rows[0]["checksum"])
