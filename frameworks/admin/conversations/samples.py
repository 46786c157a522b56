"""The pages that list a study's samples, draw one, extend it and give it to raters."""

from typing import Any

from django import forms
from django.contrib import messages
from django.db import transaction
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404, redirect, render

from frameworks.admin.forms import Form, RatersField, short_number
from frameworks.exchange.exports.pairs import Named, named_in
from frameworks.models import Kind, Sample, Study, match_key
from frameworks.refusal import Refusal
from frameworks.studies import gold_sets, pairs, samples
from frameworks.studies.fields import MOST_GROUPS, Fields
from frameworks.studies.systems import systems_in
from frameworks.web import spreadsheets
from frameworks.web.downloads import download


class SampleForm(Form):
    name = forms.CharField(max_length=100, help_text="Raters never see it.")
    size = short_number(
        "Conversations", "Allow at least 20 for each group that you will compare.", 1, 10**9
    )
    field = forms.ChoiceField(
        label="Evenly across",
        required=False,
        help_text="Choose what you will compare. A small group then gets as many as a large one.",
    )
    seed = forms.IntegerField(
        required=False,
        min_value=0,
        max_value=samples.LARGEST_SEED,
        help_text="Leave it empty for a random one. The same seed gives the same sample.",
    )
    raters = RatersField(
        label="Give it to",
        required=False,
        help_text="They then get nothing else to rate.",
    )
    each = short_number(
        "Raters for each conversation", "Leave it empty for all of them.", 1, 1000, required=False
    )
    is_mixed_in = forms.BooleanField(
        label="Mix it into their other work instead",
        required=False,
        help_text="They cannot tell which part is the sample's.",
    )


def index(request: HttpRequest, study: Study) -> HttpResponse:
    gold = gold_sets.gold_conversations(study)
    rows = []
    for sample in study.samples.all():
        rated = samples.rated_counts(sample)
        rows.append(
            {
                "sample": sample,
                "description": samples.description(sample),
                "with_gold": gold.filter(drawn__sample=sample).count(),
                "raters": [(rater, rated.get(rater.pk, 0)) for rater in sample.raters.all()],
                "warnings": list(samples.warnings(sample)),
            }
        )
    context = {"study": study, "rows": rows, "gold_set": gold_sets.chosen(study)}
    return render(request, "admin/conversations/samples.html", context)


def edit(request: HttpRequest, study: Study, pk: int | None = None) -> HttpResponse:
    sample = None if pk is None else get_object_or_404(study.samples, pk=pk)
    if sample and "delete" in request.POST:
        samples.delete(sample)
        messages.success(request, f"The sample {sample} is deleted.")
        return redirect("admin:samples", study.slug)

    is_rated = bool(sample and samples.is_rated(sample))
    form = _form(request, study, sample, is_rated)
    if form.is_valid():
        with form.showing_refusal():
            saved = _save(study, sample, form.cleaned_data)
            messages.success(request, f"The sample {saved} is saved.")
            return redirect("admin:samples", study.slug)
    context = {"study": study, "sample": sample, "form": form, "is_rated": is_rated}
    return render(request, "admin/conversations/sample.html", context)


def conversations_file(request: HttpRequest, study: Study, pk: int) -> HttpResponseBase:
    drawn = get_object_or_404(study.samples, pk=pk).drawn
    rows: list[Any] = list(drawn.values_list("conversation__key", "stratum", "chance"))
    header: tuple[str, ...] = ("conversation_id",)
    if named := named_in(study):
        header, rows = Named._fields, [(*named[key], *rest) for key, *rest in rows]
    chunks = spreadsheets.WRITERS["csv"]((*header, "stratum", "chance"), rows)
    return download(chunks, f"{study.slug}-sample-{pk}.csv")


def _form(request: HttpRequest, study: Study, sample: Sample | None, is_rated: bool) -> SampleForm:
    fields = samples.fields_of(study)
    names = _fields_with_groups(fields)
    if sample is None:
        gold = gold_sets.chosen(study)
        usual = pairs.SYSTEMS if study.has_pairs and pairs.SYSTEMS in names else ""
        suggested = {
            "name": f"sample {study.samples.count() + 1}",
            "field": request.GET.get("field") or usual or systems_in(fields)[0],
            "raters": gold.members.all() if gold else (),
        }
        form = SampleForm(request, suggested=suggested)
    else:
        stored = {name: getattr(sample, name) for name in ("size", "field", "seed", "is_mixed_in")}
        stored |= {"raters": sample.raters.all(), "each": sample.raters_each}
        form = SampleForm(request, initial=stored)
        del form.fields["name"]
        form.fields["field"].disabled = form.fields["seed"].disabled = is_rated
        form.fields["seed"].help_text = "The same seed gives the same sample."
        names = list(dict.fromkeys(filter(None, [*names, sample.field])))
    form.fields["size"].label = f"{study.item_word}s".capitalize()
    form.fields["each"].label = f"Raters for each {study.item_word}"
    form.set_choices("field", [("", "No field"), *((name, name) for name in names)])
    people = study.raters.filter(pooled=False, erased_at=None).exclude(kind=Kind.LLM)
    form.set_queryset("raters", people)
    if not people.exists():
        for name in ("raters", "each", "is_mixed_in"):
            del form.fields[name]
    return form


def _fields_with_groups(fields: Fields) -> list[str]:
    return [name for name, values in fields.items() if 1 < len(set(values.values())) <= MOST_GROUPS]


@transaction.atomic
def _save(study: Study, sample: Sample | None, given: dict[str, Any]) -> Sample:
    name = sample.name if sample else match_key(given["name"])
    if sample is None and study.samples.filter(name=name).exists():
        raise Refusal(f"This study already has a sample called {name}. Choose another name.")
    sample = samples.draw(study, name, given["size"], given["field"], given["seed"])
    if "raters" in given:
        samples.give(sample, list(given["raters"]), given["each"], given["is_mixed_in"])
    return sample
