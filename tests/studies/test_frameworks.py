import pytest

from frameworks.models import Dimension, Framework
from frameworks.studies.framework_files import load_built_in
from tests import make

SMALL = """key = "small"
name = "Small"
scale = { min = 0, max = 10 }
[[dimensions]]
key = "warmth"
label = "Warmth"
question = "How warm?"
"""


def test_the_built_in_frameworks_have_21_dimensions_with_guidance(frameworks):
    assert {
        f.key: (f.dimensions.count(), {d.scale for d in f.dimensions.all()})
        for f in Framework.objects.all()
    } == {
        "empatheticdialogues": (3, {(1, 5)}),
        "epitome": (3, {(0, 2)}),
        "perceived_empathy": (9, {(1, 7)}),
        "lend_an_ear": (6, {(1, 5)}),
    }
    assert all(d.guidance and d.example_low and d.example_high for d in Dimension.objects.all())
    assert [d.key for d in Dimension.objects.filter(higher_is_worse=True)] == list(make.KEYS[3:])


def downloaded(manager):
    return manager.get("/admin/frameworks/lend_an_ear.toml").getvalue().decode()


def test_new_wording_is_taken_under_ratings_and_survives_a_start(rated, manager, write):
    make.command("load_framework", write(downloaded(manager).replace("Advice giving", "Advising")))
    load_built_in()
    assert Dimension.objects.get(key="advice_giving").label == "Advising"


def test_a_new_scale_under_ratings_makes_one_copy(rated, manager, write):
    file = write(downloaded(manager).replace("max = 5", "max = 7"))
    assert "lend_an_ear_2" in make.command("load_framework", file).said
    make.command("load_framework", file)
    scales = Dimension.objects.filter(key="advice_giving").values_list(
        "framework__key", "scale_max"
    )
    assert list(scales) == [("lend_an_ear", 5), ("lend_an_ear_2", 7)]


@pytest.mark.parametrize(
    ("old", "new", "reason"),
    [
        ("max = 10", "max = 101", "2 to 101 points"),
        ("max = 10", "max = 0", "must rise"),
        ("max = 10", 'max = "10"', "whole number"),
        ("max = 10", 'max = 10, labels = { 11 = "Hot" }', "label for 11"),
        ("question", "qestion", "unknown entry “qestion”"),
        ('"warmth"', '"rater"', "is taken"),
        ('"warmth"', '"Warm th"', "small letters"),
        ('name = "Small"', "", "has no name"),
        ("[[dimensions]]", "[[dimensions", "not a TOML file"),
    ],
)
def test_a_faulty_file_is_refused_with_the_reason(db, write, old, new, reason):
    assert reason in make.refusal("load_framework", write(SMALL.replace(old, new)))
    assert not Framework.objects.filter(key="small").exists()
