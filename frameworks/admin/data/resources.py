"""Importing and exporting a study's raters, adjudicated gold values and questionnaire answers.

These pages are built on django-import-export. An import has three steps, all at one address: choose
a file, preview it, and confirm.
"""

import re
from dataclasses import replace
from typing import Any

from django import forms
from django.contrib import admin, messages
from django.db import transaction
from django.db.models import QuerySet
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils.text import slugify
from import_export.admin import ImportExportMixin
from import_export.forms import ConfirmImportForm, ImportForm
from import_export.results import Result

from frameworks.admin.access import rights_in
from frameworks.admin.team.invitation_links import show_invitations, shown_once
from frameworks.exchange.problems import MOST_LISTED, BadFile, Problem, Problems
from frameworks.exchange.reading.encodings import ENCODING_CHOICES
from frameworks.exchange.resources.adjudications import AdjudicationResource
from frameworks.exchange.resources.answers import AnswerResource
from frameworks.exchange.resources.files import EXPIRED, EXPORT_FORMATS, DatabaseStorage
from frameworks.exchange.resources.pair_adjudications import PairAdjudicationResource
from frameworks.exchange.resources.roster import RosterResource
from frameworks.models import Study
from frameworks.refusal import Refusal

RESOURCES = {
    "roster": RosterResource,
    "adjudications": AdjudicationResource,
    "answers": AnswerResource,
}
_OF_PAIRS = {"adjudications": PairAdjudicationResource}
# The largest upload. It is a little below the request limit in `frameworks.hosting.request_size`.
MOST_MB = 4

# Error messages about a file may suggest a command-line option, such as --sheet. This page has no
# such options, so it gives this advice instead.
_ADVICE_FOR_OPTION = {
    "sheet": "Keep only one of them.",
    "encoding": "If it has another encoding, choose that below.",
    "skip-unknown": "Otherwise, remove this row.",
    "match-zeros": "If so, correct the id in the file.",
}
_SENTENCE_WITH_OPTION = re.compile(rf"(?<=\. )[^.“”]*--({'|'.join(_ADVICE_FOR_OPTION)})[^“”]*$")


class UploadForm(ImportForm):
    import_file = forms.FileField(
        label="File",
        widget=forms.FileInput({"data-most-mb": MOST_MB}),
        help_text="CSV, TSV, XLSX or JSON. Nothing is stored until you confirm.",
    )
    encoding = forms.ChoiceField(
        choices=ENCODING_CHOICES,
        required=False,
        help_text="Only for a text file that is not in Unicode.",
    )
    format = forms.ChoiceField(widget=forms.HiddenInput)

    def clean_import_file(self) -> Any:
        if self.cleaned_data["import_file"].size > MOST_MB * 10**6:
            raise forms.ValidationError(f"The file is larger than {MOST_MB} MB. Split it.")
        return self.cleaned_data["import_file"]


class ConfirmForm(ConfirmImportForm):
    format = forms.ChoiceField(choices=[("0", "")], widget=forms.HiddenInput)
    resource = None
    encoding = forms.ChoiceField(choices=ENCODING_CHOICES, required=False, widget=forms.HiddenInput)
    checksum = forms.CharField(widget=forms.HiddenInput)


class ResourceAdmin(ImportExportMixin, admin.ModelAdmin):
    """Imports or exports one of a study's tables. A new instance is made for each request."""

    import_template_name = "admin/data/resource_import.html"
    import_form_class = UploadForm
    confirm_form_class = ConfirmForm
    tmp_storage_class = DatabaseStorage
    skip_export_form = True  # Do not ask for a format, because the download link already names one.

    def __init__(self, site: admin.AdminSite, study: Study, table: str) -> None:
        if table not in RESOURCES:
            raise Http404
        super().__init__(RESOURCES[table]._meta.model, site)
        self.study, self.table = study, table
        self._resource = (RESOURCES | (_OF_PAIRS if study.has_pairs else {}))[table]
        self.resource_classes = [self._resource]
        self._upload: DatabaseStorage | None = None
        self._problems = Problems()
        self._encoding = ""

    def import_page(self, request: HttpRequest) -> HttpResponse:
        self.study.require_open()
        # This raw value is safe to keep: the upload form or the confirm form validates it first.
        self._encoding = request.POST.get("encoding", "")
        if "confirm" in request.POST:
            if not self.create_confirm_form(request).is_valid():
                raise Refusal(EXPIRED)
            # Use one transaction, so that new invitations are rolled back if showing their links
            # fails.
            with transaction.atomic():
                return self.process_import(request)

        response = self.import_action(request)
        context = response.context_data
        if result := context.get("result"):
            context["outcome"] = result.outcome
            self._problems = result.outcome.problems
        if "confirm_form" in context and result.outcome.changes_something:
            context["confirm_form"].initial["checksum"] = result.outcome.checksum
        elif self._upload:
            self._upload.remove()
        context |= {
            "study": self.study,
            "table": self.table,
            "table_name": self._resource.get_display_name(),
            "problems": list(map(_with_advice_for_this_page, self._problems.kept[:MOST_LISTED])),
            "problem_count": self._problems.count,
            **shown_once(request),
        }
        return response

    def export_file(self, request: HttpRequest, format: str) -> HttpResponse:
        if format not in EXPORT_FORMATS:
            raise Http404
        self._export_format = EXPORT_FORMATS[format]
        return self.export_action(request)

    # The methods below override those of django-import-export.

    def has_import_permission(self, request: HttpRequest) -> bool:
        return rights_in(request).may_manage(self.study)

    def has_export_permission(self, request: HttpRequest) -> bool:
        return rights_in(request).may_read(self.study)

    def get_resource_kwargs(self, request: HttpRequest, **kwargs: Any) -> dict[str, Any]:
        return {"study": self.study}

    def get_import_formats(self) -> list[type]:
        return [self._resource(self.study).import_format(self._encoding)]

    def get_confirm_form_initial(self, request: HttpRequest, import_form: Any) -> dict[str, Any]:
        return super().get_confirm_form_initial(request, import_form) | {"encoding": self._encoding}

    def write_to_tmp_storage(self, import_file: Any, input_format: Any) -> DatabaseStorage:
        self._upload = upload = super().write_to_tmp_storage(import_file, input_format)
        return upload

    def add_data_read_fail_error_to_form(self, form: UploadForm, e: Exception) -> None:
        if not isinstance(e, BadFile):
            raise e
        self._problems = e.problems
        form.add_error("import_file", "Choose the corrected file.")

    def process_result(self, result: Result, request: HttpRequest) -> HttpResponse:
        """Finish a confirmed import. A refusal here rolls the whole import back."""
        outcome = result.outcome
        if outcome.problems or outcome.checksum != request.POST["checksum"]:
            raise Refusal(
                "The study changed after this preview was made, so nothing was stored. "
                "Upload the file again."
            )
        messages.success(request, f"The rows are imported: {outcome.summary}.")
        if outcome.tokens:
            return show_invitations(request, outcome.tokens)
        return redirect("admin:data", self.study.slug)

    def _reject_import_file_name(self, request: HttpRequest) -> HttpResponse:
        raise Refusal(EXPIRED)

    def get_export_formats(self) -> list[type]:
        return [self._export_format]

    def get_export_queryset(self, request: HttpRequest) -> QuerySet[Any]:
        return self._resource(self.study).get_queryset()

    def get_export_filename(self, request: HttpRequest, queryset: Any, file_format: Any) -> str:
        name = slugify(self._resource.get_display_name())
        return f"{self.study.slug}-{name}.{file_format.get_extension()}"


def _with_advice_for_this_page(problem: Problem) -> Problem:
    message = _SENTENCE_WITH_OPTION.sub(lambda found: _ADVICE_FOR_OPTION[found[1]], problem.message)
    return replace(problem, message=message)
