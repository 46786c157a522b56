"""A job and its file last only as long as the role that they need."""

import pytest

from frameworks.accounts import roles
from frameworks.accounts.rights import acting_rights, rights_of
from frameworks.exchange import jobs
from frameworks.exchange.exports import Selection
from frameworks.exchange.reading.file import File
from frameworks.models import Job, Study
from frameworks.models.activity import acting_as
from frameworks.web.downloads import download
from tests import make

RATING = File("a.csv", b"conversation_id,rater,advice_giving\n007,newcomer,1\n")


@pytest.fixture
def ana(rated):
    """A manager of the pilot, who stays on the team without it because she has another study."""
    return make.colleague("ana", "manager", rated, make.study("own"))


def begin_export(study, client, layout="long", format="csv"):
    job = jobs.begin_export(Selection([study]), layout, format, f"a.{format}", client.user)
    return job, f"/admin/export/{job.pk}/"


def finish(job):
    jobs.work.call(job.pk, job.attempt)
    job.refresh_from_db()


@pytest.mark.parametrize(("layout", "role"), [("long", None), ("messages", "analyst")])
def test_a_finished_export_goes_with_its_role(rated, ana, layout, role):
    job, address = begin_export(rated, ana, layout)
    finish(job)
    assert ana.get(f"{address}?download").streaming
    assert make.colleague("ben", "manager", rated).get(address).status_code == 404
    roles.set_role(ana.user, role, rated)
    assert [ana.get(address + end).status_code for end in ("", "?download")] == [404, 404]


def test_an_export_follows_its_study_and_not_its_slug(rated, ana):
    job, address = begin_export(rated, ana)
    Study.objects.filter(slug="pilot").update(slug="renamed")
    Study.objects.filter(slug="own").update(slug="pilot")
    finish(job)
    assert b"renamed,007" in b"".join(ana.get(f"{address}?download"))
    roles.set_role(ana.user, None, rated)
    assert ana.get(f"{address}?download").status_code == 404


@pytest.mark.slow
def test_a_package_goes_with_the_role_in_an_earlier_round(rated, ana):
    Study.objects.filter(slug="own").update(previous_round=rated)
    job, address = begin_export(Study.objects.get(slug="own"), ana, "study", "zip")
    finish(job)
    assert ana.get(f"{address}?download").streaming
    roles.set_role(ana.user, None, rated)
    assert ana.get(f"{address}?download").status_code == 404


def test_a_waiting_export_is_not_made_once_its_role_is_gone(rated, ana):
    job, _ = begin_export(rated, ana)
    roles.set_role(ana.user, None, rated)
    finish(job)
    assert (job.state, job.files.count()) == ("failed", 0)


def test_an_import_stops_with_its_role_and_another_manager_can_finish_it(rated, ana):
    job = jobs.begin_import(rated, "ratings", [RATING], ana.user)
    Job.objects.update(in_background=True)
    jobs.start(job, Job.Step.IMPORT)
    roles.set_role(ana.user, "analyst", rated)
    finish(job)
    assert job.state == "failed"
    assert not rated.raters.filter(name="newcomer").exists()

    ben = make.colleague("ben", "manager", rated)
    ben.post(f"/admin/studies/pilot/data/{job.pk}/", {"again": ""})
    job.refresh_from_db()
    finish(job)
    assert rated.raters.filter(name="newcomer").exists()
    assert rated.imports.latest("pk").user == ben.user


def test_an_uploaded_package_is_seen_only_by_its_sender(rated, ana):
    package = File("p.zip", (make.INPUTS / "packages/format_1.zip").read_bytes())
    job = jobs.begin_import(None, Job.PACKAGE, [package], ana.user)
    address = f"/admin/load-package/{job.pk}/"
    assert ana.get(address).status_code == 200
    assert make.colleague("ben", "manager", rated).get(address).url == "/admin/load-package/"


def test_a_file_that_is_made_while_it_is_sent_has_its_askers_rights(ana):
    seen = []

    def chunks():
        seen.append(acting_rights())
        yield b"text"

    with acting_as(ana.user):
        response = download(chunks(), "a.txt")
    assert b"".join(response) == b"text"
    assert seen == [rights_of(ana.user)]
