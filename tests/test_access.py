"""Every route against every kind of visitor. A route that is not listed here fails the suite."""

import pytest
from django.contrib.auth.models import User
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import transaction
from django.test import Client
from django.urls import URLResolver, get_resolver, reverse

from frameworks.accounts import invitations
from frameworks.exchange import jobs
from frameworks.exchange.exports import Selection
from frameworks.models import CrowdLink, Judge, Pool, Study
from frameworks.studies import discussion, samples
from frameworks.studies.setup import create_study
from tests import make

SITE_MANAGER = {"manager"}
MANAGER = SITE_MANAGER | {"study's manager"}  # those who manage the study in the address
STAFF = MANAGER | {"analyst", "study's analyst"}  # those who may read it
ANY_MANAGER = MANAGER | {"other study's manager"}
TEAM = STAFF | ANY_MANAGER | {"other study's analyst"}
EVERYONE = TEAM | {"visitor", "rater", "other rater"}
SIGNED_IN = EVERYONE - {"visitor"}
OWN_RATER = {"rater"}
OTHER_PARTICIPANT = {"other rater"}  # This rater is in the study with chats too, but has no chat.

# The route, what its address needs, who may GET it, and who may POST to it.
ROUTES = {
    "healthz": ("", EVERYONE, EVERYONE),
    "sign_in": ("", EVERYONE, EVERYONE),
    "sign_out": ("", EVERYONE, EVERYONE),
    "join": ("token", EVERYONE, EVERYONE),
    "home": ("", SIGNED_IN, SIGNED_IN),
    "password": ("", SIGNED_IN, SIGNED_IN),
    "resume": ("study", OWN_RATER, OWN_RATER),
    "guidelines": ("study", OWN_RATER, OWN_RATER),
    "progress": ("study", OWN_RATER, OWN_RATER),
    "rate": ("study number", OWN_RATER, OWN_RATER),
    "consent": ("study", OWN_RATER, OWN_RATER),
    "changes": ("study", OWN_RATER, OWN_RATER),
    "discussions": ("study", OWN_RATER, OWN_RATER),
    "discussion": ("study discussed", OWN_RATER, OWN_RATER),
    "withdraw": ("study", OWN_RATER, OWN_RATER),
    "questions": ("study", OWN_RATER, OWN_RATER),
    "chats": ("talk", OWN_RATER | OTHER_PARTICIPANT, OWN_RATER | OTHER_PARTICIPANT),
    "chat": ("talk number", OWN_RATER, OWN_RATER),
    "review_chat": ("talk number", OWN_RATER, OWN_RATER),
    "reply_events": ("talk number number", OWN_RATER, OWN_RATER),
    "report_reply": ("talk number number", OWN_RATER, OWN_RATER),
    "language": ("", EVERYONE, EVERYONE),
    "finish": ("study", OWN_RATER, OWN_RATER),
    "crowd": ("crowd", EVERYONE, EVERYONE),
    "admin:index": ("", TEAM, ANY_MANAGER),
    "admin:overview": ("", TEAM, ANY_MANAGER),
    "admin:export": ("", TEAM, TEAM),
    "admin:frameworks": ("", TEAM, ANY_MANAGER),
    "admin:framework": ("framework", TEAM, ANY_MANAGER),
    "admin:framework_file": ("framework", TEAM, ANY_MANAGER),
    "admin:new_study": ("", ANY_MANAGER, ANY_MANAGER),
    "admin:published": ("", SITE_MANAGER, SITE_MANAGER),
    "admin:remove_demo": ("", SITE_MANAGER, SITE_MANAGER),
    "admin:tokens": ("", TEAM, TEAM),
    "admin:people": ("", SITE_MANAGER, SITE_MANAGER),
    "admin:agreement": ("study", STAFF, MANAGER),
    "admin:hidden_raters": ("study", STAFF, MANAGER),
    "admin:verdicts": ("study", STAFF, MANAGER),
    "admin:details": ("study", STAFF, MANAGER),
    "admin:rounds": ("study", STAFF, MANAGER),
    "admin:tab": ("study tab", STAFF, MANAGER),
    "admin:results": ("study", STAFF, MANAGER),
    "admin:cell": ("study", STAFF, MANAGER),
    "admin:disagreements": ("study", STAFF, MANAGER),
    "admin:rater": ("study rater", STAFF, MANAGER),
    "admin:chart_file": ("study chart svg", STAFF, MANAGER),
    "admin:report_file": ("unrated", STAFF, MANAGER),
    "admin:overview_table_file": ("table csv", TEAM, ANY_MANAGER),
    "admin:overview_chart_file": ("chart svg", TEAM, ANY_MANAGER),
    "admin:overview_report_file": ("", TEAM, ANY_MANAGER),
    "admin:methods_file": ("unrated", STAFF, MANAGER),
    "admin:standings": ("", TEAM, ANY_MANAGER),
    "admin:overview_methods_file": ("", TEAM, ANY_MANAGER),
    "admin:table_file": ("study table csv", STAFF, MANAGER),
    "admin:raters": ("study", STAFF, MANAGER),
    "admin:edit_rater": ("study rater", MANAGER, MANAGER),
    "admin:conversations": ("study", STAFF, MANAGER),
    "admin:conversation": ("study conversation", STAFF, MANAGER),
    "admin:discussion": ("study conversation", STAFF, MANAGER),
    "admin:new_example": ("study conversation", MANAGER, MANAGER),
    "admin:study_team": ("study", MANAGER, MANAGER),
    "admin:codebook": ("study", STAFF, MANAGER),
    "admin:next_round": ("study", MANAGER, MANAGER),
    "admin:plan": ("study", STAFF, MANAGER),
    "admin:pairs": ("study", STAFF, MANAGER),
    "admin:samples": ("study", STAFF, MANAGER),
    "admin:erase_conversation": ("study conversation", MANAGER, MANAGER),
    "admin:new_sample": ("study", MANAGER, MANAGER),
    "admin:edit_sample": ("study sample", MANAGER, MANAGER),
    "admin:sample_file": ("study sample", STAFF, MANAGER),
    "admin:data": ("study", STAFF, MANAGER),
    "admin:preview": ("study upload", MANAGER, MANAGER),
    "admin:template": ("study ratings csv", STAFF, MANAGER),
    "admin:import_table": ("study roster", MANAGER, MANAGER),
    "admin:export_table": ("study roster csv", STAFF, MANAGER),
    "admin:undo_import": ("study import", MANAGER, MANAGER),
    "admin:long_export": ("export", {"analyst"}, {"analyst"}),  # The analyst asked for it.
    "admin:settings": ("study", STAFF, MANAGER),
    "admin:delete_study": ("study", MANAGER, MANAGER),
    "admin:new_gold": ("study", MANAGER, MANAGER),
    "admin:edit_gold": ("study gold", MANAGER, MANAGER),
    "admin:rater_status": ("study rater", MANAGER, MANAGER),
    "admin:erase_rater": ("study rater", MANAGER, MANAGER),
    "admin:new_pool": ("study", MANAGER, MANAGER),
    "admin:edit_pool": ("study pool", MANAGER, MANAGER),
    "admin:judges": ("study", STAFF, MANAGER),
    "admin:new_judge": ("study", MANAGER, MANAGER),
    "admin:judge": ("study judge", STAFF, MANAGER),
    "admin:judge_replies": ("study judge", STAFF, MANAGER),
    "admin:assistants": ("talk", STAFF, MANAGER),
    "admin:new_assistant": ("talk", MANAGER, MANAGER),
    "admin:assistant": ("talk assistant", MANAGER, MANAGER),
    "admin:try_assistant": ("talk assistant", MANAGER, MANAGER),
    "admin:generate": ("study", STAFF, MANAGER),
    "admin:generation_failures": ("talk assistant", STAFF, MANAGER),
    "admin:measure": ("study", STAFF, MANAGER),
    "admin:chat_participants": ("talk", MANAGER, MANAGER),
    "admin:endpoint_limit": ("study", STAFF, MANAGER),
    "admin:chat_settings": ("talk", STAFF, MANAGER),
    "admin:questionnaires": ("talk", STAFF, MANAGER),
    "admin:new_questionnaire": ("talk", MANAGER, MANAGER),
    "admin:questionnaire": ("talk questionnaire", MANAGER, MANAGER),
    "admin:questionnaire_file": ("talk questionnaire", STAFF, MANAGER),
    "admin:load_study": ("", ANY_MANAGER, ANY_MANAGER),
    "admin:package_preview": ("upload", ANY_MANAGER, ANY_MANAGER),
    "admin:load_sense7": ("", ANY_MANAGER, ANY_MANAGER),
    "admin:crowd": ("study", MANAGER, MANAGER),
    "admin:prolific_list": ("study", MANAGER, MANAGER),
    "admin:crowd_file": ("study", MANAGER, MANAGER),
    "admin:adjudicate": ("study conversation", STAFF, MANAGER),
    "admin:activity": ("study", MANAGER, MANAGER),
    "admin:training": ("study", STAFF, MANAGER),
    "admin:assignment": ("study", STAFF, MANAGER),
    "admin:set_up": ("study step", MANAGER, MANAGER),
    "admin:as_rater": ("study", STAFF, STAFF),
    "admin:edit_framework": ("framework", ANY_MANAGER, ANY_MANAGER),
    "admin:copy_framework": ("framework", ANY_MANAGER, ANY_MANAGER),
    "admin:new_framework": ("", ANY_MANAGER, ANY_MANAGER),
    "admin:delete_framework": ("framework", ANY_MANAGER, ANY_MANAGER),
    "admin:try_framework": ("framework", TEAM, TEAM),
}


QUERIES = {
    "admin:cell": {"b": "r3", "dimension": "advice_giving"},
    # A whole report takes a second to make. With a gold set that no study has, it is empty.
    "admin:overview_report_file": {"gold": "none"},
}


def route_names(patterns, prefix=""):
    for pattern in patterns:
        if isinstance(pattern, URLResolver):
            inner = f"{pattern.namespace}:" if pattern.namespace else prefix
            yield from route_names(pattern.url_patterns, inner)
        else:
            yield f"{prefix}{pattern.name}"


def test_every_route_is_listed():
    names = route_names(get_resolver().url_patterns)
    assert sorted(name for name in names if not name.startswith("api:")) == sorted(ROUTES)


def is_let_in(response):
    assert response.status_code < 500
    turned_away = response.status_code == 302 and response.url.startswith("/sign-in/")
    return not turned_away and response.status_code not in (401, 403, 404)


def chats_of(first, second):
    """Make a study in which both accounts are participants, and the first has sent a message."""
    make.command("create_study", "talk", "--framework", "sense7", "--chats")
    talk = Study.objects.get(slug="talk")
    assistant = talk.assistants.create(name="cedar", endpoint="local")
    for user in User.objects.filter(username__in=[first, second]):
        talk.raters.create(name=user.username, kind="self", user=user)
    chat = talk.raters.get(name=first).chats.create(assistant=assistant, number=1)
    chat.messages.create(position=1, text="Hello").replies.create()
    return talk


def set_the_stage(rated, manager):
    """Return a client for each kind of visitor, each route's address, and a rating form to send."""
    own, analyst = make.rater(rated), Client()
    analyst.force_login(reader := User.objects.create_user("analyst", is_staff=True))
    other = make.rater(unrated := make.study("other"), "outsider")
    file = SimpleUploadedFile("r9.csv", b"id,advice_giving\n007,1")
    manager.post("/admin/studies/pilot/data/", {"what": "ratings", "file": file})
    talk = chats_of("newcomer", "outsider")
    parts = {
        "talk": "talk",
        "assistant": talk.assistants.get().pk,
        "questionnaire": talk.questionnaires.first().pk,
        "study": "pilot",
        "unrated": "other",
        "number": 1,
        "token": invitations.invite_rater(rated, "invited"),
        "framework": "epitome",
        "table": "gold",
        "csv": "csv",
        "svg": "svg",
        "chart": "ranking",
        "tab": "compare-groups",
        "sample": samples.draw(rated, "some", 4).pk,
        "rater": rated.raters.first().pk,
        "conversation": rated.conversations.first().pk,
        "gold": rated.gold_sets.get().pk,
        "upload": rated.jobs.get().pk,
        "ratings": "ratings",
        "roster": "roster",
        "step": "raters",
        "judge": Judge.objects.create(rater=rated.raters.create(name="model"), parts={}).pk,
        "crowd": CrowdLink.objects.create(study=rated, token="t" * 32, cap=5).token,
        "pool": Pool.objects.create(rater=rated.raters.create(name="all", pooled=True)).pk,
        "import": rated.imports.first().pk,
        "export": jobs.begin_export(Selection([rated]), "long", "csv", "a.csv", reader).pk,
    }
    data = make.form(own, "/rate/pilot/1/", "123451")
    member = rated.raters.get(name="newcomer")
    rated.gold_sets.get().members.add(member)
    unseen = rated.conversations.unseen_by(member).first()
    parts["discussed"] = member.submissions.create(conversation=unseen, status="submitted").pk
    discussion.open_discussion(unseen)
    studies, elsewhere = (rated, unrated, talk), create_study("elsewhere", "epitome")
    clients = {
        "visitor": Client(),
        "rater": own,
        "other rater": other,
        "analyst": analyst,
        "manager": manager,
        "study's analyst": make.colleague("ann", "analyst", *studies),
        "study's manager": make.colleague("max", "manager", *studies),
        "other study's analyst": make.colleague("olga", "analyst", elsewhere),
        "other study's manager": make.colleague("omar", "manager", elsewhere),
    }
    addresses = {
        name: reverse(name, args=[parts[part] for part in needs.split()], query=QUERIES.get(name))
        for name, (needs, _, _) in ROUTES.items()
        if name != "sign_out"
    }
    return clients, addresses, data


@pytest.mark.slow
def test_access(rated, manager):
    clients, addresses, data = set_the_stage(rated, manager)
    assert clients.keys() == EVERYONE
    wrong = []
    for name, url in addresses.items():
        _, may_get, may_post = ROUTES[name]
        for who, client in clients.items():
            with transaction.atomic():
                if is_let_in(client.get(url)) != (who in may_get):
                    wrong.append((name, who, "GET"))
                if is_let_in(client.post(url, data)) != (who in may_post):
                    wrong.append((name, who, "POST"))
                transaction.set_rollback(True)
    assert wrong == []
    for client in clients.values():
        client.post(reverse("sign_out"))
        assert not is_let_in(client.get("/"))


def test_a_rater_reaches_only_what_they_were_assigned(study):
    make.send(make.rater(study, "ahead"), "/rate/pilot/1/", "123451")
    assert make.rater(study).get("/rate/pilot/2/").status_code == 404


def test_one_studys_address_does_not_reach_anothers_rows(rated, manager):
    make.study("other")
    for path in (
        f"raters/{rated.raters.first().pk}/edit",
        f"conversations/{rated.conversations.first().pk}",
    ):
        assert manager.get(f"/admin/studies/other/{path}/").status_code == 404


def test_a_change_needs_the_csrf_token(study, manager):
    forged = Client(enforce_csrf_checks=True)
    forged.cookies = manager.cookies
    assert forged.post("/admin/studies/pilot/settings/", {"state": "closed"}).status_code == 403
