"""A package gives the tables of the study that it came from, on an empty site."""

import re

import pytest
from django.apps import apps

from frameworks.exchange.package.format import PARTS
from frameworks.models import Job, JudgeRun, Study
from frameworks.studies.frameworks.files import load_built_in
from tests import make
from tests.exchange.package import steps
from tests.hosting.backups import looking
from tests.hosting.backups.conftest import kind, site  # noqa: F401

HIDDEN = [("--without-texts",), ("--pseudonyms", "--without-texts")]


def assert_same(before, path, options):
    """Compare a study's tables with those in its package. An adjudicator is an account."""
    now = steps.tables_in(path)
    if options:
        assert steps.figures(now) == steps.figures(before), options
    if "--pseudonyms" not in options:
        lost = "adjudicator", *(("reason", "prompt") if options else ())
        assert steps.without(now, *lost) == steps.without(before, *lost), options


def assert_explained(path):
    files = steps.files_in(path)
    _, _, shared, *each = files["README.md"].split("\n## ")
    sections = {one.split("\n")[0]: one for one in each}
    for name in (name for name in files if name.endswith(".csv")):
        text = sections[name] + (shared if name.startswith("tables/") else "")
        explained = re.findall(r"^\| `(.+)` \| \S.* \|$", text, re.MULTILINE)
        header = make.records(files[name].split("\r\n")[0] + "\r\n,")[0]
        assert set(header) - {None} <= set(explained), name


@pytest.mark.slow
@pytest.mark.parametrize("version", looking.VERSIONS)
def test_each_kept_study_loads_with_the_same_tables(site, kind, version, tmp_path):  # noqa: F811
    site("old", kept=version)
    packages = []
    for slug in Study.objects.values_list("slug", flat=True):
        before = steps.tables(slug)
        for options in [(), *(HIDDEN if kind == "sqlite" else ())]:
            path = steps.export(tmp_path, slug, *options)
            assert_same(before, path, options)
            assert_explained(path)
            packages.append((slug, path))

    site("empty", kind)
    load_built_in()
    for number, (slug, path) in enumerate(packages):
        make.command("load_study", path, "--study", f"{slug}{number}")
        names = "study", "round"
        loaded = steps.without(steps.tables(f"{slug}{number}"), *names)
        assert loaded == steps.without(steps.tables_in(path), *names), path.name
    assert not Job.objects.exists()
    assert not JudgeRun.objects.filter(state__in=JudgeRun.BUSY).exists()


@pytest.mark.slow
@pytest.mark.parametrize(
    "slug", ["lend_an_ear", "epitome", "empatheticdialogues", "perceived_empathy"]
)
def test_each_published_study_loads_with_the_same_tables(published, slug, tmp_path):
    before = steps.tables(slug)
    for options in [HIDDEN[1], ()]:
        assert_same(before, path := steps.export(tmp_path, slug, *options), options)
    assert_explained(path)
    make.command("load_study", path, "--study", "copy")
    assert steps.without(steps.tables("copy"), "study") == steps.without(before, "study")


def test_a_package_of_the_first_format_still_loads(frameworks):
    path = make.INPUTS / "packages/format_1.zip"
    make.command("load_study", path)
    now, then = make.report("gold", "--study=pilot"), steps.tables_in(path)["gold"]
    assert {row["checksum"] for row in now} == {then[0]["checksum"]}
    kappas = [float(row["kappa"]) for row in then if row["kappa"]]
    assert [row["kappa"] for row in now if row["kappa"] is not None] == pytest.approx(kappas)


def test_every_stored_field_is_in_the_package_or_known_not_to_be():
    """A new field or model fails this, until the format carries it or it is listed here."""
    carried = {
        f"{part.model._meta.model_name}.{column.lookup.split('__')[0]}"
        for part in PARTS
        for column in part.columns
    }
    models = {part.model for part in PARTS}
    every = {
        f"{model._meta.model_name}.{field.name}"
        for model in models
        for field in model._meta.concrete_fields
        if not field.primary_key
    }
    assert sorted(every - carried) == NOT_CARRIED.split()
    others = set(apps.get_app_config("frameworks").get_models()) - models
    assert sorted(model._meta.model_name for model in others) == MODELS_NOT_CARRIED.split()


NOT_CARRIED = """
adjudication.ended_by adjudication.user allocation.code assistant.host assistant.thinks_unmarked
chatreply.attempt chatreply.handled_at chatreply.in_background chatreply.message chatreply.report
chatreply.reported_at chatreply.restarts chatreply.share chatreply.stage chatreply.text
chatreply.updated_at chatsettings.messages_a_minute chatsettings.most_tokens
chatsettings.tokens_used consent.hosts consent.names_every_host context.match_key context.run
conversation.match_key conversation.run conversation.turn_count generatedreply.reason
generatedreply.run invitation.expires_at invitation.is_site_wide invitation.issued_by
invitation.revoked_at invitation.role invitation.token_hash invitation.used_at invitation.username
judgereply.run judgereply.sent measurement.digest measurement.run message.text note.user
qualificationresult.user quote.run rater.forbids_use rater.user study.contact study.copied_from
study.endpoints study.former_slugs study.previous_round study.revision study.with_text
submission.draft submission.requests submission.version
"""
MODELS_NOT_CARRIED = """
activity apitoken attempt crowdlink dimension framework generationrun importrun job jobfile judgerun
measuringrun milestone participant ratingchange removal revision sharedkey shortlived studyrole
withdrawnchange
"""
