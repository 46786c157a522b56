"""A study's text goes only where its limit, and its participants' consents, allow."""

import pytest
from django.contrib.auth.models import User
from django.test import Client

from frameworks.judges import creation, runs
from frameworks.llm import client
from frameworks.llm.cut_prompts import TruncationCheck
from frameworks.models import Activity, Assistant, ChatReply, Consent, Study
from frameworks.rating.consent import chat_hosts, needs_consent
from frameworks.refusal import Refusal
from frameworks.studies import endpoint_limit, setup
from frameworks.studies.next_round import start_next_round
from tests import make
from tests.llm.endpoint import answer, serving, streamed
from tests.metrics import steps as metrics
from tests.rating.chats.steps import Person, chat_study, write_replies
from tests.tabs import Tab

PAGE = "/admin/studies/pilot/settings/endpoints/"


@pytest.fixture
def endpoint(frameworks, settings, monkeypatch):
    """One stand-in under two names: `local` at 127.0.0.1, and `other` at localhost."""
    monkeypatch.setattr(client, "BACKOFF", (0.01, 0.01))
    with serving(settings.ATTUNE_HOME, concurrency=1) as endpoint:
        with (settings.ATTUNE_HOME / "endpoints.toml").open("a") as file:
            file.write(f'\n[other]\nbase_url = "{endpoint.url.replace("127.0.0.1", "localhost")}"')
        yield endpoint


@pytest.fixture
def embeddings(endpoint, settings):
    path = settings.ATTUNE_HOME / "models.toml"
    path.write_text('[remote]\nmetric = "similarity"\nendpoint = "other"\nname = "e"\n')
    yield
    path.unlink()


@pytest.fixture
def ana(endpoint):
    endpoint.behave = lambda request: streamed("That sounds ", "hard.")
    ana = Person(chat_study(), "ana")
    ana.start()
    return ana


def limit(slug, *how):
    return make.command("endpoints", "--study", slug, *how).said


def limits():
    return dict(Study.objects.values_list("slug", "endpoints"))


def lines(action):
    return list(Activity.objects.filter(action=action).values_list("detail", flat=True))


def judge(slug, at, run=make.command):
    more = ("--model", "m", "--examples", 0, "--limit", 1, "--rater", f"at_{at}")
    return run("judge", "--study", slug, "--endpoint", at, *more)


def stored_judge(study, at):
    made = creation.draft(study, "j", creation.Recipe(at, "m", examples=0))
    creation.store(made)
    return made


def test_a_judge_is_sent_text_only_within_the_limit_and_each_run_is_recorded(endpoint, manager):
    make.study()
    assert "only local" in limit("pilot", "--only", "local")
    assert "nothing is sent to other" in judge("pilot", "other", make.refusal)
    assert endpoint.requests == lines("sent") == []
    form = manager.get("/admin/studies/pilot/judges/new/").context["form"]
    assert [name for name, _ in form.fields["endpoint"].choices] == ["local"]

    judge("pilot", "local")
    assert len(endpoint.requests) > 1
    assert lines("sent") == [
        "Began to send 1 conversation, for rating by m, to the endpoint local at 127.0.0.1."
    ]


def test_a_judge_outside_the_limit_keeps_its_dimensions(endpoint, manager):
    made = stored_judge(make.study(), "other")
    limit("pilot", "--none")
    page = manager.get(f"/admin/studies/pilot/judges/{made.pk}/").text
    assert "nothing is sent to other" in page
    assert "What it rates: every dimension" in page


def test_a_queued_run_sends_nothing_after_the_limit_narrows(endpoint):
    run = runs.plan(stored_judge(make.study(), "local")).begin()
    limit("pilot", "--none")
    runs.work.call(run.pk, run.attempt)
    run.refresh_from_db()
    assert (run.state, endpoint.requests) == ("stopped", [])
    assert "may go to no endpoint" in run.message


def test_a_run_under_way_stops_and_keeps_what_it_has(endpoint, monkeypatch):
    store = runs.JudgeRunner._store

    def store_and_narrow(*arguments):
        store(*arguments)
        limit("pilot", "--only", "other")

    monkeypatch.setattr(runs.JudgeRunner, "_store", store_and_narrow)
    monkeypatch.setattr(TruncationCheck, "is_truncated", lambda *_: False)
    run = runs.plan(stored_judge(make.study(), "local")).run_here()
    assert (run.state, run.answered, len(endpoint.requests)) == ("stopped", 1, 1)
    assert "nothing is sent to local" in run.message


def test_embeddings_stop_between_two_requests(endpoint, embeddings, manager):
    from frameworks.metrics.embeddings import EndpointSimilarity
    from frameworks.metrics.listed_models import listed_models

    metrics.study_of(metrics.ENGLISH)
    scorer = EndpointSimilarity(Study.objects.get(), listed_models()[0])
    limit("s", "--only", "local")
    with pytest.raises(Refusal, match="nothing is sent to other"):
        scorer.send(["Hello"], lambda _: {"model": "e"})
    scorer.close()
    assert "nothing is sent" in metrics.measure("--metrics", "similarity", run=make.refusal)
    assert "similarity:remote" not in manager.get("/admin/studies/s/measure/").text
    assert not endpoint.requests


def test_measuring_by_an_endpoint_is_recorded_under_who_began_it(embeddings, manager):
    metrics.study_of(metrics.ENGLISH)
    manager.post("/admin/studies/s/measure/", {"model": "similarity:remote"})
    line = Activity.objects.get(action="sent")
    assert line.user == User.objects.get().username
    assert "embeddings by e, to the endpoint other at localhost" in line.detail


def test_generation_and_trials_keep_to_the_limit(endpoint, manager, write):
    setup.create_study("s", "lend_an_ear")
    make.command("import_contexts", write("id,post\nc1,I am sad\n"), "--study", "s")
    make.command("assistant", "a", "--study", "s", "--endpoint", "local", "--model", "m")
    limit("s", "--none")
    assert "nothing is sent" in make.refusal("generate", "--study", "s", "--assistant", "a")
    trial = f"/admin/studies/s/assistants/{Assistant.objects.get().pk}/try/"
    assert "nothing is sent" in manager.post(trial, {"message": "Hello"}).text
    assert endpoint.requests == lines("sent") == []


def test_a_participant_is_told_and_keeps_their_words(ana, endpoint):
    assert len(lines("sent")) == 2  # One for each assistant.
    ana.say("My first words", is_answered=False)
    limit("talk", "--none")
    write_replies()
    assert ChatReply.objects.get().has_failed
    page = ana.say("My second words").text
    assert all(words in page for words in ("first words", "second words", "assistant off"))
    assert not endpoint.requests


def test_only_a_site_wide_manager_widens_and_an_old_tab_does_not(endpoint, manager):
    study = make.study()
    study.roles.create(user=(user := User.objects.create_user("student")), role="manager")
    (student := Client()).force_login(user)
    setup.update_study(study, state="closed")
    old_tab = Tab(manager, PAGE)

    Tab(student, PAGE).press("Save", endpoint="local")
    assert limits() == {"pilot": ["local"]}
    for wider in ({"limit": "any"}, {"endpoint": ["local", "other"]}):
        page = student.post(PAGE, wider | {"shown": '["local"]'}, follow=True)
        assert "Only a site-wide manager can widen that" in page.text
    assert "changed after you opened" in old_tab.press("Save").text
    assert limits() == {"pilot": ["local"]}

    Tab(manager, PAGE).press("Save", limit="any")
    assert limits() == {"pilot": None}
    assert "Its text may go to only local. Before: any endpoint." in lines("setting")


def test_the_limit_follows_the_conversations_and_only_narrows_them(endpoint):
    study = make.study()
    limit("pilot", "--only", "local,other")
    start_next_round(study, "second", fresh=0)
    copy = setup.create_study("copy", "lend_an_ear")
    endpoint_limit.change(copy, ["gone", "other"], may_widen=False)
    setup.copy_conversations(study, copy)
    assert limits() == {
        "pilot": ["local", "other"],
        "second": ["local", "other"],
        "copy": ["other"],
    }
    limit("pilot", "--only", "local")
    limit("pilot", "--any")
    assert limits() == {"pilot": None, "second": ["local"], "copy": []}


def test_a_package_keeps_a_later_limit_even_of_a_deleted_study(endpoint, tmp_path):
    study = make.study()
    make.command("export", "--study", "pilot", "--layout", "study", "--output", tmp_path / "p.zip")
    limit("pilot", "--only", "local")
    setup.delete_study(study)
    make.command("load_study", tmp_path / "p.zip")
    assert limits() == {"pilot": ["local"]}


def test_a_consent_names_judges_and_embeddings_within_the_limit(ana, request):
    study = Study.objects.get()
    assert chat_hosts(study) == ["127.0.0.1"]
    request.getfixturevalue("embeddings")
    assert chat_hosts(study) == ["127.0.0.1", "localhost"]
    limit("talk", "--only", "local")
    assert chat_hosts(Study.objects.get()) == ["127.0.0.1"]


def test_a_later_judges_host_gets_no_chats_until_the_participant_agrees(ana, endpoint):
    ana.chat("I am sad")
    endpoint.requests.clear()
    endpoint.behave = lambda request: answer(2)
    setup.create_study("copy", "lend_an_ear", conversations_from=ana.rater.study)
    for slug in ("talk", "copy"):
        assert "localhost is not among them" in judge(slug, "other", make.refusal)
    assert not endpoint.requests

    stored_judge(ana.rater.study, "other")
    assert needs_consent(ana.rater)
    assert "localhost" in ana.client.get("/rate/talk/consent/").text
    ana.page("consent/").press("I agree")
    judge("talk", "other")
    assert endpoint.requests


def test_a_judge_can_be_made_before_anyone_chats(endpoint, manager):
    study = chat_study()
    assert "make that judge" in manager.get("/admin/studies/talk/assistants/").text
    fields = vars(creation.Recipe("other", "m", examples=0, window=10)) | {"name": "j"}
    given = {name: value for name, value in fields.items() if value is not None}
    made = manager.post("/admin/studies/talk/judges/new/", given, follow=True)
    assert made.status_code == 200
    assert chat_hosts(study) == ["127.0.0.1", "localhost"]


def test_a_refused_judge_is_pointed_to_an_endpoint_that_works(ana, endpoint):
    ana.chat("I am sad")
    endpoint.behave = lambda request: answer(2)
    assert "The chats can go to only local." in judge("talk", "other", make.refusal)
    assert not needs_consent(ana.rater)
    judge("talk", "local")
    assert ana.rater.study.raters.get(name="at_local").submissions.exists()


def test_deleting_a_study_frees_no_copy_of_its_chats(ana, endpoint, manager, tmp_path):
    ana.chat("I am sad")
    endpoint.behave = lambda request: answer(2)
    make.study()
    setup.create_study("copy", "lend_an_ear", conversations_from=ana.rater.study)
    make.command("export", "--study", "talk", "--layout", "study", "--output", tmp_path / "p.zip")
    for slug in ("talk", "pilot"):
        manager.post(f"/admin/studies/{slug}/delete/", {"slug": slug})
    make.command("load_study", tmp_path / "p.zip", "--study", "loaded")
    assert limits() == {"copy": ["local"], "loaded": ["local"]}
    assert "nothing is sent to other" in judge("copy", "other", make.refusal)


def test_a_consent_that_named_only_assistants_gives_a_warning(ana, endpoint):
    ana.chat("I am sad")
    endpoint.behave = lambda request: answer(2)
    Consent.objects.update(names_every_host=False)
    assert "consent text also allows localhost" in judge("talk", "other").said
    assert "consent" not in judge("talk", "local").said
