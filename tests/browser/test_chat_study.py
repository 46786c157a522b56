"""A study with chats, from New study to its finding, under two web processes."""

import re
import subprocess
import sys
from contextlib import contextmanager
from threading import Event
from urllib.request import urlopen

from playwright.sync_api import expect

from benchmarks.served import free_port
from tests import make
from tests.browser.network import intercept
from tests.browser.steps import check, create_account, key_in, press
from tests.browser.test_judge_run import wait_for
from tests.faults.steps import children_now
from tests.llm import endpoint as fake
from tests.sites import ROOT, Site

PHONE = {"viewport": {"width": 375, "height": 667}, "is_mobile": True, "has_touch": True}
WARM, COLD = "That sounds exhausting. What is the hardest part?", "Make a list."
PARTICIPANTS = 10


def usual(request):
    is_warm = "feel understood" in request.body["messages"][0]["content"]
    return fake.streamed(*re.findall(r"\S+ ?", WARM if is_warm else COLD))


@contextmanager
def plain_wsgi_server(site):
    """A second web process. It cannot keep a response open, so its pages ask again and again."""
    port = free_port()
    options = [
        "--interface",
        "wsgi",
        "--port",
        str(port),
        "--app-dir",
        ROOT,
        "--log-level",
        "error",
    ]
    command = [sys.executable, "-m", "uvicorn", "annotation_site.wsgi:application", *options]
    with subprocess.Popen(command, **site._process_options) as process:
        try:
            wait_for(lambda: answers(f"http://127.0.0.1:{port}/healthz"))
            yield f"http://127.0.0.1:{port}"
        finally:
            process.terminate()


def answers(url):
    try:
        return urlopen(url).status == 200
    except OSError:
        return False


def set_up(admin, site, model="m"):
    create_account(admin, site.first_link, "admin")
    admin.get_by_role("link", name="New study").click()
    admin.get_by_label("Name", exact=True).fill("Talk")
    admin.get_by_label("SENSE-7").check()
    admin.get_by_label("Participants chat with an assistant").check()
    check(admin, "chat-new-study")
    press(admin, "Create study")
    admin.get_by_label("Help resources").fill("Call the **listening line** on 0800 000 000.")
    for name, prompt in (("plain", "Plain"), ("warm", "Empathic")):
        press(admin, "Add an assistant")
        admin.get_by_label("Name", exact=True).fill(name)
        admin.get_by_label("Model", exact=True).fill(model)
        admin.get_by_label(f"{prompt}:").check()
        check(admin, "chat-assistant")
        press(admin, "Save")
    check(admin, "chat-set-up")
    for link in [one.get_attribute("href") for one in admin.get_by_text("Try it").all()]:
        admin.goto(site.url + link)  # An assistant's first reply is not streamed.
        admin.get_by_label("Message").fill("Hello")
        press(admin, "Send")
        expect(admin.locator(".supporter")).to_have_count(1)
    admin.goto(f"{site.url}/admin/studies/talk/crowd/")
    admin.get_by_label("Most participants").fill("20")
    admin.get_by_label("Completion code", exact=True).fill("DONE42")
    admin.locator("form button.primary").click()
    return re.search(r"/crowd/[\w-]+/", admin.locator("textarea.address").input_value())[0]


def answer_questions(page, look=""):
    expect(page).to_have_url(re.compile("/questions/"))
    for question in page.locator(".asked:has([type=radio])").all():
        question.get_by_role("radio").nth(2).check()
    for place, select in enumerate(page.locator(".ranked select").all(), 1):
        select.select_option(str(place))
    if look:
        check(page, look)
    page.locator("main button.primary").click()


def join(page, url, number, look=False):
    page.goto(f"{url}?PROLIFIC_PID=p{number}")
    expect(page.get_by_text("own server (127.0.0.1)")).to_be_visible()
    if look:
        check(page, "phone-consent")
    press(page, "I agree")
    answer_questions(page, look and "phone-intake")
    expect(page).to_have_url(re.compile("/guidelines/"))
    press(page, "Continue")
    press(page, "Start a chat")
    answer_questions(page, look and "phone-before")
    expect(page.get_by_text("You are chatting with an AI")).to_be_visible()


def say(page, text):
    page.get_by_label("Your message").fill(text)
    page.get_by_role("button", name="Send").dblclick()


def finish(page, number, replies=1, look=False):
    """Rate as the last reply felt, with a leniency of their own, and go on to the code."""
    expect(page.locator("[aria-busy]")).to_have_count(0)
    last = page.locator(".supporter p").last
    expect(last).to_have_text(re.compile(f"{WARM[:9]}|{COLD}"))
    digit = str((4 if last.inner_text() == WARM else 1) + (number % 3 == 0))
    press(page, "End the chat")
    press(page, "End it and rate")
    expect(page.locator(".question.current")).to_have_count(1)
    expect(page.locator(".step")).to_have_count(replies + 1)
    if look:
        check(page, "phone-rating")
    page.locator(".question.current").scroll_into_view_if_needed()  # Keys answer what is seen.
    key_in(page, digit * (8 * replies + 7))
    answer_questions(page, look and "phone-after")
    press(page, "Finish the study")
    if look:
        check(page, "phone-chats")
    press(page, "Yes, finish")
    answer_questions(page, look and "phone-exit")
    expect(page.get_by_label("Your completion code")).to_have_value("DONE42")


def test_participants_chat_through_faults_and_the_report_finds_the_warmer_assistant(
    new_page, tmp_path, site_database
):
    site, port = Site(tmp_path / "home", env=site_database), free_port()
    site.home.mkdir()
    admin, phone, going_on = new_page(), new_page(**PHONE), Event()
    newest = phone.locator(".supporter").last

    def held(request):
        return fake.streamed("Let me ", lambda: going_on.wait(120), "think.")

    with fake.serving(site.home) as model:
        with site.serving(port):
            link = set_up(admin, site)
            join(phone, site.url + link, 0, look=True)

            # A reload in mid-reply keeps the words so far, and what is being typed.
            model.behave = held
            say(phone, "I cannot sleep.")
            expect(newest.locator("p")).to_have_text("Let me")
            phone.get_by_label("Your message").fill("Half a thought")
            phone.reload()
            expect(newest.locator("p")).to_have_text("Let me")
            expect(phone.get_by_label("Your message")).to_have_value("Half a thought")
            check(phone, "phone-writing")
            going_on.set()
            expect(phone.locator("#announced")).to_contain_text("Let me think.")

            # The server has the message, but its answer is lost. Then the reply fails.
            model.behave = lambda _: fake.streamed("Well, ", finish=None)
            intercept(phone, "**/chats/1/", lambda route: (route.fetch(), route.abort()))
            say(phone, "It is about work.")
            expect(phone.get_by_role("status")).to_contain_text("No connection")
            phone.unroute_all(behavior="wait")
            expect(newest).to_contain_text("This reply was cut off.")
            check(phone, "phone-failed")
            press(phone, "Get help")
            expect(phone.locator("#help").get_by_text("listening line")).to_be_visible()
            check(phone, "phone-help")
            press(phone, "Close")

            going_on.clear()
            model.behave = held
            press(phone, "Try again")
            expect(newest.locator("p")).to_have_text("Let me")
            for process in (*children_now(site.process), site.process):
                process.kill()
            expect(phone.get_by_role("status")).to_contain_text("No connection")

        model.behave = usual
        with site.serving(port), plain_wsgi_server(site) as second:
            expect(phone.locator("#announced")).to_contain_text(re.compile(f"{WARM[:9]}|{COLD}"))
            going_on.set()
            expect(phone.locator(".seeker p")).to_have_text(
                ["I cannot sleep.", "It is about work."]
            )
            phone.get_by_role("link", name="Report this reply").first.click()
            phone.get_by_label("What is wrong with it?").fill("It said nothing.")
            check(phone, "phone-report")
            press(phone, "Send the report")
            finish(phone, 0, replies=2, look=True)

            for number in range(1, PARTICIPANTS):
                page = new_page()
                join(page, (second if number % 2 else site.url) + link, number)
                if number == 2:
                    withdraw_in_another_tab(page)
                page.keyboard.type("I am worn out.")
                page.keyboard.press("Enter")
                if number == 1:
                    look_in_arabic(page, new_page)
                finish(page, number)
                page.close()

            admin.goto(f"{second}/admin/")
            admin.get_by_role("link", name="Talk").click()
            finding = admin.locator("#finding")
            expect(finding).to_contain_text(re.compile(r"“warm” is rated [23]\.\d\d points higher"))
            expect(finding).to_contain_text("own ratings of 10 conversations")
            expect(finding).to_contain_text("Ratings are still arriving")
            results = admin.url
            admin.goto(f"{site.url}/admin/studies/talk/settings/")
            admin.get_by_label("Primary dimension").select_option(index=1)
            press(admin, "Close study")
            expect(admin.get_by_role("button", name="Reopen study")).to_be_visible()
            admin.goto(results)
            expect(finding).to_contain_text("own ratings of 10 conversations")
            expect(finding).not_to_contain_text("may be chance")
            check(admin, "chat-results")
            for path in (
                "participants",
                "assistants",
                "questionnaires",
                "questionnaires/2",
                "report/self",
            ):
                admin.goto(f"{site.url}/admin/studies/talk/{path}/")
                expect(admin.locator(".study-head")).to_be_visible()
                check(admin, f"chat-{path.replace('/', '-')}")

    turns = make.records(site.run("export", "--study", "talk", "--layout", "conversations").stdout)
    assert len(turns) == 2 * PARTICIPANTS + 2
    assert [turn["text"] for turn in turns[:3]] == [
        "I cannot sleep.",
        "Let me think.",
        "It is about work.",
    ]
    assert len(model.requests) == 2 + PARTICIPANTS + 3  # The second reply took three tries.


def look_in_arabic(page, new_page):
    expect(page.locator("#announced")).not_to_be_empty()
    check(page, "chat-laptop")
    arabic = new_page(
        **PHONE, locale="ar", color_scheme="dark", storage_state=page.context.storage_state()
    )
    arabic.goto(page.url)
    expect(arabic.get_by_role("button", name="إرسال")).to_be_visible()
    check(arabic, "phone-arabic")


def withdraw_in_another_tab(page):
    """The old tab then keeps the words in view, and the list of chats clears them from storage."""
    other = page.context.new_page()
    other.goto(page.url + "review/")
    press(other, "Withdraw this chat")
    press(other, "Yes, delete it")
    expect(other.get_by_text("That chat is withdrawn")).to_be_visible()
    page.get_by_label("Your message").fill("Too late")
    page.keyboard.press("Enter")
    expect(page.get_by_role("status")).to_contain_text("no longer open")
    expect(page.get_by_label("Your message")).to_have_value("Too late")
    page.goto(other.url)
    other.close()
    assert page.evaluate("sessionStorage.length") == 0
    press(page, "Start a chat")
    answer_questions(page)
    expect(page.get_by_label("Your message")).to_be_focused()
