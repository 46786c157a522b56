"""The Export page. It offers only the layouts and options that apply to what is chosen."""

from collections.abc import Callable
from typing import Any, NamedTuple, cast

from django import forms
from django.contrib.auth.models import User
from django.http import HttpRequest, HttpResponseBase, QueryDict
from django.shortcuts import redirect, render
from django.utils import timezone

from frameworks import models as m
from frameworks.accounts.rights import is_shared_site
from frameworks.admin.access import rights_in
from frameworks.exchange import jobs
from frameworks.exchange.datasets.published_names import ID_COLUMNS
from frameworks.exchange.exports import FOR_MANAGERS, PACKAGE, Selection, export, formats_of
from frameworks.exchange.exports.activity import record_export
from frameworks.exchange.exports.selection import field_names
from frameworks.hosting.report_processes.calls import calculate
from frameworks.hosting.report_processes.queues import DOWNLOADS
from frameworks.refusal import Refusal
from frameworks.web.downloads import download

_RATERS = "kinds names pseudonyms include_uncounted"


class Layout(NamedTuple):
    title: str
    about: str
    options: str  # the names of the form's fields that change it
    applies: Callable[[list[m.Study]], bool] = bool


def _with(model: Any, to_study: str) -> Callable[[list[m.Study]], bool]:
    return lambda studies: model.objects.filter(**{f"{to_study}__in": studies}).exists()


_LEADING = {
    "long": Layout("Long", "A row for each rating", f"gold gold_set {_RATERS}"),
    "wide": Layout("Wide", "A column for each dimension", f"gold gold_set {_RATERS}"),
    PACKAGE: Layout(
        "Everything",
        "The replication package, as a zip",
        "gold_set pseudonyms without_texts without_fields",
    ),
}
_OTHERS = {
    "analysis": Layout(
        "Analysis",
        "A row for each conversation, for R or pandas",
        "gold_set kinds names pseudonyms without_fields",
    ),
    "conversations": Layout("Conversations", "A row for each turn", "without_fields"),
    "codebook": Layout("Codebook", "Dimensions, their answers, raters and gold sets", _RATERS),
    "comments": Layout("Comments", "With skips and time spent", _RATERS),
    "quotes": Layout(
        "Quotes",
        "The words given as evidence",
        _RATERS,
        _with(m.Quote, "rating__submission__rater__study"),
    ),
    "history": Layout(
        "History",
        "Each rating that was changed",
        _RATERS,
        _with(m.RatingChange, "rating__submission__rater__study"),
    ),
    "replies": Layout(
        "Judges’ replies", "Each answer or failure", _RATERS, _with(m.Judge, "rater__study")
    ),
    "answers": Layout(
        "Answers", "To questionnaires, with their scores", _RATERS, _with(m.Questionnaire, "study")
    ),
    "measurements": Layout(
        "Measurements", "Each metric of each reply", "", _with(m.Metric, "study")
    ),
    "messages": Layout(
        "Messages",
        "All that participants wrote, also in open chats",
        "names pseudonyms",
        lambda studies: any(study.has_chats for study in studies),
    ),
    "chat": Layout(
        "Chat",
        "For fine-tuning, without the contexts under test",
        "",
        lambda studies: any(study.with_text for study in studies),
    ),
    "activity": Layout(
        "Activity",
        "Who took, read, sent, erased or changed what",
        "deleted_studies",
        lambda studies: is_shared_site(),
    ),
    "paper": Layout(
        "Paper",
        "The published study’s file, for its authors’ notebook",
        "gold_set kinds names pseudonyms",
        lambda studies: any(one.framework.key == one.slug in ID_COLUMNS for one in studies),
    ),
}
_LAYOUTS = _LEADING | _OTHERS


class ExportForm(forms.Form):
    layout = forms.ChoiceField()
    study = forms.MultipleChoiceField(
        label="Studies",
        widget=forms.CheckboxSelectMultiple({"class": "studies"}),
        error_messages={"required": "Choose at least one study."},
    )
    format = forms.ChoiceField(required=False, widget=forms.RadioSelect({"class": "inline"}))
    gold = forms.BooleanField(required=False, label="Add the gold values")
    gold_set = forms.ChoiceField(required=False)
    pseudonyms = forms.BooleanField(
        required=False,
        label="Replace raters’ names with pseudonyms",
        help_text="Names stay in conversations, and in comments if they are a word, like Will.",
    )
    without_texts = forms.BooleanField(
        required=False, label="Leave out texts and comments", help_text="The figures stay the same."
    )
    without_fields = forms.MultipleChoiceField(
        label="Leave out these fields",
        required=False,
        widget=forms.CheckboxSelectMultiple({"class": "inline"}),
    )
    include_uncounted = forms.BooleanField(
        required=False,
        label="Add raters who are excluded or have not qualified",
        help_text="An added column, “counted”, marks them. "
        "Anyone who asked that their ratings not be used stays out.",
    )
    deleted_studies = forms.BooleanField(required=False, label="Add deleted studies")
    kinds = forms.MultipleChoiceField(
        label="Only these kinds of rater",
        required=False,
        widget=forms.CheckboxSelectMultiple({"class": "inline"}),
    )
    names = forms.CharField(
        label="Only these raters",
        required=False,
        widget=forms.Textarea({"rows": 2, "dir": "auto"}),
        help_text="One name a line.",
    )

    def __init__(self, request: HttpRequest) -> None:
        """Fit the form to the choices in the request. A GET holds them in its query string."""
        self.is_sent = request.method == "POST"
        data = (request.POST if self.is_sent else request.GET).copy()
        rights = rights_in(request)
        every = sorted(rights.studies, key=lambda one: one.is_demo)
        if not (self.is_sent or "study" in data or request.headers.get("HX-Request")):
            data.setlist("study", [one.slug for one in every if not one.is_demo])
        self.studies = [one for one in every if one.slug in data.getlist("study")]
        is_manager = rights.is_manager and all(map(rights.may_manage, self.studies))
        allowed = [name for name in _LAYOUTS if is_manager or name not in FOR_MANAGERS]
        if not self.is_sent and data.get("layout") not in allowed:
            data["layout"] = "long"
        self.layout_name = layout = data.get("layout", "")
        if layout == PACKAGE and not self.is_sent:
            self.studies = (self.studies or every)[:1]
            data.setlist("study", [one.slug for one in self.studies])
        super().__init__(data)

        self._offer("layout", [(name, name) for name in allowed])
        if layout == PACKAGE:
            self.fields["study"].label = "Study"
            self.fields["study"].widget = _OneOfSeveral()
        self._offer("study", [(one.slug, one.name) for one in every])
        self.others = {
            name: one
            for name, one in _OTHERS.items()
            if name in allowed and (name == layout or one.applies(self.studies))
        }
        if not rights.manages_site:
            del self.fields["deleted_studies"]
        elif layout == "activity" and "deleted_studies" in data:
            self.fields["study"].required = False
        self._keep_options_that_apply(data)

    def _offer(self, name: str, choices: list[tuple[str, str]]) -> None:
        cast(forms.ChoiceField, self.fields[name]).choices = choices

    def _keep_options_that_apply(self, data: QueryDict) -> None:
        layout, studies = self.layout_name, self.studies
        wanted = _LAYOUTS[layout].options.split() if layout in _LAYOUTS else []
        raters = m.Rater.objects.filter(study__in=studies)
        kinds = set(raters.values_list("kind", flat=True).distinct())
        sets = [[gold.name for gold in study.gold_sets.all()] for study in studies]
        shared = [name for name in (sets or [[]])[0] if all(name in own for own in sets)]
        self.field_names = field_names(studies) if "without_fields" in (*wanted, *data) else []
        choices = {
            "format": [(name, name.upper()) for name in formats_of(layout)],
            "gold_set": [("", "The default"), *((name, name) for name in shared)],
            "without_fields": [(name, name) for name in self.field_names],
            "kinds": [choice for choice in m.Kind.choices if choice[0] in kinds],
        }
        applies = {
            "format": len(choices["format"]) > 1,
            "gold": any(sets),
            "gold_set": bool(shared)
            and max(map(len, sets)) > 1
            and ("gold" in data or "gold" not in wanted),
            "without_fields": bool(self.field_names),
            "include_uncounted": raters.filter(forbids_use=False).count()
            > raters.counted().count(),
            "kinds": len(kinds) > 1,
        }
        for name, own in choices.items():
            self._offer(name, own)
            if not self.is_sent:  # Forget a choice that the new layout or studies do not have.
                data.setlist(name, [one for one in data.getlist(name) if one in dict(own)])
        data["format"] = data.get("format") or formats_of(layout)[0]
        for name in list(self.fields)[2:]:
            is_offered = name in ("format", *wanted) and applies.get(name, True)
            # Keep an option that was sent from an old page, so that it is checked and not ignored.
            is_sent = self.is_sent and name in data and name != "format"
            if not (is_offered or is_sent):
                del self.fields[name]

    @property
    def options(self) -> list[forms.BoundField]:
        return [self[name] for name in self.fields if name not in ("layout", "kinds", "names")]

    @property
    def rater_options(self) -> list[forms.BoundField]:
        return [self[name] for name in self.fields if name in ("kinds", "names")]

    def selection(self) -> Selection:
        data = self.cleaned_data
        names = [name.strip() for name in data.get("names", "").splitlines() if name.strip()]
        plain = ("kinds", "gold", "gold_set", "pseudonyms", "include_uncounted", "without_texts")
        dropped = data.get("without_fields")
        kept = [name for name in self.field_names if name not in dropped] if dropped else None
        chosen = {name: data[name] for name in plain if name in data}
        chosen["deleted_studies"] = self.layout_name == "activity" and data.get(
            "deleted_studies", False
        )
        return Selection(self.studies, names=names, fields=kept, **chosen)


class _OneOfSeveral(forms.Select):
    """A drop-down for a field whose value is a list."""

    def value_from_datadict(self, data: Any, files: Any, name: str) -> list[str]:
        return data.getlist(name)


def _whole_file(selection: Selection, layout: str, format: str) -> bytes:
    return b"".join(export(selection, layout, format))


def page(request: HttpRequest) -> HttpResponseBase:
    form, context = ExportForm(request), {}
    if form.is_valid():
        try:
            selection = form.selection()
            if form.is_sent:
                return _file_or_job(request, selection, form)
            context = _what_it_holds(selection, form)
        except Refusal as refusal:
            form.add_error(None, str(refusal))
    return render(request, "admin/data/export.html", {"form": form, "leading": _LEADING} | context)


def _what_it_holds(selection: Selection, form: ExportForm) -> dict[str, Any]:
    if form.layout_name != PACKAGE:
        return {
            "omissions": selection.omissions()
            if "kinds" in _LAYOUTS[form.layout_name].options
            else []
        }
    from frameworks.exchange.exports.package import Contents

    return {"contents": Contents(selection)}


def _file_or_job(request: HttpRequest, selection: Selection, form: ExportForm) -> HttpResponseBase:
    layout, studies = form.layout_name, selection.studies
    format = form.cleaned_data.get("format") or formats_of(layout)[0]
    stem = f"{studies[0].slug}-package" if layout == PACKAGE else f"attune-{layout}"
    name = f"{stem}-{timezone.now():%Y-%m-%d}.{format}"
    ratings = m.Rating.objects.filter(submission__rater__study__in=studies)
    is_large = layout not in ("codebook", "activity") and ratings[jobs.QUICK_RATINGS :].exists()
    # A large export runs as a background job. So does the `chat` layout, because only a job's page
    # can list what that layout left out.
    if is_large or layout == "chat":
        job = jobs.begin_export(selection, layout, format, name, cast(User, request.user))
        return redirect("admin:long_export", job.pk)
    content = calculate(_whole_file, selection, layout, format, queue=DOWNLOADS)
    record_export(studies, layout, "from Export", vars(selection))
    return download(iter([content]), name)
