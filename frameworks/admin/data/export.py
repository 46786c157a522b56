"""The Export page for ratings. It uses django-import-export's form, and Attune's own writers."""

from typing import Any, cast

from django import forms
from django.contrib import admin
from django.contrib.auth.models import User
from django.db.models import Case, When
from django.http import HttpRequest, HttpResponseBase
from django.shortcuts import redirect, render
from django.utils import timezone
from import_export.admin import ExportMixin
from import_export.formats import base_formats
from import_export.forms import ExportForm
from import_export.resources import ModelResource

from frameworks.exchange import jobs
from frameworks.exchange.exports import FOR_MANAGERS, Selection, export, formats_of
from frameworks.hosting.report_processes.calls import calculate
from frameworks.models import GoldSet, Kind, Rating, Study
from frameworks.refusal import Refusal
from frameworks.web.downloads import download
from frameworks.wording import listed


def _layout_resource(key: str, name: str) -> type[ModelResource]:
    """Make an empty django-import-export resource, so that the library's form offers this layout.

    The resource never exports anything, because the library would hold every row in memory.
    """
    meta = type("Meta", (), {"model": Rating, "fields": (), "name": name})
    return type(key, (ModelResource,), {"layout": key, "Meta": meta})


class JSONLines(base_formats.JSON):
    def get_title(self) -> str:
        return "jsonl"


class SelectionForm(ExportForm):
    studies = forms.ModelMultipleChoiceField(
        Study.objects.select_related("framework").order_by(
            Case(When(source="demo", then=1), default=0), "pk"
        ),
        to_field_name="slug",
        widget=forms.CheckboxSelectMultiple({"class": "scrolling"}),
        error_messages={"required": "Choose at least one study."},
    )
    kinds = forms.MultipleChoiceField(
        label="Only these kinds of rater",
        choices=Kind.choices,
        required=False,
        widget=forms.CheckboxSelectMultiple({"class": "inline"}),
    )
    names = forms.CharField(
        label="Only these raters",
        required=False,
        widget=forms.Textarea({"rows": 2, "dir": "auto"}),
        help_text="One name a line. Leave it empty for everyone.",
    )
    gold = forms.BooleanField(required=False, label="Add the gold values")
    pseudonyms = forms.BooleanField(required=False, label="Replace people's names with pseudonyms")
    include_uncounted = forms.BooleanField(
        required=False,
        label="Add raters who are excluded or have not qualified",
        help_text="An added column, “counted”, marks them. "
        "Anyone who asked that their ratings not be used stays out.",
    )
    field_order = ["studies", "resource", "format"]

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        del self.fields["export_items"]
        defaults = GoldSet.objects.filter(is_default=True).exclude(study__source="demo")
        named = (f"{gold.name} in {gold.study.slug}" for gold in defaults.select_related("study"))
        which = f": {listed(named)}" if defaults else ""
        self.fields["gold"].help_text = (
            f"The values come from each study’s default gold set{which}. "
            "To export another set, make it the default under Settings."
        )
        layouts, formats = self.fields["resource"].choices, self.fields["format"].choices[1:]
        self.fields["resource"] = forms.ChoiceField(
            label="What to export", choices=layouts, widget=forms.RadioSelect
        )
        self.fields["format"] = forms.ChoiceField(
            choices=[(index, title.upper()) for index, title in formats],
            initial=0,
            widget=forms.RadioSelect({"class": "inline"}),
        )

    def selection(self) -> Selection:
        data = self.cleaned_data
        names = [name.strip() for name in data["names"].splitlines() if name.strip()]
        switches = {name: data[name] for name in ("gold", "pseudonyms", "include_uncounted")}
        return Selection(list(data["studies"]), data["kinds"], names, **switches)


def _whole_file(selection: Selection, layout: str, format: str) -> bytes:
    return b"".join(export(selection, layout, format))


class ExportAdmin(ExportMixin, admin.ModelAdmin):
    export_form_class = SelectionForm
    export_formats = [base_formats.CSV, base_formats.XLSX, JSONLines]
    resource_classes = [
        _layout_resource("long", "Long: a row for each rating, with its origin and time"),
        _layout_resource(
            "wide", "Wide: a row for each conversation and rater, a column for each dimension"
        ),
        _layout_resource(
            "paper", "Paper: the published study's combined file, for its authors' notebook"
        ),
        _layout_resource("conversations", "Conversations: a row for each turn, with the metadata"),
        _layout_resource("quotes", "Quotes: the words given as evidence for a rating"),
        _layout_resource("comments", "Comments, skips and time spent"),
        _layout_resource("history", "History: every rating that was changed, by whom and when"),
        _layout_resource("codebook", "Codebook: the dimensions, scales, raters and gold sets"),
        _layout_resource(
            "replies", "Judges' replies: each answer or failure, with its reason and tokens"
        ),
        _layout_resource(
            "analysis", "Analysis: a row for each conversation, with its fields, weight and ratings"
        ),
        _layout_resource("answers", "Answers to questionnaires, and their scores"),
        _layout_resource("measurements", "Measurements: each automatic metric of each reply"),
        _layout_resource(
            "chat", "Chat: a JSONL file for fine-tuning, without the contexts under test"
        ),
        _layout_resource(
            "messages", "Messages: all that participants wrote, also in open chats or filtered"
        ),
    ]

    def get_export_resource_classes(self, request: HttpRequest) -> list[Any]:
        is_manager = request.user.is_superuser
        return [
            one for one in self.resource_classes if is_manager or one.layout not in FOR_MANAGERS
        ]

    def export_action(self, request: HttpRequest) -> HttpResponseBase:
        formats, resources = self.get_export_formats(), self.get_export_resource_classes(request)
        places = {one.layout: place for place, one in enumerate(resources)}
        initial = {
            "studies": [s.slug for s in Study.objects.combined(request.GET.getlist("study"))],
            "resource": places.get(request.GET.get("layout"), 0),
        }
        form = self.get_export_form_class()(
            formats, resources, data=request.POST or None, initial=initial
        )
        if form.is_valid():
            layout = self.choose_export_resource_class(form, request).layout
            format = formats[int(form.cleaned_data["format"])]().get_title()
            format = format if format in formats_of(layout) else formats_of(layout)[0]
            try:
                selection = form.selection()
                name = f"attune-{layout}-{timezone.now():%Y-%m-%d}.{format}"
                ratings = Rating.objects.filter(submission__rater__study__in=selection.studies)
                is_large = layout != "codebook" and ratings[jobs.QUICK_RATINGS :].exists()
                # A large export runs as a background job. So does the `chat` layout, because only a
                # job's page can list what that layout left out.
                if is_large or layout == "chat":
                    job = jobs.begin_export(
                        selection, layout, format, name, cast(User, request.user)
                    )
                    return redirect("admin:long_export", job.pk)
                file = calculate(_whole_file, selection, layout, format, is_file=True)
                return download(iter([file]), name)
            except Refusal as refusal:
                form.add_error(None, str(refusal))
        studies = list(Study.objects.all())
        omissions = Selection(studies).omissions() if studies else []
        return render(request, "admin/data/export.html", {"form": form, "omissions": omissions})
