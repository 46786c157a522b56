import json
import shutil
from pathlib import Path

from playwright.sync_api import expect

from tests import make
from tests.browser.steps import at_conversation, create_account, key_in, start_rating
from tests.sites import Site

OTHER_STUDIES = {
    "empatheticdialogues": "453",
    "epitome": "021",
    "perceived_empathy_open": "123456777",
}


def invite(admin, site, slug):
    admin.goto(f"{site.url}/admin/studies/{slug}/raters/")
    admin.get_by_label("Name", exact=True).fill("newcomer")
    admin.get_by_role("button", name="Make invitation link").click()
    return admin.get_by_label("Send this link").input_value()


def combined_csv(admin):
    admin.get_by_role("link", name="Studies", exact=True).click()  # Or Export takes one study.
    admin.get_by_role("link", name="Export", exact=True).click()
    with admin.expect_download() as download:
        admin.get_by_role("button", name="Download").click()
    return make.records(Path(download.value.path()).read_text("utf-8"))


def expert2_by_text(published):
    """Each conversation's id and a digit for each answer, by its text without spaces."""

    def read(path):
        return make.records((published / path).read_text("utf-8"))

    answers = {
        row["conversation_id"]: row for row in read("annotations/lend_an_ear/expert2_ratings.csv")
    }
    return {
        "".join(
            row["full_conversation"].replace("Seeker:", "").replace("Supporter:", "").split()
        ): (row["conversation_id"], "".join(answers[row["conversation_id"]][k] for k in make.KEYS))
        for row in read("original_data/sample_lend_an_ear_conversations.csv")
    }


def test_from_an_empty_home_to_the_combined_csv(new_page, reference, tmp_path):
    admin, rater = new_page(), new_page()
    with Site(tmp_path / "home").serving() as site:
        create_account(admin, site.first_link, "admin")
        admin.get_by_role("link", name="Load the published study").click()
        archive = shutil.make_archive(tmp_path / "study", "zip", reference, "published")
        admin.get_by_label("Its zip").set_input_files(archive)
        admin.get_by_role("button", name="Load this copy").click()
        expect(admin.get_by_text("Loaded 200 conversations and 8,812 ratings")).to_be_visible()
        published = combined_csv(admin)
        assert len(published) == 8812

        create_account(rater, invite(admin, site, "lend_an_ear"), "newcomer")
        start_rating(rater)
        admin.get_by_role("link", name="Agreement").click()
        line = admin.locator("#later-map tr", has_text="newcomer")
        expect(admin.locator("#heat-map")).to_be_visible()
        admin.evaluate("window.neverReloaded = true")

        answers, typed = expert2_by_text(reference / "published"), []
        for number in range(1, 51):
            at_conversation(rater, number)
            text = "".join("".join(rater.locator(".turn p").all_text_contents()).split())
            key, digits = answers[text]
            key_in(rater, digits)
            typed += [(key, *answer) for answer in zip(make.KEYS, digits, strict=True)]
            if number == 1:
                expect(line.get_by_text("n = 1", exact=True)).to_have_count(6)
                expect(line).to_contain_text("too early to tell")
        expect(rater.get_by_text("All done")).to_be_visible()
        expect(line).not_to_contain_text("n = ")  # The table gives its usual n only once.
        expect(admin.locator("#verdicts li", has_text="newcomer")).to_be_visible()
        assert admin.evaluate("window.neverReloaded")

        for slug, digits in OTHER_STUDIES.items():
            rater.goto(invite(admin, site, slug))
            rater.get_by_role("button", name="Join as newcomer").click()
            start_rating(rater)
            key_in(rater, digits)
            at_conversation(rater, 2)

        rows = combined_csv(admin)
        assert [row for row in rows if row["rater"] != "newcomer"] == published
        own = [row for row in rows if row["rater"] == "newcomer"]
        assert {(row["kind"], row["origin"]) for row in own} == {("expert", "browser")}
        assert sorted(typed) == sorted(
            (row["conversation_id"], row["dimension"], row["value"])
            for row in own
            if row["study"] == "lend_an_ear"
        )
        for slug, digits in OTHER_STUDIES.items():
            assert "".join(row["value"] for row in own if row["study"] == slug) == digits

        site.run("set_gold", "--study", "lend_an_ear", "--raters", "expert2", "--name", "expert2")
        gold = json.loads(
            site.run(
                "report", "gold", "--study", "lend_an_ear", "--gold", "expert2", "--format", "json"
            ).stdout
        )
        assert [(row["n"], row["kappa"]) for row in gold if row["rater_b"] == "newcomer"] == [
            (50, 1)
        ] * 6
