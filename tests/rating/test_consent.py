from frameworks.models import Consent, Rater, Submission
from frameworks.studies.setup import update_study
from tests import make
from tests.tabs import Tab

CONSENT = "/rate/pilot/consent/"


def agree(client):
    return client.post(CONSENT, {"text": client.get(CONSENT).context["mark"]})


def test_nothing_is_assigned_before_consent_and_the_words_are_kept(study):
    update_study(study, consent="We **store** your ratings.")
    client = make.rater(study)
    assert (client.get("/rate/pilot/").url, Submission.objects.count()) == (CONSENT, 0)
    assert "<strong>store</strong>" in client.get(CONSENT).text
    assert agree(client).url == "/rate/pilot/1/"
    assert Consent.objects.get().text == "We **store** your ratings."


def test_a_new_text_is_asked_for_and_nobody_agrees_to_one_unread(study):
    update_study(study, consent="One")
    client = make.rater(study)
    mark = client.get(CONSENT).context["mark"]
    agree(client)
    filled = make.form(client, "/rate/pilot/1/", "123451")
    update_study(study, consent="Two")
    assert client.get("/rate/pilot/1/").url == CONSENT
    assert client.post("/rate/pilot/1/", filled).url == CONSENT
    assert len(make.stored(study)) == 6
    assert client.post(CONSENT, {"text": mark}).url == CONSENT
    agree(client)
    assert list(Consent.objects.values_list("text", flat=True)) == ["One", "Two"]


def test_a_rater_withdraws_and_says_what_becomes_of_their_ratings(study):
    client = make.rater(study)
    make.send(client, "/rate/pilot/1/", "123451")
    client.post("/rate/pilot/withdraw/", {"ratings": "keep"})
    assert "You have withdrawn" in client.get("/rate/pilot/2/", follow=True).text
    assert Rater.objects.get().is_counted
    client.post("/rate/pilot/withdraw/", {"ratings": "drop"})
    assert (Rater.objects.get().is_counted, len(make.stored(study))) == (False, 6)


def test_one_who_declines_is_asked_about_no_ratings(study):
    update_study(study, consent="Agree?")
    client = make.rater(study)
    tab = Tab(client, "/rate/pilot/withdraw/")
    assert "ratings" not in tab.text
    after = tab.press("Withdraw").text
    assert ("You have withdrawn" in after, "ratings" in after) == (True, False)


def test_one_who_has_rated_since_the_page_opened_is_still_asked(study):
    client = make.rater(study)
    tab = Tab(client, "/rate/pilot/withdraw/")
    make.send(client, "/rate/pilot/1/", "123451")
    assert "What should happen to your ratings" in tab.press("Withdraw").text
    assert Rater.objects.get().withdrawn_at is None
