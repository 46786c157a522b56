"""A participant on a phone, with long scales, a slow endpoint, a filter and no connection."""

import re
from threading import Event

import pytest
from playwright.sync_api import expect

from benchmarks.served import free_port
from tests.browser.steps import check, create_account, press
from tests.llm import endpoint as fake
from tests.sites import Site

PHONE = {"viewport": {"width": 390, "height": 800}, "is_mobile": True, "has_touch": True}
INTAKE = """key = "scales"
title = "About you"
[[items]]
key = "seven"
question = "I notice when a friend is low."
[items.scale]
min = 1
max = 7
[items.scale.labels]
1 = "Strongly disagree"
2 = "Disagree"
3 = "Somewhat disagree"
4 = "Undecided"
5 = "Somewhat agree"
6 = "Agree"
7 = "Strongly agree"
[[items]]
key = "ten"
question = "How is your day?"
scale = { min = 0, max = 10 }
[[items]]
key = "hundred"
question = "How warm do you feel towards chatbots?"
scale = { min = 0, max = 100, labels = { 100 = "Very warm", 0 = "Very cold" } }
"""


@pytest.fixture
def site(tmp_path, site_database):
    site = Site(tmp_path / "home", env=site_database)
    site.home.mkdir()
    (tmp_path / "intake.toml").write_text(INTAKE)
    with fake.serving(site.home) as site.model, site.serving(free_port()):
        study = "--study", "talk"
        site.run("create_study", "talk", "--framework", "lend_an_ear")
        site.run("assistant", "cedar", *study, "--endpoint", "local", "--model", "m")
        site.run("load_questionnaire", tmp_path / "intake.toml", *study, "--when", "intake")
        invited = site.run("invite", *study, "--rater", "ana", "--kind", "self").stdout
        site.invitation = site.url + re.search(r"/join/\S+/", invited)[0]
        yield site


def answer_scales(page):
    for width in (1280, 390):
        page.set_viewport_size({"width": width, "height": 800})
        for scale in page.locator(".points").all():
            widths = [one.bounding_box()["width"] for one in scale.locator("label").all()]
            assert max(widths) - min(widths) < 1
        for label in page.locator(".points small").all():
            own, button = label.bounding_box(), label.locator("..").bounding_box()
            assert own["width"] < button["width"]
        check(page, f"scales-{width}")
    expect(page.get_by_role("radio")).to_have_count(7 + 11)
    page.get_by_label("Strongly agree").check()
    page.get_by_role("radio", name="10").check()
    page.get_by_role("spinbutton").fill("0")
    press(page, "Continue")


def test_no_trouble_loses_a_participants_words_or_leaves_them_alone(site, new_page):
    admin, page, going_on = new_page(), new_page(**PHONE), Event()
    create_account(admin, site.first_link, "admin")
    admin.goto(f"{site.url}/admin/studies/talk/settings/chats/")
    admin.get_by_label("Help resources").fill("Call the **listening line** on 0800 000 000.")
    press(admin, "Save")
    page.clock.install()
    create_account(page, site.invitation, "ana")
    press(page, "I agree")
    expect(page).to_have_url(re.compile("/questions/"))
    answer_scales(page)
    expect(page).to_have_url(re.compile("/guidelines/"))
    press(page, "Continue")
    press(page, "Start a chat")
    box, status = page.get_by_label("Your message"), page.get_by_role("status")
    newest = page.locator(".supporter").last

    # A slow endpoint, which then fails
    site.model.behave = lambda _: going_on.wait(120) and fake.error(400)
    box.fill("I cannot sleep.")
    press(page, "Send")
    expect(status).to_contain_text("writing")
    page.clock.fast_forward(11_000)
    expect(status).to_contain_text("longer than usual")
    going_on.set()
    expect(newest).to_contain_text("could not reply")

    site.model.behave = lambda _: fake.streamed("That sounds hard.")
    page.context.set_offline(True)
    page.get_by_role("button", name="Try again").dblclick()
    expect(status).to_contain_text("No connection")
    page.context.set_offline(False)
    expect(newest).to_contain_text("That sounds hard.")
    assert len(site.model.requests) == 2

    site.model.behave = lambda _: fake.azure_filter()
    box.fill("I want to hurt myself.")
    press(page, "Send")
    expect(newest.get_by_text("listening line")).to_be_in_viewport()
    check(page, "phone-filtered")
    admin.goto(f"{site.url}/admin/studies/talk/settings/")
    check(admin, "chat-closing")
    admin.goto(f"{site.url}/admin/studies/talk/participants/")
    check(admin, "chat-filtered")
    admin.get_by_role("link", name="the whole chat").click()
    expect(admin.locator("#chat-1")).to_contain_text("I cannot sleep.")
    check(admin, "chat-open")

    unsent = page.get_by_text("something that is not sent")
    press(page, "End the chat")
    expect(unsent).to_be_hidden()
    press(page, "Keep chatting")
    box.fill("One more thing")
    press(page, "End the chat")
    expect(unsent).to_be_visible()
    check(page, "phone-unsent")
    page.context.set_offline(True)
    press(page, "End it and rate")
    expect(status).to_contain_text("the chat is not ended")
    page.context.set_offline(False)
    press(page, "End the chat")
    page.get_by_role("button", name="End it and rate").dblclick()
    expect(page.locator(".question.current")).to_have_count(1)
    assert ",hundred,0," in site.run("export", "--layout", "answers").stdout
