"""Naming a study's primary dimension under Settings."""

import pytest

from frameworks.models import Dimension, Study
from frameworks.studies.setup import create_study
from tests import make

URL, KEY = "/admin/studies/s/settings/", make.KEYS[1]


@pytest.fixture
def save(frameworks, manager):
    create_study("s", "lend_an_ear")

    def save(**changes):
        form = manager.get(URL).context["form"]
        shown = {field.name: field.value() or "" for field in form}
        sent = {name: value for name, value in (shown | changes).items() if value is not None}
        return manager.post(URL, sent)

    return save


def stored():
    return Study.objects.get().primary_dimension


def test_it_is_chosen_kept_and_cleared(save):
    assert "Select a valid choice" in save(primary_dimension="unknown").text
    save(primary_dimension=KEY)
    save(name="A script's", primary_dimension=None)
    assert stored() == KEY
    save(primary_dimension="")
    assert stored() == ""


def test_it_is_fixed_while_the_study_is_closed(save):
    save(primary_dimension=KEY, state="closed")
    assert "is closed" in save(primary_dimension=make.KEYS[0]).text
    assert stored() == KEY


def test_settings_still_save_when_the_framework_has_lost_it(save, manager):
    save(primary_dimension=KEY)
    Dimension.objects.filter(key=KEY).delete()
    assert "not in the framework" in manager.get(URL).text
    assert save(name="Renamed").status_code == 302
