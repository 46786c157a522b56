"""The list “Steps to a corrected result”."""

import pytest

from tests import make
from tests.studies.rounds.steps import KEY, make_example


@pytest.mark.parametrize("has_gold_set", [True, False])
def test_the_steps_do_not_wait_for_an_example(bots, draw, manager, write, has_gold_set):
    def rate(rater, kind, conversations):
        rows = "".join(f"{one.key},{rater},{kind},{one.pk % 5 + 1}\n" for one in conversations)
        make.command("import_ratings", write(f"id,rater,kind,{KEY}\n{rows}"), "--study", "s")

    def done():
        steps = manager.get("/admin/studies/s/report/compare-groups/").context["comparing"]["steps"]
        return steps["is_rated"], steps["is_judged"]

    draw(12)
    example, last, *others = bots.conversations.filter(drawn__isnull=False)
    rate("expert", "expert", others)
    if has_gold_set:
        make.command("set_gold", "--study", "s", "--raters", "expert")
    make_example(manager, example)
    make.command("set_gold", "--study", "s", "--raters", "expert")
    rate("judge", "llm", bots.conversations.exclude(pk__in=[example.pk, last.pk]))
    assert done() == (False, False)
    rate("expert", "expert", [last])
    rate("judge", "llm", [last])
    assert done() == (True, True)
