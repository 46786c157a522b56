"""Queries about more things than SQLite's default of 32,766 variables."""

import sqlite3

import pytest
from django.db import OperationalError, connection

from frameworks.models import Conversation, Quote, Rater
from frameworks.models.database.sqlite import MOST_VARIABLES
from frameworks.studies.setup import create_study, delete_study
from tests import make

MANY = MOST_VARIABLES + 1


def test_only_postgresql_takes_more_variables_than_sqlites_default(db):
    statement = f"SELECT 1 WHERE 1 IN ({', '.join(['%s'] * MANY)})"
    with connection.cursor() as cursor:
        if connection.vendor == "sqlite":
            with pytest.raises(OperationalError, match="too many SQL variables"):
                cursor.execute(statement, [1] * MANY)
        else:
            assert cursor.execute(statement, [1] * MANY).fetchall() == [(1,)]


def test_a_long_list_matches_what_a_short_one_does(rated):
    keys = ["007", *(f"é{n}" for n in range(MANY))]
    assert [one.key for one in rated.conversations.filter(key__in=keys)] == ["007"]
    assert rated.conversations.exclude(key__in=keys).count() == 7
    assert Rater.objects.filter(study__in=[rated.pk, *range(-MANY, 0)]).count() == 3


@pytest.fixture
def many(db):
    """One more than a limit that is lowered, so that a test needs fewer rows."""
    if connection.vendor == "sqlite":
        connection.connection.setlimit(sqlite3.SQLITE_LIMIT_VARIABLE_NUMBER, 4000)
    yield 4001
    if connection.vendor == "sqlite":
        connection.connection.setlimit(sqlite3.SQLITE_LIMIT_VARIABLE_NUMBER, MOST_VARIABLES)


@pytest.mark.slow
def test_quotes_and_undo_on_so_many_conversations(frameworks, write, many):
    study = create_study("big", "lend_an_ear")

    def load(what, header, row):
        content = "\n".join([header, *(row.format(n) for n in range(many))])
        make.command(f"import_{what}", write(content), "--study", "big")
        return study.imports.first().pk

    load("conversations", "id,transcript", "c{},")
    texts = load("conversations", "id,post,reply", "c{},Hi,Go on")
    ratings = load("ratings", "id,rater,advice_giving,advice_giving_quote", "c{},r,1,on")
    assert Quote.objects.filter(turn=2, start=3, end=5).count() == many
    for number in (ratings, texts):
        make.command("undo_import", number, "--study", "big")
    assert not Quote.objects.exists()
    assert study.conversations.filter(turn_count=0).count() == many
    delete_study(study)
    assert not Conversation.objects.exists()
