"""What is said before a judge rates the conversations without gold."""

import pytest

from frameworks.models import Judge
from tests import make
from tests.judges.endpoint import answer, error, rated_number
from tests.judges.test_judging import truthful

FILTERED = error(400, "Flagged.", code="content_filter")


@pytest.fixture
def warnings(judge, endpoint, manager):
    """Those of the command. The page must give the same, and then ask for a tick."""

    def warnings():
        said = judge("--dry-run").said.splitlines()
        found = [line.removeprefix("Warning: ") for line in said if line.startswith("Warning: ")]
        url = f"/admin/studies/s/judges/{Judge.objects.get().pk}/"
        page = manager.post(url, {"rate": "rest", "base_url": endpoint.url}, follow=True)
        assert page.context["verdict"].warnings == found
        assert ("tick the box" in page.text) == bool(found)
        return " ".join(found)

    return warnings


def test_an_undecided_dimension_is_named(judge, endpoint, warnings):
    endpoint.behave = lambda request: answer(3) if request.count % 3 == 0 else truthful(request)
    judge("--only-gold")
    assert "It is undecided on Warmth." in warnings()


@pytest.mark.parametrize(("failed", "is_warned"), [(5, False), (6, True), (18, True)])
def test_a_third_of_requests_failed(judge, endpoint, warnings, failed, is_warned):
    endpoint.behave = lambda r: FILTERED if rated_number(r) < failed else truthful(r)
    for _ in range(2):  # A request that fails twice counts once.
        judge("--only-gold", "--examples", 0, run=make.refusal)
    assert (f"requests failed on Warmth ({failed} of 18)" in warnings()) == is_warned


def test_failures_that_were_answered_later_give_no_warning(judge, endpoint, warnings):
    endpoint.behave = lambda _: FILTERED
    judge("--only-gold", run=make.refusal)
    endpoint.behave = truthful
    judge("--only-gold")
    assert warnings() == ""


def test_a_new_judge_that_rates_everything_is_warned_of_afterwards(judge):
    assert "Warning: It falls short of the panel on Warmth" in judge().said
