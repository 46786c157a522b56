import pytest
from django.contrib.admin.models import LogEntry
from django.contrib.auth.models import User
from django.contrib.sessions.models import Session
from django.db import connection

from frameworks.accounts import invitations
from frameworks.accounts.erasure import erase_identity, mentions_of
from frameworks.exchange import jobs
from frameworks.exchange.exports import Selection
from frameworks.exchange.imports.undo import undo
from frameworks.exchange.reading.file import File
from frameworks.models import CrowdLink, Job, RatingChange, Study, rating_writes
from frameworks.rating import qualification
from frameworks.studies import pools, rater_status, raters
from tests import make
from tests.exchange.resources import steps as resources
from tests.tabs import Tab


def dump():
    """Every value in the database, with the sessions decoded."""
    found = [session.get_decoded() for session in Session.objects.all()]
    with connection.cursor() as cursor:
        for table in connection.introspection.table_names():
            cursor.execute(f"SELECT * FROM {table}")
            found += [bytes(v) if isinstance(v, memoryview) else v for row in cursor for v in row]
    return str(found).casefold()


def erase(manager, rater, **more):
    tab = Tab(manager, f"/admin/studies/pilot/raters/{rater.pk}/erase/")
    page = tab.press("Erase identity", confirm="on", **more).text
    rater.refresh_from_db()
    return page


@pytest.mark.parametrize("state", ["open", "closed"])
def test_nothing_in_the_database_names_them(rated, manager, write, state):
    boss, client = User.objects.get(), make.rater(rated, "quillon77")
    make.send(client, "/rate/pilot/1/", "123451", comment="Signed, Zorvath")
    make.send(client, "/rate/pilot/1/", "223451", comment="Signed, Zorvath Brix")
    client.get("/rate/pilot/")
    make.send(client, "/rate/pilot/2/", "1", "draft", comment="My id is 5fXQ99ab")
    rater, other = raters.named(rated, ["quillon77", "r3"])
    raters.update_rater(rater, name="Zorvath Brix", kind="expert", pooled=False)
    link = CrowdLink.objects.create(study=rated, token="t", cap=5)
    link.participants.create(rater=rater, platform_id="5fXQ99ab", secret_hash="s3cr3thash")
    text = "id,rater,advice_giving,comment\n007,r9,2,As zorvath brix said"
    make.command("import_ratings", write(text, "zorvath_brix_ratings.csv"), "--study", "pilot")
    make.command("set_gold", "--study", "pilot", "--raters", "r1", "--name", "no Zorvath-Brix")
    pools.save_pool(rated, name="r3 and Zorvath Brix", members=[rater, other])
    rater_status.exclude(other, "Copied from ZORVATH BRIX", boss)
    qualification.record(rater, "passed", is_override=True, note="Prolific 5fxq99ab")
    rated.gold_sets.first().adjudications.create(
        conversation=rated.conversations.first(),
        dimension=rated.framework.dimensions.first(),
        value=2,
        reason="Zorvath Brix's reading",
    )
    jobs.begin_import(rated, "ratings", [File("a.csv", b"id,rater\n007,Zorvath Brix")], boss)
    job = jobs.begin_export(Selection([rated], names=[rater.name]), "long", "csv", "a.csv", boss)
    jobs.work.call(job.pk, job.attempt)
    Study.objects.update(state=state)
    traces = ["zorvath", "brix", "quillon77", "5fxq99ab", "s3cr3thash"]
    assert all(trace in dump() for trace in traces)
    values, before = list(make.stored(rated).values()), make.report("gold")

    assert "Tick this" in manager.post(f"/admin/studies/pilot/raters/{rater.pk}/erase/").text
    assert "checksum changed from" in erase(manager, rater)
    assert [trace for trace in traces if trace in dump()] == []
    assert rater.submissions.get(number=1).comment == f"Signed, {rater.name}"
    assert list(make.stored(rated).values()) == values
    assert [row["kappa"] for row in make.report("gold")] == [row["kappa"] for row in before]
    assert RatingChange.objects.get().user is None
    assert (Session.objects.count(), Job.objects.count(), rater.invitations.count()) == (1, 0, 0)
    assert client.get("/rate/pilot/").url.startswith("/sign-in/")
    assert "was erased" in make.refusal("invite", "--study", "pilot", "--rater", rater.name)


def test_comments_go_if_asked_and_the_import_can_still_be_undone(rated, manager, write):
    text = "id,rater,advice_giving,comment\n007,ana,2,I live on Elm Street\n007,ben,2,Ana knows"
    make.command("import_ratings", write(text), "--study", "pilot")
    ana = rated.raters.get(name="ana")
    erase(manager, ana, replace=[mention.id for mention in mentions_of(ana)])
    assert "elm street" in dump()
    name = ana.name
    erase(manager, ana, comments="on")
    assert "elm street" not in dump()
    assert ana.name == name == rated.raters.get(name="ben").submissions.get().comment.split()[0]
    undo(rated.imports.first())
    assert rated.raters.count() == 3


def test_an_account_stays_only_if_it_has_another_use(study, manager):
    make.rater(study, "twice")
    client = make.rater(make.study("other"), "twice")
    make.rater(study, "earlier")
    invitations.withdraw_access(study.raters.get(name="earlier"))
    for rater in study.raters.all():
        erase(manager, rater)
    assert set(User.objects.values_list("username", flat=True)) == {"manager", "twice"}
    assert client.get("/rate/other/1/").status_code == 200
    assert client.get("/rate/pilot/1/").status_code == 404


def test_other_words_and_longer_names_are_spared(study, manager):
    boss, ana = User.objects.get(), study.raters.create(name="Ana")
    other = study.raters.create(name="Ana Maria")
    rater_status.exclude(other, "Ana Maria's analysis of banana is Ana's", boss)
    erase_identity(ana, boss)
    other.refresh_from_db()
    assert other.exclusion_reason == f"Ana Maria's analysis of banana is {ana.name}'s"
    rating_writes.erase_study(study)
    assert not LogEntry.objects.exists()


def test_an_import_leaves_an_erased_rater_out_and_knows_their_ratings_by_another_name(
    frameworks, manager, write
):
    values = [1, 2, 3, 4, 5] * 2
    study = make.study_of({"ana": values})
    erase_identity(study.raters.get(), User.objects.get())
    rows = "".join(f"c{n},Ana,{v}\nc{n},ben,{6 - v}\n" for n, v in enumerate(values))
    content = f"id,rater,{make.KEYS[0]}\n{rows}"
    said = make.command("import_ratings", write(content), "--study", "made").said
    assert "left out 10 erased rater's ratings" in said
    assert list(study.raters.filter(erased_at=None).values_list("name", flat=True)) == ["ben"]
    roster = resources.preview(manager, "roster", "name,kind\nana,expert\n", "made")
    assert "This name was erased" in roster.text
    file = write(content.replace("Ana", "coder1"))
    said = make.command("import_ratings", file, "--study", "made", "--dry-run").said
    assert "The ratings of coder1 are already here" in said


def test_a_name_that_is_also_a_word_is_replaced_only_where_the_manager_chooses(study, manager):
    make.rater(study, "Will")
    other, comment = make.rater(study, "ben"), "As Will said, she will cope"
    url = f"/admin/studies/pilot/raters/{study.raters.get(name='Will').pk}/erase/"
    old = Tab(manager, url)
    make.send(other, "/rate/pilot/1/", "123451", comment=comment)

    tab = Tab(manager, response=old.press("Erase identity", confirm="on"))
    assert "Nothing is erased yet" in tab.text
    assert "As Will said, she <mark>will</mark> cope" in tab.text
    assert "replace" not in tab.form("Erase identity")[1]
    will = study.raters.get(name="Will")
    tab.press("Erase identity", replace=mentions_of(will)[0].id)
    will.refresh_from_db()
    assert study.raters.get(name="ben").submissions.first().comment == (
        f"As {will.name} said, she will cope"
    )
