"""A rater's Status page: excluding, reinstating, and overriding a qualification."""

import pytest
from django.contrib.auth.models import User

from frameworks.models import Study
from frameworks.rating import qualification
from frameworks.studies import rater_status, withdrawal
from tests import make


def act(manager, rater, action, **more):
    url = f"/admin/studies/{rater.study.slug}/raters/{rater.pk}/status/"
    page = manager.post(url, {"action": action, **more}, follow=True).text
    rater.refresh_from_db()
    return page


def test_exclusion_keeps_the_data_and_can_be_reversed(rated, manager):
    rater, stored, report = rated.raters.get(name="r1"), make.stored(rated), make.report("gold")
    assert "Give a reason" in act(manager, rater, "exclude", reason=" ")
    assert "in the gold set" in act(manager, rater, "exclude", reason="<b>Too quick")
    assert "r1" not in {row["rater_b"] for row in make.report("gold")}
    assert "already excluded" in act(manager, rater, "exclude", reason="Again")
    assert "Excluded: &lt;b&gt;Too quick" in act(manager, rater, "reinstate")
    assert (make.stored(rated), make.report("gold")) == (stored, report)


def test_a_raters_own_wish_is_not_reversed_by_the_way(rated, manager):
    rater = rated.raters.get(name="r3")
    withdrawal.withdraw(rater, keep_ratings=False)
    assert "their own wish" in act(manager, rater, "reinstate")
    assert "still excluded" in act(manager, rater, "let_back")
    assert (rater.forbids_use, rater.withdrawn_at) == (True, None)
    assert "have since agreed" in act(manager, rater, "reinstate", rater_agrees="on")
    assert rater.is_counted


@pytest.mark.parametrize("order", [1, -1], ids=["manager first", "rater first"])
def test_a_raters_wish_and_a_managers_reason_are_kept_apart(rated, manager, order):
    rater = rated.raters.get(name="r3")
    for step in (
        lambda: act(manager, rater, "exclude", reason="Too quick"),
        lambda: withdrawal.withdraw(rater, keep_ratings=False),
    )[::order]:
        step()
    assert (rater.forbids_use, rater.exclusion_reason) == (True, "Too quick")
    assert "still excluded: Too quick" in act(manager, rater, "reinstate", rater_agrees="on")
    assert (rater.forbids_use, rater.is_counted) == (False, False)
    act(manager, rater, "reinstate")
    assert rater.is_counted


def test_an_override_keeps_the_score(rated, manager):
    rater = rated.raters.get(name="r3")
    qualification.record(rater, "failed", kappa=0.3, panel_kappa=0.6, needed=0.42)
    assert "The bar was 0.42" in act(manager, rater, "passed", note="A slip")
    assert rater.is_counted
    assert "already passed" in act(manager, rater, "passed")
    act(manager, rater, "failed")
    user = User.objects.get().pk
    assert list(rater.results.values_list("outcome", "is_override", "user", "note")) == [
        ("failed", False, None, ""),
        ("passed", True, user, "A slip"),
        ("failed", True, user, ""),
    ]


def test_a_closed_study_takes_only_what_moves_no_figure(rated, manager):
    rater, report = rated.raters.get(name="r3"), make.report("gold")
    Study.objects.update(state="closed")
    for action in ("exclude", "failed"):
        assert "A manager can reopen" in act(manager, rater, action, reason="Why")
    with pytest.raises(rater_status.Refusal, match="can still withdraw"):
        withdrawal.withdraw(rater, keep_ratings=False)
    withdrawal.withdraw(rater, keep_ratings=True)
    rater.refresh_from_db()
    assert rater.withdrawn_at
    assert make.report("gold") == report
