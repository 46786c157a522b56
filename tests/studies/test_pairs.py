"""Pairs: their order, their fields, and that raters are offered nothing else."""

import pytest

from frameworks.models.conversation import SideBySide
from frameworks.studies import pairs, places
from frameworks.studies.fields import read_fields
from tests import make
from tests import pairs as with_pairs

pytestmark = pytest.mark.django_db


def test_a_pair_is_in_the_order_of_its_systems_and_is_made_once():
    study = with_pairs.unpaired(systems=("v10", "V2"), contexts=1)
    later, earlier = study.conversations.order_by("position").values_list("pk", flat=True)
    assert pairs.add(study, [(later, earlier), (earlier, later)]) == 1
    assert pairs.add(study, [(earlier, later)]) == 0
    pair = study.items.get()
    assert (pair.first.key, pair.second.key) == ("c0-V2", "c0-v10")
    assert pairs.stored(study)[later, earlier] == (pair.pk, True)


def test_raters_are_offered_only_pairs():
    study = with_pairs.study(systems=("a", "b", "c"), contexts=2)
    assert study.with_text == 6
    assert [one.is_pair for one in places.needing_raters(study)] == [True] * 6


def test_a_pair_has_the_fields_that_its_conversations_share():
    study = with_pairs.study(contexts=2)
    found = {name: sorted(own.values()) for name, own in read_fields(study).items()}
    assert found == {"context_id": ["c0", "c1"], "topic": ["t0", "t1"]}


def test_a_shared_opening_is_shown_once_and_equal_replies_stay_apart():
    post, reply = {"role": "seeker", "text": "Hm"}, {"role": "supporter", "text": "Oh"}
    assert SideBySide.of([post, reply], [post, reply]) == ([post], [reply], [reply])
    assert SideBySide.of([post, reply], [reply]) == ([], [post, reply], [reply])


def test_a_framework_with_a_preference_has_nothing_else(tmp_path):
    path = tmp_path / "mixed.toml"
    scale = '[[dimensions]]\nkey = "a"\nlabel = "A"\nquestion = "A?"\nscale = { min = 1, max = 3 }'
    path.write_text(f"{(make.INPUTS / 'preference.toml').read_text()}\n{scale}")
    assert "no other type of question" in make.refusal("load_framework", path)
