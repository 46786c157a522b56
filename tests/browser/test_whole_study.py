import json
import re
from collections import Counter
from pathlib import Path

from playwright.sync_api import expect

from tests import make
from tests.browser.steps import at_conversation, check, create_account, key_in, press
from tests.sites import Site

GOLD, ALL = 6, 9  # conversations; the first is for practice, and five are for the qualification


def truth(number):
    return number % 5 + 1


def files(folder):
    texts = "".join(f"c{n},Trouble {n},I am sorry about trouble {n}.\n" for n in range(ALL))
    (folder / "conversations.csv").write_text(f"id,post,reply\n{texts}")
    rows = "".join(
        f"c{n},{expert},expert,{value},{value},{value}\n"
        for n in range(GOLD)
        for expert in ("e1", "e2", "e3")
        for value in [1 if (n, expert) == (3, "e3") else truth(n)]
    )
    (folder / "panel.csv").write_text(f"id,rater,kind,empathy,relevance,fluency\n{rows}")


def set_up(admin, site, folder, names):
    create_account(admin, site.first_link, "admin")
    admin.get_by_role("link", name="New study").click()
    admin.get_by_label("Name", exact=True).fill("Trial")
    admin.get_by_role("radio", name="EmpatheticDialogues").check()
    press(admin, "Create study")
    admin.get_by_label("Files").set_input_files(folder / "conversations.csv")
    press(admin, "Continue")
    press(admin, "Confirm import")
    admin.get_by_label("Consent").fill("I take part **freely**.")
    press(admin, "Save and continue")
    admin.get_by_label("Names").fill("\n".join(names))
    press(admin, "Make invitation links")
    links = {name: admin.get_by_label(f"Link for {name}").input_value() for name in names}

    site.run("import_ratings", folder / "panel.csv", "--study", "trial")
    admin.goto(f"{site.url}/admin/studies/trial/gold/")
    for name in names:
        admin.get_by_label(name).uncheck()
    press(admin, "Save")
    admin.get_by_role("link", name="Settings", exact=True).click()
    admin.get_by_role("link", name="Practice and qualification").click()
    admin.get_by_label("Their ids").fill("c0")
    admin.get_by_label("Newcomers must pass").check()
    admin.get_by_label("Conversations in the qualification").fill("5")
    press(admin, "Save")
    expect(admin.get_by_text("so a newcomer needs")).to_be_visible()
    check(admin, "training")
    admin.get_by_role("link", name="Assignment").click()
    admin.get_by_label("Raters for each conversation").fill("2")
    admin.get_by_label("Imported ratings take places").check()
    press(admin, "Save")
    expect(admin.get_by_text("6 places are still to fill")).to_be_visible()
    check(admin, "assignment")
    return links


def rate(page, numbers, answer=truth):
    for number in numbers:
        at_conversation(page, number)
        shown = int(re.search(r"\d+", page.locator(".turn p").first.text_content())[0])
        key_in(page, str(answer(shown)) * 3)


def practise_and_qualify(page, link, name, answer=truth, look=lambda page, name: None):
    create_account(page, link, name)
    expect(page.get_by_text("freely")).to_be_visible()
    look(page, "consent")
    press(page, "I agree")
    look(page, "guidelines")
    press(page, "Start rating")
    at_conversation(page, 1)
    key_in(page, "124")
    expect(page.get_by_text("Gold: 1")).to_have_count(3)
    look(page, "feedback")
    expect(page.get_by_role("button", name="Continue")).to_be_focused()
    page.keyboard.press("Enter")
    rate(page, range(2, 7), answer)


def test_a_study_from_set_up_to_export(new_page, tmp_path, site_database):
    files(tmp_path)
    admin = new_page()
    pages = {name: new_page() for name in ("steady", "leaver", "contrary", "late")}
    steady, leaver, contrary, late = pages.values()
    with Site(tmp_path / "home", env=site_database).serving() as site:
        links = set_up(admin, site, tmp_path, pages)
        practise_and_qualify(steady, links["steady"], "steady", look=check)
        expect(steady.get_by_text("You have passed the qualification")).to_be_visible()
        rate(steady, range(7, 10))
        expect(steady.get_by_text("All done")).to_be_visible()
        check(steady, "progress")

        practise_and_qualify(
            contrary, links["contrary"], "contrary", lambda number: 6 - truth(number)
        )
        expect(contrary.get_by_text("not close enough")).to_be_visible()

        practise_and_qualify(leaver, links["leaver"], "leaver")
        rate(leaver, [7])
        at_conversation(leaver, 8)
        leaver.close()
        practise_and_qualify(late, links["late"], "late")
        rate(late, [7])
        expect(late.get_by_text("All done")).to_be_visible()
        site.execute("UPDATE frameworks_submission SET reserved_until = '2000-01-01'")
        late.reload()
        late.get_by_role("link", name="Continue").click()
        rate(late, [8])
        expect(late.get_by_text("All done")).to_be_visible()

        admin.get_by_role("link", name="Raters", exact=True).click()
        expect(admin.locator("tr", has_text="contrary")).to_contain_text("failed")
        check(admin, "raters")
        for link in ("Agreement", "Disagreements"):
            admin.get_by_role("link", name=link, exact=True).click()
        admin.get_by_role("link", name="Start adjudicating").click()
        admin.get_by_label("Gold for Empathy").select_option("2")
        admin.get_by_label("Reason").fill("The reply is a stock phrase.")
        check(admin, "adjudicate")
        press(admin, "Save and go to the next")

        admin.get_by_role("link", name="Export", exact=True).click()
        admin.get_by_label("Add the gold values").check()
        with admin.expect_download() as download:
            press(admin, "Download")
        rows = make.records(Path(download.value.path()).read_text("utf-8"))
        report = site.run("report", "gold", "--study", "trial", "--format", "json").stdout

    empathy = {
        (r["conversation_id"], r["rater"]): r["value"] for r in rows if r["dimension"] == "empathy"
    }
    in_browser = Counter(key for key, rater in empathy if rater in pages)
    assert in_browser == {f"c{n}": 3 if n < GOLD else 2 for n in range(1, ALL)}
    assert [empathy["c3", who] for who in ("gold", "e1", "e3")] == ["2", "4", "1"]
    kappas = {r["dimension"]: r["kappa"] for r in json.loads(report) if r["rater_b"] == "steady"}
    assert kappas["empathy"] < kappas["fluency"] == 1
