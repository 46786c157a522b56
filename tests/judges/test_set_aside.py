"""Gold that is set aside to test a judge, and the examples that a judge may be shown."""

import re

import pytest

from frameworks.judges import set_aside
from frameworks.models import Judge
from frameworks.refusal import Refusal
from frameworks.studies import examples, pools
from frameworks.studies.next_round import start_next_round
from tests import make
from tests.llm.endpoint import answer, rated_number
from tests.shared_rows import build_once
from tests.tabs import Tab

JUDGES = "/admin/studies/s/judges/"


@pytest.fixture
def aside(study, write, manager):
    """The ids of 10 conversations that are set aside, out of 30 with gold."""
    texts = "".join(f"c{n},Trouble {n},Reply {n}\n" for n in range(22, 30))
    rows = "".join(f"c{n},e{e},{n % 5 + 1}\n" for n in range(18, 30) for e in (1, 2, 3))

    def build():
        make.command("import_conversations", write(f"id,post,reply\n{texts}"), "--study", "s")
        make.command("import_ratings", write(f"id,rater,warmth\n{rows}"), "--study", "s")
        manager.post(JUDGES, {"set_aside": "10"})

    build_once("set aside", build)
    return set(study.conversations.filter(is_set_aside=True).values_list("key", flat=True))


def page(manager, name):
    return Tab(manager, f"{JUDGES}{Judge.objects.get(rater__name=name).pk}/")


def verdict(table, name):
    return next(row for row in make.report(table, "--study", "s") if row["rater"] == name)


def test_the_part_must_leave_enough(study):
    with pytest.raises(Refusal, match="has 18 conversations"):
        set_aside.set_aside(study, 10)


def test_a_second_draw_is_refused(study, aside):
    with pytest.raises(Refusal, match="already"):
        set_aside.set_aside(study, 10)


@pytest.mark.slow
def test_the_part_is_hidden_until_asked_for_and_each_variant_is_counted(
    aside, judge, endpoint, manager
):
    def wrong_on_the_part(request):
        n = rated_number(request)
        return answer(5 - n % 5 if f"c{n}" in aside else n % 5 + 1)

    endpoint.behave = wrong_on_the_part
    judge("--examples", 0)
    judge("--examples", 0, "--temperature", 1, rater="k")
    assert (verdict("verdicts", "j")["n"], verdict("verdicts", "j")["gap"] >= 0) == (20, True)
    assert make.report("set_aside", "--study", "s") == []
    assert not aside & set(re.findall(r"\bc\d+\b", page(manager, "j").text))

    assert "1 variant has been tried" in page(manager, "j").press("Show this verdict").text
    page(manager, "k").press("Show this verdict")
    details = manager.get("/admin/studies/s/details/?open=set_aside")
    assert details.text.count("Below the panel<") == 2
    tested = verdict("set_aside", "j")
    assert (tested["n"], tested["gap"] < -1, tested["variants"]) == (10, True, 2)


def test_the_report_shows_a_verdict_on_the_part_only_once_it_was_asked_for(aside, judge, manager):
    def report():
        return make.command("report", "html", "--study", "s").out

    judge("--examples", 2)
    judge("--examples", 0, rater="k")
    heading = "The judges on the gold that was set aside"
    assert heading not in report()
    page(manager, "k").press("Show this verdict")
    card = (html := report()).partition(heading)[2].partition("</section>")[0]
    assert re.findall(r'class="who"><bdi>(\w+)', card) == ["k"]
    assert 'title="n = 10"' in card
    assert "10 gold conversations were set aside at random" in html
    assert "with 2 gold examples in its prompt" in html
    assert "for the 2 tried on gold." in html
    assert "tried on the gold set aside" not in html


def test_examples_never_come_from_the_part(study, aside, judge):
    judge("--examples", 10, "--limit", 1)
    assert not aside & set(Judge.objects.get().examples)
    conversation = study.conversations.get(key=min(aside))
    with pytest.raises(Refusal, match="set aside"):
        examples.add_example(conversation, study.dimensions[0], 0, 3, "Why not")


@pytest.mark.slow
def test_without_a_part_a_verdict_counts_the_variants_and_misses_have_reasons(
    judge, endpoint, manager
):
    endpoint.behave = lambda request: answer(rated_number(request) % 2 + 1)
    judge()
    endpoint.behave = lambda request: answer(rated_number(request) % 5 + 1)
    judge("--temperature", 1, "--examples", 0, rater="k")
    assert "allows for the 2 variants" in verdict("verdicts", "k")["note"]
    assert re.search(r"(?s)largest misses, and its reasons.*Because\.", page(manager, "j").text)


def test_a_new_judge_gets_the_codebooks_examples_and_an_old_one_does_not(study, judge, endpoint):
    judge("--examples", 0, "--limit", 1)
    conversation = study.conversations.get(key="c7")
    examples.add_example(conversation, study.dimensions[0], 0, 3, "It is {question} polite")
    assert "polite" not in judge("--examples", 0, "--dry-run").out
    judge("--examples", 0, rater="k")
    assert re.search(
        r"(?s)Reply 7.*It is \{question\} polite.*to rate\.", endpoint.requests[-1].prompt
    )
    assert not Judge.objects.get(rater__name="k").replies.filter(conversation=conversation)


@pytest.mark.slow
def test_a_pool_repeats_and_the_next_round_keep_the_part_aside(study, aside, judge, endpoint):
    endpoint.behave = lambda request: answer(rated_number(request) % 5 + 1)
    judge("--examples", 0, "--repeats", 2)
    pools.save_pool(study, None, name="models", kind="llm", members=[])
    assert (verdict("verdicts", "models")["n"], verdict("repeats", "j")["n"]) == (20, 20)
    second = start_next_round(study, "second")
    assert {one.key for one in second.conversations.filter(is_set_aside=True)} == aside


@pytest.mark.slow
def test_the_next_round_counts_the_variants_already_tried_on_the_part(study, aside, judge, manager):
    judge("--examples", 0)
    page(manager, "j").press("Show this verdict")
    start_next_round(study, "second")
    judge("--examples", 0, rater="k", slug="second")
    url = f"/admin/studies/second/judges/{Judge.objects.get(rater__name='k').pk}/"
    assert "1 variant has been tried on them" in manager.get(url).text
