import json

import pytest
from playwright.sync_api import expect

from tests import make, model_labelled
from tests.browser.steps import at_conversation, check, chosen, create_account, press, start_rating
from tests.sites import Site

REPLY = "😀 مبروك! قلت OK ثم\r\nفرحت لك كثيرًا."
PREPARE = """
from django.core.management import call_command
from frameworks.studies.setup import create_study
for slug, framework, quotes in (("long", "sense7", "off"), ("arabic", "aeconvs", "required")):
    create_study(slug, framework, quotes=quotes)
    call_command("import_conversations", f"{slug}.jsonl", study=slug)
    call_command("invite", study=slug, rater=slug)
call_command("invite", study="sense7", rater="touch")
"""


@pytest.fixture(scope="module")
def site(browser, tmp_path_factory):
    folder = tmp_path_factory.mktemp("turns")
    texts = {
        "long": [f"This is turn {n}, with a few more words to fill it." for n in range(1, 41)],
        "arabic": ["قُبلت في برنامج الـ MBA، وقال أبي OK فقط.", REPLY],
    }
    for slug, own in texts.items():
        messages = [{"role": ("user", "assistant")[n % 2], "content": t} for n, t in enumerate(own)]
        (folder / f"{slug}.jsonl").write_text(json.dumps({"id": slug, "messages": messages}))
    with Site(folder / "home").serving() as site:
        script = model_labelled.script("sense7", "aeconvs") + PREPARE
        links = site.run("shell", "-v0", "-c", script).stdout.split()
        site.links = dict(zip(("long", "arabic", "touch"), links, strict=True))
        yield site


@pytest.fixture(scope="module")
def admin_state(site, browser):
    with browser.new_context() as context:
        create_account(context.new_page(), site.first_link, "admin")
        return context.storage_state()


def select(page, start, end):
    """Drag over these UTF-16 units of the reply, as a mouse would."""
    ends = page.locator(".supporter p").evaluate(
        """(p, places) => places.map((place) => {
            const range = new Range();
            range.setStart(p.firstChild, place);
            const { x, y, height } = range.getClientRects()[0];
            return [x, y + height / 2];
        })""",
        [start, end],
    )
    page.mouse.move(*ends[0])
    page.mouse.down()
    page.mouse.move(*ends[1], steps=3)
    page.mouse.up()


def test_forty_turns_by_keyboard_with_a_break(site, new_page):
    page = new_page()
    create_account(page, site.links["long"], "long")
    start_rating(page)
    for question in page.locator(".step.shown .question").all():
        expect(question).to_be_in_viewport(ratio=1)
    page.keyboard.type("12345x04" * 12 + "123")
    expect(page.locator("#status")).to_have_text("Draft saved")

    page.goto(f"{site.url}/rate/long/")
    at_conversation(page, 1)
    expect(page.locator(".step.shown h2").first).to_have_text("Turn 26")
    expect(page.get_by_text("This is turn 26").first).to_be_in_viewport(ratio=1)
    expect(page.locator("#steps .done")).to_have_count(12)
    check(page, "sense7")
    page.keyboard.press("ArrowLeft")
    page.keyboard.type("5")
    page.keyboard.press("Enter")
    expect(page.locator(".current .nudge")).to_have_text("This one still needs an answer")
    page.keyboard.type("45x04" + "12345x04" * 7)
    expect(page.locator(".step.shown h2").first).to_have_text("The whole conversation")
    page.keyboard.type("2222222")
    page.keyboard.press("Enter")
    expect(page.get_by_text("All done")).to_be_visible()

    rows = make.records(site.run("export", "--study", "long").stdout)
    by_turn = {r["turn"]: "" for r in rows}
    for row in rows:
        by_turn[row["turn"]] += row["value"]
    usual = {str(turn): "12345N/AN/A4" for turn in range(2, 41, 2)}
    assert by_turn == usual | {"24": "52345N/AN/A4", "": "2222222"}


def test_by_touch_each_turn_begins_at_its_top_and_a_stale_tab_loses_nothing(site, new_page):
    page = new_page(viewport={"width": 360, "height": 740}, is_mobile=True, has_touch=True)
    create_account(page, site.links["touch"], "touch")
    start_rating(page)
    stale = new_page(storage_state=page.context.storage_state())
    stale.goto(page.url)
    at_conversation(stale, 1)
    for place in range(8):
        page.locator(".step.shown [value='4']").nth(place).tap()
    expect(page.get_by_role("heading", name="Turn 4", exact=True)).to_be_in_viewport()
    expect(page.locator("#status")).to_have_text("Draft saved")
    check(page, "sense7-phone")

    stale.keyboard.type("2")
    expect(stale.locator("#status")).to_have_text("Draft saved")
    stale.reload()
    assert chosen(stale) == "24444444"


def test_arabic_is_mirrored_and_a_quote_follows_an_emoji(site, new_page, admin_state):
    page = new_page()
    create_account(page, site.links["arabic"], "arabic")
    press(page, "العربيّة")
    check(page, "arabic-guidelines")
    press(page, "ابدأ التقييم")
    expect(page.locator(".question.current")).to_contain_text("التعاطف")
    reading, sheet = (page.locator(part).bounding_box() for part in ("#reading", "#sheet"))
    assert sheet["x"] + sheet["width"] <= reading["x"] + 1

    page.keyboard.type("541")
    page.keyboard.press("Enter")
    expect(page.locator(".current .nudge")).to_contain_text("اقتباس")
    select(page, 3, 8)
    expect(page.locator("#quoting")).to_be_visible()
    page.keyboard.press("q")
    page.keyboard.press("ArrowDown")
    page.keyboard.press("q")
    page.keyboard.insert_text("فرحت لك")
    page.keyboard.press("Enter")
    expect(page.locator("#status")).to_have_text("حُفظت المسودة")
    page.reload()
    expect(page.locator("mark")).to_have_text(["مبروك", "فرحت لك"])
    check(page, "arabic")
    page.keyboard.press("Enter")
    expect(page.get_by_text("انتهيت")).to_be_visible()

    rows = make.records(site.run("export", "--study", "arabic", "--layout", "quotes").stdout)
    later = REPLY.index("فرحت")
    assert [(r["dimension"], int(r["quote_start"]), int(r["quote_end"])) for r in rows] == [
        ("empathy", 2, 7),
        ("fluency", later, later + 7),
    ]
    admin = new_page(storage_state=admin_state)
    admin.goto(f"{site.url}/admin/studies/arabic/conversations/")
    admin.get_by_role("link", name="arabic", exact=True).last.click()
    expect(admin.locator(".turn mark")).to_have_text(["مبروك", "فرحت لك"])
    check(admin, "arabic-review")


STUDY = "/admin/studies/sense7"
ADMIN_PAGES = (
    *("/admin/", "/admin/overview/", "/admin/export/", "/admin/people/", "/admin/published/"),
    *("/admin/new-framework/", "/admin/frameworks/epitome/delete/"),
    *("/admin/new-study/", "/admin/frameworks/", "/admin/frameworks/aeconvs/"),
    *("/admin/frameworks/epitome/edit/", "/admin/studies/aeconvs/report/compare-groups/"),
    *(f"{STUDY}/{page}" for page in ("", "disagreements/", "report/turns/", "raters/")),
    *(f"{STUDY}/{page}/" for page in ("pool", "conversations", "details", "data", "settings")),
)


def test_the_admins_pages_are_accessible(site, new_page, admin_state, subtests):
    light = new_page(storage_state=admin_state)
    dark = new_page(
        storage_state=admin_state, color_scheme="dark", viewport={"width": 375, "height": 740}
    )
    for number, path in enumerate(ADMIN_PAGES):
        page = (light, dark)[number % 2]
        with subtests.test(path):
            assert page.goto(site.url + path).ok
            expect(page.locator("[hx-headers*=Attune-Progress], [data-follow]")).to_have_count(0)
            page.wait_for_load_state()
            check(page, f"admin-{number}")
