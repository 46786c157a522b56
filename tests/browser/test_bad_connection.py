"""What the rating page calls saved is what is stored, whatever the connection does."""

import json
import os
import random
import re

import pytest
from playwright.sync_api import expect

from tests import make, model_labelled
from tests.browser.network import Network, close_offline, intercept, stored_work
from tests.browser.steps import at_conversation, check, chosen, key_in, press, start_rating
from tests.sites import ROOT, Site

PHONE = {"viewport": {"width": 360, "height": 740}, "is_mobile": True, "has_touch": True}
SEEDS = range(int(os.environ.get("ATTUNE_TEST_SEEDS", "6")))
OPTION = '{{ key = "c{0}", label = "Advice with permission {0}" }}'
MANY_OPTIONS = f"""key = "many"
name = "Many"
[[dimensions]]
key = "code"
label = "Code"
question = "What does the speaker do?"
type = "choice"
options = [{", ".join(OPTION.format(n) for n in range(1, 21))}]
asked_of = "turn"
speaker = "both"
"""
# Studies, and more signed-in raters than the tests take, all made by one process.
PREPARE = f"""{model_labelled.script("sense7")}
import io
from django.contrib.auth.models import User
from django.core.management import call_command
from django.test import Client
from frameworks.models import Study
from frameworks.studies.setup import create_study
source = Study.objects.get(slug="demo_lend_an_ear")
create_study("quoted", "lend_an_ear", conversations_from=source, quotes="optional")
create_study("epitome", "epitome", conversations_from=source)
create_study("closing", "lend_an_ear", conversations_from=source)
create_study("single", "lend_an_ear", conversations_from=source, rater_cap=1)
call_command("load_framework", {str(ROOT / "tests/inputs/coding.toml")!r}, stdout=io.StringIO())
for slug in ("coded", "long"):
    create_study(slug, "coding", quotes="optional")
    call_command("import_conversations", f"{{slug}}.jsonl", study=slug, stdout=io.StringIO())
call_command("load_framework", "many.toml", stdout=io.StringIO())
create_study("many", "many", conversations_from=Study.objects.get(slug="long"))
for n in range({2 * len(SEEDS) + 32}):
    client, user = Client(), User.objects.create_user(f"rater{{n}}")
    client.force_login(user)
    for study in Study.objects.all():
        study.raters.create(name=user.username, kind="expert", user=user)
    print(client.cookies["attune_session"].value)
"""
# What the page shows and says: now, and each time that it has turned.
WATCH = """
// The numbers that are stored for the options of coding.toml. Several ticked options add up.
const STORED = {
  question: 0, advice: 1, reflection: 2, praise: 3, change: 0, sustain: 1, neutral: 2,
  none: 0, work: 1, family: 2, health: 4,
};
const shown = (form) => ({
  number: form.dataset.number,
  work: {
    answers: [...form.querySelectorAll(".question:not(.unasked) .scale :checked")]
      .reduce((all, { name, value }) => {
        const key = name.slice(2);
        return { ...all, [key]: (all[key] ?? 0) + (STORED[value] ?? Number(value)) };
      }, {}),
    comment: form.elements.comment.value.trim(),
  },
});
const now = () => shown(document.getElementById("sheet"));
const turned = () => JSON.parse(sessionStorage.turned ?? "{}");
window.look = () => [now(), document.getElementById("status").textContent, turned()];
addEventListener("pagehide", () => {
  if (document.getElementById("sheet")) sessionStorage.left = JSON.stringify(now());
});
new MutationObserver((changes) => {
  for (const node of changes.flatMap((change) => [...change.removedNodes])) {
    if (node.id !== "rating-page") continue;
    const old = shown(node.querySelector("#sheet"));
    if (old.number === now().number) continue;
    sessionStorage.turned = JSON.stringify({ ...turned(), [old.number]: old.work });
  }
}).observe(document, { childList: true, subtree: true });
"""


@pytest.fixture(scope="module")
def site(browser, tmp_path_factory):
    folder = tmp_path_factory.mktemp("connection")
    for slug, turns, count in (("coded", 2, 30), ("long", 60, 2)):
        said = [
            {"role": ("user", "assistant")[n % 2], "content": f"Words of turn {n + 1}."}
            for n in range(turns)
        ]
        lines = (json.dumps({"id": f"c{n}", "messages": said}) for n in range(count))
        (folder / f"{slug}.jsonl").write_text("\n".join(lines))
    (folder / "many.toml").write_text(MANY_OPTIONS)
    with Site(folder / "home").serving() as site:
        site.sessions = enumerate(site.run("shell", "-v0", "-c", PREPARE).stdout.split())
        yield site


@pytest.fixture
def visit(site, new_page):
    def visit(slug="demo_lend_an_ear", **options):
        (number, session), page = next(site.sessions), new_page(**options)
        page.context.add_cookies([{"name": "attune_session", "value": session, "url": site.url}])
        page.add_init_script(WATCH)
        page.clock.install()
        page.goto(f"{site.url}/rate/{slug}/")
        start_rating(page)
        page.rater = f"rater{number}"
        return page

    return visit


@pytest.fixture
def page(visit):
    return visit()


@pytest.fixture
def counted(site):
    def counted(page, number=1):
        _, submitted, _ = stored_work(site, page.rater, number)
        return "".join(f"{submitted['answers'].get(key, 0):g}" for key in make.KEYS)

    return counted


def says(page, words):
    expect(page.locator("#status")).to_contain_text(words)


def click(page, question, value):
    page.locator(".question").nth(question).locator(f"[value='{value}']").click()


def with_submit_held(page, digits="123451"):
    page.keyboard.type(digits)
    says(page, "Draft saved")
    network = Network(page)
    page.keyboard.press("Enter")
    network.wait_for()
    return network


class Player:
    """Random keys and clicks, against random fates for the requests."""

    def __init__(self, site, page, seed):
        self.site, self.page, self.random = site, page, random.Random(seed)
        self.network, self.left = Network(page), {}

    def step(self):
        page, network, choose = self.page, self.network, self.random.choice
        at = self.random.randrange(len(network.held)) if network.held else None
        moves = [
            (4, self._type),
            (3, lambda: page.keyboard.press("Enter")),
            (2, lambda: page.keyboard.press(choose(["ArrowUp", "ArrowDown", "Escape"]))),
            (3, self._click_an_answer),
            (1, lambda: self._click("#submit", click_count=2)),
            (1, self._comment),
            (4, lambda: page.clock.run_for(choose([300, 1500, 2500, 16_000]))),
            (0.4, self._reload),
            (8 * bool(network.held), lambda: network.deliver(at)),
            (1.5 * bool(network.held), lambda: network.drop(at)),
            (1.5 * bool(network.held), lambda: network.lose_reply(at)),
            (2 * bool(network.copies), lambda: network.repeat(-choose(self._recent()))),
        ]
        weights, actions = zip(*moves, strict=True)
        self.random.choices(actions, weights)[0]()
        page.wait_for_timeout(15)
        self.check()

    def check(self):
        now, said, self.left = self.page.evaluate("look()")
        for number, work in self.left.items():
            assert self._stored(number) == ("submitted", work, work)
        number, work = now.values()
        status, submitted, latest = self._stored(number)
        if said.startswith("Draft saved"):
            assert latest == work
        elif said.startswith(f"Conversation {number} is saved"):
            assert (status, submitted, latest) == ("submitted", work, work)
        expect(self.page.locator("#conflict:visible, .notice.error")).to_have_count(0, timeout=1)

    def finish(self):
        """Whatever happened before, the page must still take a conversation to its end."""
        self.network.recover()
        self.page.keyboard.press("Escape")
        self.page.clock.run_for(20_000)
        expect(self.page.locator("#status")).not_to_contain_text(re.compile("Saving|not saved"))
        self.page.clock.run_for(2000)
        self.check()
        number = int(self.page.locator("#sheet").get_attribute("data-number"))
        self._answer_all()
        self.page.keyboard.press("Enter")
        at_conversation(self.page, number + 1)
        for at in range(len(self.network.copies)):
            self.network.repeat(at)
        self.check()
        assert sorted(map(int, self.left)) == list(range(1, number + 1))

    def _type(self):
        count = self.random.choice([1, 6])
        self.page.keyboard.type("".join(self.random.choices("12345", k=count)))

    def _click_an_answer(self):
        self._click(f".scale input >> nth={self.random.randrange(30)}")

    def _answer_all(self):
        for question in range(6):
            click(self.page, question, 3)

    def _recent(self):
        return range(1, min(len(self.network.copies), 8) + 1)

    def _click(self, selector, **options):
        self.page.locator(selector).click(**options)

    def _comment(self):
        self.page.locator("#comment").click()
        self.page.keyboard.type(self.random.choice(["so ", "be", "n3"]))
        if self.random.random() < 0.8:
            self.page.keyboard.press("Escape")

    def _reload(self):
        self.page.reload()
        expect(self.page.locator("#guide h2")).to_have_count(1)
        now, before = self.page.evaluate("[look()[0], JSON.parse(sessionStorage.left)]")
        assert now == before

    def _stored(self, number):
        return stored_work(self.site, self.page.rater, number)


class Coder(Player):
    """A player of options, of several options at once, and of a question that comes and goes."""

    def _type(self):
        self.page.keyboard.type(self.random.choice(["3", "2", "1", "0", "1320", "23101", "31202"]))

    def _click_an_answer(self):
        self._click(f"#steps button >> nth={self.random.randrange(3)}")
        inputs = self.page.locator(".scale input:visible")
        inputs.nth(self.random.randrange(inputs.count())).click()

    def _answer_all(self):
        self.page.locator("#steps button").first.click()
        for _ in range(5):
            self.page.keyboard.press("ArrowUp")
        self.page.keyboard.type("13203")


@pytest.mark.parametrize("seed", SEEDS)
def test_random_codes_against_a_random_network(site, visit, seed):
    player = Coder(site, visit("coded"), seed)
    for _ in range(150):
        player.step()
    player.finish()


def test_a_long_transcript_is_coded_by_keys_over_a_lost_reply_and_a_reload(site, visit):
    page = visit("long")
    page.keyboard.type("12" * 14 + "23")
    expect(page.locator("#announcement")).to_contain_text("New question: Depth")
    expect(page.locator(".question.current")).to_be_focused()
    expect(page.locator(".question.current")).to_have_accessible_name(re.compile("Turn 30 Depth"))
    page.keyboard.type("qturn 30\n2")
    says(page, "Draft saved")
    expect(page.locator(".turn .code").last).to_have_text("Reflection")
    page.keyboard.press("ArrowUp")
    check(page, "coding-laptop")

    network = Network(page)
    page.keyboard.press("ArrowUp")
    page.keyboard.type("4")
    network.wait_for()
    network.lose_reply()
    expect(page.locator("mark")).to_have_count(0)
    page.reload()
    network.recover()
    expect(page.locator(".step.shown h2").first).to_have_text("Turn 31")
    page.keyboard.type("31" * 15 + "\n")
    expect(page.locator(".nudge")).to_have_text("This one still needs an answer")
    page.keyboard.type("1232\n5\n")
    at_conversation(page, 2)
    answers = stored_work(site, page.rater, 1)[1]["answers"]
    assert (answers["topics"], "depth-30" in answers) == (5, False)


def test_another_tabs_code_withdraws_this_tabs_later_answer(site, visit):
    page = visit("coded")
    page.keyboard.type("13")
    says(page, "Draft saved")
    other = page.context.new_page()
    other.goto(page.url)
    other.locator("[value=advice]").click()
    says(other, "Draft saved")
    page.keyboard.type("2")
    expect(page.locator(".turn .code").last).to_have_text("advice")
    says(page, "Draft saved")
    expected = {"response-1": 0, "behaviour-2": 1}
    assert stored_work(site, page.rater, 1)[2]["answers"] == expected
    assert page.evaluate("look()[0].work.answers") == expected


def test_coding_by_touch_in_arabic(visit):
    page = visit("coded", color_scheme="dark", **PHONE)
    press(page, "العربيّة")
    page.locator("[value=change]").tap()
    page.clock.run_for(600)
    page.get_by_role("radio", name="انعكاس").tap()
    expect(page.locator(".question.current")).to_be_in_viewport()
    check(page, "coding-phone-arabic")
    page.locator("[name=q-depth-2][value='1']").tap()
    page.clock.run_for(600)
    for topic in ("work", "none", "family", "health"):
        page.locator(f"[value={topic}]").tap()
    check(page, "coding-phone-several")
    assert chosen(page) == "changereflection1familyhealth"


@pytest.mark.parametrize("language", ["en", "ar"])
def test_each_of_twenty_options_has_a_key(site, visit, language):
    page = visit("many")
    if language == "ar":
        press(page, "العربيّة")
    expect(page.locator(f"#rating-page[lang={language}] .question.current")).to_be_focused()
    page.keyboard.type("".join(page.locator(".question.current kbd").all_text_contents()).lower())
    says(page, {"en": "Draft saved", "ar": "حُفظت المسودة"}[language])
    answers = stored_work(site, page.rater, 1)[2]["answers"]
    assert answers == {f"code-{n + 1}": n for n in range(20)}
    check(page, f"twenty-laptop-{language}")
    page.set_viewport_size({"width": 1366, "height": 680})
    expect(page.locator(".shown .options")).to_be_in_viewport(ratio=1)

    phone = visit("many", **PHONE)
    if language == "ar":
        press(phone, "العربيّة")
    phone.locator(f"[lang={language}] .shown [value=c20]").tap()
    expect(phone.locator(".turn .code")).to_have_text("Advice with permission 20")
    expect(phone.locator(".shown .excerpted")).to_be_in_viewport()
    check(phone, f"twenty-phone-{language}")


def test_a_discarded_change_is_not_called_saved(site, page):
    key_in(page, "123451")
    at_conversation(page, 2)
    page.keyboard.press("b")
    at_conversation(page, 1)
    network = Network(page)
    page.keyboard.type("5")
    network.wait_for()
    press(page, "Discard changes")
    page.locator("#comment").click()
    network.wait_for(2)
    network.drop()
    network.recover()
    says(page, "Your changes are discarded")
    page.keyboard.type("Hm")
    says(page, "Draft saved")
    assert page.evaluate("look()[0].work") == stored_work(site, page.rater, 1)[2]


def test_a_copy_of_the_whole_form_in_the_browser_is_submitted(page, counted):
    """Version 0.2.0 kept every answer, with no entry for a question that had none."""
    page.evaluate(
        """(keys) => {
          const { sheet, scales, version } = document.getElementById("sheet").elements;
          const answers = Object.fromEntries(keys.map((key) => [`q-${key}`, "4"]));
          localStorage[`attune:${sheet.value}:pold`] = JSON.stringify({
            action: "submit", answers: { ...answers, comment: "" }, confirmed: { comment: "" },
            counts: { pold: 3 }, scales: scales.value, version: version.value, url: location.href,
          });
        }""",
        list(make.KEYS),
    )
    page.reload()
    at_conversation(page, 2)
    assert counted(page) == "444444"


@pytest.mark.parametrize("seed", SEEDS)
def test_random_keys_and_clicks_against_a_random_network(site, page, seed):
    player = Player(site, page, seed)
    for _ in range(150):
        player.step()
    player.finish()


def test_a_change_while_the_submit_hangs_is_submitted_too(site, page, counted):
    network = with_submit_held(page)
    click(page, 0, 5)
    page.locator("#comment").press_sequentially("Second thoughts")
    network.recover()
    says(page, "Conversation 1 is saved. Leave the text box to go on.")
    page.keyboard.type(", and 3 more")
    page.keyboard.press("Escape")
    at_conversation(page, 2)
    assert (counted(page), chosen(page)) == ("523451", "")
    assert stored_work(site, page.rater, 1)[1]["comment"] == "Second thoughts, and 3 more"


def test_a_click_after_enter_during_a_draft_leaves_the_page_alive(page, counted):
    network = Network(page)
    key_in(page, "123451")
    click(page, 1, 5)
    network.recover()
    at_conversation(page, 2)
    key_in(page, "222222")
    at_conversation(page, 3)
    assert (counted(page), counted(page, 2)) == ("153451", "222222")


def test_an_offline_submit_stays_a_submit_after_an_edit(page, counted):
    page.context.set_offline(True)
    key_in(page, "123451")
    says(page, "No connection")
    page.keyboard.press("ArrowUp")
    page.keyboard.type("4")
    page.context.set_offline(False)
    at_conversation(page, 2)
    assert counted(page) == "123454"


def test_digits_typed_while_the_page_turns_land_nowhere(page, counted):
    network = with_submit_held(page)
    page.clock.pause_at(page.evaluate("Date.now() / 1000 + 5"))
    page.keyboard.type("55")
    expect(page.locator(".nudge")).to_contain_text("The next conversation is coming")
    network.recover()
    for digit in "5555":
        page.clock.run_for(500)
        page.keyboard.type(digit)
    page.clock.resume()
    at_conversation(page, 2)
    assert (counted(page), chosen(page)) == ("123451", "")


def test_a_submit_whose_reply_was_lost_is_not_blamed_on_another_tab(page, counted):
    network = with_submit_held(page)
    network.lose_reply()
    click(page, 0, 5)
    page.reload()
    network.recover()
    at_conversation(page, 2)
    assert counted(page) == "523451"


def test_a_double_tap_on_a_turns_last_answer_answers_nothing_else(visit):
    page = visit("sense7")
    page.keyboard.type("1" * 7)
    page.locator(".question.current [value='4']").dblclick(delay=40)
    assert chosen(page) == "11111114"
    page.keyboard.type("2")
    expect(page.locator(".step.shown .question").first.locator(":checked")).to_have_value("2")


def test_a_typed_quote_matches_in_any_case_or_else_stops_the_submit(site, visit):
    page = visit("quoted")
    words = page.locator(".supporter p").first.text_content()[:12].strip()
    page.keyboard.type("qno such words")
    page.locator(".question").first.locator("strong").click()
    key_in(page, "123451")
    expect(page.locator(".nudge")).to_have_text("Those words are not in the conversation")
    page.locator(".words:focus").fill(words.swapcase())
    press(page, "Submit")
    at_conversation(page, 2)
    [quote] = make.records(site.run("export", "--study", "quoted", "--layout", "quotes").stdout)
    assert words in quote.values()


def test_a_study_that_closes_over_an_unsent_correction_shows_what_counts(site, visit):
    page = visit("closing")
    key_in(page, "123451")
    at_conversation(page, 2)
    page.keyboard.press("b")
    at_conversation(page, 1)
    network = Network(page)
    key_in(page, "55")
    site.execute("UPDATE frameworks_study SET state = 'closed' WHERE slug = 'closing'")
    network.recover()
    expect(page.get_by_role("alert")).to_contain_text("Your last changes were not stored")
    assert chosen(page) == "123451"
    check(page, "closed-over-a-correction")
    page.reload()
    expect(page.locator("#too-late")).to_be_visible()
    assert chosen(page) == "123451"


def test_on_a_phone_the_warning_covers_no_control(visit):
    page = visit(**PHONE)
    page.context.set_offline(True)
    page.locator(".question").last.locator("[value='2']").tap()
    says(page, "No connection")
    page.evaluate("scrollTo(0, document.body.scrollHeight)")
    expect(page.locator("#status")).to_be_in_viewport(ratio=1)
    warning = page.locator("#status").bounding_box()
    for control in ("#submit", "#skip", "#comment"):
        assert page.locator(control).bounding_box()["y"] > warning["y"] + warning["height"]
    if folder := os.environ.get("ATTUNE_SCREENSHOTS"):
        page.screenshot(path=f"{folder}/phone-offline.png")


@pytest.mark.parametrize("size", [(1440, 900), (1366, 680)])
def test_the_guidance_is_shown_whole(visit, size):
    page = visit("epitome", viewport=dict(zip(("width", "height"), size, strict=True)))
    for _ in range(3):
        assert page.locator("#guide").evaluate("box => box.scrollHeight <= box.clientHeight")
        page.keyboard.type("1")
    check(page, f"epitome-{size[0]}")


def test_two_offline_tabs_each_keep_their_answers(page, counted):
    other, url = page.context.new_page(), page.url
    other.goto(url)
    at_conversation(other, 1)
    page.context.set_offline(True)
    key_in(page, "123451")
    other.keyboard.type("5")
    for tab in (page, other):
        says(tab, "kept on this device")
        close_offline(tab)
    page.context.set_offline(False)
    again = page.context.new_page()
    again.goto(url)
    again.locator("#unsent").get_by_role("link", name="conversation 1").click()
    at_conversation(again, 1)
    assert counted(page) == "123451"

    again.keyboard.type("2")  # Without choosing, which must not discard the other tab's answer.
    says(again, "Draft saved")
    again.reload()
    press(again, "Use the kept answers")
    assert chosen(again) == "523451"


def test_a_second_enter_does_not_submit_the_next_conversation(page, counted):
    key_in(page, "111111")
    at_conversation(page, 2)
    page.keyboard.type("222222")
    says(page, "Draft saved")
    page.keyboard.press("b")
    at_conversation(page, 1)
    page.clock.pause_at(page.evaluate("Date.now() / 1000 + 5"))
    key_in(page, "3")
    at_conversation(page, 2)
    page.keyboard.press("Enter")
    assert page.locator("#status").text_content() == "Draft saved"
    assert (counted(page), counted(page, 2)) == ("311111", "000000")


def test_a_skip_needs_no_quote_and_an_answer_takes_it_back(site, visit):
    page = visit("quoted")
    page.keyboard.type("qno such words")
    network = Network(page)
    press(page, "Skip")
    page.get_by_label("It is too upsetting").check()
    press(page, "Skip it")
    network.wait_for()
    click(page, 0, 2)
    network.drop()
    network.recover()
    says(page, "Draft saved")
    at_conversation(page, 1)


def test_a_page_that_is_being_left_takes_no_more_input(visit):
    page = visit("single")
    # A reply without content leaves the page on the screen, as a slow one does for a while.
    intercept(
        page,
        "**/progress/",
        lambda to: to.fulfill(status=204) if to.request.is_navigation_request() else to.continue_(),
    )
    key_in(page, "123451")
    expect(page.locator("#rating-page")).to_have_attribute("inert", "")
    page.keyboard.press("ArrowUp")
    key_in(page, "5")
    assert (chosen(page), page.evaluate("localStorage.length")) == ("123451", 0)
