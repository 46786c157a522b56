"""A page that was opened before something else was saved."""

import pytest
from django.contrib.auth.models import User

from frameworks.models import CrowdLink, GoldSet, Study
from frameworks.rating.crowd.links import save_link
from frameworks.studies.pools import save_pool
from frameworks.studies.setup import update_study
from tests import make
from tests.tabs import Tab

STUDY = "/admin/studies/pilot"
SETTINGS = f"{STUDY}/settings/"


def stored(*names):
    return Study.objects.values_list(*names).get()


def test_it_saves_only_what_was_changed_in_it(study, manager):
    update_study(study, description="One\nTwo", content_note="Old")
    old = Tab(manager, SETTINGS)
    new = {"consent": "I agree", "guidelines": "Be fair", "content_note": "", "quotes": "optional"}
    update_study(study, **new, description="Three", margin=0.2)
    assert "The settings are saved" in old.press("Save", name="Renamed").text
    assert stored(*new, "description", "margin", "name") == (*new.values(), "Three", 0.2, "Renamed")


def test_a_field_that_both_changed_takes_a_second_save(study, manager):
    old = Tab(manager, SETTINGS)
    update_study(study, consent="Theirs", guidelines="Kept")
    again = Tab(manager, response=old.press("Save", consent="Mine"))
    assert "changed to “Theirs” after you opened this page" in again.text
    assert stored("consent") == ("Theirs",)
    again.press("Save")
    assert stored("consent", "guidelines") == ("Mine", "Kept")


def test_the_guided_set_up_and_the_sharing_keep_newer_values(study, manager):
    texts, sharing = (
        Tab(manager, f"{STUDY}/{p}/") for p in ("set-up/guidelines", "settings/assignment")
    )
    update_study(study, consent="I agree", panel_apart=True, rater_cap=5)
    texts.press("Save and continue", guidelines="Be fair")
    sharing.press("Save", raters_each=3)
    names = "consent", "guidelines", "panel_apart", "rater_cap", "raters_each"
    assert stored(*names) == ("I agree", "Be fair", True, 5, 3)


def test_a_gold_set_and_the_crowd_link_keep_newer_values(rated, manager):
    save_link(rated, cap=3)
    gold = Tab(manager, f"{STUDY}/gold/{GoldSet.objects.get().pk}/")
    crowd = Tab(manager, f"{STUDY}/crowd/")
    GoldSet.objects.get().members.set(rated.raters.all())
    save_link(rated, completion_code="DONE")
    gold.press("Save", rule="mean")
    crowd.press("Save", cap=9)
    assert make.report("gold")[0]["gold"] == "panel, the mean of r1, r2 and r3"
    assert CrowdLink.objects.values_list("cap", "completion_code").get() == (9, "DONE")


def test_closing_saves_what_was_typed(study, manager):
    Tab(manager, SETTINGS).press("Close study", guidelines="Be fair", margin=0.2)
    assert stored("state", "guidelines", "margin") == ("closed", "Be fair", 0.2)


def test_pausing_in_an_old_tab_does_not_reopen_a_closed_study(study, manager):
    old = Tab(manager, SETTINGS)
    update_study(study, state="closed")
    page = old.press("Pause study", guidelines="Typed").text
    assert ("the study is now closed" in page, "Typed" in page) == (True, True)
    assert stored("state") == ("closed",)


@pytest.mark.parametrize(
    ("page", "typed"),
    [("", {"margin": 0.5}), ("", {"quotes": "required"}), ("assignment/", {"raters_each": 2})],
)
def test_a_closed_study_takes_no_setting_that_its_figures_rest_on(rated, manager, page, typed):
    tab, before, verdicts = Tab(manager, SETTINGS + page), stored(*typed), make.report("verdicts")
    update_study(rated, state="closed")
    assert "is closed, so only its names and texts" in tab.press("Save", **typed).text
    assert (stored(*typed), make.report("verdicts")) == (before, verdicts)


def test_a_closed_study_can_be_renamed_or_reopened_with_a_new_margin(study, manager):
    update_study(study, state="closed")
    Tab(manager, SETTINGS).press("Save", name="Final")
    Tab(manager, SETTINGS).press("Reopen study", margin=0.2)
    assert stored("name", "state", "margin") == ("Final", "open", 0.2)


def test_removing_a_role_or_a_rater_asks_first(study, manager):
    reader = User.objects.create_user("reader", is_staff=True)
    assert "Remove the role of" in manager.post("/admin/people/", {"remove": "reader"}).text
    assert User.objects.filter(pk=reader.pk, is_staff=True).exists()
    Tab(manager, "/admin/people/?remove=reader").press("Remove the role")
    assert User.objects.filter(pk=reader.pk, is_staff=False).exists()

    url = f"{STUDY}/raters/{study.raters.create(name='ana').pk}/edit/"
    assert 'name="remove"' not in manager.get(url).text
    Tab(manager, f"{url}?remove").press("Remove this rater")
    assert not study.raters.exists()


def test_a_crowd_link_made_in_another_tab_keeps_its_codes(study, manager):
    old = Tab(manager, f"{STUDY}/crowd/")
    save_link(study, cap=4, completion_code="THEIRS", screened_out_code="OUT")
    page = old.press("Make the link", cap=4, completion_code="MINE")
    assert "changed to “THEIRS”" in page.text
    Tab(manager, response=page).press("Save")
    codes = CrowdLink.objects.values_list("completion_code", "screened_out_code")
    assert codes.get() == ("MINE", "OUT")


def test_a_new_default_gold_set_is_the_one_shown_and_exported(rated, manager):
    tab = Tab(manager, f"{STUDY}/gold/?gold=panel&gold_id={GoldSet.objects.get().pk}")
    saved = tab.press("Save", False, name="two", members=rated.raters.first().pk, make_default="on")
    assert "gold=two" in saved.url
    file = Tab(manager, "/admin/export/").press("Download", gold="on").getvalue().decode()
    rows = [(row["rater"], row["value"]) for row in make.records(file)]
    member = rated.raters.first().name
    assert [v for who, v in rows if who == "gold"] == [v for who, v in rows if who == member]


def test_deleting_a_pool_asks_first(rated, manager):
    url = f"{STUDY}/pool/{save_pool(rated, name='all', kind='crowd').pk}/"
    assert 'name="delete"' not in manager.get(url).text
    assert "The pool all is deleted" in Tab(manager, f"{url}?delete").press("Delete this pool").text
