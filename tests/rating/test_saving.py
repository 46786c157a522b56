import pytest
from django.test import Client

from frameworks.models import Rating, RatingChange, Submission
from frameworks.studies.setup import update_study
from tests import make
from tests.rating.steps import FIRST, at_once, shown, values


@pytest.fixture
def rater(study):
    return make.rater(study)


def test_submitting_stores_the_answers_and_serves_the_next(rater):
    response = make.send(rater, FIRST, "123451", comment="Hard to say", seconds=12.5)
    first = Submission.objects.get(number=1)
    assert response.url == "/rate/pilot/2/"
    assert (values(), first.status, first.comment, first.seconds) == (
        "123451",
        "submitted",
        "Hard to say",
        12.5,
    )


def test_a_draft_comes_back_but_is_no_rating(rater):
    make.send(rater, FIRST, "12", "draft")
    assert (shown(rater), values(), rater.get("/rate/pilot/").url) == ("12", "", FIRST)


@pytest.mark.parametrize("answers", ["12345", "123459", "12345x"])
def test_a_missing_or_impossible_answer_is_named_and_the_rest_kept(rater, answers):
    response = make.send(rater, FIRST, answers)
    assert response.status_code == 422
    assert "Dismissing emotions needs an answer" in response.text
    assert (values(), shown(rater)) == ("", "12345")


def test_too_long_a_comment_is_refused_but_stays_on_the_page(rater):
    response = make.send(rater, FIRST, "123451", comment="x" * 10_001)
    assert response.status_code == 422
    assert "x" * 10_001 in response.text


def test_a_correction_counts_once_submitted_and_keeps_the_old_value(rater):
    make.send(rater, FIRST, "123451")
    make.send(rater, FIRST, "523451", "draft")
    assert (values(), shown(rater)) == ("123451", "523451")
    assert "without submitting" in rater.get("/rate/pilot/progress/").text
    assert make.send(rater, FIRST, "523451").url == "/rate/pilot/2/"
    change = RatingChange.objects.get()
    assert (values(), change.old_value, change.new_value, change.user.username) == (
        "523451",
        1,
        5,
        "newcomer",
    )


def test_a_late_draft_cannot_undo_a_submit(rater):
    late = make.form(rater, FIRST, "12", "draft")
    make.send(rater, FIRST, "123451")
    assert rater.post(FIRST, late).status_code == 409
    assert shown(rater) == "123451"


def test_a_stale_tab_replaces_only_what_was_changed_in_it(rater):
    make.send(rater, FIRST, "11", "draft")
    stale = make.form(rater, FIRST, "15", "draft", touched=f"q-{make.KEYS[1]}")
    make.send(rater, FIRST, "2345", "draft", comment="Kept")
    rater.post(FIRST, stale)
    assert (shown(rater), rater.get(FIRST).context["comment"]) == ("2545", "Kept")


def test_a_draft_that_its_own_retry_overtook_changes_nothing(rater):
    make.send(rater, FIRST, "52", "draft", sent="page:10")
    make.send(rater, FIRST, "1", "draft", sent="page:9")
    assert shown(rater) == "52"
    make.send(rater, FIRST, "3", "draft", sent="other:1")
    assert shown(rater) == "32"


def test_a_second_tab_must_confirm_other_answers(rater):
    other_tab = make.form(rater, FIRST, "555555")
    make.send(rater, FIRST, "123451")
    response = rater.post(FIRST, other_tab)
    assert (response.status_code, values()) == (409, "123451")
    assert [asked.answer for asked in response.context["questions"]] == [5] * 6


def test_a_skip_needs_a_reason_and_can_be_rated_later(rater):
    assert make.send(rater, FIRST, "1", "skip").status_code == 422
    assert (
        make.send(rater, FIRST, "1", "skip", skip_reason="It is too upsetting").url
        == "/rate/pilot/2/"
    )
    assert Submission.objects.get(number=1).skip_reason == "It is too upsetting"
    make.send(rater, FIRST, "123451")
    assert (values(), Submission.objects.get(number=1).status) == ("123451", "submitted")


def test_a_closed_study_takes_no_answer(rater, study):
    update_study(study, state="closed")
    response = make.send(rater, FIRST, "123451")
    assert (response.status_code, values()) == (423, "")
    assert "closed" in response.text


def test_answers_survive_an_expired_sign_in_without_javascript(rater):
    filled = make.form(rater, FIRST, "123451")
    rater.logout()
    sign_in = rater.post(FIRST, filled).url
    assert rater.post(sign_in, {"username": "newcomer", "password": make.PASSWORD}).url == FIRST
    assert shown(rater) == "123451"


def test_unsent_answers_never_reach_another_rater(rater, study):
    filled = make.form(rater, FIRST, "123451")
    other = make.rater(study, "other")
    assert other.post(FIRST, filled).status_code == 403
    rater.logout()
    rater.post(rater.post(FIRST, filled).url, {"username": "other", "password": make.PASSWORD})
    assert (shown(rater), values()) == ("", "")


@pytest.mark.django_db(transaction=True)
def test_the_same_submit_arriving_twice_at_once_is_one_submission(rater):
    filled, twin = make.form(rater, FIRST, "123451"), Client()
    twin.cookies = rater.cookies
    responses = at_once(lambda: rater.post(FIRST, filled), lambda: twin.post(FIRST, filled))
    assert [response.url for response in responses] == ["/rate/pilot/2/"] * 2
    assert (values(), Submission.objects.count(), RatingChange.objects.count()) == ("123451", 2, 0)


@pytest.mark.slow
@pytest.mark.django_db(transaction=True)
def test_eight_raters_save_during_an_import(study, write):
    raters = [make.rater(study, f"rater{n}") for n in range(8)]
    rows = "".join(f"007,w{n},1,2,3,4,5,1\n" for n in range(3000))
    file = write(f"id,rater,{','.join(make.KEYS)}\n{rows}")

    def work(client):
        return lambda: [
            make.send(client, f"/rate/pilot/{n}/", "123451").status_code for n in range(1, 9)
        ]

    results = at_once(
        *map(work, raters), lambda: make.command("import_ratings", file, "--study", "pilot")
    )
    assert results[:8] == [[302] * 8] * 8
    assert Rating.objects.count() == (8 * 8 + 3000) * 6
