"""Roles by study on a served site, whose report processes share their answers between users."""

import re
from concurrent.futures import ThreadPoolExecutor
from time import sleep
from urllib.error import HTTPError
from urllib.request import Request, urlopen

import pytest
from playwright.sync_api import expect

from tests import make
from tests.browser.steps import check, sign_in
from tests.browser.test_slow_reports import paused
from tests.planted import WORD
from tests.sites import Site

PEOPLE = """
from benchmarks.served import signed_in
from frameworks.accounts import api_tokens
from tests import make, planted
secret, own = planted.plant(), Study.objects.get(slug="own")
Study.objects.filter(slug="later").update(previous_round=secret)
studies = own, Study.objects.get(slug="later")
people = [User.objects.create_superuser("head")]
for name, role in (("other", "manager"), ("reader", "analyst"), ("leaver", "analyst")):
    people.append(User.objects.create_user(name, password=make.PASSWORD))
    for study in studies:
        StudyRole.objects.create(user=people[-1], study=study, role=role)
for user in people:
    print("person", user.username, signed_in(user), api_tokens.issue(user, "tests"))
"""
TEXTS = str(make.INPUTS / "conversations/transcripts.csv")
RATINGS = str(make.INPUTS / "ratings/clean.csv")
POLL = {"HX-Request": "true"}
OWN = "/admin/studies/own/"


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    with Site(tmp_path_factory.mktemp("lab") / "home").serving() as site:
        steps = [
            step
            for slug in ("own", "later")
            for step in (
                ["create_study", slug, "--framework=lend_an_ear"],
                ["import_conversations", TEXTS, f"--study={slug}"],
                ["import_ratings", RATINGS, f"--study={slug}"],
            )
        ]
        steps.append(["set_gold", "--study=later", "--raters=r1,r2"])
        script = f"from tests import make\nfor step in {steps}: make.command(*step)\n{PEOPLE}"
        said = site.run("shell", "-c", script).stdout
        site.people = {name: keys for name, *keys in re.findall(r"person (\w+) (\w+) (\S+)", said)}
        yield site


def ask(site, who, path, headers=()):
    session, token = site.people[who]
    sent = {"Cookie": f"attune_session={session}", "Authorization": f"Bearer {token}"}
    try:
        response = urlopen(Request(site.url + path, None, sent | dict(headers)))
    except HTTPError as error:
        response = error
    with response:
        response.text = f"{response.headers}{response.read().decode(errors='replace')}"
    return response


def finished(site, who, path, headers):
    while (response := ask(site, who, path, headers)).headers["Attune-Updating"]:
        pass
    return response


@pytest.fixture
def take_role(site):
    """Return a function that takes the study `own` from the leaver, until the test ends."""
    move = (
        "UPDATE frameworks_studyrole SET study_id = {1} WHERE study_id = {0} "
        "AND user_id = (SELECT id FROM auth_user WHERE username = 'leaver')"
    )
    own, demo = (
        f"(SELECT id FROM frameworks_study WHERE slug = '{slug}')"
        for slug in ("own", "demo_lend_an_ear")
    )
    yield lambda: site.execute(move.format(own, demo))
    site.execute(move.format(demo, own))


@pytest.mark.parametrize(
    ("path", "headers"),
    [
        ("/admin/", {}),
        ("/admin/overview/", {}),
        ("/admin/overview/?seen=old", POLL),
        ("/admin/overview/tables/pairs.csv", {}),
        ("/admin/overview/charts/ranking.svg?theme=light", {}),
        ("/admin/overview/report.html", {}),
        ("/admin/overview/methods.txt", {}),
        ("/admin/studies/later/rounds/", {}),
        ("/admin/studies/later/rounds/?seen=old", POLL),
        (f"/admin/studies/{WORD}/?seen=old", POLL),
        (f"/admin/studies/{WORD}/tables/pairs.csv", {}),
        ("/api/v1/reports/pairs", {}),
        ("/api/v1/exports/long", {}),
    ],
)
def test_an_answer_for_a_site_wide_manager_is_not_handed_on(site, path, headers):
    assert WORD in finished(site, "head", path, headers).text.lower()
    response = finished(site, "other", path, headers)
    assert response.status < 500
    assert WORD not in response.text.replace(path, "").lower()


@pytest.mark.parametrize(
    ("path", "refusal"),
    [("/admin/studies/later/tables/rounds.csv", 400), ("/api/v1/reports/rounds?study=later", 422)],
)
def test_an_earlier_rounds_figures_are_not_handed_on(site, path, refusal):
    assert "Only r1 rated in both rounds" in ask(site, "head", path).text
    assert ask(site, "other", path).status == refusal


def test_the_cards_of_other_studies_are_not_handed_on(site):
    def cards(who):
        text = finished(site, who, "/admin/standings/?seen=old", POLL).text
        return set(re.findall(r"standing-(\d+)", text))

    for _ in range(3):  # An answer may stop early, after it has calculated one study.
        site.execute("UPDATE frameworks_study SET revision = revision + 1 WHERE slug = 'own'")
        every = cards("head")
    assert (len(every), len(cards("other"))) == (3, 2)


def test_an_analyst_gets_no_buttons_of_their_studys_manager(site):
    path = f"{OWN}?seen=old"
    assert f"{OWN}gold/" in finished(site, "other", path, POLL).text
    assert f"{OWN}gold/" not in finished(site, "reader", path, POLL).text


def test_a_ticket_and_a_waiting_download_end_with_the_role(site, take_role):
    ask(site, "head", f"{OWN}tables/f1.csv")  # which starts its process
    with ThreadPoolExecutor() as pool:
        with paused(site):
            waiting = pool.submit(ask, site, "leaver", f"{OWN}tables/pairs.csv")
            queued = ask(site, "leaver", "/api/v1/exports/long", {"Prefer": "respond-async"})
            assert queued.status == 202
            take_role()
        assert waiting.result().status == 403
    while (found := ask(site, "leaver", queued.headers["Location"])).status == 202:
        sleep(0.1)
    assert "\nlater," in found.text
    assert "\nown," not in found.text


def test_an_open_page_ends_with_the_role(site, new_page, take_role):
    page = new_page()
    page.goto(site.url + OWN)
    sign_in(page, "leaver")
    expect(page.locator("#heat-map")).to_be_visible()
    take_role()
    # Each of the page's polls reloads it, and one reload can cancel another. So wait for the end.
    expect(page.get_by_role("heading", level=1)).to_have_text("Not found")
    expect(page.locator("#heat-map")).to_have_count(0)
    check(page, "role-taken-away")
