"""From a file of Arabic contexts to the paper's table, in the browser alone."""

from threading import Semaphore

import psutil
import sacrebleu
from playwright.sync_api import expect

from tests import make
from tests.browser.steps import check, create_account, key_in, press, start_rating
from tests.faults.steps import children_now
from tests.llm import endpoint as fake
from tests.metrics.steps import ARABIC
from tests.sites import Site

CONTEXTS = [f"رسبت في الاختبار رقم {n}، وأشعر بالحزن." for n in range(len(ARABIC))]
COLUMNS = {"cedar": 1, "olive": 2}


def reply(request):
    n, model = CONTEXTS.index(request.prompt), request.body["model"]
    if (model, n) == ("olive", 5):
        return fake.completion("", "content_filter")
    return fake.completion(ARABIC[n][COLUMNS[model]])


def upload(admin, label, name, text):
    file = {"name": name, "mimeType": "text/csv", "buffer": text.encode("utf-8-sig")}
    admin.get_by_label(label).set_input_files(file)
    press(admin, "Preview")
    expect(admin.get_by_role("button", name="Confirm import")).to_be_visible()
    check(admin, f"preview-{name}")
    press(admin, "Confirm import")


def go(admin, *links):
    for link in links:
        admin.get_by_role("link", name=link, exact=True).first.click()


def test_two_systems_are_generated_measured_rated_and_compared(new_page, tmp_path):
    admin, rater, allowed = new_page(), new_page(), Semaphore(2)
    with Site(tmp_path / "home").serving() as site, fake.serving(site.home, concurrency=1) as model:
        model.behave = lambda request: allowed.acquire(timeout=60) and reply(request)
        create_account(admin, site.first_link, "admin")
        site.run("create_study", "ar", "--framework", "aeconvs")
        admin.goto(f"{site.url}/admin/studies/ar/conversations/")
        go(admin, "Settings", "Generate replies")
        check(admin, "generate-empty")
        rows = (f"c{n},{text},{ARABIC[n][0]}\n" for n, text in enumerate(CONTEXTS))
        upload(admin, "Files", "contexts.csv", "id,context,reference\n" + "".join(rows))
        for name in COLUMNS:
            go(admin, "New assistant")
            admin.get_by_label("Name", exact=True).fill(name)
            admin.get_by_label("Model", exact=True).fill(name)
            press(admin, "Save")

        cedar, olive = (admin.get_by_role("form", name=name) for name in COLUMNS)
        cedar.get_by_role("button", name="Generate").dblclick()
        expect(cedar.get_by_text("2 of 6 requests")).to_be_visible()
        check(admin, "generating")
        min(children_now(site.process), key=psutil.Process.create_time).kill()  # the worker
        allowed.release(100)
        expect(cedar.get_by_text("has replied to 6 of 6")).to_be_visible()
        olive.get_by_role("button", name="Generate").click()
        expect(olive.get_by_text("It failed on 1.")).to_be_visible()
        check(admin, "generated")
        assert len(model.requests) <= 13  # The one on its way at the kill is asked twice.
        go(admin, "Failures")
        check(admin, "failures")

        go(admin, "Measure")
        check(admin, "measure")
        admin.get_by_role("button", name="Measure").dblclick()
        expect(admin.get_by_text("words: 11 conversations read")).to_be_visible()
        check(admin, "measured")
        go(admin, "Data")
        admin.get_by_label("Measurements").check()
        scores = (f"c{n},{name},{n / 7 - at}\n" for n in range(5) for name, at in COLUMNS.items())
        upload(admin, "Files", "scores.csv", "context_id,system,comet\n" + "".join(scores))
        go(admin, "Results")
        table = admin.get_by_role("region", name="Ratings and metrics of each system")
        references, replies, _ = (
            [text.replace("،", ",").replace("؟", "?") for text in own]
            for own in zip(*ARABIC, strict=True)
        )
        bleu = sacrebleu.corpus_bleu(replies, [references], tokenize="intl").score
        expect(table.get_by_role("row", name="cedar")).to_contain_text(f"{bleu:.2f}")
        expect(admin.get_by_text("olive failed on 1 of 6").first).to_be_visible()

        link = site.run("invite", "--study", "ar", "--rater", "reader").stdout.strip()
        create_account(rater, site.url + link[link.index("/join/") :], "reader")
        start_rating(rater)
        for number in range(1, 12):
            expect(rater).to_have_title(f"Conversation {number} · Attune")
            expect(rater.locator(".question.current")).to_have_count(1)
            assert not any(name in rater.content() for name in COLUMNS)
            shown = rater.locator(".turn.supporter p").inner_text()
            is_cedars = shown in [row[1] for row in ARABIC]
            key_in(rater, f"{(4 if is_cedars else 1) + len(shown) % 2}43")
        expect(table.get_by_role("columnheader", name="Empathy")).to_be_visible()
        expect(admin.locator("#finding")).to_contain_text("rouge_l follows the ratings of Empathy")
        validity = admin.get_by_role("region", name="Each metric against the ratings")
        expect(
            validity.locator("tr", has_text="chrf").get_by_role("cell", name="11", exact=True)
        ).to_be_visible()
        check(admin, "metrics")
        with admin.expect_download() as download:
            admin.locator("#section-metrics_and_ratings").get_by_role(
                "link", name="LaTeX"
            ).first.click()
        assert f"{bleu:.2f}" in download.value.path().read_text("utf-8")
        admin.set_viewport_size({"width": 390, "height": 844})
        admin.emulate_media(color_scheme="dark")
        for page in ("report/metrics", "generate", "measure"):
            admin.goto(f"{site.url}/admin/studies/ar/{page}/")
            check(admin, f"phone-{page.rpartition('/')[2]}")
        pairs = make.records(site.run("report", "metric_pairs", "--format", "csv").stdout)
    assert (pairs[0]["dimension"], pairs[0]["n"]) == ("empathy", "5")
    assert float(pairs[0]["difference"]) >= 2
