"""Loading and removing the demo."""

import pytest

from frameworks.management.demo import load_demo_once
from frameworks.models import Milestone, Rater, Study
from frameworks.studies.setup import create_study
from tests import make
from tests.shared_rows import build_once


@pytest.fixture
def demo(frameworks):
    build_once("demo", load_demo_once)


@pytest.mark.slow
def test_each_framework_gets_a_demo_with_model_labelled_gold(demo, manager):
    assert Study.objects.count() == 7
    assert set(Rater.objects.values_list("kind", flat=True)) == {"llm"}
    for study in Study.objects.exclude(slug=Study.RESULTS_DEMO):
        size = {"sense7": 12, "aeconvs": 30}.get(study.framework.key, 18)
        assert len(make.stored(study)) == size * 3 * study.framework.dimensions.count()
        assert study.gold_sets.get().members.count() == 3
        assert (
            "made up, and its gold is model-labelled"
            in manager.get(f"/admin/studies/{study.slug}/").text
        )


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
    assert "demo-01" in make.command("export", "--study", "demo_epitome").out


def test_one_click_removes_the_demo_for_good(demo, study, manager):
    manager.post("/admin/remove-demo/")
    load_demo_once()
    assert Study.objects.get() == study


@pytest.mark.parametrize(("kept", "studies"), [(["demo_epitome"], 4), ([], 0)])
def test_a_new_part_comes_only_to_a_site_that_kept_the_demo(frameworks, kept, studies):
    Milestone.objects.create(name="demo")
    for slug in kept:
        create_study(slug, "epitome", source=Study.Source.DEMO)
    load_demo_once()
    assert Study.objects.count() == studies


def test_removing_the_demo_asks_first_if_people_have_rated_in_it(demo, manager):
    make.send(
        make.rater(Study.objects.get(slug="demo_lend_an_ear")),
        "/rate/demo_lend_an_ear/1/",
        "123451",
    )
    assert "rated 1 conversation" in manager.post("/admin/remove-demo/").text
    manager.post("/admin/remove-demo/", {"confirmed": ""})
    assert not Study.objects.exists()
