"""Two writes at once. The first stays uncommitted until the second has ended or is waiting."""

import time
from concurrent.futures import ThreadPoolExecutor, wait
from functools import partial

import pytest
from django.db import connection, transaction

from frameworks.exchange.imports.conversations.plan import ConversationsPlan
from frameworks.exchange.imports.ratings.plan import RatingsPlan
from frameworks.exchange.imports.undo import undo
from frameworks.exchange.options import Options
from frameworks.exchange.reading.file import File
from frameworks.models import GoldSet, Rating, RatingChange, Study, Submission
from frameworks.models.database import bulk
from frameworks.refusal import Refusal
from frameworks.studies import gold_sets, raters
from frameworks.studies.frameworks.changes import save_framework
from frameworks.studies.frameworks.files import document_of, parse
from frameworks.studies.setup import create_study
from tests import make

pytestmark = pytest.mark.django_db(transaction=True)
KEY = make.KEYS[0]


def elsewhere(work):
    def run():
        try:
            return work()
        finally:
            connection.close()

    return ThreadPoolExecutor(1).submit(run)


def is_anyone_waiting():
    if connection.vendor == "sqlite":  # It cannot tell, and lets no second writer start.
        return True
    with connection.cursor() as cursor:
        cursor.execute(
            "SELECT 1 FROM pg_locks WHERE NOT granted "
            "AND pg_backend_pid() = ANY(pg_blocking_pids(pid))"
        )
        return bool(cursor.fetchall())


def race(first, second):
    with transaction.atomic():
        first()
        later = elsewhere(second)
        deadline = time.monotonic() + 60
        while wait([later], 0.1).not_done and not is_anyone_waiting():
            assert time.monotonic() < deadline
    return later.result(60)


def ratings(study, rater, value, key="007", **options):
    file = File("r.csv", f"id,rater,dimension,value\n{key},{rater},{KEY},{value}\n".encode())
    return RatingsPlan(Study.objects.get(pk=study.pk), [file], Options(**options))


def conversations(study, key):
    file = File("c.csv", f"id,post,reply\n{key},Trouble,Sorry\n".encode())
    return ConversationsPlan(Study.objects.get(pk=study.pk), [file], Options())


def about_to_submit(study):
    """The id of the conversation that Ana has open, and what sends her 5s."""
    client = make.rater(study, "ana")
    url = client.get(f"/rate/{study.slug}/").url
    form = make.form(client, url, "555555")

    def submit():
        assert client.post(url, form).status_code == 302

    return study.raters.get(name="ana").submissions.get().conversation.key, submit


def shorten_scale(study):
    fields, dimensions = parse(document_of(study.framework))
    return save_framework(fields, [d | {"scale_max": 4, "point_labels": {}} for d in dimensions])


def test_one_file_imported_twice_is_stored_once(study):
    race(ratings(study, "r", 2).apply, ratings(study, "r", 2).apply)
    assert make.stored(study) == {("007", "r", KEY): 2}


def test_the_second_import_does_not_overwrite_the_first_unasked(study):
    with pytest.raises(Refusal, match="is stored as 2"):
        race(ratings(study, "r", 2).apply, ratings(study, "r", 3).apply)


def test_two_imports_of_conversations_take_places_in_turn(study):
    race(conversations(study, "first").apply, conversations(study, "second").apply)
    assert list(make.texts(study))[-2:] == ["first", "second"]


def test_an_import_keeps_the_value_that_a_rater_has_just_saved(study):
    key, submit = about_to_submit(study)
    race(submit, ratings(study, "ana", 1, key, replace=True).apply)
    assert list(RatingChange.objects.values_list("old_value", "new_value")) == [(5, 1)]


def test_a_rater_saves_while_an_import_is_writing(study, monkeypatch):
    key, submit = about_to_submit(study)
    insert, saves = bulk.insert, []

    def insert_then_save(model, *more, **options):
        insert(model, *more, **options)
        if model is Rating and not saves:
            saves.append(None)
            saves[0] = elsewhere(submit)
            if connection.vendor == "postgresql":
                saves[0].result(30)

    monkeypatch.setattr(bulk, "insert", insert_then_save)
    ratings(study, "r", 2, key).apply()
    saves[0].result(60)
    assert [make.stored(study)[key, who, KEY] for who in ("ana", "r")] == [5, 2]


def test_undo_spares_a_conversation_that_is_being_rated(study):
    _, submit = about_to_submit(study)
    with pytest.raises(Refusal, match="ana worked on its conversations"):
        race(submit, lambda: undo(study.imports.get()))
    assert len(make.stored(study)) == 6


def test_a_rater_who_is_submitting_is_not_removed(study):
    _, submit = about_to_submit(study)
    with pytest.raises(Refusal, match="has ratings"):
        race(submit, lambda: raters.remove_rater(study.raters.get()))
    assert len(make.stored(study)) == 6


def test_a_scale_is_not_changed_under_an_import(study):
    framework, _ = race(ratings(study, "r", 5).apply, lambda: shorten_scale(study))
    assert framework.key == "lend_an_ear_2"


@pytest.mark.parametrize("change", [shorten_scale, lambda study: undo(study.imports.get())])
def test_an_import_notices_that_what_it_was_checked_against_has_gone(study, change):
    with pytest.raises(Refusal, match="Import it again"):
        race(lambda: change(study), ratings(study, "r", 5).apply)
    assert make.stored(study) == {}


def test_two_first_gold_sets_leave_one_default(rated):
    def save(name):
        return lambda: gold_sets.save_gold(GoldSet(study=rated), rated.raters.all(), name=name)

    rated.gold_sets.all().delete()
    race(save("a"), save("b"))
    assert dict(rated.gold_sets.values_list("name", "is_default")) == {"a": True, "b": False}


def test_two_studies_do_not_get_one_name(frameworks):
    with pytest.raises(Refusal, match="already a study"):
        race(lambda: create_study("pilot", "epitome"), lambda: create_study("Pilot", "epitome"))


def test_two_raters_do_not_share_a_samples_last_place(study):
    clients = [make.rater(study, name) for name in "ab"]
    Submission.objects.all().delete()  # Reading the guidelines has opened one for each of them.
    make.command("sample", "--study=pilot", "--name=one", "--size=1", "--for=a,b", "--each=1")
    first, second = (partial(client.get, "/rate/pilot/") for client in clients)
    race(first, second)
    assert study.conversations.filter(submissions__status="draft").count() == 1
