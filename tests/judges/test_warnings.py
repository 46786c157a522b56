"""What is said before a judge rates the conversations without gold."""

import pytest

from frameworks.models import Judge
from tests import make
from tests.judges.steps import truthful
from tests.llm.endpoint import answer, error, rated_number
from tests.shared_rows import build_once

FILTERED = error(400, "Flagged.", code="content_filter")


@pytest.fixture
def warnings(judge, endpoint, manager):
    """A function that returns the command's warnings, and checks that the page shows the same."""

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


@pytest.fixture
def tested_on_one(frameworks, judge, endpoint, write):
    """The page of a judge that agrees with gold on the first of six dimensions, its only one."""
    endpoint.behave = truthful
    build_once("tested on one", lambda: judge_one_of_six(judge, write))
    return f"/admin/studies/six/judges/{Judge.objects.get().pk}/"


def judge_one_of_six(judge, write):
    make.command("create_study", "six", "--framework", "lend_an_ear")
    texts = "".join(f"c{n},Trouble {n},Reply {n}\n" for n in range(22))
    make.command("import_conversations", write(f"id,post,reply\n{texts}"), "--study", "six")
    rows = "".join(
        f"c{n},{expert},expert" + f",{3 if expert == 3 and n % 4 == 0 else n % 5 + 1}" * 6 + "\n"
        for n in range(18)
        for expert in (1, 2, 3)
    )
    ratings = write(f"id,rater,kind,{','.join(make.KEYS)}\n{rows}")
    make.command("import_ratings", ratings, "--study", "six")
    make.command("set_gold", "--study", "six", "--raters", "1,2,3")
    judge("--only-gold", "--dimensions", make.KEYS[0], slug="six")


def test_the_warning_covers_what_the_run_would_ask(tested_on_one, judge, endpoint, manager):
    assert "Warning" not in judge("--dry-run", "--dimensions", make.KEYS[0], slug="six").said
    assert "Warning: It has not been tested on" in judge("--dry-run", slug="six").said
    every = {"sample": "", "dimension": make.KEYS}
    assert "It has not been tested on" in manager.get(tested_on_one, every).text
    form = every | {"rate": "rest", "base_url": endpoint.url}
    assert "tick the box" in manager.post(tested_on_one, form, follow=True).text


def test_what_a_judge_was_never_asked_is_no_gap_in_its_answers(tested_on_one, judge):
    judge("--limit", 1, slug="six")
    rows = make.report("verdicts", "--study", "six", "--rater", "j")
    assert not [row["note"] for row in rows if "They answered" in row["note"]]
