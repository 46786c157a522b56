"""A judge's run on only some dimensions, or on one sample."""

import pytest

from frameworks.models import JudgeRun, Rating
from tests import make
from tests.tabs import Tab

JUDGED = Rating.objects.filter(submission__rater__name="j")


@pytest.fixture
def six(frameworks):
    return make.study_of({"e": [1, 2, 3, 4]})


def test_it_rates_chosen_dimensions_and_later_only_the_rest(six, judge, endpoint):
    judge("--examples=0", "--dimensions", ",".join(make.KEYS[1:3]), slug="made")
    assert set(JUDGED.values_list("dimension__key", flat=True)) == set(make.KEYS[1:3])
    judge(slug="made")
    assert len(endpoint.requests) == JUDGED.count() == 4 * 6


def test_it_rates_one_sample(judge):
    ids = make.command("sample", "--study=s", "--name=main", "--size=5").out.split()
    judge("--examples=0", "--sample=main")
    assert set(JUDGED.values_list("submission__conversation__key", flat=True)) == set(ids)


@pytest.mark.parametrize("option", ["--dimensions", "--sample"])
def test_an_unknown_choice_is_refused_before_anything_is_sent(study, judge, endpoint, option):
    assert "“nope”" in judge(option, "nope", run=make.refusal)
    assert not endpoint.requests
    assert not study.raters.filter(name="j").exists()


def test_the_page_starts_what_it_has_priced(six, judge, manager):
    judge("--examples=0", "--limit=1", "--dimensions", make.KEYS[0], slug="made")
    make.command("sample", "--study=made", "--name=main", "--size=2")
    url = f"/admin/studies/made/judges/{six.raters.get(name='j').judge.pk}/"
    assert "3 requests on 3" in manager.get(url).text
    page = Tab(manager, f"{url}?sample=main&dimension={make.KEYS[4]}")
    assert "2 requests on 2" in page.text
    page.press("Rate the rest", anyway="on")
    run = JudgeRun.objects.latest("pk")
    assert (run.dimensions, run.requests) == ([make.KEYS[4]], 2)
