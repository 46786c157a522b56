"""The cards on the list of studies."""

from django.contrib.auth.models import User
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from frameworks.accounts import invitations
from frameworks.models import Judge, JudgeRun, Qualification
from frameworks.studies.setup import create_study
from tests import make


def card(client):
    return client.get("/admin/").context["cards"][0]


def state(client):
    found = card(client)
    return found.route.removeprefix("admin:"), [task.text for task in found.tasks]


def test_a_card_leads_to_the_next_step_until_there_are_figures(frameworks, manager, write):
    study = create_study("s", "lend_an_ear")
    assert state(manager) == ("data", ["No conversations yet", "Nobody is invited"])
    texts = write("id,post,reply\nc1,Hi,Hello\nc2,Oh,Well")
    make.command("import_conversations", texts, "--study", "s")
    assert state(manager) == ("raters", ["Nobody is invited"])
    invitations.invite_rater(study, "slow")
    assert state(manager) == ("raters", [])
    for name, route in (("a", "results"), ("b", "agreement")):
        make.command(
            "import_ratings", write("id,advice_giving\nc1,1", f"{name}.csv"), "--study", "s"
        )
        assert state(manager) == (route, [])
    make.command("set_gold", "--study", "s", "--raters", "a,b")
    assert state(manager) == ("agreement", [])
    found = card(manager)
    assert (found.rated_conversations, found.conversations) == (1, 2)
    assert (found.active_raters, found.yet_to_rate) == (2, 1)
    study.raters.update(excluded_at=timezone.now())
    assert card(manager).rated_conversations == 0


def test_a_card_lists_what_waits_for_a_manager(rated, manager, client):
    rated.raters.filter(name="r3").update(qualification=Qualification.UNDECIDED)
    file = SimpleUploadedFile("r9.csv", b"id,advice_giving\n007,1")
    manager.post("/admin/studies/pilot/data/", {"what": "ratings", "file": file})
    judge = Judge.objects.create(rater=rated.raters.create(name="model"), parts={})
    judge.runs.create(conversations=[], requests=1, state=JudgeRun.State.STOPPED)
    waiting = ["1 qualification to decide", "1 unfinished import", "1 stopped judge"]
    assert state(manager)[1] == waiting

    judge.runs.create(conversations=[], requests=1, state=JudgeRun.State.DONE)
    client.force_login(User.objects.create_user("analyst", is_staff=True))
    assert state(client)[1] == ["1 qualification to decide"]
    manager.post("/admin/studies/pilot/settings/", {"state": "closed"})
    assert state(manager)[1] == []


def test_more_studies_take_no_more_queries(rated, manager, django_assert_max_num_queries):
    with CaptureQueriesContext(connection) as queries:
        manager.get("/admin/")
    count = len(queries)
    assert not [query for query in queries if "frameworks_rating" in query["sql"]]
    make.study("other")
    with django_assert_max_num_queries(count):
        manager.get("/admin/")
