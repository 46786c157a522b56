"""A lab's two rounds: a disagreement, its discussion, an example, the notice, and the rise."""

import re

from playwright.sync_api import expect

from tests import make
from tests.browser.steps import at_conversation, check, create_account, key_in, press, start_rating
from tests.sites import Site

SIZE = 14
REASON = "It names the feeling, so it validates."


def follow(page, name):
    page.get_by_role("link", name=name).first.click()


def rate(page, answer, numbers):
    for number in numbers:
        at_conversation(page, number)
        n = int(re.search(r"Trouble (\d+)", page.locator(".turns").first.inner_text())[1])
        key_in(page, str(answer(n)) + str(n % 5 + 1) * 5)


def test_agreement_rises_from_one_round_to_the_next(new_page, tmp_path):
    page, ann, bo = new_page(), new_page(), new_page()
    texts = "".join(f"c{n},Trouble {n}.,That sounds hard. ({n})\n" for n in range(SIZE))
    (file := tmp_path / "c.csv").write_text(f"id,post,reply\n{texts}")
    with Site(tmp_path / "home").serving() as site:
        site.run("create_study", "pilot", "--framework", "lend_an_ear")
        site.run("import_conversations", file, "--study", "pilot")
        create_account(page, site.first_link, "admin")
        study = f"{site.url}/admin/studies/pilot"
        for rater, name in ((ann, "ann"), (bo, "bo")):
            link = site.run("invite", "--rater", name, "--study", "pilot").stdout.split()[-1]
            create_account(rater, site.url + link[link.index("/", 8) :], name)
            start_rating(rater)
        site.run("set_gold", "--study", "pilot", "--raters", "ann,bo")
        rate(ann, lambda n: n % 5 + 1, range(1, SIZE + 1))
        rate(bo, lambda n: (n * 2 + 2) % 5 + 1, range(1, SIZE + 1))
        expect(bo).to_have_url(re.compile("progress"))

        page.goto(f"{study}/disagreements/")
        expect(page.locator("#finding h2")).to_contain_text("ann and bo")
        check(page, "rounds-disagreements")
        page.locator("#finding tbody a").first.click()
        follow(page, "Discuss it, or make it an example")
        page.get_by_label("Your note").fill("Why are you so far apart?")
        page.get_by_role("button", name="Open it to the panel").dblclick()
        expect(page.locator(".note")).to_have_count(1)

        ann.goto(site.url)
        follow(ann, "Discussions")
        check(ann, "rounds-discussions")
        follow(ann, "That sounds hard")
        ann.get_by_label("Your note").fill("I count only a named feeling.")
        press(ann, "Add the note")
        expect(ann.locator(".note")).to_have_count(2)
        check(ann, "rounds-discussion-member")

        page.reload()
        check(page, "rounds-discussion")
        follow(page, "Make it an example")
        page.get_by_label("Its gold").fill("4")
        page.get_by_label("Reason").fill(REASON)
        check(page, "rounds-example")
        press(page, "Add the example")
        expect(page.get_by_text("It is now an example.")).to_be_visible()
        check(page, "rounds-codebook")

        ann.goto(f"{site.url}/rate/pilot/1/")
        expect(ann.get_by_role("heading", name="The guidelines have changed")).to_be_visible()
        expect(ann.get_by_text(REASON)).to_be_visible()
        check(ann, "rounds-notice")
        press(ann, "Continue")

        page.goto(f"{study}/settings/")
        check(page, "rounds-settings")
        follow(page, "Plan a larger study")
        expect(page.locator("#finding")).to_contain_text("too small to plan from")
        check(page, "rounds-plan")
        page.get_by_label("What you want to know").select_option("contrast")
        expect(page.get_by_label("Dimension")).to_be_visible()
        check(page, "rounds-plan-contrast")
        page.goto(f"{study}/settings/")
        follow(page, "Start the next round")
        check(page, "rounds-next")
        page.get_by_role("button", name="Start the round").dblclick()
        expect(page.get_by_text("round 2 is open")).to_be_visible()

        for rater in (ann, bo):
            rater.goto(f"{site.url}/rate/pilot_round_2/")
            check(rater, "rounds-guidelines")
            start_rating(rater)
            expect(rater.locator(".question.current")).to_contain_text(REASON)
            check(rater, "rounds-rating")
            rate(rater, lambda n: n % 5 + 1, range(1, SIZE))
            expect(rater).to_have_url(re.compile("progress"))

        page.goto(f"{study}_round_2/")
        follow(page, "Rounds")
        expect(page.get_by_text("alpha rose on Validating")).to_be_visible()
        check(page, "rounds-rise")
        rows = make.records(
            site.run("report", "rounds", "--study", "pilot_round_2", "--format", "csv").stdout
        )
        assert {(row["round"], int(row["n"])) for row in rows} == {("1", SIZE), ("2", SIZE - 1)}
