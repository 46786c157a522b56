import pytest

from frameworks.models import Study
from tests import make


def test_conversations_are_copied_without_ratings_to_any_framework(rated):
    make.command("create_study", "copy", "--framework", "epitome", "--conversations-from", "pilot")
    copy = Study.objects.get(slug="copy")
    assert (make.texts(copy), make.stored(copy)) == (make.texts(rated), {})


@pytest.mark.parametrize(
    ("arguments", "reason"),
    [
        ("create_study pilot --framework epitome", "already a study"),
        ("create_study a/b --framework epitome", "cannot name a study"),
        ("create_study new --framework nope", "lend_an_ear"),
        ("set_gold --study nope --raters r1", "The studies are pilot"),
        ("set_gold --study pilot --raters r1,R2x", "no rater “R2x”"),
        ("set_gold --study pilot --raters ,", "at least one member"),
        ("set_gold --study pilot --raters r1 --min-members 2", "cannot need 2"),
    ],
)
def test_mistakes_are_explained(rated, arguments, reason):
    assert reason in make.refusal(*arguments.split())


def test_a_closed_study_keeps_its_ratings_and_gold(rated, manager, write):
    manager.post("/admin/studies/pilot/settings/", {"state": "closed"})
    file = write("id,advice_giving\n007,1")
    assert "closed" in make.refusal("set_gold", "--study", "pilot", "--raters", "r3")
    assert "closed" in make.refusal("import_ratings", file, "--study", "pilot")
    assert [member.name for member in rated.gold_sets.get().members.all()] == ["r1", "r2"]
    manager.post("/admin/studies/pilot/settings/", {"state": "open"})
    assert "1 new" in make.command("import_ratings", file, "--study", "pilot").said


def test_set_gold_keeps_the_options_that_are_not_given(rated):
    make.command(
        "set_gold", "--study", "pilot", "--raters", "r1,r2", "--rule", "mean", "--min-members", 1
    )
    make.command("set_gold", "--study", "pilot", "--raters", "r1,r3")
    assert make.report("gold")[0]["gold"] == "panel, the mean of r1 and r3, where at least 1 rated"
