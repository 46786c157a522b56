"""The admin's routes, tab by tab, each with the rule that says who may use it."""

from functools import partial
from typing import Any

from django.contrib import admin
from django.http import HttpRequest, HttpResponse
from django.urls import URLPattern, URLResolver, include, path
from django.utils.module_loading import import_string

from frameworks.admin.access import View, managers_only, site_managers_only, staff_post, staff_read
from frameworks.admin.conversations import (
    conversation_list,
    discussion,
    erasing,
    generation,
    measuring,
    pair_list,
    samples,
)
from frameworks.admin.data import export, imports, jobs, packages
from frameworks.admin.frameworks import editor, framework_list
from frameworks.admin.raters import (
    assistants,
    crowd,
    erasure,
    judges,
    participants,
    pools,
    rater_list,
    status,
)
from frameworks.admin.reports import adjudication
from frameworks.admin.reports.calculating import in_report_process
from frameworks.admin.settings import (
    activity,
    assignment,
    chats,
    codebook,
    endpoint_limit,
    general,
    gold,
    next_round,
    questionnaires,
    training,
)
from frameworks.admin.studies import datasets, demo, new_study, study_list
from frameworks.admin.team import api_tokens, people, study_team
from frameworks.models import Study
from frameworks.rating import preview


def _report(view: View | str, is_live: bool = False) -> View:
    """Wrap a view to run in a separate report process, as every view that analyses ratings must.

    If the view's module imports NumPy, pass the view as a dotted path within this package. Only the
    report process then imports the module, and the web process stays small.
    """
    if isinstance(view, str):
        view = partial(_import_and_call, f"frameworks.admin.{view}")
    return staff_read(in_report_process(view, is_live=is_live))


def _live(view: View | str) -> View:
    """Like `_report`, for a page that polls for new ratings."""
    return _report(view, is_live=True)


def _import_and_call(dotted_path: str, request: HttpRequest, /, **arguments: Any) -> Any:
    return import_string(dotted_path)(request, **arguments)


# The next two views import django-import-export only when called, because it loads openpyxl and
# NumPy.


def _import_table(request: HttpRequest, study: Study, table: str) -> HttpResponse:
    from frameworks.admin.data.resources import ResourceAdmin

    return ResourceAdmin(site, study, table).import_page(request)


def _export_table(request: HttpRequest, study: Study, table: str, format: str) -> HttpResponse:
    from frameworks.admin.data.resources import ResourceAdmin

    return ResourceAdmin(site, study, table).export_file(request, format)


def _downloads(name_prefix: str) -> list[URLPattern]:
    """List the routes that download a table, a chart, the report or the methods text.

    They are used twice: under each study, and under the Overview page of all studies.
    """
    views = ("table", "chart", "report", "methods")
    table, chart, report, methods = (_report(f"reports.downloads.{name}") for name in views)
    return [
        path("tables/<slug:name>.<slug:format>", table, name=f"{name_prefix}table_file"),
        path("charts/<slug:name>.<slug:format>", chart, name=f"{name_prefix}chart_file"),
        path("report.html", report, name=f"{name_prefix}report_file"),
        path("methods.txt", methods, name=f"{name_prefix}methods_file"),
    ]


_STUDY_ROUTES = [
    # Agreement and Results
    path("", _live("reports.summary.agreement"), name="agreement"),
    path("hidden-raters/", _report("reports.summary.hidden_raters"), name="hidden_raters"),
    path("verdicts/", _live("reports.summary.verdicts"), name="verdicts"),
    path("cell/", _report("reports.cell.cell"), name="cell"),
    path("disagreements/", _report("reports.disagreements.disagreements"), name="disagreements"),
    path("adjudication/<int:pk>/", _report(adjudication.adjudicate), name="adjudicate"),
    path("details/", _live("reports.details.details"), name="details"),
    path("rounds/", _live("reports.rounds.rounds"), name="rounds"),
    path("results/", _report("reports.results.results"), name="results"),
    path("report/<slug:name>/", _live("reports.results.tab"), name="tab"),
    *_downloads(""),
    # Conversations
    path("conversations/", staff_read(conversation_list.index), name="conversations"),
    path("conversations/<int:pk>/", _report(conversation_list.detail), name="conversation"),
    path("conversations/<int:pk>/discussion/", _report(discussion.discuss), name="discussion"),
    path(
        "conversations/<int:pk>/example/",
        managers_only(in_report_process(discussion.new_example)),
        name="new_example",
    ),
    path("conversations/<int:pk>/erase/", managers_only(erasing.erase), name="erase_conversation"),
    path("pairs/", staff_read(pair_list.index), name="pairs"),
    path("samples/", staff_read(samples.index), name="samples"),
    path("samples/new/", managers_only(samples.edit), name="new_sample"),
    path("samples/<int:pk>/", managers_only(samples.edit), name="edit_sample"),
    path("samples/<int:pk>.csv", staff_read(samples.conversations_file), name="sample_file"),
    path("generate/", staff_read(generation.index), name="generate"),
    path("generate/<int:pk>/", staff_read(generation.failures), name="generation_failures"),
    path("measure/", staff_read(measuring.index), name="measure"),
    # Raters: people
    path("raters/", _report(rater_list.index), name="raters"),
    path("raters/<int:pk>/", _live("raters.figures.rater"), name="rater"),
    path("raters/<int:pk>/edit/", managers_only(rater_list.edit), name="edit_rater"),
    path("raters/<int:pk>/status/", managers_only(status.edit), name="rater_status"),
    path("raters/<int:pk>/erase/", managers_only(erasure.erase), name="erase_rater"),
    path("pool/", managers_only(pools.edit), name="new_pool"),
    path("pool/<int:pk>/", managers_only(pools.edit), name="edit_pool"),
    # Raters: chats
    path("participants/", managers_only(participants.index), name="chat_participants"),
    path("assistants/", staff_read(assistants.index), name="assistants"),
    path("assistants/new/", managers_only(assistants.edit), name="new_assistant"),
    path("assistants/<int:pk>/", managers_only(assistants.edit), name="assistant"),
    path("assistants/<int:pk>/try/", managers_only(assistants.try_out), name="try_assistant"),
    # Raters: LLM judges
    path("judges/", staff_read(judges.index), name="judges"),
    path("judges/new/", managers_only(judges.new), name="new_judge"),
    path("judges/<int:pk>/", _report(judges.detail), name="judge"),
    path("judges/<int:pk>/replies/", staff_read(judges.replies), name="judge_replies"),
    # Raters: the crowd link
    path("crowd/", managers_only(crowd.index), name="crowd"),
    path("crowd/participants.csv", managers_only(crowd.participants_file), name="crowd_file"),
    path("crowd/prolific/", managers_only(crowd.check_prolific_list), name="prolific_list"),
    # Data
    path("data/", staff_read(imports.index), name="data"),
    path("data/<int:pk>/", managers_only(imports.preview), name="preview"),
    path("data/imports/<int:pk>/undo/", managers_only(imports.undo_import), name="undo_import"),
    path("data/templates/<slug:what>.<slug:format>", staff_read(imports.template), name="template"),
    path("data/<slug:table>/import/", managers_only(_import_table), name="import_table"),
    path("data/<slug:table>.<slug:format>", staff_read(_export_table), name="export_table"),
    # Settings
    path("settings/", staff_read(general.settings), name="settings"),
    path("settings/training/", staff_read(training.edit), name="training"),
    path("settings/assignment/", staff_read(assignment.edit), name="assignment"),
    path("settings/chats/", staff_read(chats.edit), name="chat_settings"),
    path("settings/endpoints/", staff_read(endpoint_limit.edit), name="endpoint_limit"),
    path("settings/codebook/", staff_read(codebook.history), name="codebook"),
    path("settings/team/", managers_only(study_team.index), name="study_team"),
    path("settings/activity/", managers_only(activity.index), name="activity"),
    path("questionnaires/", staff_read(questionnaires.index), name="questionnaires"),
    path("questionnaires/new/", managers_only(questionnaires.edit), name="new_questionnaire"),
    path("questionnaires/<int:pk>/", managers_only(questionnaires.edit), name="questionnaire"),
    path(
        "questionnaires/<int:pk>.toml", staff_read(questionnaires.file), name="questionnaire_file"
    ),
    path("gold/", managers_only(gold.edit), name="new_gold"),
    path("gold/<int:pk>/", managers_only(gold.edit), name="edit_gold"),
    path("plan/", _report("settings.plan.plan"), name="plan"),
    path("next-round/", managers_only(next_round.start), name="next_round"),
    path("delete/", managers_only(general.delete), name="delete_study"),
    # Pages that belong to no tab
    path("set-up/<slug:step>/", managers_only(new_study.step), name="set_up"),
    path("as-rater/", staff_post(preview.as_rater), name="as_rater"),
]

_SITE_ROUTES: list[URLPattern | URLResolver] = [
    # Studies
    path("", staff_read(study_list.index), name="index"),
    path("studies/<slug:study>/", include(_STUDY_ROUTES)),
    path("new-study/", managers_only(new_study.begin), name="new_study"),
    path("published/", site_managers_only(datasets.published), name="published"),
    path("sense7/", managers_only(datasets.sense7), name="load_sense7"),
    path("load-package/", managers_only(packages.upload), name="load_study"),
    path("load-package/<int:pk>/", managers_only(packages.preview), name="package_preview"),
    path("remove-demo/", site_managers_only(demo.remove), name="remove_demo"),
    path("standings/", _live("reports.summary.standings"), name="standings"),
    # Overview
    path("overview/", _live("reports.summary.overview"), name="overview"),
    path("overview/", include(_downloads("overview_"))),
    # Export
    path("export/", staff_post(export.page), name="export"),
    path("export/<int:pk>/", staff_post(jobs.long_export), name="long_export"),
    # Frameworks
    path("frameworks/", staff_read(framework_list.index), name="frameworks"),
    path("new-framework/", managers_only(editor.new), name="new_framework"),
    path("frameworks/<slug:key>/", staff_read(framework_list.detail), name="framework"),
    path("frameworks/<slug:key>/edit/", managers_only(editor.edit), name="edit_framework"),
    path("frameworks/<slug:key>/copy/", managers_only(editor.copy), name="copy_framework"),
    path("frameworks/<slug:key>/try/", staff_post(framework_list.try_rating), name="try_framework"),
    path(
        "frameworks/<slug:key>/delete/",
        managers_only(framework_list.delete),
        name="delete_framework",
    ),
    path("frameworks/<slug:key>.toml", staff_read(framework_list.file), name="framework_file"),
    # Team and API
    path("people/", site_managers_only(people.index), name="people"),
    path("tokens/", staff_post(api_tokens.index), name="tokens"),
]


class AttuneSite(admin.AdminSite):
    """An admin site with none of Django's own pages. django-import-export's views need a site."""

    site_title = site_header = "Attune"

    def get_urls(self) -> list[URLPattern | URLResolver]:
        return _SITE_ROUTES


site = AttuneSite()
