"""Pages that are open while a change of systems turns their pair."""

import re

import pytest
from django.db import transaction
from django.urls import reverse

from frameworks.models import Adjudication, Rating, Study, Submission
from frameworks.rating import saving
from frameworks.studies import turning
from tests import make, pairs

FIRST = "/rate/ab/1/"


@pytest.fixture
def study(db):
    return pairs.study(contexts=1)


@transaction.atomic
def turn(study):
    """Rename alder to yew, which comes after birch."""
    one = study.conversations.get(key="c0-alder")
    one.metadata["system"] = "yew"
    one.save()
    turning.put_in_order(study)
    study.bump_revision(everything=True)
    assert study.items.get().second == one


def winners():
    pair = Study.objects.get().items.get()
    return {(pair.first if one.value else pair.second).key for one in Rating.objects.all()}


def choosing_alder(study, is_swapped):
    """Open an imported rating, and return the client and a form that makes alder win."""
    client = make.rater(study, "ann")
    pairs.prefer(study, "ann", lambda pair: 0)
    Submission.objects.update(is_swapped=is_swapped)
    key = "a" if re.search(r"Reply 0\.(\d)", client.get(FIRST).text)[1] == "0" else "b"
    return client, make.form(client, FIRST, **{"q-empathy": key, "q-overall": key})


@pytest.mark.parametrize("is_swapped", [None, False, True])
def test_a_raters_open_page_still_saves_the_same_winner(study, is_swapped):
    client, form = choosing_alder(study, is_swapped)
    turn(study)
    assert client.post(FIRST, form).status_code == 302
    assert winners() == {"c0-alder"}


@pytest.mark.parametrize("is_swapped", [None, False, True])
def test_a_save_that_waits_for_the_turn_is_offered_again(study, is_swapped, monkeypatch):
    client, form = choosing_alder(study, is_swapped)
    submit = saving.submit
    with monkeypatch.context() as patch:
        patch.setattr(saving, "submit", lambda *given: (turn(study), submit(*given)))
        page = client.post(FIRST, form)
    assert page.status_code == 409
    assert re.findall(r'value="(\w)" checked', page.text) == [form["q-overall"]] * 2
    assert client.post(FIRST, form).status_code == 302
    assert winners() == {"c0-alder"}


@pytest.mark.parametrize("route", ["adjudicate", "new_example"])
def test_a_managers_open_page_asks_for_the_winner_again(study, admin_client, route):
    pairs.prefer(study, "ann", lambda pair: 1)
    make.command("set_gold", "--study", "ab", "--raters", "ann")
    url = reverse(f"admin:{route}", args=["ab", study.items.get().pk])
    field = f"gold-{study.dimensions[0].pk}-0"

    def choose_birch(page):
        form = dict(re.findall(r'name="(first|version|gold_set)" value="(\d+)"', page.text))
        key = re.search(r'<option value="(\w+)">birch<', page.text)[1]
        return form | {field: key, "question": field, "value": key, "reason": "It is warmer."}

    form = choose_birch(admin_client.get(url))
    turn(study)
    page = admin_client.post(url, form)
    assert "Choose the winner again" in page.text
    assert "It is warmer." in page.text
    assert not re.search(r'value="(better|worse)" selected', page.text)
    assert not Adjudication.objects.exists()
    admin_client.post(url, choose_birch(page))
    assert Adjudication.objects.get().value == 2
