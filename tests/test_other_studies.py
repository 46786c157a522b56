"""Someone with roles in chosen studies learns nothing of the others, and changes nothing there."""

import io
import zipfile

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import transaction

from frameworks.accounts.rights import rights_of
from frameworks.exchange.exports import LAYOUT_NAMES
from frameworks.models import Framework, Study
from frameworks.reports.tables import TABLES
from frameworks.studies.frameworks.files import framework_file
from frameworks.studies.next_round import start_next_round
from frameworks.studies.setup import create_study
from tests import make
from tests.planted import WORD, holds_word, plant
from tests.test_access import set_the_stage


@pytest.fixture
def secret(study):
    return plant()


@pytest.fixture
def omar(study):
    return make.colleague("omar", "manager", study)


@pytest.mark.slow
@pytest.mark.parametrize("relation", ["none", "earlier round", "later round"])
def test_a_planted_word_is_in_no_response(rated, manager, secret, relation):
    clients, addresses, _ = set_the_stage(rated, manager)
    if relation == "earlier round":
        Study.objects.filter(slug__in=["pilot", "other"]).update(previous_round=secret)
    elif relation == "later round":
        Study.objects.filter(pk=secret.pk).update(previous_round=rated)
    make.colleague("max", "manager", create_study("empty", "epitome"))
    pilot = "/admin/studies/pilot"
    asked = [(url, sent) for url in addresses.values() for sent in (None, {"slug": "pilot"})]
    pages = [f"{pilot}/set-up/framework/", "/admin/studies/empty/set-up/conversations/"]
    pages += ["/admin/studies/other/plan/", "/admin/overview/report.html"]
    pages += [f"/admin/export/?study=pilot&layout={name}" for name in LAYOUT_NAMES]
    pages += [addresses["admin:report_file"].replace("other", "pilot")]
    for name in TABLES if relation == "earlier round" else ():
        pages += [addresses["admin:table_file"].replace("gold", name)]
    asked += [(url, None) for url in pages]
    asked += [("/admin/export/", {"study": "pilot", "layout": name}) for name in LAYOUT_NAMES]
    shown_to_manager, leaks = set(), []
    for url, sent in asked:
        for who in ("manager", "study's manager"):
            with transaction.atomic():
                client = clients[who]
                response = client.post(url, sent) if sent else client.get(url)
                if response.status_code == 302 and response.url.startswith("/admin/"):
                    assert who == "manager" or not holds_word(response)
                    response = client.get(response.url)
                if holds_word(response):
                    shown_to_manager.add(url) if who == "manager" else leaks.append((url, sent))
                transaction.set_rollback(True)
    assert leaks == []
    assert {"/admin/", "/admin/overview/", "/admin/frameworks/"} <= shown_to_manager
    assert {*pages[:2], "/admin/overview/report.html"} <= shown_to_manager


@pytest.mark.parametrize(
    "address",
    [
        "/admin/studies/{}/settings/",
        "/admin/frameworks/{}s/",
        "/admin/frameworks/{}s.toml",
        "/admin/frameworks/{}s/copy/",
        "/admin/frameworks/{}s/delete/",
        "/admin/overview/tables/gold.csv?study={}",
    ],
)
def test_what_is_hidden_looks_as_if_it_did_not_exist(secret, omar, address):
    hidden, missing = (omar.get(address.format(name)) for name in (WORD, "nothing"))
    assert hidden.status_code == missing.status_code != 200


def test_a_comparison_with_a_hidden_round_is_withheld(secret, manager):
    later = start_next_round(secret, "second", "Second")
    analyst = make.colleague("ann", "analyst", later)
    table = "/admin/studies/second/tables/rounds.json"
    assert b'"round": 1' in manager.get(table).getvalue()
    assert "withheld" not in manager.get("/admin/studies/second/rounds/").text
    assert "withheld" in analyst.get("/admin/studies/second/rounds/").text
    assert "withheld" in analyst.get(table, follow=True).text
    package = analyst.post("/admin/export/", {"study": "second", "layout": "study"})
    assert "needs a role in each" in package.text
    make.colleague("ann", "analyst", secret)
    assert b'"round": 1' in analyst.get(table).getvalue()


def test_a_plan_rests_only_on_a_pilot_that_the_reader_may_read(secret, manager):
    analyst = make.colleague("ann", "analyst", start_next_round(secret, "second", "Second"))
    for address in ("/admin/studies/second/plan/", "/admin/studies/second/tables/plan.csv"):
        assert b"Planned from the pilot" in manager.get(address).getvalue()
        assert b"Planned from" not in analyst.get(address).getvalue()


def test_a_manager_manages_what_they_make(study, omar):
    omar.post("/admin/new-study/", {"name": "Mine", "framework": "epitome"})
    omar.post("/admin/studies/pilot/next-round/", {"name": "Again", "slug": "again"})
    managed = rights_of(omar.user).managed_studies
    assert [one.slug for one in managed] == ["pilot", "mine", "again"]


def test_a_manager_cannot_lock_themselves_out_by_deleting_their_only_study(omar):
    url, sent = "/admin/studies/pilot/delete/", {"slug": "pilot"}
    assert "Make a new study first" in omar.post(url, sent, follow=True).text
    omar.post("/admin/new-study/", {"name": "Mine", "framework": "epitome"})
    assert omar.post(url, sent, follow=True).status_code == 200
    assert [one.name for one in Study.objects.all()] == ["Mine"]


def test_an_analyst_cannot_copy_conversations_into_a_study_of_their_own(secret, omar):
    make.colleague("omar", "analyst", secret)
    omar.post(
        "/admin/new-study/", {"name": "A", "framework": "epitome", "conversations_from": WORD}
    )
    omar.post("/admin/new-study/", {"name": "B", "framework": "epitome"})
    omar.post("/admin/studies/b/set-up/conversations/", {"copy_from": WORD})
    assert not Study.objects.filter(slug="a").exists()
    assert not Study.objects.get(slug="b").conversations.exists()


def test_fresh_conversations_come_only_from_rounds_that_one_manages(study):
    make.colleague("omar", "analyst", study)
    omar = make.colleague("omar", "manager", start_next_round(study, "second", fresh=2))
    sent = {"name": "Third", "slug": "third", "fresh": 3}
    assert "only 2 conversations" in omar.post("/admin/studies/second/next-round/", sent).text


def load(client, text):
    file = SimpleUploadedFile("f.toml", text.encode())
    return client.post("/admin/frameworks/", {"file": file}, follow=True)


@pytest.mark.parametrize("key", ["lend_an_ear", "theirs"])
def test_a_file_changes_no_framework_of_others_nor_a_copy_of_it(manager, omar, key):
    text = framework_file(Framework.objects.get(key="lend_an_ear"))
    for own in {key, f"{key}_2"} - {"lend_an_ear"}:
        load(manager, text.replace('"lend_an_ear"', f'"{own}"'))
        create_study(f"{WORD}_{own}", own)
    before = {one: framework_file(one) for one in Framework.objects.all()}
    mine = text.replace('"lend_an_ear"', f'"{key}"').replace('name = "', 'name = "My ', 1)
    for _ in range(2):
        assert not holds_word(load(omar, mine))
    assert {one: framework_file(Framework.objects.get(pk=one.pk)) for one in before} == before
    assert [one.key for one in Framework.objects.filter(made_by=omar.user)] == [f"{key}_3"]


def test_a_shared_framework_cannot_be_deleted_and_names_no_other_study(secret, omar):
    make.colleague("omar", "manager", create_study("mine", secret.framework.key))
    for page in ("edit", "delete"):
        text = omar.get(f"/admin/frameworks/{WORD}s/{page}/").text
        assert "not yours alone" in text
        assert secret.name not in text


@pytest.mark.slow
def test_a_package_has_the_same_tables_whoever_exports_it(secret, manager):
    analyst = make.colleague("ann", "analyst", secret, start_next_round(secret, "second"))
    tables = []
    for client in (manager, analyst):
        package = client.post("/admin/export/", {"study": "second", "layout": "study"}).getvalue()
        tables.append(zipfile.ZipFile(io.BytesIO(package)).read("second/tables/rounds.csv"))
    assert tables[0] == tables[1]


@pytest.mark.slow
def test_a_package_gets_its_own_framework_in_place_of_a_hidden_one(secret, manager, omar):
    package = manager.post("/admin/export/", {"study": WORD, "layout": "study"}).getvalue()
    preview = omar.post("/admin/load-package/", {"file": SimpleUploadedFile("p.zip", package)}).url
    omar.post(preview, {"slug": "mine"})
    mine = rights_of(omar.user).managed_studies.get(slug="mine")
    assert (mine.framework.key, mine.framework.made_by) == (f"{WORD}s_2", omar.user)
