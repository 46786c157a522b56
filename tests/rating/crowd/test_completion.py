import pytest
from django.utils import timezone

from frameworks.models import Participant, Rater
from frameworks.rating import qualification
from frameworks.rating.crowd.links import save_link
from frameworks.studies.setup import update_study
from tests import make
from tests.rating.crowd.steps import RESUME, agree, rater

FINISH = f"{RESUME}finish/"


@pytest.fixture
def worker(link):
    """A participant who has rated one of their two conversations."""
    update_study(link.study, rater_cap=2)
    client = agree(link).client
    client.post(f"{RESUME}guidelines/")
    make.send(client, f"{RESUME}1/", "123451")
    return client


def gets_code(client):
    is_shown = "DONE42" in client.get(FINISH).text
    assert Participant.objects.get().has_finished == is_shown
    return is_shown


def test_the_code_comes_only_with_the_last_conversation_and_stays(worker, link):
    assert not gets_code(worker)
    update_study(link.study, state="paused")
    assert "/crowd/return-" in worker.get(FINISH).text
    make.send(worker, f"{RESUME}2/", "123451")
    assert 'href="https://example.org/?cc=DONE42"' in worker.get(FINISH).text
    first = Participant.objects.get().finished_at
    update_study(link.study, state="open", rater_cap=5)
    assert worker.get(RESUME).url == FINISH
    assert gets_code(worker)
    assert Participant.objects.get().finished_at == first


def test_closing_the_study_gives_the_code_to_those_who_worked(worker, link):
    idle = agree(link, "idle").client
    update_study(link.study, state="closed")
    assert "DONE42" in worker.get(FINISH).text
    assert "DONE42" not in idle.get(FINISH).text


def test_one_who_practised_and_found_no_work_gets_a_code_and_frees_their_place(link):
    make.command("import_ratings", make.INPUTS / "ratings/clean.csv", "--study", "pilot")
    make.command("set_gold", "--study", "pilot", "--raters", "r1,r2")
    update_study(link.study, practice=["007"])
    client = agree(link).client
    client.post(f"{RESUME}guidelines/")
    make.send(client, f"{RESUME}1/", "123451")
    update_study(link.study, raters_each=1, imports_take_places=True)
    assert "Your completion code" in client.get(RESUME, follow=True).text
    assert (Participant.objects.get().state, link.places_taken) == ("no work left", 0)


def test_skipping_everything_earns_no_code(link):
    update_study(link.study, rater_cap=1)
    client = agree(link).client
    url = client.post(f"{RESUME}guidelines/").url
    while url.split("/")[-2].isdigit():
        url = make.send(client, url, "", "skip", skip_reason="It is too upsetting").url
    assert "no completion code for you" in client.get(FINISH).text
    assert not gets_code(client)


def test_a_failed_qualification_gets_its_own_code_or_else_the_usual(worker, link):
    qualification.record(rater(), "failed")
    assert gets_code(worker)
    save_link(link.study, screened_out_code="OUT7")
    page = worker.get(FINISH).text
    assert "OUT7" in page
    assert "DONE42" not in page
    qualification.record(rater(), "passed", is_override=True)
    assert not gets_code(worker)
    assert Participant.objects.get().state == "rating"


@pytest.mark.parametrize(
    ("change", "told"),
    [
        ({"qualification": "undecided"}, "check your first answers"),
        ({"excluded_at": timezone.now(), "exclusion_reason": "Private"}, "ended your part"),
        ({"withdrawn_at": timezone.now()}, "left the study"),
    ],
)
def test_the_others_are_told_what_to_do(worker, change, told):
    Rater.objects.update(**change)
    page = worker.get(FINISH).text
    assert told in page
    assert "Private" not in page
    assert not gets_code(worker)


def test_an_invited_rater_is_sent_to_their_progress(link):
    assert make.rater(link.study).get(FINISH).url == f"{RESUME}progress/"


def test_a_correction_that_was_never_submitted_is_not_called_saved(worker):
    make.send(worker, f"{RESUME}2/", "123451")
    assert "your answers are saved" in worker.get(FINISH).text
    make.send(worker, f"{RESUME}1/", "523451", "draft")
    page = worker.get(FINISH).text
    assert ("your answers are saved" in page, f'href="{RESUME}1/"' in page) == (False, True)


def test_the_list_of_answers_shows_the_code_once_all_is_done(worker):
    assert "DONE42" not in worker.get(f"{RESUME}progress/").text
    make.send(worker, f"{RESUME}2/", "123451")
    page = worker.get(f"{RESUME}progress/").text
    assert ("All done" in page, 'value="DONE42"' in page) == (True, True)
