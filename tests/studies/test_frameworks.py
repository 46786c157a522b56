import re

import pytest
from django.utils import translation

from frameworks.models import Adjudication, Dimension, Framework, GoldSet, Study
from frameworks.studies.frameworks.files import BUILT_IN, framework_file, load_built_in
from tests import make

SMALL = """key = "small"
name = "Small"
scale = { min = 0, max = 10 }
[[dimensions]]
key = "warmth"
label = "Warmth"
question = "How warm?"
"""


def test_the_built_in_frameworks_have_32_dimensions_with_guidance(frameworks):
    assert {
        f.key: (f.dimensions.count(), {d.scale for d in f.dimensions.all()})
        for f in Framework.objects.all()
    } == {
        "empatheticdialogues": (3, {(1, 5)}),
        "epitome": (3, {(0, 2)}),
        "perceived_empathy": (9, {(1, 7)}),
        "lend_an_ear": (6, {(1, 5)}),
        "sense7": (8, {(1, 5)}),
        "aeconvs": (3, {(1, 5)}),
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


def test_sense7_is_asked_of_turns_and_of_the_whole(frameworks):
    asked = Dimension.objects.filter(framework__key="sense7", allows_not_applicable=True)
    assert [d.asked_of for d in asked] == ["both"] * 7 + ["turn"]


def test_aeconvs_is_shown_wholly_in_arabic(frameworks):
    framework = Framework.objects.get(key="aeconvs")
    with translation.override("ar"):
        texts = [framework.translated.guidance, framework.translated.summary]
        for d in (dimension.translated for dimension in framework.dimensions.all()):
            texts += [d.label, d.question, d.guidance, d.example_low, d.example_high]
            texts += [d.point_labels[point] for point in "135"]
    assert all(text and not re.search("[a-z]", text) for text in texts)


@pytest.mark.parametrize("key", BUILT_IN)
def test_a_downloaded_file_loads_as_the_same_framework(frameworks, write, key):
    def stored(key):
        framework = Framework.objects.get(key=key)
        dimensions = [d | {"id": 0, "framework_id": 0} for d in framework.dimensions.values()]
        return framework.guidance, framework.translations, dimensions

    text = framework_file(Framework.objects.get(key=key))
    make.command("load_framework", write(text.replace(f'key = "{key}"', 'key = "again"', 1)))
    assert stored("again") == stored(key)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ('asked_of = "conversation"', 'asked_of = "turn"'),
        ("allows_not_applicable = false", "allows_not_applicable = true"),
    ],
)
def test_what_is_asked_is_fixed_under_ratings(rated, manager, write, old, new):
    before = downloaded(manager)
    assert "This is a copy" in make.command("load_framework", write(before.replace(old, new))).said
    assert downloaded(manager) == before


def test_a_draft_fixes_the_scale_once_it_holds_an_answer(study, manager, write):
    rater = make.rater(study)
    rater.get("/rate/pilot/", follow=True)
    wider = write(downloaded(manager).replace("max = 5", "max = 7"))
    assert "copy" not in make.command("load_framework", wider).said
    make.send(rater, "/rate/pilot/1/", "7", action="draft")
    narrower = write(downloaded(manager).replace("max = 7", "max = 5"))
    assert "This is a copy" in make.command("load_framework", narrower).said


def test_an_adjudicated_value_fixes_the_keys(study, manager, write):
    Adjudication.objects.create(
        gold_set=GoldSet.objects.create(study=study, name="panel"),
        conversation=study.conversations.first(),
        dimension=Dimension.objects.get(key="advice_giving"),
        value=2,
    )
    file = write(downloaded(manager).replace('"advice_giving"', '"advice"'))
    assert "This is a copy" in make.command("load_framework", file).said


def test_a_closed_study_fixes_the_direction(rated, manager, write):
    file = write(downloaded(manager).replace("higher_is_worse = true", "higher_is_worse = false"))
    Study.objects.update(state="closed")
    assert "closed study (pilot)" in make.command("load_framework", file).said
    Study.objects.update(state="open")
    assert "copy" not in make.command("load_framework", file).said


def test_a_copy_does_not_overwrite_a_different_one(rated, manager, write):
    for top in (6, 7):
        make.command(
            "load_framework", write(downloaded(manager).replace("max = 5", f"max = {top}"))
        )
    assert [d.scale_max for d in Dimension.objects.filter(key="advice_giving")] == [5, 6, 7]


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
        ('"How warm?"', '" "', "has no question"),
        ('"How warm?"', '"a\\u0000"', "must be text"),
        ('?"', '?"\nasked_of = "turns"', "conversation, turn or both"),
        ('?"', '?"\nallows_not_applicable = "yes"', "true or false"),
        ('?"', '?"\ntranslations.arabic.label = "x"', "not a language's code"),
        ('?"', '?"\ntranslations.ar = "x"', "must be a table"),
        ('?"', '?"\ntranslations.ar.scale_max = 3', "unknown entry “scale_max”"),
        ('?"', '?"\ntranslations.ar.labels.11 = "x"', "label for 11"),
        ("10 }", '10, labels.0 = "Cold" }\ntranslations.ar.labels.1 = "x"', "no label for 0"),
        ("[[dimensions]]", "[[dimensions", "not a TOML file"),
    ],
)
def test_a_faulty_file_is_refused_with_the_reason(db, write, old, new, reason):
    assert reason in make.refusal("load_framework", write(SMALL.replace(old, new)))
    assert not Framework.objects.filter(key="small").exists()
