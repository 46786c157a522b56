"""What an import works out before its lock must give way to what changes until it has the lock."""

import pytest
from django.db import connection

from frameworks.exchange.imports.ratings.plan import RatingsPlan
from frameworks.exchange.imports.undo import undo
from frameworks.exchange.options import Options
from frameworks.exchange.problems import BadFile
from frameworks.exchange.reading.file import File
from frameworks.models import Origin, rating_writes
from tests import make

KEY, SIZE = make.KEYS[0], 300
GIVEN = {(f"c{n}", name, KEY): (n + len(name)) % 5 + 1 for name in ("a", "bb") for n in range(SIZE)}


@pytest.fixture
def large(frameworks):
    return make.study_of({"a": [GIVEN["c0", "a", KEY], *[None] * (SIZE - 1)]})


def prepared(study, **options):
    rows = "".join(f"{key},{name},{value}\n" for (key, name, _), value in GIVEN.items())
    file = File("r.csv", f"id,rater,{KEY}\n{rows}".encode())
    plan = RatingsPlan(study, [file], Options(**options))
    plan.prepare()
    return plan


def rate(study, key, value):
    submission = study.raters.get(name="a").pk, study.conversations.get(key=key).pk
    answers = {(study.framework.dimensions.get(key=KEY).pk, 0): value}
    difference = rating_writes.compare(study, {submission: answers}, own=True)
    rating_writes.write(study, difference, origin=Origin.BROWSER)


def test_each_rating_is_stored_in_its_place_and_order(large, django_capture_on_commit_callbacks):
    with django_capture_on_commit_callbacks(execute=True):
        prepared(large).apply()
    assert list(make.stored(large).items()) == list(GIVEN.items())
    if connection.vendor == "sqlite":
        assert connection.cursor().execute("SELECT * FROM temp.sqlite_master").fetchall() == []


@pytest.mark.parametrize("key", ["c0", "c1"], ids=["replaced", "added"])
def test_a_rating_made_meanwhile_is_not_overwritten_unasked(large, key):
    asking, replacing = prepared(large), prepared(large, replace=True)
    rate(large, key, 5)
    before = make.stored(large)
    with pytest.raises(BadFile, match="is stored as 5"):
        asking.apply()
    assert make.stored(large) == before
    replacing.apply()
    assert make.stored(large) == GIVEN


def test_ratings_that_were_undone_meanwhile_are_stored(large):
    plan = prepared(large)
    undo(large.imports.first())
    plan.apply()
    assert make.stored(large) == GIVEN
