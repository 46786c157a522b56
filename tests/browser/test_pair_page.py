import pytest
from playwright.sync_api import expect

from tests.browser.steps import check, chosen, create_account, key_in, press
from tests.sites import ROOT, Site

PREPARE = f"""
import sys
sys.path.insert(0, {str(ROOT)!r})
from django.core.management import call_command
from tests import pairs
study = pairs.study(contexts=4)
for one in study.conversations.singles().filter(key__regex="^c[01]-"):
    for n in range(12):
        said = f"Line {{n}} of a long chat, which goes on for a while. " * (1 + one.pk % 2)
        one.turns.append({{"role": ("seeker", "supporter")[n % 2], "text": said}})
    one.save()
for name in ("keys", "phone", "plain"):
    call_command("invite", study="ab", rater=name)
"""


@pytest.fixture(scope="module")
def site(browser, tmp_path_factory):
    with Site(tmp_path_factory.mktemp("pairs") / "home").serving() as site:
        links = site.run("shell", "-v0", "-c", PREPARE).stdout.split()
        site.links = dict(zip(("keys", "phone", "plain"), links, strict=True))
        yield site


def boxes(page):
    return [side.bounding_box() for side in page.locator(".side").all()]


def is_alder_a(page):
    return ".0" in page.locator(".side .supporter p").first.inner_text()


def stored(site, rater):
    """Return the rater's values in the order of rating, each 2 where alder won."""
    script = f"""
from frameworks.models import Rating
own = Rating.objects.filter(submission__rater__name={rater!r})
print(*(int(one.value) for one in own.order_by("submission__number", "dimension__position")))"""
    return site.run("shell", "-v0", "-c", script).stdout.split()


def test_keys_answer_and_a_reload_keeps_the_sides(site, new_page):
    page = new_page()
    create_account(page, site.links["keys"], "keys")
    press(page, "Start rating")
    for number in range(1, 5):
        expect(page).to_have_title(f"Pair {number} · Attune")
        expect(page.locator(".question.current")).to_have_count(1)
        a, b = boxes(page)
        assert a["y"] == b["y"]
        assert a["x"] < b["x"]
        was_alder_a = is_alder_a(page)
        page.keyboard.type("b22")  # B does not go back, and the second question has no tie.
        expect(page.locator(".nudge")).to_be_visible()
        expect(page.locator("#status")).to_have_text("Draft saved")
        page.reload()
        expect(page.locator(".question.current")).to_contain_text("Overall")
        assert (chosen(page), is_alder_a(page)) == ("tie", was_alder_a)
        check(page, f"pair-{number}")
        key_in(page, "1" if was_alder_a else "3")
    expect(page.get_by_text("All done")).to_be_visible()
    assert stored(site, "keys") == ["1", "2"] * 4


def test_in_arabic_a_is_on_the_right_and_on_a_phone_above(site, new_page):
    page = new_page(has_touch=True)
    create_account(page, site.links["phone"], "phone")
    press(page, "العربيّة")
    press(page, "ابدأ التقييم")
    expect(page.locator(".question.current")).to_contain_text("تعادل")
    a, b = boxes(page)
    assert a["x"] > b["x"]
    check(page, "pair-arabic")

    page.set_viewport_size({"width": 375, "height": 740})
    a, b = boxes(page)
    assert a["y"] + a["height"] <= b["y"]
    for radio in page.get_by_role("radio", name="B" if is_alder_a(page) else "A", exact=True).all():
        radio.tap()
    check(page, "pair-phone")
    page.locator("#submit").tap()
    expect(page.locator("#heading")).to_contain_text("2")
    assert stored(site, "phone") == ["0", "0"]


def test_without_javascript(site, new_page):
    page = new_page(java_script_enabled=False)
    create_account(page, site.links["plain"], "plain")
    press(page, "Start rating")
    for radio in page.get_by_role("radio", name="A" if is_alder_a(page) else "B", exact=True).all():
        radio.check()
    press(page, "Submit")
    expect(page).to_have_title("Pair 2 · Attune")
    assert stored(site, "plain") == ["2", "2"]
