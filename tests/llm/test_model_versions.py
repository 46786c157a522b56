"""The version of a model that answered, which may not be the name that was asked for."""

from frameworks.models import Judge
from tests import make
from tests.llm.endpoint import answer


def methods():
    return make.command("report", "methods", "--study", "s").out


def test_the_methods_and_the_judges_page_name_the_version(judge, manager):
    judge("--only-gold")
    assert "The judge j was m-2026 (asked for as m) at temperature 0" in methods()
    assert "m-2026" in manager.get(f"/admin/studies/s/judges/{Judge.objects.get().pk}/").text


def test_each_version_is_counted_if_it_changed(judge, endpoint):
    judge("--only-gold")
    endpoint.behave = lambda request: (200, answer(2)[1] | {"model": "m-2027"}, {})
    judge()
    assert "was m-2026 (15 replies) and m-2027 (4 replies), asked for as m, at" in methods()


def test_an_assistants_version_is_named_too(study, endpoint):
    make.command("assistant", "cedar", "--study", "s", "--endpoint", "local", "--model", "m")
    make.command("generate", "--study", "s", "--assistant", "cedar", "--limit", 1)
    assert "The system cedar was m-2026 (asked for as m) at" in methods()
