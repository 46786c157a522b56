"""The methods text says what the study did, and only what the stored data show."""

import pytest
from django.test import Client

from frameworks.models import Rater
from frameworks.rating import qualification
from frameworks.rating.crowd.links import save_link
from frameworks.rating.training import set_training
from frameworks.reports.output.methods import methods_text
from frameworks.studies import rater_status, withdrawal
from frameworks.studies.setup import update_study
from tests import make
from tests.rating.crowd.steps import agree
from tests.rating.steps import rate_assigned, shared_study_of
from tests.reports.studies import THREE_RATERS, analysis_of, shared_study, three_raters

pytestmark = pytest.mark.usefixtures("frameworks")

TRUTH = [1, 2, 3, 4, 5] * 3
TWO = {name: THREE_RATERS[name] for name in "ab"}


def methods(slug="made"):
    return methods_text([analysis_of(slug)])


def truth(conversation):
    return str(TRUTH[conversation.position]) * 6


def backwards(conversation):
    return str(6 - TRUTH[conversation.position]) * 6


@pytest.fixture
def panel():
    answers = {"a": TRUTH, "b": TRUTH, "c": [2, *TRUTH[1:]]}
    return shared_study_of("methods", answers, gold="abc", keys=make.KEYS)


def test_two_coders_get_a_short_text_on_what_they_did():
    shared_study(TWO)
    text = methods()
    assert text.startswith(
        "In all, 12 conversations of 2 turns were rated on 1 dimension of the Lend an Ear "
        "framework (Kumar et al. 2025"
    )
    assert "came from 2 experts (12 conversations each)" in text
    assert "alpha among 2 experts, and by Cohen's (1968) quadratically weighted kappa" in text
    assert len(text.split()) < 175
    for unused in ("gold", "panel", "judge", "Holm", "qualification", "missing", "99.7"):
        assert unused not in text


def test_nothing_is_claimed_about_how_imported_ratings_were_made():
    three_raters()
    text = methods()
    assert "2 experts (12 conversations each) and 1 LLM (12 conversations)" in text
    assert "All ratings were imported from files." in text
    for unseen in ("wording", "temperature", "prompt", "skipped", "Consent"):
        assert unseen not in text


def test_only_the_reported_statistics_are_named():
    three_raters()
    text = make.command("report", "methods", "--study", "made", "--spacing", "rank").out
    for words in (
        "median of a panel of 2 experts",
        "kappa between raters and with gold",
        "position among the distinct values",
        "lay above −0.1",
        "In Attune's default comparison, ratings were compared by topic, using gold",
    ):
        assert words in text
    for unreported in ("Calderon", "ICC", "Cronbach", "F1", "No sample", "prediction-powered"):
        assert unreported not in text


def test_a_comparison_that_nobody_asked_for_is_left_out_if_it_cannot_be_tested():
    shared_study({name: answers[:6] for name, answers in TWO.items()})
    assert "topic" not in methods()
    assert (
        "Ratings were compared by topic"
        in make.command("report", "methods", "--field", "topic").out
    )


def test_a_crowd_without_gold_has_only_alpha():
    crowd = {f"w{n}": [None] * n + TRUTH[n : n + 4] for n in range(12)}
    shared_study(crowd, kinds=dict.fromkeys(crowd, "crowd"))
    assert "interval alpha among 12 crowd workers." in methods()
    assert "kappa" not in methods()


def test_one_rater_of_kind_self_is_not_taken_for_one_person():
    shared_study(THREE_RATERS, kinds={"model": "self"})
    assert "and the seekers themselves (12 conversations)" in methods()


def test_a_study_without_ratings_reports_no_statistic():
    make.study()
    assert methods("pilot").startswith("No ratings count yet. The study uses the Lend an Ear")
    assert "jackknife" not in methods("pilot")


def test_training_is_described_as_it_was_taken(panel):
    set_training(panel, ["c14"], 5, 70)
    for name, answer in (("close", truth), ("far", backwards), ("admitted", backwards)):
        rate_assigned(make.rater(panel, name), "made", answer, 6)
    qualification.record(Rater.objects.get(name="admitted"), "passed", is_override=True)
    set_training(panel, [], 8, 95)
    text = methods()
    for words in (
        "3 raters practised on 1 conversation with feedback",
        "qualification on 5 gold conversations, which required 70% of",
        "was taken by 3 raters; 1 passed",
        "admitted 1 rater who had not passed",
        "1 other rater were left out: 1 who failed the qualification",
        "ratings of 3 experts were imported from files, and the rest were collected in Attune",
    ):
        assert words in text
    assert "earlier round" not in text


def test_recruitment_exclusions_and_withdrawals_are_counted(panel, admin_user):
    update_study(panel, consent="I agree.")
    save_link(panel, cap=9, completion_code="DONE")
    for number in range(5):
        agree(panel.crowd_link, f"p{number}", client=(client := Client()))
        client.post("/rate/made/guidelines/")
        rate_assigned(client, "made", truth, 1 if number < 4 else 0)
    _, hasty, forbidding, leaving, idle = panel.raters.filter(kind="crowd")
    rater_status.exclude(hasty, "Too\nquick.", admin_user)
    withdrawal.withdraw(forbidding, keep_ratings=False)
    withdrawal.withdraw(leaving, keep_ratings=True)
    withdrawal.withdraw(idle, keep_ratings=True)
    text = methods()
    for words in (
        "2 crowd workers (1 conversation each)",
        "recruitment link, 5 people joined",
        "Consent was recorded for 2 analysed raters",
        "left out: 1 excluded for “Too quick” and 1 who asked that their ratings not be used",
        "1 withdrew but let their ratings be used",
        "Another 1 withdrew, and left no ratings",
    ):
        assert words in text


def test_a_sample_is_given_with_its_seed(panel):
    make.command("sample", "--study", "made", "--name", "s", "--size", 10, "--seed", 7)
    assert "10 of 15 conversations, drawn at random, with the seed 7." in methods()


def test_several_studies_come_under_their_names():
    shared_study(TWO)
    make.study()
    text = make.command("report", "methods").out
    assert text.startswith("made\n\nIn all")
    assert "\n\npilot\n\nNo ratings" in text
