"""The rating page's controls: what a key may answer, scales of every size, and ways back."""

import pytest
from playwright.sync_api import expect

from tests import model_labelled
from tests.browser.network import Network, close_offline, stored_work
from tests.browser.steps import at_conversation, check, chosen, key_in, press
from tests.sites import Site

LAPTOP = {"viewport": {"width": 1280, "height": 800}}
PHONE = {"viewport": {"width": 390, "height": 800}, "is_mobile": True, "has_touch": True}
SCALES = """key = "scales"
name = "Scales"
[[dimensions]]
key = "seven"
label = "Seven"
question = "Do you agree?"
[dimensions.scale]
min = 1
max = 7
[dimensions.scale.labels]
1 = "Strongly disagree"
2 = "Disagree"
3 = "Somewhat disagree"
4 = "Neither"
5 = "Somewhat agree"
6 = "Agree"
7 = "Strongly agree"
[[dimensions]]
key = "eleven"
label = "Eleven"
question = "How likely?"
scale = { min = 0, max = 10, labels = { 0 = "Not at all likely", 10 = "Extremely likely" } }
[[dimensions]]
key = "five"
label = "Five"
question = "How often?"
scale = { min = 1, max = 5, labels = { 1 = "Never or almost never", 2 = "Now and then" } }
[[dimensions]]
key = "warmth"
label = "Warmth"
question = "How warm?"
scale = { min = 0, max = 100, labels = { 0 = "Cold", 100 = "Warm" } }
allows_not_applicable = true
[[dimensions]]
key = "trust"
label = "Trust"
question = "How much trust?"
scale = { min = 0, max = 100 }
"""
CHANGING = """key = "changing"
name = "Changing"
scale = { min = 1, max = 7 }
dimensions = [{ key = "a", label = "A", question = "?" }]
"""
PREPARE = """
from django.contrib.auth.models import User
from django.core.management import call_command
from django.test import Client
from frameworks.models import Study
from frameworks.studies.setup import create_study
source = Study.objects.get(slug="demo_lend_an_ear")
create_study("quoted", "lend_an_ear", conversations_from=source, quotes="optional")
create_study("moving", "lend_an_ear", conversations_from=source)
for key in ("scales", "changing"):
    call_command("load_framework", f"{key}.toml")
    create_study(key, key, conversations_from=source)
for n in range(15):
    client, user = Client(), User.objects.create_user(f"rater{n}")
    client.force_login(user)
    for study in Study.objects.all():
        study.raters.create(name=f"{study.slug}{n}", kind="expert", user=user)
    print("session", client.cookies["attune_session"].value)
"""


@pytest.fixture(scope="module")
def site(browser, tmp_path_factory):
    folder = tmp_path_factory.mktemp("controls")
    (folder / "scales.toml").write_text(SCALES)
    (folder / "changing.toml").write_text(CHANGING)
    with Site(folder / "home").serving() as site:
        script = model_labelled.script("sense7") + PREPARE
        lines = site.run("shell", "-v0", "-c", script).stdout.splitlines()
        site.sessions = enumerate(line.split()[1] for line in lines if line.startswith("session"))
        yield site


@pytest.fixture
def visit(site, new_page):
    def visit(slug="demo_lend_an_ear", **options):
        (number, session), page = next(site.sessions), new_page(**options)
        page.context.add_cookies([{"name": "attune_session", "value": session, "url": site.url}])
        page.goto(f"{site.url}/rate/{slug}/")
        page.get_by_role("button", name="Start rating").click()
        if options.get("java_script_enabled", True):
            at_conversation(page, 1)
        page.stored = lambda: stored_work(site, f"{slug}{number}", 1)
        return page

    return visit


def says(page, words):
    expect(page.locator("#status")).to_contain_text(words)


def test_a_reload_brings_the_current_question_into_view(visit):
    page = visit("sense7", **LAPTOP)
    page.keyboard.type("123451")
    says(page, "Draft saved")
    page.reload()
    expect(page.locator(".question.current")).to_be_in_viewport(ratio=0.99)
    page.keyboard.type("2")
    assert chosen(page) == "1234512"


@pytest.mark.parametrize("size", [(1280, 600), (600, 400)])
def test_a_key_shows_a_question_that_is_out_of_view_and_does_not_answer_it(visit, size):
    page = visit("sense7", viewport=dict(zip(("width", "height"), size, strict=True)))
    page.evaluate("document.querySelector('.questions').scrollTop = 9999; scrollTo(0, 0)")
    page.keyboard.type("3")
    assert chosen(page) == ""
    expect(page.locator(".current .scale")).to_be_in_viewport(ratio=0.99)
    page.keyboard.type("34512345123")
    assert chosen(page) == "34512345123"


def test_a_slip_on_a_submitted_conversation_is_shown_and_discarded(visit):
    page = visit(**LAPTOP)
    key_in(page, "123451")
    at_conversation(page, 2)
    page.keyboard.press("b")
    at_conversation(page, 1)
    page.keyboard.type("5")
    assert page.locator(".submitted:visible").all_inner_texts() == ["You submitted: 1"]
    says(page, "Draft saved")
    check(page, "changed-answer")
    page.get_by_role("button", name="Discard changes").dblclick()
    says(page, "These are the answers that you submitted")
    _, submitted, latest = page.stored()
    assert (chosen(page), latest) == ("123451", submitted)
    expect(page.locator(".submitted:visible, #discard:visible")).to_have_count(0)


def test_an_answer_while_a_discard_hangs_is_kept(visit):
    page = visit()
    key_in(page, "123451")
    at_conversation(page, 2)
    page.keyboard.press("b")
    at_conversation(page, 1)
    page.keyboard.type("5")
    says(page, "Draft saved")
    network = Network(page)
    press(page, "Discard changes")
    network.wait_for()
    network.lose_reply()
    page.locator(".question").nth(1).locator("[value='4']").click()
    network.recover()
    says(page, "Draft saved")
    assert "".join(f"{one:g}" for one in page.stored()[2]["answers"].values()) == chosen(page)
    assert chosen(page)[1] == "4"


def test_another_reason_to_skip_has_a_box(visit):
    page = visit(**PHONE)
    press(page, "Skip")
    page.get_by_label("Another reason").check()
    page.keyboard.press("Enter")
    assert page.get_by_label("Your reason").evaluate("box => box === document.activeElement")
    page.keyboard.type("I know 2 of them")
    check(page, "skip-reason")
    page.keyboard.press("Enter")
    at_conversation(page, 2)
    assert page.stored()[:2] == ("skipped", {"answers": {}, "comment": "I know 2 of them"})


def test_a_half_typed_quote_is_not_called_saved_and_outlives_a_reload(visit):
    page = visit("quoted")
    words = page.locator(".supporter p").first.text_content()[:12].strip()
    page.keyboard.type("1")
    says(page, "Draft saved")
    page.keyboard.type(f"q{words}")
    assert "saved" not in page.locator("#status").inner_text()
    page.reload()
    at_conversation(page, 1)
    assert [box.input_value() for box in page.locator(".words:visible").all()] == [words]
    key_in(page, "23451")
    at_conversation(page, 2)
    assert page.evaluate("localStorage.length") == 0


def test_an_answer_kept_on_the_device_is_not_stored_on_a_new_scale(site, visit):
    page = visit("changing")
    url = page.url
    page.context.set_offline(True)
    key_in(page, "7")
    says(page, "kept on this device")
    close_offline(page)
    page.context.set_offline(False)
    site.execute("UPDATE frameworks_dimension SET scale_max = 10 WHERE key = 'a'")
    again = page.context.new_page()
    again.goto(url)
    expect(again.get_by_role("alert")).to_contain_text("The questions have changed")
    assert (chosen(again), page.stored()[2]["answers"]) == ("", {})
    key_in(again, "9")
    at_conversation(again, 2)
    assert page.stored()[1]["answers"] == {"a": 9}


def test_an_open_page_goes_on_after_the_short_name_changes(site, visit):
    page = visit("moving")
    site.execute(
        """UPDATE frameworks_study SET slug = 'moved', former_slugs = '["moving"]'
        WHERE slug = 'moving'"""
    )
    page.keyboard.type("123")
    says(page, "Draft saved")
    key_in(page, "451")
    at_conversation(page, 2)
    assert (page.url, page.stored()[0]) == (f"{site.url}/rate/moved/2/", "submitted")


def test_a_scales_buttons_are_equal_and_its_labels_apart_on_a_phone(visit):
    page = visit("scales", **PHONE)
    check(page, "scales-phone")
    for question in page.locator(".question").all()[:3]:
        boxes = [button.bounding_box() for button in question.locator(".scale b").all()]
        assert len({(round(box["y"]), round(box["width"])) for box in boxes}) == 1
        assert boxes[0]["width"] >= 24
        for label in question.locator(".scale label").all():
            assert label.evaluate("label => label.scrollWidth <= label.clientWidth + 1")


def test_a_scale_of_many_points_is_a_slider_that_takes_keys_and_clicks(visit):
    page = visit("scales", **LAPTOP)
    assert page.get_by_role("slider").count() == 2
    page.keyboard.type("7557")
    page.keyboard.press("ArrowDown")
    page.keyboard.press("Enter")
    expect(page.locator(".current .nudge")).to_have_text("This one still needs an answer")
    check(page, "scales-laptop")
    page.get_by_role("slider").last.click()  # The middle, where an unanswered slider rests.
    says(page, "Draft saved")
    assert list(page.stored()[2]["answers"].values()) == [7, 5, 5, 7, 50]
    page.reload()
    at_conversation(page, 1)
    assert page.get_by_role("slider").first.input_value() == "7"
    page.keyboard.type("755x")
    key_in(page, "100")
    at_conversation(page, 2)
    assert page.stored()[1]["answers"].items() >= {("warmth", None), ("trust", 100)}


def test_a_scale_of_many_points_works_without_javascript(visit):
    page = visit("scales", java_script_enabled=False)
    page.get_by_role("combobox").first.select_option("63", timeout=5000)
    press(page, "Save draft")
    says(page, "Draft saved")
    assert page.stored()[2]["answers"] == {"warmth": 63}
