"""A form sent twice. A browser abandons its first request, and shows the reply to the second."""

import re
from copy import deepcopy
from datetime import timedelta

import pytest
from django.contrib.auth.models import User
from django.core.files.uploadedfile import SimpleUploadedFile
from django.test import Client
from django.utils import timezone

from frameworks.accounts import invitations
from frameworks.models import ApiToken, Framework, Invitation, Participant, ShortLived, Study
from frameworks.rating.crowd.links import save_link
from frameworks.web import double_submit, short_lived
from tests import make
from tests.rating.crowd.steps import address
from tests.rating.test_saving import at_once
from tests.sites import ROOT
from tests.tabs import Tab

ACCOUNT = {"password1": make.PASSWORD, "password2": make.PASSWORD}


@pytest.fixture(params=["before the first reply", "after the first reply"])
def twice(request):
    """The second click comes before the first one's cookies arrive, or as its next page loads."""

    def twice(tab, label, **typed):
        cookies = deepcopy(tab.client.cookies)
        tab.press(label, **typed)
        if request.param == "before the first reply":
            tab.client.cookies = cookies
        return tab.press(label, **typed)

    return twice


@pytest.fixture
def visitor():
    return Client(enforce_csrf_checks=True)


def test_every_post_form_has_the_guard():
    forms = [
        (path.name, form)
        for path in (ROOT / "templates").rglob("*.html")
        for form in re.findall(r"(?s)<form\b.*?</form>", path.read_text("utf-8"))
        if re.match(r"""(?i)<form\b[^>]*method=["']?post""", form)
    ]
    assert len(forms) > 40
    assert [name for name, form in forms if "{% form_guard %}" not in form] == []


def test_one_study_is_made(frameworks, manager, twice):
    tab = Tab(manager, "/admin/new-study/")
    page = twice(tab, "Create study", name="Fresh", framework="epitome")
    assert page.request["PATH_INFO"] == "/admin/studies/fresh/set-up/conversations/"
    assert Study.objects.count() == 1


def test_a_batch_of_links_is_shown_and_works(study, manager, twice):
    tab = Tab(manager, "/admin/studies/pilot/set-up/raters/")
    links = re.findall(r'value="(http\S+)"', twice(tab, "Make invitation links", names="a\nb").text)
    assert [Client().get(link).status_code for link in links] == [200, 200]
    assert Invitation.objects.count() == 2
    assert links[0] not in manager.get(tab.url).text
    assert links[0].split("/")[-2] not in str(list(ShortLived.objects.values()))


def test_one_api_token_is_made_and_shown(manager, twice):
    page = twice(Tab(manager, "/admin/tokens/"), "Make a token", name="notebook")
    assert ('value="attune_' in page.text, ApiToken.objects.count()) == (True, 1)


def test_creating_an_account_signs_in(study, visitor, twice):
    tab = Tab(visitor, f"/join/{invitations.invite_rater(study, 'ana')}/")
    assert "Before you start" in twice(tab, "Create account", **ACCOUNT).text


def test_a_crowd_worker_joins_once_and_gets_their_return_link(study, visitor, twice):
    save_link(study, cap=1)
    page = twice(Tab(visitor, address(study.crowd_link)), "I agree")
    assert ("Before you start" in page.text, "/crowd/return-" in page.text) == (True, True)
    assert Participant.objects.count() == 1


@pytest.mark.parametrize(("page", "added"), [("edit", 0), ("copy", 1)])
def test_a_framework_is_saved_without_complaint(frameworks, manager, twice, page, added):
    before, tab = Framework.objects.count(), Tab(manager, f"/admin/frameworks/epitome/{page}/")
    assert "Saved." in twice(tab, "Save", **{"f-name": "Reworded"}).text
    assert Framework.objects.count() == before + added


def test_one_upload_is_one_import(study, manager):
    url, data = Tab(manager, "/admin/studies/pilot/data/").form("Preview")
    for name in ("a.csv", "a.csv", "b.csv"):
        manager.post(url, data | {"file": SimpleUploadedFile(name, b"id,advice_giving\n007,1")})
    assert [job.order["name"] for job in study.jobs.all()] == ["b.csv", "a.csv"]


def test_other_content_or_a_fresh_page_is_no_repeat(frameworks, manager):
    tab = Tab(manager, "/admin/new-study/")
    for page, name in ((tab, "A"), (tab, "B"), (Tab(manager, tab.url), "B")):
        page.press("Create study", name=name, framework="epitome")
    assert [study.slug for study in Study.objects.all()] == ["a", "b", "b_2"]


def test_a_refused_form_can_be_sent_again(study, manager):
    tab, typed = Tab(manager, "/admin/new-study/"), {"name": "A", "slug": "pilot"}
    assert "already a study" in tab.press("Create study", framework="epitome", **typed).text
    Study.objects.update(slug="earlier")
    tab.press("Create study", framework="epitome", **typed)
    assert Study.objects.count() == 2


def test_another_browser_cannot_get_the_reply(study, visitor):
    User.objects.create_user("ana", password=make.PASSWORD)
    url, data = Tab(visitor, "/sign-in/").form("Sign in", username="ana", password=make.PASSWORD)
    assert visitor.post(url, data).status_code == 302
    other = Client(enforce_csrf_checks=True)
    assert (other.post(url, data).status_code, "attune_session" in other.cookies) == (403, False)


def test_a_new_link_is_not_shown_to_the_next_user_of_the_browser(study, manager):
    Tab(manager, "/admin/studies/pilot/raters/").press("Make invitation link", False, name="ana")
    manager.force_login(User.objects.create_user("analyst", is_staff=True))
    assert "/join/" not in manager.get("/admin/studies/pilot/raters/").text


@pytest.mark.django_db(transaction=True)
def test_two_at_the_same_moment_make_one_study(frameworks, manager):
    url, data = Tab(manager, "/admin/new-study/").form(
        "Create study", name="A", framework="epitome"
    )
    twin = Client()
    twin.cookies = deepcopy(manager.cookies)
    replies = at_once(lambda: manager.post(url, data), lambda: twin.post(url, data))
    assert [reply.url for reply in replies] == ["/admin/studies/a/set-up/conversations/"] * 2
    assert Study.objects.count() == 1


def test_after_a_crash_the_repeat_says_so_and_does_nothing(frameworks, manager, monkeypatch):
    tab, typed = Tab(manager, "/admin/new-study/"), {"name": "A", "framework": "epitome"}
    tab.press("Create study", **typed)
    ShortLived.objects.update(content="")
    monkeypatch.setattr(double_submit, "LONGEST_WAIT", 0)
    assert "already sent" in tab.press("Create study", **typed).text
    assert Study.objects.count() == 1


def test_a_value_expires(db):
    short_lived.put("secret", ["value"])
    assert (short_lived.get("secret"), short_lived.get("other")) == (["value"], None)
    ShortLived.objects.update(expires_at=timezone.now() - timedelta(seconds=1))
    assert short_lived.get("secret") is None


def test_a_late_repeat_does_not_bring_back_an_old_message(study, manager, monkeypatch):
    tab = Tab(manager, "/admin/studies/pilot/settings/")
    tab.press("Close study")
    Study.objects.update(state="open")
    monkeypatch.setattr(double_submit, "MESSAGE_SECONDS", 0)
    assert "The study is closed" not in tab.press("Close study").text


def test_a_visitors_forms_leave_nothing(db, client):
    assert client.post("/rate/nosuch/1/", {"form_id": "any"}).status_code == 302
    assert not ShortLived.objects.exists()
