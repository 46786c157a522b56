"""From the framework editor, through two coders and a stand-in judge, to a corrected share."""

import re

from playwright.sync_api import expect

from tests.browser.steps import at_conversation, check, create_account, key_in, press, start_rating
from tests.llm import endpoint as fake
from tests.sites import Site

SIZE, SAMPLE, PLANTED = 96, 20, 25  # B reflects in 50% of its turns, and A in 25%.
CODERS = "Amal", "Bruno"
QUESTION, ADVICE, REFLECTION = range(3)
CYCLES = (QUESTION, QUESTION, ADVICE, REFLECTION), (QUESTION, ADVICE, REFLECTION, REFLECTION)


def behaviour(number, turn):
    """The odd conversations are B's."""
    return CYCLES[number % 2][(number // 2 + turn // 2) % 4]


def number_in(text):
    return int(re.search(r"Talk (\d+)", text)[1])


def judged(question):
    """It takes B's advice for reflection."""
    number = number_in(question.text)
    code = behaviour(number, question.turn)
    code = REFLECTION if code == ADVICE and number % 2 else code
    if question.key == "depth":
        return 2 if code == REFLECTION else None
    return question.options[code]


def make_framework(admin, site):
    admin.goto(f"{site.url}/admin/new-framework/")
    admin.get_by_label("Name", exact=True).first.fill("Helping")
    first, second = (admin.locator(f"#dimension-{number}") for number in (1, 2))
    first.get_by_label("Label", exact=True).first.fill("Behaviour")
    first.get_by_label("Question", exact=True).first.fill("What does the supporter do?")
    first.get_by_label("Raters give").select_option(label="One option")
    first.get_by_label("Options", exact=True).first.fill("Question\nAdvice\nReflection")
    first.get_by_label("Asked of").select_option(label="Each turn")
    press(admin, "Add a dimension")
    second.get_by_label("Label", exact=True).first.fill("Depth")
    second.get_by_label("Question", exact=True).first.fill("How deep is the reflection?")
    second.get_by_label("Raters give").select_option(label="A point on a scale")
    second.get_by_label("Asked only after").fill("Behaviour = Reflection")
    press(admin, "Save")
    expect(admin.get_by_text("Saved.")).to_be_visible()


def try_rating(admin, site):
    admin.goto(f"{site.url}/admin/frameworks/helping/try/?page=1")
    at_conversation(admin, 1)
    admin.keyboard.type("3")
    expect(admin.locator(".question.current")).to_contain_text("How deep")
    expect(admin.locator(".turn .code")).to_have_text("Reflection")
    expect(admin.locator("#status")).to_contain_text("Nothing is saved")


def make_study(admin, site, conversations):
    """Return each coder's invitation link."""
    admin.goto(f"{site.url}/admin/")
    admin.get_by_role("link", name="New study").click()
    admin.get_by_label("Name", exact=True).fill("Bots")
    admin.get_by_role("radio", name="Helping").check()
    press(admin, "Create study")
    admin.get_by_label("Files").set_input_files(conversations)
    press(admin, "Continue")
    press(admin, "Confirm import")
    press(admin, "Save and continue")
    admin.get_by_label("Names").fill("\n".join(CODERS))
    press(admin, "Make invitation links")
    return {name: admin.get_by_label(f"Link for {name}").input_value() for name in CODERS}


def draw_the_sample(admin, site):
    admin.goto(f"{site.url}/admin/studies/bots/samples/")
    admin.get_by_role("link", name="Draw a sample").click()
    admin.get_by_label("Name", exact=True).fill("main")
    admin.get_by_label("Conversations", exact=True).fill(str(SAMPLE))
    admin.get_by_label("Evenly across").select_option("bot")
    admin.get_by_label("Seed").fill("1")
    for name in CODERS:
        admin.get_by_label(name).check()
    press(admin, "Draw the sample")
    admin.get_by_role("link", name="Make a gold set").click()
    for name in CODERS:
        admin.get_by_label(name).check()
    press(admin, "Save")


def code_the_sample(page):
    start_rating(page)
    for place in range(1, SAMPLE + 1):
        at_conversation(page, place)
        number = number_in(page.locator("main").inner_text())
        codes = (behaviour(number, turn) for turn in (2, 4))
        key_in(page, "".join(f"{code + 1}{'2' * (code == REFLECTION)}" for code in codes))
    expect(page.get_by_role("cell", name="submitted")).to_have_count(SAMPLE)


def ends_in(line):
    ends = re.search(r"(−?[\d.]+) to (−?[\d.]+)", line.inner_text()).groups()
    return [float(end.replace("−", "-")) for end in ends]


def test_the_corrected_share_holds_what_the_judge_alone_misses(new_page, tmp_path):
    turns = "".join(
        f"c{n},{'AB'[n % 2]},{role},Talk {n}\n"
        for n in range(SIZE)
        for role in ("seeker", "supporter") * 2
    )
    (tmp_path / "chats.csv").write_text(f"id,bot,role,text\n{turns}")
    admin = new_page()
    with Site(tmp_path / "home").serving() as site, fake.serving(site.home) as model:
        model.behave = fake.coding(judged)
        create_account(admin, site.first_link, "admin")
        make_framework(admin, site)
        try_rating(admin, site)
        links = make_study(admin, site, tmp_path / "chats.csv")
        draw_the_sample(admin, site)
        for name, link in links.items():
            coder = new_page()
            create_account(coder, link, name)
            code_the_sample(coder)

        admin.goto(f"{site.url}/admin/studies/bots/report/compare-groups/")
        finding = admin.locator("#finding")
        expect(finding).to_contain_text(f"This is gold alone, on {SAMPLE}")
        admin.get_by_text("Steps to a corrected result").click()
        admin.get_by_role("link", name="a judge", exact=True).click()
        admin.get_by_role("link", name="New judge").click()
        admin.get_by_label("Name", exact=True).fill("eager")
        admin.get_by_label("Model", exact=True).fill("m")
        press(admin, "Preview the prompts")
        press(admin, "Make the judge")
        press(admin, "Rate the gold conversations")
        expect(admin.get_by_text("It has rated all")).to_be_visible()
        admin.get_by_label("Rate them anyway").check()
        press(admin, "Rate the rest")
        admin.get_by_role("link", name="Compare groups").click()

        expect(finding).to_contain_text(f"the gold of {SAMPLE} from the sample “main” corrects")
        expect(finding.get_by_role("heading")).to_contain_text(
            re.compile(r"“Reflection” is \d+% of the supporter's turns for “B” and \d+% for “A”")
        )
        expect(finding.locator("img")).not_to_have_js_property("naturalWidth", 0)
        low, high = ends_in(finding.locator("tr:has(.lead)"))
        assert low < PLANTED < high
        assert ends_in(finding.locator("tr", has_text="eager, uncorrected"))[0] > PLANTED
        check(admin, "corrected-share")
        admin.set_viewport_size({"width": 375, "height": 700})
        check(admin, "corrected-share-phone")
