"""What a study's activity records, who sees it, and that nothing changes it."""

import re
from contextlib import suppress

import pytest
from django.contrib.auth.models import User
from django.db import transaction
from django.test import Client
from django.urls import get_resolver, reverse
from django.utils import timezone

from frameworks.accounts import api_tokens, erasure
from frameworks.admin import recorded
from frameworks.exchange import jobs
from frameworks.exchange.exports import LAYOUT_NAMES, Selection
from frameworks.management.base import AttuneCommand
from frameworks.models import Activity, Judge, Study, StudyRole
from frameworks.reports.tables import TABLES
from frameworks.studies import activity, examples, pools, rater_status, samples, setup
from tests import make
from tests.test_access import chats_of, route_names

WORD = "zyxquill"
STUDY = "/admin/studies/pilot/"


def lines(action):
    return list(Activity.objects.filter(action=action).values_list("user", "detail"))


def last():
    return Activity.objects.last().detail


def body(response):
    return b"".join(response) if response.streaming else response.content


def colleague(study, role):
    client, user = Client(), User.objects.create_user(f"{role}_of_{study.slug}")
    StudyRole.objects.create(user=user, study=study, role=role)
    client.force_login(user)
    return client


def addresses(study):
    """Yield an address for each admin route whose arguments this study can fill."""
    judge = study.raters.create(name="model", kind="llm")
    pks = {
        "conversations|adjudication": study.conversations.first().pk,
        "raters": study.raters.first().pk,
        "judges": Judge.objects.create(rater=judge, parts={}).pk,
        "samples": samples.draw(study, "some", 4).pk,
        "gold": study.gold_sets.get().pk,
    }
    known = {
        "study": [study.slug],
        "key": [study.framework.key],
        "format": ["csv"],
        "name": [*TABLES, "compare-groups"],
        "table": ["roster", "adjudications", "answers"],
        "what": ["ratings", "conversations"],
        "step": ["framework", "conversations", "guidelines", "raters", "ready"],
    }
    admin = get_resolver().namespace_dict["admin"][1]
    for name in route_names(admin.url_patterns):
        pattern, arguments = admin.reverse_dict[name][0][0]
        own = [pk for part, pk in pks.items() if re.search(f"({part})/", pattern)]
        choices = [{}]
        for one in arguments:
            values = known.get(one, own or [1])
            values = values[-3:] if one == "name" and name.startswith("overview") else values
            choices = [chosen | {one: value} for chosen in choices for value in values]
        query = {"b": "r3", "dimension": "advice_giving"} if name == "cell" else None
        query = {"page": 1} if name == "as_rater" else query
        yield from (reverse(f"admin:{name}", kwargs=one, query=query) for one in choices)


@pytest.mark.slow
def test_no_response_holds_a_conversations_words_without_a_line(rated, manager):
    for one in rated.conversations.all():
        one.turns = [turn | {"text": f"{WORD} {turn['text']}"} for turn in one.turns]
        one.save()
    examples.add_example(one, rated.dimensions[0], 0, 2, "It is plain.")
    rated.bump_revision(everything=True)
    token = {"Authorization": f"Bearer {api_tokens.issue(User.objects.get(), 'test')}"}
    schema = manager.get("/api/v1/openapi.json").json()["paths"]
    api = [path.replace("{slug}", "pilot") for path, own in schema.items() if "get" in own]
    api += [f"/api/v1/exports/{name}?study=pilot" for name in LAYOUT_NAMES]
    api += ["/api/v1/reports/disagreement"]
    holding, unrecorded = set(), []
    for url in [*addresses(rated), *api]:
        with transaction.atomic():
            before = Activity.objects.count()
            if WORD.encode() in body(manager.get(url, headers=token)):
                holding.add(url)
                new = Activity.objects.filter(user="manager", study_uid=rated.uid)
                if Activity.objects.count() == before or not new.exists():
                    unrecorded.append(url)
            transaction.set_rollback(True)
    assert unrecorded == []
    assert {f"{STUDY}conversations/", "/api/v1/studies/pilot/conversations"} < holding
    assert not Activity.objects.filter(detail__contains=WORD).exists()


def test_reading_a_participants_chats_is_a_line(study, manager):
    make.rater(study)
    talk = chats_of("newcomer", "nobody")
    page = manager.get(f"/admin/studies/talk/participants/?rater={talk.raters.get().pk}")
    assert "Hello" in page.text
    assert lines("read") == [("manager", "Opened the participants and their chats.")]


def test_each_declared_route_exists():
    names = set(route_names(get_resolver().url_patterns))
    assert {f"admin:{name}" for name in recorded.READS | recorded.EXPORTS} <= names


def test_reading_is_one_line_an_hour_for_each_person(study, manager, monkeypatch):
    now, field = timezone.now().replace(minute=0), Activity._meta.get_field("time")
    monkeypatch.setitem(vars(field), "_get_default", lambda: now)
    for client in (manager, manager, colleague(study, "analyst"), Client()):
        client.get(f"{STUDY}conversations/")
    assert [user for user, _ in lines("read")] == ["manager", "analyst_of_pilot"]
    now += timezone.timedelta(hours=1)
    manager.get(f"{STUDY}conversations/")
    assert len(lines("read")) == 3


def test_each_way_out_is_a_line(rated, manager):
    manager.post("/admin/export/", {"study": "pilot", "layout": "long", "pseudonyms": "on"})
    manager.get(f"{STUDY}data/roster.csv")
    job = jobs.begin_export(Selection([rated]), "wide", "csv", "a.csv", User.objects.get())
    jobs.work.call(job.pk, job.attempt)
    manager.get(f"/admin/export/{job.pk}/")
    manager.get(f"/admin/export/{job.pk}/?download")
    make.command("export", "--layout", "conversations")
    assert lines("exported") == [
        ("manager", "Took the layout long from Export, with pseudonyms."),
        ("manager", "Took the roster as csv."),
        ("manager", "Took the layout wide from Export."),
        ("(command line)", "Took the layout conversations by command."),
    ]


def test_a_report_that_is_cut_off_is_a_line(rated, monkeypatch):
    def close_pipe(*arguments):
        raise BrokenPipeError

    monkeypatch.setattr(AttuneCommand, "deliver", close_pipe)
    with suppress(BrokenPipeError, SystemExit):
        make.command("report", "disagreement", "--study", "pilot", "--format", "csv")
    assert last() == "Took the report's disagreement by command."


@pytest.mark.slow
def test_a_chart_by_command_is_a_line(rated, tmp_path):
    make.command("chart", "summary", "--study", "pilot", "--output", tmp_path / "a.svg")
    assert last() == "Took the chart summary by command."


def test_settings_have_old_and_new_values_and_nobodys_words(rated, manager):
    user, (r1, r2, r3) = User.objects.get(), rated.raters.order_by("pk")
    setup.update_study(rated, margin=0.2, description=WORD)
    assert last() == "Changed: margin from 0.1 to 0.2."
    make.command("set_gold", "--study", "pilot", "--raters", "r1,r3")
    assert f"members from no. {r1.pk}, no. {r2.pk} to no. {r1.pk}, no. {r3.pk}" in last()
    rater_status.exclude(r2, WORD, user)
    assert last() == f"Excluded rater no. {r2.pk}."
    setup.update_study(rated, guidelines=WORD)
    assert last() == "Changed the codebook's guidelines: version 1 before, 2 now."
    pools.save_pool(rated, name=WORD, members=[r1])
    samples.draw(rated, WORD, 4, seed=7)
    assert last().endswith("size 4; seed 7; spread over none.")
    erasure.erase_identity(r3, user)
    assert last() == f"Erased the identity of rater no. {r3.pk}."
    setup.update_study(rated, state="closed")
    assert last() == "Changed: state from open to closed."
    assert not re.search(rf"{WORD}|\br\d", str(list(Activity.objects.values_list("detail"))))


def test_a_rater_who_withdraws_is_not_named(study):
    client = make.rater(study)
    make.send(client, "/rate/pilot/1/", "123451")
    client.post("/rate/pilot/withdraw/", {"ratings": "drop"})
    assert lines("setting")[-1] == ("(a rater)", "Withdrew, so that their ratings no longer count.")


def test_the_page_is_for_the_studys_managers(study, manager):
    other, page = make.study("other"), f"{STUDY}settings/activity/"
    assert page not in manager.get(f"{STUDY}settings/").text
    Activity.record(None, "role", "Of the site.")
    activity.changed(other, "Of another study.")
    activity.changed(study, "Of <this> study.")
    own = colleague(study, "manager")
    assert page in own.get(f"{STUDY}settings/").text
    text = own.get(page).text
    assert text.index("Of &lt;this&gt; study.") < text.index("Of the site.")
    assert "Of another" not in text
    assert "Of the site." not in own.get(f"{page}?action=setting").text
    analyst = colleague(study, "analyst")
    assert analyst.get(page).status_code == 403
    asked = {"study": "pilot", "layout": "activity"}
    assert b"Of the site." not in body(analyst.post("/admin/export/", asked))
    assert b"Of the site." in body(own.post("/admin/export/", asked))


def test_only_a_site_wide_manager_gets_a_deleted_studys_lines(study, manager):
    own = colleague(study, "manager")
    make.study("gone")
    manager.post("/admin/studies/gone/delete/", {"slug": "gone"})
    row = make.records(make.command("export", "--layout", "activity").out)[-2]
    assert list(row) == ["time", "user", "study", "action", "detail"]
    assert list(row.values())[1:] == ["manager", "gone", "erased", "Deleted the study."]
    asked = {"study": "pilot", "layout": "activity", "deleted_studies": "on"}
    assert b"Deleted the study." not in body(own.post("/admin/export/", asked))
    for user in User.objects.all():
        token = {"Authorization": f"Bearer {api_tokens.issue(user, 'test')}"}
        found = body(Client().get("/api/v1/exports/activity", headers=token))
        assert (b"Deleted the study." in found) == (user.username == "manager")
    setup.delete_study(Study.objects.get())
    del asked["study"]
    assert body(manager.post("/admin/export/", asked)).count(b"Deleted the study.") == 2


def test_a_line_cannot_be_changed(study):
    activity.changed(study, "So it was.")
    line, every = Activity.objects.last(), Activity.objects.all()
    for change in (line.save, line.delete, every.delete, lambda: every.update(user="other")):
        with pytest.raises(TypeError, match="cannot be changed"):
            change()
