"""From conversations to a corrected result, with a stand-in judge that favours one bot."""

import re

from playwright.sync_api import expect

from tests.browser.steps import at_conversation, check, create_account, key_in, press, start_rating
from tests.judges.conftest import ONE_QUESTION
from tests.llm import endpoint as fake
from tests.sites import Site

SIZE, SAMPLE, PLANTED = 240, 40, 1


def warmth(number):
    """The odd numbers are B's. Both bots have 1, 2 and 3 equally often, and B has a point more."""
    return number // 2 % 3 + 1 + number % 2 * PLANTED


def judged(request):
    """It gives B one more point, and errs a little besides."""
    number = fake.rated_number(request)
    return fake.answer(max(warmth(number) + number % 2 - (number % 7 == 0), 1))


def with_study(tmp_path):
    site = Site(tmp_path / "home")
    (tmp_path / "one.toml").write_bytes(ONE_QUESTION)
    texts = "".join(f"c{n},{'AB'[n % 2]},Trouble {n},Sorry\n" for n in range(SIZE))
    (tmp_path / "chats.csv").write_text(f"id,bot,post,reply\n{texts}")
    site.run("load_framework", "one.toml")
    site.run("create_study", "bots", "--framework", "one")
    site.run("import_conversations", "chats.csv", "--study", "bots")
    return site


def ends_in(text):
    ends = re.search(r"(−?-?\d\.\d\d) to (−?-?\d\.\d\d)", text).groups()
    return [float(end.replace("−", "-")) for end in ends]


def test_the_corrected_interval_holds_what_the_judge_alone_misses(new_page, tmp_path):
    admin, expert = new_page(), new_page()
    with with_study(tmp_path).serving() as site, fake.serving(site.home) as model:
        model.behave = judged
        create_account(admin, site.first_link, "admin")
        invited = site.run("invite", "--study", "bots", "--rater", "expert").stdout
        site.run("set_gold", "--study", "bots", "--raters", "expert")

        admin.goto(f"{site.url}/admin/studies/bots/")
        admin.get_by_role("link", name="Results", exact=True).click()
        admin.get_by_text("Steps to a corrected result").click()
        check(admin, "result-steps")
        admin.get_by_role("link", name="Draw a sample").click()
        expect(admin.get_by_label("Evenly across")).to_have_value("bot")
        admin.get_by_label("Conversations", exact=True).fill(str(SAMPLE))
        admin.get_by_label("Seed").fill("1")
        check(admin, "new-sample")
        admin.get_by_role("button", name="Draw the sample").dblclick()
        expect(admin.get_by_role("heading", name=re.compile("^sample"))).to_have_count(1)
        check(admin, "samples")

        create_account(expert, site.url + re.search(r"/join/\S+", invited)[0], "expert")
        start_rating(expert)
        for place in range(1, SAMPLE + 1):
            at_conversation(expert, place)
            number = re.search(r"Trouble (\d+)", expert.locator("main").inner_text())[1]
            key_in(expert, str(warmth(int(number))))
        expect(expert.get_by_role("cell", name="submitted")).to_have_count(SAMPLE)

        admin.get_by_role("link", name="See the result").click()
        expect(admin.locator("#finding")).to_contain_text("This is gold alone, on 40")
        admin.get_by_text("Steps to a corrected result").click()
        admin.get_by_role("link", name="a judge", exact=True).click()
        admin.get_by_role("link", name="New judge").click()
        admin.get_by_label("Name", exact=True).fill("lenient")
        admin.get_by_label("Model", exact=True).fill("m")
        press(admin, "Preview the prompts")
        press(admin, "Make the judge")
        press(admin, "Rate the gold conversations")
        expect(admin.get_by_text("It has rated all 37")).to_be_visible()
        admin.get_by_text("What it rates").click()
        check(admin, "judge-scope")
        admin.get_by_label("Rate them anyway").check()
        press(admin, "Rate the rest")
        admin.get_by_role("link", name="Compare groups").click()

        finding = admin.locator("#finding")
        expect(finding).to_contain_text("The judge favours “B”")
        expect(finding.locator("img")).not_to_have_js_property("naturalWidth", 0)
        check(admin, "compare-groups")
        low, high = ends_in(finding.get_by_role("heading").inner_text())
        assert 0 < low < PLANTED < high
        alone = finding.locator("tr", has_text="lenient, uncorrected").inner_text()
        assert ends_in(alone)[0] > PLANTED
        admin.set_viewport_size({"width": 375, "height": 700})
        check(admin, "compare-groups-phone")
