from contextlib import suppress

import pandas as pd
import pytest
from django.contrib.auth.models import User
from django.db import connection, transaction
from django.test.utils import CaptureQueriesContext
from hypothesis import given, settings
from hypothesis import strategies as st

from frameworks.exchange.imports.ratings.plan import RatingsPlan
from frameworks.exchange.imports.undo import undo
from frameworks.exchange.options import Options
from frameworks.exchange.reading.file import File
from frameworks.models import (
    Origin,
    Phase,
    Pool,
    Rating,
    RatingChange,
    Status,
    Study,
    rating_writes,
)
from frameworks.rating import qualification
from frameworks.refusal import Refusal
from frameworks.reports.data import snapshot
from frameworks.studies import pools, rater_status, raters, withdrawal
from tests import make

NAMES = "abcd"
who, where = st.sampled_from(NAMES), st.integers(0, 2)
kind = st.sampled_from(["crowd", "expert"])
steps = st.one_of(
    st.tuples(st.just("submit"), who, where, st.integers(0, 1), st.sampled_from([1, 2, 5, None])),
    st.tuples(st.just("import"), st.sampled_from(NAMES + "e"), where, kind, st.floats(1, 5)),
    st.tuples(st.just("undo")),
    st.tuples(st.sampled_from(["exclude", "reinstate", "withdraw"]), who),
    st.tuples(st.just("qualify"), who, st.sampled_from(["passed", "failed", "pending"])),
    st.tuples(st.just("kind"), who, kind, st.booleans()),
)


def take(study, manager, step):
    def named(name):
        return study.raters.get(name=name)

    match step:
        case "submit", name, n, turn, value:
            sheet = named(name).pk, study.conversations.get(key=f"c{n}").pk
            answers = {(study.framework.dimensions.first().pk, 2 * turn): value}
            difference = rating_writes.compare(study, {sheet: answers}, own=True)
            rating_writes.write(study, difference, origin=Origin.BROWSER)
        case "import", name, n, kind, value:
            text = f"id,rater,kind,{make.KEYS[0]}\nc{n},{name},{kind},{value}"
            RatingsPlan(study, [File("f.csv", text.encode())], Options(replace=True)).apply()
        case ("undo",):
            if run := study.imports.filter(undone_at=None, file_name="f.csv").first():
                undo(run)
        case "exclude", name:
            rater_status.exclude(named(name), "Too quick", manager)
        case "reinstate", name:
            rater_status.reinstate(named(name), manager, rater_agrees=True)
        case "withdraw", name:
            withdrawal.withdraw(named(name), keep_ratings=False)
        case "qualify", name, outcome:
            qualification.record(named(name), outcome)
        case "kind", name, kind, pooled:
            raters.update_rater(named(name), name=name, kind=kind, pooled=pooled)


def table(study):
    fields = {
        "conversation": "submission__conversation",
        "phase": "submission__phase",
        **{name: name for name in ("dimension", "turn", "value")},
        **{
            name: f"submission__rater__{name}"
            for name in ("name", "kind", "pooled", "excluded_at", "qualification")
        },
    }
    rows = Rating.objects.filter(submission__rater__study=study).values_list(*fields.values())
    return pd.DataFrame(rows, columns=list(fields)).astype({"value": float})


@pytest.mark.slow
@settings(max_examples=15)
@given(st.lists(steps, min_size=4, max_size=10))
def test_a_pool_is_the_mean_after_any_changes(frameworks, sequence):
    with transaction.atomic():
        study = make.study_of(
            {"a": [1, 2, None], "b": [2, None, None], "c": [5, 5, 4], "d": [3, 1, None]},
            kinds={"a": "crowd", "b": "crowd"},
        )
        manager = User.objects.create_superuser("manager")
        study.raters.get(name="a").submissions.filter(conversation__key="c1").update(
            phase=Phase.PRACTICE, status=Status.PRACTISED
        )
        pools.save_pool(study, name="all", kind="crowd", members=raters.named(study, "c"))
        pools.save_pool(study, name="two", members=raters.named(study, "ad"))
        for step in sequence:
            with suppress(Refusal):
                take(study, manager, step)
            rows = table(study)
            counts = rows.excluded_at.isna() & rows.qualification.isin(["", "passed"])
            usable = rows[counts & ~rows.pooled & (rows.phase != "practice")]
            item = ["conversation", "dimension", "turn"]
            for name, members in {
                "all": usable[(usable.kind == "crowd") | (usable.name == "c")],
                "two": usable[usable.name.isin(["a", "d"])],
            }.items():
                mean = members.groupby(item).value.mean().dropna().to_dict()
                stored = rows[rows.name == name].set_index(item).value.to_dict()
                assert stored == pytest.approx(mean, abs=1e-11)
                pool = study.raters.get(name=name)
                assert pool.submissions.count() == len({key[0] for key in mean})
                # An open report, which rereads only what changed, has the same values.
                answers = snapshot.current(Study.objects.get(pk=study.pk)).answers
                seen = [v for (r, *_), own in answers.items() if r == pool.pk for v in own.values]
                assert sorted(seen) == sorted(stored.values())
        assert not RatingChange.objects.filter(rating__submission__origin=Origin.POOL).exists()
        transaction.set_rollback(True)


@pytest.fixture
def pool(rated):
    return pools.save_pool(rated, name="everyone", kind="crowd")


def test_a_write_touches_only_its_conversation(rated, pool, write):
    before = set(pool.rater.submissions.values_list("conversation__key", "pk"))
    file = write("id,advice_giving\n007,4.5", "late.csv")
    make.command("import_ratings", file, "--study", "pilot")
    after = set(pool.rater.submissions.values_list("conversation__key", "pk"))
    assert {key for key, _ in before ^ after} == {"007"}


def test_looking_for_pools_takes_no_more_queries_in_a_larger_write(rated):
    def pool_queries(conversations):
        rater, item = rated.raters.first().pk, (rated.framework.dimensions.first().pk, 0)
        answers = {(rater, one.pk): {item: 1.5} for one in conversations}
        difference = rating_writes.compare(rated, answers, own=True)
        with CaptureQueriesContext(connection) as queries:
            rating_writes.write(rated, difference, origin=Origin.BROWSER)
        return sum("frameworks_pool" in query["sql"] for query in queries)

    first, *others = rated.conversations.all()
    assert 0 < pool_queries(others) <= pool_queries([first])


def test_a_large_change_is_written_in_batches(frameworks):
    study = make.study_of({"a": [1] * 900, "b": [2] * 900})
    pools.save_pool(study, name="both", kind="expert")
    qualification.record(study.raters.get(name="a"), "failed")
    assert [v for key, v in make.stored(study).items() if key[1] == "both"] == [2] * 900


def test_a_pool_takes_no_ratings_no_invitation_and_no_other_pool(rated, pool, write):
    for file, *options in (
        [write("id,advice_giving\n007,4", "everyone.csv")],
        [write("id,rater,advice_giving\n007,everyone,4", "a.csv")],
        [write("id,advice_giving\n007,4", "b.csv"), "--rater", "everyone"],
    ):
        assert "is a pool" in make.refusal("import_ratings", file, "--study", "pilot", *options)
    assert "is a pool" in make.refusal("invite", "--study", "pilot", "--rater", "everyone")
    with pytest.raises(Refusal, match="another mean"):
        pools.save_pool(rated, name="again", members=[pool.rater])


def test_a_pool_made_during_an_import_is_not_written_to(rated):
    plan = RatingsPlan(rated, [File("late.csv", b"id,advice_giving\n007,4")], Options())
    pools.save_pool(rated, name="late", kind="crowd")
    with pytest.raises(Refusal, match="is a pool"):
        plan.apply()


@pytest.mark.parametrize("layout", ["long", "wide"])
def test_an_export_comes_back_even_after_the_pool_has_moved(rated, pool, write, layout):
    file = write(make.command("export", "--layout", layout).out)
    qualification.record(rated.raters.get(name="r3"), "failed")
    before = make.stored(rated)
    said = make.command("import_ratings", file, "--study", "pilot")
    assert "left out 48 live pool's values" in said.out + said.said
    assert make.stored(rated) == before


def test_making_changing_and_deleting_in_the_browser(rated, manager):
    before, (r1, _, r3) = make.stored(rated), rated.raters.all()
    url = "/admin/studies/pilot/pool/"
    assert "at least one rater" in manager.post(url, {"name": "mean"}).text
    assert "already has a rater" in manager.post(url, {"name": "r1", "kind": "crowd"}).text
    page = manager.post(url, {"name": "mean", "members": [r1.pk, r3.pk]}, follow=True).text
    assert "shares r1 with a gold set" in page
    assert "gold shares ratings with mean" in page
    url += f"{Pool.objects.get().pk}/"
    manager.post(url, {"name": "third", "members": [r3.pk]})
    copy = {(c, "third", d): value for (c, name, d), value in before.items() if name == "r3"}
    assert make.stored(rated) == before | copy

    make.command("set_gold", "--study", "pilot", "--raters", "third")
    assert "is in the gold set" in manager.post(url, {"delete": ""}, follow=True).text
    make.command("set_gold", "--study", "pilot", "--raters", "r1,r2")
    Study.objects.update(state="closed")
    assert "is closed" in manager.post(url, {"delete": ""}, follow=True).text
    Study.objects.update(state="open")
    manager.post(url, {"delete": ""})
    assert (make.stored(rated), rated.raters.count()) == (before, 3)


def test_a_chosen_member_is_still_in_the_pool_after_an_undo_and_a_corrected_file(frameworks, write):
    study = make.study_of({"a": [1]})
    make.command("import_ratings", write(f"id,{make.KEYS[0]}\nc0,5", "b.csv"), "--study", "made")
    pools.save_pool(study, name="mean", members=list(study.raters.all()))
    undo(study.imports.get(file_name="b.csv"))
    assert make.stored(study)["c0", "mean", make.KEYS[0]] == 1
    make.command("import_ratings", write(f"id,{make.KEYS[0]}\nc0,4", "b.csv"), "--study", "made")
    assert make.stored(study)["c0", "mean", make.KEYS[0]] == 2.5
