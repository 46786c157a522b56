"""Loading and removing the demo."""

import re

import pytest

from frameworks.management.demo import load_demo_once
from frameworks.models import Milestone, Rater, Study
from frameworks.studies.setup import create_study
from tests import make
from tests.shared_rows import build_once


@pytest.fixture
def demo(frameworks):
    build_once("demo", load_demo_once)


def test_the_agreement_demo_has_model_labelled_gold(demo, manager):
    assert set(Rater.objects.values_list("kind", flat=True)) == {"llm"}
    study = Study.objects.get(slug="demo_lend_an_ear")
    assert len(make.stored(study)) == 18 * 3 * 6
    assert study.gold_sets.get().members.count() == 3
    page = manager.get("/admin/studies/demo_lend_an_ear/").text
    assert "made up, and its gold is model-labelled" in page


def test_each_demo_opens_on_what_it_shows(demo, manager):
    opened = re.findall(r'class="cover" href="([^"]+)"', manager.get("/admin/").text)
    assert opened == ["/admin/studies/demo_lend_an_ear/", "/admin/studies/demo_results/results/"]


def test_the_results_demo_shows_a_correction_with_no_endpoint(demo, manager):
    rows = {row["source"]: row for row in make.report("contrasts", "--study", "demo_results")}
    gold, judge, corrected = rows["gold"], rows["judge"], rows["corrected"]
    assert judge["difference_high"] < corrected["difference"] < corrected["difference_high"] < 0
    assert corrected["effective_n"] > gold["n_gold"] == 100
    page = manager.get("/admin/studies/demo_results/report/compare-groups/").text
    assert "judge favours “B”" in page
    assert "its ratings are simulated" in page


def test_the_demo_is_left_out_unless_named(demo, rated, manager):
    assert "demo_" not in make.command("export").out + make.command("report", "gold").out
    assert "Demo:" not in manager.get("/admin/overview/").text
    assert "demo-01" in make.command("export", "--study", "demo_lend_an_ear").out


def test_one_click_removes_the_demo_for_good(demo, study, manager):
    manager.post("/admin/remove-demo/")
    load_demo_once()
    assert Study.objects.get() == study


@pytest.mark.parametrize(("kept", "added"), [(["demo_epitome"], ["demo_results"]), ([], [])])
def test_a_new_part_comes_only_to_a_site_that_kept_the_demo(frameworks, kept, added):
    Milestone.objects.create(name="demo")
    for slug in kept:
        create_study(slug, "epitome", source=Study.Source.DEMO)
    load_demo_once()
    assert [study.slug for study in Study.objects.all()] == kept + added


def test_a_site_keeps_its_earlier_demos_and_the_ratings_made_in_them(frameworks):
    for name in ("demo", "demo_sense7", "demo_aeconvs", "demo_results", "demo_metrics"):
        Milestone.objects.create(name=name)
    earlier = make.study("demo_earlier")
    Study.objects.update(source=Study.Source.DEMO)
    make.send(make.rater(earlier), "/rate/demo_earlier/1/", "123451")
    load_demo_once()
    assert len(make.stored(Study.objects.get())) == 6


def test_removing_the_demo_asks_first_if_people_have_rated_in_it(demo, manager):
    make.send(
        make.rater(Study.objects.get(slug="demo_lend_an_ear")),
        "/rate/demo_lend_an_ear/1/",
        "123451",
    )
    assert "rated 1 conversation" in manager.post("/admin/remove-demo/").text
    manager.post("/admin/remove-demo/", {"confirmed": ""})
    assert not Study.objects.exists()
