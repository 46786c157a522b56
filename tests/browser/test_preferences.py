"""From contexts to a corrected win rate, with a stand-in judge that favours A and one system."""

import re

from playwright.sync_api import expect

from tests import make
from tests.browser.steps import check, create_account, key_in, press
from tests.browser.test_generated_study import go, upload
from tests.llm import endpoint as fake
from tests.sites import Site

SIZE, SAMPLE, PLANTED = 120, 32, 75
STYLES = {"alder": "Indeed", "birch": "Well"}
AB = "--study", "ab"


def reply(request):
    """Birch is the warm one in three contexts of four, and alder in the fourth."""
    number, system = int(request.prompt.split()[-1]), request.body["model"]
    is_warm = (system == "birch") == (number % 4 > 0)
    return fake.completion(f"{STYLES[system]}, {'that hurts' if is_warm else 'move on'}.")


def rate_sample(page):
    """Choose the warm reply on both questions, and return the sides on which it was."""
    sides = set()
    for number in range(1, SAMPLE + 1):
        expect(page).to_have_title(f"Pair {number} · Attune")
        expect(page.locator(".question.current")).to_have_count(1)
        assert not re.search("alder|birch", page.content())
        sides.add(key := "1" if "hurts" in page.locator(".side").first.inner_text() else "3")
        key_in(page, key * 2)
    expect(page.get_by_role("cell", name="submitted")).to_have_count(SAMPLE)
    return sides


def percents_in(text):
    return [int(one) for one in re.findall(r"(\d+)%", text)]


def test_experts_correct_a_judge_that_prefers_the_wrong_system(new_page, tmp_path):
    admin, experts = new_page(), {"ann": new_page(), "bo": new_page()}
    with Site(tmp_path / "home").serving() as site, fake.serving(site.home) as model:
        model.behave, study = reply, f"{site.url}/admin/studies/ab"
        create_account(admin, site.first_link, "admin")
        site.run("load_framework", make.INPUTS / "preference.toml")
        site.run("create_study", "ab", "--framework", "preference")
        admin.goto(f"{study}/conversations/")
        go(admin, "Pairs")
        check(admin, "ab-no-pairs")
        go(admin, "generate replies")
        rows = "".join(f"c{n},Trouble {n}\n" for n in range(SIZE))
        upload(admin, "Files", "contexts.csv", f"id,context\n{rows}")
        for name in STYLES:
            go(admin, "New assistant")
            admin.get_by_label("Name", exact=True).fill(name)
            admin.get_by_label("Model", exact=True).fill(name)
            press(admin, "Save")
            form = admin.get_by_role("form", name=name)
            form.get_by_role("button", name="Generate").click()
            expect(form.get_by_text(f"has replied to {SIZE} of {SIZE}")).to_be_visible()
        check(admin, "ab-generated")
        go(admin, "Pair the replies")
        admin.get_by_role("button", name="Make pairs").dblclick()
        expect(admin.get_by_role("heading", name=f"{SIZE} pairs")).to_be_visible()
        check(admin, "ab-pairs")

        links = {name: site.run("invite", *AB, "--rater", name).stdout for name in experts}
        site.run("set_gold", *AB, "--raters", "ann,bo")
        site.run("sample", *AB, "--name", "main", "--size", SAMPLE, "--seed", 1, "--for", "ann,bo")
        for name, page in experts.items():
            create_account(page, site.url + re.search(r"/join/\S+", links[name])[0], name)
            press(page, "Start rating")
            assert rate_sample(page) == {"1", "3"}
        check(page, "ab-progress")

        go(admin, "Results")
        finding = admin.locator("#finding")
        expect(finding).to_contain_text("gold alone")
        check(admin, "ab-gold-alone")
        model.behave = fake.preferring(
            STYLES["alder"], 0.5, 0.2, lambda a, b: "A" if "hurts" in a else "B"
        )
        site.run(
            "judge", *AB, "--endpoint", "local", "--model", "m", "--rater", "bot", "--examples", 0
        )
        admin.reload()
        expect(finding.locator("img")).not_to_have_js_property("naturalWidth", 0)
        check(admin, "ab-corrected")
        sentence = finding.get_by_role("heading").first.inner_text()
        assert "“birch” is preferred to “alder”" in sentence
        rate, low, high = percents_in(sentence)
        assert 50 < low < PLANTED < high
        assert max(percents_in(finding.locator("tr", has_text="uncorrected").inner_text())) < 60
        with admin.expect_download() as download:
            admin.get_by_role("link", name="LaTeX").first.click()
        latex = download.value.path().read_text("utf-8")
        row = rf"Empathy & birch & alder & Corrected .*0\.{rate}.*0\.{low} to 0\.{high}"
        assert re.search(row, latex)
        admin.set_viewport_size({"width": 375, "height": 700})
        check(admin, "ab-corrected-phone")
