"""Makes this version's folder under kept/: a made-up site's database, its backup, and its figures.

Run this file with pytest, once for a release. A kept folder never changes.
"""

import gzip
import json
import random
from contextlib import suppress
from datetime import UTC, datetime
from itertools import product

from django.apps import apps
from django.contrib.auth.models import Group, Permission, User
from django.core.management import CommandError
from django.db import connection
from django.test import Client

from frameworks import __version__
from frameworks.accounts import api_tokens, invitations
from frameworks.exchange import jobs
from frameworks.exchange.exports import Selection
from frameworks.exchange.reading.file import File
from frameworks.metrics import measure as measuring
from frameworks.models import ApiToken, Invitation, Milestone, Note, Qualification, Rater, Study
from frameworks.rating import qualification
from frameworks.rating.crowd import joining, links
from frameworks.studies import rater_status
from frameworks.studies.adjudication import adjudicate
from frameworks.studies.pools import save_pool
from frameworks.studies.setup import create_study, update_study
from tests import make, pairs
from tests.hosting.backups import looking
from tests.llm.endpoint import coding, completion, first_option, preferring, serving, streamed
from tests.rating.chats import steps as chats
from tests.tabs import Tab

# Only PostgreSQL stores the shared key, and the settings turn off these tables of django-axes.
NEVER_FILLED = {
    "frameworks_sharedkey",
    "axes_accesslog",
    "axes_accessfailurelog",
    "axes_accessattemptexpiration",
}
JUDGE = "--endpoint local --model m --rater judge --examples 0 --limit 2"


def test_keep_this_version(site, settings, write, tmp_path):
    folder = looking.KEPT / __version__
    assert not folder.exists()
    home = site("kept")
    (home / "secret_key").write_text("made up, for the tests alone")
    manager = User.objects.create_superuser("manager", password=make.PASSWORD)
    pilot = _imported(write)
    _by_turn(write)
    _rated_in_the_browser(pilot)
    with serving(home) as endpoint:
        make.command("judge", "--study", "pilot", *JUDGE.split())
        _chats(endpoint)
        _generated(endpoint, write)
        _categories(endpoint, write)
        _pairs(endpoint)
        _shared()
    _second_round(manager)
    _managed(pilot, manager)
    expected = {
        "studies": Study.objects.count(),
        "return_link": _crowd(pilot),
        "token": api_tokens.issue(manager, "tests"),
        "invitation": invitations.invite_rater(pilot, "invited"),
        "roles": looking.roles(),
        "checksums": looking.checksums(),
        "outputs": {command: looking.output(command) for command in looking.COMMANDS},
    }
    for table in (ApiToken, Invitation):
        table.objects.update(expires_at=datetime(2200, 1, 1, tzinfo=UTC))
    assert all(expected["outputs"].values())
    tables = apps.get_models(include_auto_created=True)
    assert {t._meta.db_table for t in tables if not t._base_manager.exists()} <= NEVER_FILLED

    make.command("backup", tmp_path / "backup.zip")
    connection.cursor().execute("VACUUM INTO %s", [str(tmp_path / "copy")])
    folder.mkdir()
    (folder / "backup.zip").write_bytes((tmp_path / "backup.zip").read_bytes())
    (folder / "secret_key").write_text(str(settings.SECRET_KEY))
    (folder / "attune.sqlite3.gz").write_bytes(gzip.compress((tmp_path / "copy").read_bytes()))
    (folder / "expected.json.gz").write_bytes(gzip.compress(json.dumps(expected).encode()))


def _imported(write):
    study = create_study("pilot", "lend_an_ear")
    texts = "".join(f'{n:03},Trouble {n},"أفهم 😀, ""{n}""",t{n % 2},{n}\n' for n in range(12))
    make.command(
        "import_conversations", write(f"id,post,reply,topic,age\n{texts}"), "--study", "pilot"
    )
    pick = random.Random(0).randint
    lines = [
        f"{n:03},{rater},{kind},{','.join(str(min(n % 5 + pick(1, 2), 5)) for _ in make.KEYS)}"
        for rater, kind in [("e1", "expert"), ("e2", "expert"), ("w1", "crowd"), ("w2", "crowd")]
        for n in range(12)
    ]
    header = f"id,rater,kind,{','.join(make.KEYS)}"
    for rows in (lines, [lines[0], "001,w1,crowd,4.67,1,1,1,1,1"]):
        file = write("\n".join([header, *rows]))
        make.command("import_ratings", file, "--study", "pilot", "--replace")
    make.command("set_gold", "--study", "pilot", "--raters", "e1,e2")
    return Study.objects.get(pk=study.pk)


def _by_turn(write):
    study = create_study("turns", "sense7", quotes="optional")
    said = [("user", "Hm"), ("assistant", "😀 hi"), ("user", "So"), ("assistant", "Go on")]
    messages = [{"role": role, "content": text} for role, text in said]
    file = write(json.dumps({"id": "é", "messages": messages}), "c.jsonl")
    make.command("import_conversations", file, "--study", "turns")
    quote = {"question": "interest", "turn": 2, "start": 2, "end": 4, "text": "hi"}
    for name, value in (("t1", "3"), ("t2", "4")):
        client, url = make.rater(study, name), "/rate/turns/1/"
        answers = {f"q-{asked.key}": value for asked in client.get(url).context["questions"]}
        answers |= {"q-interest-4": "na", "quotes": json.dumps([quote])}
        assert client.post(url, make.form(client, url) | answers).status_code == 302
    make.command("set_gold", "--study", "turns", "--raters", "t1")


def _rated_in_the_browser(study):
    client = make.rater(study, "live")
    make.keep_rating(client, "pilot", lambda _: "123451", most=2)
    make.send(client, "/rate/pilot/1/", "223451", comment="=1+1\nOn second thoughts")
    make.send(client, client.get("/rate/pilot/").url, "", "skip", skip_reason="It is too upsetting")
    make.send(client, client.get("/rate/pilot/").url, "42", "draft", comment="half done")
    Client().post("/sign-in/", {"username": "nobody", "password": "wrong"})


def _chats(endpoint):
    endpoint.behave = lambda request: streamed("That sounds ", "hard.")
    person = chats.Person(chats.chat_study(), "chatter")
    person.start()
    person.chat("تعبت اليوم", "And it rained")


def _generated(endpoint, write):
    study = create_study("bots", "aeconvs")
    rows = "".join(f"c{n},Trouble {n},أنا آسف لما حدث {n}\n" for n in range(7))
    make.command("import_contexts", write(f"id,context,reference\n{rows}"), "--study", "bots")
    for name in ("cedar", "olive"):
        endpoint.behave = lambda request: completion(
            f"أنا آسِف لما {request.body['model']} " + "جدا " * int(request.prompt[-1]),
            "length"
            if (request.body["model"], request.prompt) == ("olive", "Trouble 0")
            else "stop",
        )
        make.command("assistant", name, *f"--study bots --endpoint local --model {name}".split())
        with suppress(CommandError):
            make.command("generate", "--study", "bots", "--assistant", name)
    make.command("measure", "--study", "bots")
    make.command("import_measurements", write("id,comet\nc1_cedar,-0.25"), "--study", "bots")
    measuring.begin(Study.objects.get(pk=study.pk), ["words"], [])


def _categories(endpoint, write):
    make.command("load_framework", make.INPUTS / "coding.toml")
    study = create_study("codes", "coding")
    texts = "".join(f"k{n},Worry {n},Tell me more {n},t{n % 2}\n" for n in range(12))
    make.command("import_conversations", write(f"id,post,reply,topic\n{texts}"), "--study", "codes")
    lines = ["id,turn,rater,behaviour,depth,response,topics,warmth"]
    for n, (place, rater) in product(range(12), enumerate(["k1", "k2", "k3"])):
        seen = n + (n % 5 == place)
        behaviour = ("question,", "advice,", "reflection,2", "reflection,3")[seen % 4]
        topics = ("none", "work", "family|health")[seen % 3]
        lines += [
            f"k{n},1,{rater},,,{('change', 'sustain')[seen % 2]},,",
            f"k{n},2,{rater},{behaviour},,,",
            f"k{n},,{rater},,,,{topics},{seen % 5 + 1}",
        ]
    make.command("import_ratings", write("\n".join(lines)), "--study", "codes", "--kind", "expert")
    recoded = write("id,turn,rater,behaviour\nk2,2,k3,advice")  # This withdraws its depth.
    make.command("import_ratings", recoded, "--study", "codes", "--replace")
    make.command("set_gold", "--study", "codes", "--raters", "k1,k2")
    endpoint.behave = coding(first_option)
    make.command("judge", "--study", study.slug, *JUDGE.split())


def _pairs(endpoint):
    study = pairs.study("ab", ("alder", "birch", "cedar"), contexts=6)
    for place, name in enumerate(["p1", "p2", "p3"]):
        pairs.prefer(study, name, lambda pair, place=place: (pair.pk + (pair.pk % 7 == place)) % 3)
    make.command("set_gold", "--study", "ab", "--raters", "p1,p2")
    client = make.rater(study, "chooser")
    for _ in range(4):
        url, chosen = client.get("/rate/ab/").url, {"q-empathy": "a", "q-overall": "b"}
        assert client.post(url, make.form(client, url) | chosen).status_code == 302
    endpoint.behave = preferring(".1", otherwise=lambda a, b: "A")
    make.command("judge", "--study", "ab", *JUDGE.split())


def _shared():
    """Give roles in single studies, limit a study's endpoints, and erase a conversation."""
    codes, ab = Study.objects.filter(slug__in=["codes", "ab"]).order_by("pk")
    make.colleague("student", "manager", codes)
    client = make.colleague("student", "analyst", ab)
    Tab(client, "/admin/tokens/").press("Make a token", name="notebook")
    make.command("user", "visitor", "--role", "analyst", "--study", "ab")
    make.command("endpoints", "--study", "codes", "--only", "local")
    make.command("erase_conversation", "k11", "--study", "codes", "--yes")


def _second_round(manager):
    make.command("sample", "--study", "pilot", "--name", "some", "--size", 6, "--for", "e1")
    make.command("next_round", "again", "--from", "turns")
    study = Study.objects.get(slug="again")
    Note.objects.create(conversation=study.conversations.first(), user=manager, text="Why a 3?")


def _managed(study, manager):
    item = (study.framework.dimensions.first().pk, 0)
    gold, first = study.gold_sets.get(), study.conversations.get(key="000")
    adjudicate(gold, first, {item: 3}, reason="Agreed.", user=manager, version=0)
    save_pool(study, name="pool", members=list(study.raters.filter(name__in=["w1", "w2"])))
    qualification.record(study.raters.get(name="w1"), Qualification.PASSED, kappa=0.8)
    rater_status.exclude(study.raters.get(name="w2"), "Too quick.", manager)
    jobs.begin_import(study, "ratings", [File.at(make.INPUTS / "ratings/clean.csv")], manager)
    jobs.begin_export(Selection([study]), "long", "csv", "ratings", manager)
    Milestone.objects.create(name="demo")
    group, permission = Group.objects.create(name="lab"), Permission.objects.first()
    group.permissions.add(permission)
    manager.groups.add(group)
    manager.user_permissions.add(permission)


def _crowd(study):
    update_study(study, consent="I agree.")
    Rater.objects.get(name="live").consents.create(text="I agree.")
    links.save_link(study, cap=5, completion_code="DONE")
    link = Study.objects.get(pk=study.pk).crowd_link
    token = links.return_token(joining.enter(link, "p1", "", "I agree."))
    return f"/crowd/{token}/"
