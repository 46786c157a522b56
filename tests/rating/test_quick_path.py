"""Saving a draft and submitting, which have their own SQL and cache so as to be quick."""

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from frameworks.models import Dimension, Study, Submission
from frameworks.models.database import sql
from frameworks.rating import queries
from frameworks.studies.setup import update_study
from tests import make

FETCH = {"X-Requested-With": "fetch"}


@pytest.mark.parametrize("settings", [{}, {"raters_each": 2, "rater_cap": 5}], ids=["all", "k"])
def test_saving_takes_no_more_queries_in_a_large_study(frameworks, settings):
    def count_queries(slug, size):
        study = make.study_of({"imported": [1] * size}, slug)
        update_study(study, **settings)
        client, url, counts = make.rater(study, slug), f"/rate/{slug}/1/", []
        for action in ("draft", "draft", "submit"):
            filled = make.form(client, url, "123451", action)
            with CaptureQueriesContext(connection) as queries:
                response = client.post(url, filled, headers=FETCH)
            counts.append(len(queries))
        assert (response.status_code, response["Content-Location"]) == (200, f"/rate/{slug}/2/")
        return counts

    # Above 400 conversations, the next conversation is chosen in another way.
    small, large = count_queries("small", 8), count_queries("large", 450)
    assert all(many <= few for few, many in zip(small, large, strict=True)), (small, large)


def test_plain_sql_reads_what_the_orm_does(study):
    client = make.rater(study)
    make.send(client, "/rate/pilot/1/", "12", "draft", comment="é", seconds=1.5)
    by_orm = Submission.objects.get()
    by_sql = queries.of_user(by_orm.rater.user_id, "pilot", 1)

    def fields(one):
        related = one, one.conversation, one.rater, one.rater.study, one.rater.study.framework
        return [repr(f.value_from_object(r)) for r in related for f in r._meta.concrete_fields]

    assert fields(by_sql) == fields(by_orm)
    assert client.get(f"/rate/pilot/{10**30}/").status_code == 404


def test_the_count_of_conversations_follows_imports_undos_and_copies(study, write):
    def counted():
        return list(Study.objects.values_list("with_text", flat=True))

    make.command("import_conversations", write("id,transcript\nbare,\n"), "--study", "pilot")
    assert counted() == [8]
    make.command("import_conversations", write("id,post,reply\nbare,a,b\n"), "--study", "pilot")
    make.command("create_study", "copy", "--framework", "epitome", "--conversations-from", "pilot")
    assert counted() == [9, 9]
    make.command("undo_import", study.imports.first().pk, "--study", "pilot")
    assert counted() == [8, 9]


def test_cached_questions_follow_an_edit_and_keep_raters_apart(study):
    one, other = make.rater(study), make.rater(study, "other")
    make.send(one, "/rate/pilot/1/", "4", "draft")
    assert 'value="4" checked' in one.get("/rate/pilot/1/").text
    assert 'value="4" checked' not in other.get("/rate/pilot/1/").text
    Dimension.objects.filter(key="advice_giving").update(question="Reworded?")
    assert "Reworded?" in other.get("/rate/pilot/1/").text


def test_a_doubled_percent_sign_is_no_place_for_a_value(db):
    assert sql.rows("SELECT '100%%s', %s, '%%'", "a%s") == [("100%s", "a%s", "%")]
