import time
from collections import Counter
from threading import Semaphore

import psutil
from playwright.sync_api import expect

from tests.browser.steps import check, create_account, press
from tests.faults.steps import children_now
from tests.llm import endpoint as fake
from tests.sites import Site


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def test_a_run_can_be_cancelled_and_survives_a_killed_worker(new_page, tmp_path):
    admin, allowed = new_page(), Semaphore(5)
    with Site(tmp_path / "home").serving() as site, fake.serving(site.home, concurrency=1) as model:
        model.behave = lambda _: allowed.acquire(timeout=60) and fake.answer(1)
        create_account(admin, site.first_link, "admin")
        admin.goto(f"{site.url}/admin/studies/demo_lend_an_ear/judges/")
        admin.get_by_role("link", name="New judge").click()
        admin.get_by_label("Name", exact=True).fill("steady")
        admin.get_by_label("Model", exact=True).fill("m")
        press(admin, "Preview the prompts")
        check(admin, "new-judge")
        press(admin, "Make the judge")
        press(admin, "Rate the gold conversations")
        expect(admin.get_by_text("5 of 90 requests")).to_be_visible()
        check(admin, "judge-running")
        press(admin, "Cancel")
        expect(admin.get_by_text("The last run was cancelled")).to_be_visible()
        time.sleep(1.5)  # The worker looks for a cancellation every second.
        allowed.release()
        wait_for(lambda: admin.reload() and admin.get_by_text("84 requests on").count())
        assert len(model.requests) == 6

        allowed.release(4)
        press(admin, "Rate the gold conversations")
        expect(admin.get_by_text("4 of 84 requests")).to_be_visible()
        min(children_now(site.process), key=psutil.Process.create_time).kill()  # the worker
        allowed.release(100)
        expect(admin.get_by_text("It has rated all 15")).to_be_visible()
        expect(admin.get_by_text("Below the panel").first).to_be_visible()
        check(admin, "judge-done")
        admin.get_by_role("link", name="Replies", exact=True).click()
        check(admin, "judge-replies")

    # Only the request that was on its way at the kill is asked twice.
    assert Counter(Counter(request.prompt for request in model.requests).values()) == {1: 89, 2: 1}
