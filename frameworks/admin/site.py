"""The admin's routes, each with the rule that says who may use it."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from django.contrib import admin, messages
from django.contrib.auth.views import redirect_to_login
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import URLPattern, URLResolver, include, path
from django.utils import translation
from django.views.decorators.cache import never_cache
from django.views.generic import RedirectView
from django_htmx.http import HttpResponseClientRefresh

from frameworks.admin import reports
from frameworks.admin.conversations import conversation_list, generation, measuring, samples
from frameworks.admin.data import imports, jobs
from frameworks.admin.frameworks import editor, framework_list
from frameworks.admin.raters import assistants, chats, crowd, judges, pools, rater_list, status
from frameworks.admin.reports import adjudication, discussion, gold_choice, next_round
from frameworks.admin.reports.calculating import in_report_process
from frameworks.admin.settings import assignment, codebook, general, gold, questionnaires, training
from frameworks.admin.studies import new_study, published, study_list
from frameworks.admin.team import people, tokens
from frameworks.models import Rating, Study
from frameworks.rating import preview
from frameworks.refusal import Refusal

View = Callable[..., Any]


def _guarded(view: View, may: Callable[[HttpRequest], bool]) -> View:
    """Check the role, look up the study that the route names, and show any refusal."""

    @never_cache
    @wraps(view)
    def guarded(request: HttpRequest, **arguments: Any) -> HttpResponse:
        if not request.user.is_authenticated:
            if request.headers.get("HX-Request"):
                return HttpResponseClientRefresh()
            return redirect_to_login(request.get_full_path())
        translation.activate("en")  # Only the rater's pages are translated.
        if not (request.user.is_staff and may(request)):
            raise PermissionDenied
        if "study" in arguments:
            named = Study.objects.select_related("framework")
            arguments["study"] = get_object_or_404(named, slug=arguments["study"])
        try:
            response = view(request, **arguments)
        except Refusal as refusal:
            if request.headers.get("HX-Request"):
                return HttpResponseClientRefresh()
            if request.method != "POST":
                return render(request, "refused.html", {"reason": refusal}, status=400)
            messages.error(request, str(refusal))
            return redirect(request.get_full_path())
        if "study" in arguments:
            gold_choice.keep_in_redirect(request, arguments["study"], response)
        return response

    return guarded


def _staff(view: View) -> View:
    """Analysts may look, and only managers may send changes."""
    return _guarded(view, lambda r: r.method in ("GET", "HEAD") or r.user.is_superuser)


def _readers(view: View) -> View:
    """Analysts may also POST. This is for pages such as Export, where a POST changes no study."""
    return _guarded(view, lambda request: True)


def _managers(view: View) -> View:
    return _guarded(view, lambda request: request.user.is_superuser)


def _report(view: View) -> View:
    """For staff, and made in a report process, as any page must be that analyses ratings."""
    return _staff(in_report_process(view))


def _live(view: View) -> View:
    return _staff(in_report_process(view, is_live=True))


def _files(prefix: str) -> list[URLPattern]:
    return [
        path(
            "tables/<slug:name>.<slug:format>",
            _report(reports.view("files.table")),
            name=f"{prefix}table_file",
        ),
        path(
            "charts/<slug:name>.<slug:format>",
            _report(reports.view("files.chart")),
            name=f"{prefix}chart_file",
        ),
        path("report.html", _report(reports.view("files.report")), name=f"{prefix}report_file"),
    ]


class AttuneSite(admin.AdminSite):
    site_title = site_header = "Attune"

    def export(self, request: HttpRequest) -> HttpResponseBase:
        # Imported on use, because django-import-export's formats load openpyxl and NumPy.
        from frameworks.admin.data.export import ExportAdmin

        return ExportAdmin(Rating, self).export_action(request)

    def import_table(self, request: HttpRequest, study: Study, table: str) -> HttpResponse:
        from frameworks.admin.data.resources import ResourceAdmin

        return ResourceAdmin(self, study, table).import_page(request)

    def export_table(
        self, request: HttpRequest, study: Study, table: str, format: str
    ) -> HttpResponse:
        from frameworks.admin.data.resources import ResourceAdmin

        return ResourceAdmin(self, study, table).export_file(request, format)

    def get_urls(self) -> list[URLPattern | URLResolver]:
        study = [
            path("", _live(reports.view("summary.agreement")), name="agreement"),
            path("folded/", _report(reports.view("summary.hidden_raters")), name="folded"),
            path("verdicts/", _live(reports.view("summary.verdicts")), name="verdicts"),
            path("results/", _report(reports.view("tabs.results")), name="results"),
            path("report/<slug:name>/", _live(reports.view("tabs.tab")), name="tab"),
            path("cell/", _report(reports.view("disagreements.cell")), name="cell"),
            path(
                "disagreements/",
                _report(reports.view("disagreements.disagreements")),
                name="disagreements",
            ),
            *_files(""),
            path("raters/<int:pk>/", _live(reports.view("tabs.rater")), name="rater"),
            path("raters/", _report(rater_list.index), name="raters"),
            path("raters/<int:pk>/edit/", _managers(rater_list.edit), name="edit_rater"),
            path("raters/<int:pk>/standing/", _managers(status.edit), name="rater_status"),
            path("raters/<int:pk>/erase/", _managers(status.erase), name="erase_rater"),
            path("pool/", _managers(pools.edit), name="new_pool"),
            path("pool/<int:pk>/", _managers(pools.edit), name="edit_pool"),
            path("judges/", _staff(judges.index), name="judges"),
            path("judges/new/", _managers(judges.new), name="new_judge"),
            path("judges/<int:pk>/", _report(judges.detail), name="judge"),
            path("judges/<int:pk>/replies/", _staff(judges.replies), name="judge_replies"),
            path("assistants/", _staff(assistants.index), name="assistants"),
            path("assistants/new/", _managers(assistants.edit), name="new_assistant"),
            path("assistants/<int:pk>/", _managers(assistants.edit), name="assistant"),
            path("assistants/<int:pk>/try/", _managers(assistants.try_out), name="try_assistant"),
            path("generate/", _staff(generation.index), name="generate"),
            path("generate/<int:pk>/", _staff(generation.detail), name="generated"),
            path("measure/", _staff(measuring.index), name="measure"),
            path("participants/", _managers(chats.participants), name="chat_participants"),
            path("crowd/", _managers(crowd.index), name="crowd"),
            path("crowd/participants.csv", _managers(crowd.participants), name="participants"),
            path("crowd/prolific/", _managers(crowd.check), name="prolific_list"),
            path("adjudication/", _report(adjudication.queue), name="adjudication"),
            path("adjudication/<int:pk>/", _report(adjudication.adjudicate), name="adjudicate"),
            path("conversations/", _staff(conversation_list.index), name="conversations"),
            path("conversations/<int:pk>/", _report(conversation_list.detail), name="conversation"),
            path(
                "conversations/<int:pk>/discussion/", _report(discussion.discuss), name="discussion"
            ),
            path(
                "conversations/<int:pk>/example/",
                _managers(in_report_process(discussion.new_example)),
                name="new_example",
            ),
            path("settings/codebook/", _staff(codebook.history), name="codebook"),
            path("next-round/", _managers(next_round.start), name="next_round"),
            path("plan/", _report(reports.view("tabs.plan")), name="plan"),
            path("samples/", _staff(samples.index), name="samples"),
            path("samples/new/", _managers(samples.edit), name="new_sample"),
            path("samples/<int:pk>/", _managers(samples.edit), name="edit_sample"),
            path("samples/<int:pk>.csv", _staff(samples.conversations_file), name="sample_file"),
            path("data/", _staff(imports.index), name="data"),
            path("data/<int:pk>/", _managers(imports.preview), name="preview"),
            path(
                "data/templates/<slug:what>.<slug:format>",
                _staff(imports.template),
                name="template",
            ),
            path("data/<slug:table>/import/", _managers(self.import_table), name="import_table"),
            path("data/<slug:table>.<slug:format>", _staff(self.export_table), name="export_table"),
            path("data/imports/<int:pk>/undo/", _managers(imports.undo_import), name="undo_import"),
            path("settings/", _staff(general.settings), name="settings"),
            path("settings/training/", _staff(training.edit), name="training"),
            path("settings/sharing/", _staff(assignment.edit), name="assignment"),
            path("settings/chats/", _staff(chats.limits), name="chat_settings"),
            path("questionnaires/", _staff(questionnaires.index), name="questionnaires"),
            path("questionnaires/new/", _managers(questionnaires.edit), name="new_questionnaire"),
            path("questionnaires/<int:pk>/", _managers(questionnaires.edit), name="questionnaire"),
            path(
                "questionnaires/<int:pk>.toml",
                _staff(questionnaires.file),
                name="questionnaire_file",
            ),
            path("set-up/<slug:step>/", _managers(new_study.step), name="set_up"),
            path("as-rater/", _readers(preview.as_rater), name="as_rater"),
            path("delete/", _managers(general.delete), name="delete_study"),
            path("gold/", _managers(gold.edit), name="new_gold"),
            path("gold/<int:pk>/", _managers(gold.edit), name="edit_gold"),
        ]
        return [
            path("", _staff(study_list.index), name="index"),
            path(
                "login/",
                RedirectView.as_view(pattern_name="sign_in", query_string=True),
                name="login",
            ),
            path("overview/", _live(reports.view("summary.overview")), name="overview"),
            path("overview/", include(_files("overview_"))),
            path("export/", _readers(self.export), name="export"),
            path("export/<int:pk>/", _readers(jobs.long_export), name="long_export"),
            path("new-study/", _managers(new_study.begin), name="new_study"),
            path("published/", _managers(published.load), name="published"),
            path("sense7/", _managers(chats.load_workbook), name="load_sense7"),
            path("remove-demo/", _managers(general.remove_demo), name="remove_demo"),
            path("tokens/", _readers(tokens.index), name="tokens"),
            path("people/", _managers(people.index), name="people"),
            path("frameworks/", _staff(framework_list.index), name="frameworks"),
            path("frameworks/<slug:key>/", _staff(framework_list.detail), name="framework"),
            path(
                "frameworks/<slug:key>/edit/",
                _managers(editor.edit),
                name="edit_framework",
            ),
            path(
                "frameworks/<slug:key>/copy/",
                _managers(editor.copy),
                name="copy_framework",
            ),
            path("frameworks/<slug:key>.toml", _staff(framework_list.file), name="framework_file"),
            path("studies/<slug:study>/", include(study)),
        ]


site = AttuneSite()
