"""The pages that list a study's LLM judges, add one, run it and show its replies."""

from dataclasses import replace
from typing import Any, cast

from django import forms
from django.contrib import messages
from django.contrib.auth.models import User
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import get_object_or_404, redirect, render

from frameworks.admin.data.jobs import polled
from frameworks.admin.endpoints import endpoint_choices, endpoints_context, require_shown_address
from frameworks.admin.forms import (
    Form,
    id_from,
)
from frameworks.hosting.report_processes.calls import calculate
from frameworks.jobs import lifecycle
from frameworks.judges import creation, requests, runs, set_aside
from frameworks.judges.example_contexts import ratable
from frameworks.llm.model_versions import model_that_answered
from frameworks.models import WHOLE, Judge, JudgeRun, Study
from frameworks.refusal import Refusal
from frameworks.studies import samples
from frameworks.studies.judge_positions import names_as_shown, positions_of
from frameworks.wording import listed

_SHORT = {"class": "short"}


class JudgeForm(Form):
    name = forms.CharField(max_length=150, help_text="What the reports call this judge.")
    endpoint = forms.ChoiceField(help_text="The conversations are sent there.")
    model = forms.CharField(max_length=200, help_text="As the endpoint names it.")
    examples = forms.IntegerField(
        label="Gold examples",
        widget=forms.NumberInput(_SHORT),
        help_text="Chosen to span the scales, and left out of this judge's agreement.",
    )
    repeats = forms.IntegerField(
        widget=forms.NumberInput(_SHORT), help_text="The rating is the median of this many answers."
    )
    window = forms.IntegerField(
        label="Earlier turns shown",
        widget=forms.NumberInput(_SHORT),
        help_text="The window: the judge reads a turn with this many turns before it, and none "
        "after. A larger window costs more.",
    )
    temperature = forms.FloatField(widget=forms.NumberInput(_SHORT | {"step": "any"}))
    max_tokens = forms.IntegerField(
        label="Most tokens in a reply",
        widget=forms.NumberInput(_SHORT),
        help_text="A model that reasons first may need more.",
    )
    template = forms.CharField(
        label="Prompt",
        widget=forms.Textarea({"rows": 14, "dir": "auto"}),
        help_text="Attune fills in {guidance}, {examples}, {conversation}, {question} and "
        "{answer_format}.",
    )


def index(request: HttpRequest, study: Study) -> HttpResponse:
    if request.method == "POST":
        size = request.POST.get("set_aside", "")
        set_aside.set_aside(study, int(size[:9]) if size.isdecimal() else 0)
        return redirect(request.path)
    judges = Judge.objects.filter(rater__study=study).select_related("rater").defer("parts")
    context: dict[str, Any] = {
        "study": study,
        **endpoints_context(study),
        "set_aside": study.conversations.filter(is_set_aside=True).count(),
        "most_aside": set_aside.candidates(study).count() - set_aside.SMALLEST_PART,
        "is_by_turn": study.framework.is_by_turn,
        "least_aside": set_aside.SMALLEST_PART,
        "judges": [(one, _last_run(one), one.rater.submissions.count()) for one in judges],
    }
    return render(request, "admin/raters/judges.html", context)


def new(request: HttpRequest, study: Study) -> HttpResponse:
    """Make a judge. With `?like=ID`, the form starts from the settings of that judge."""
    like = request.GET.get("like", "")
    original = _judge(study, id_from(like)) if like.isdecimal() else None
    recipe = creation.Recipe.of(original) if original else creation.Recipe("", "")
    if not original and not study.gold_sets.exists():
        recipe.examples = 0
    if recipe.window is None:
        recipe.window = creation.DEFAULT_WINDOW
    form = JudgeForm(request, suggested=vars(recipe))
    if not study.framework.is_by_turn:
        del form.fields["window"]
    if not all(one.answers.has_mean for one in study.dimensions):
        form.fields[
            "examples"
        ].help_text = (
            "Chosen to cover the options and any scales, and left out of this judge's agreement."
        )
        form.fields[
            "repeats"
        ].help_text = (
            "The rating is the commonest of this many answers, or on a scale their median."
        )
    if study.has_pairs:
        form.fields[
            "examples"
        ].help_text = (
            "Each is shown in both orders. The judge rates no pair of an example's context."
        )
        form.fields[
            "repeats"
        ].help_text = (
            "Each order is asked this often. The rating is the mean of the two orders' medians."
        )
    if not (choices := endpoint_choices(study)):
        return redirect("admin:judges", study.slug)
    form.set_choices("endpoint", choices)
    context: dict[str, Any] = {"study": study, "form": form}
    if form.is_valid():
        with form.showing_refusal():
            given = dict(form.cleaned_data)
            judge = calculate(
                creation.draft, study, given.pop("name"), creation.Recipe(**given), queue=study.uid
            )
            if "preview" not in request.POST:
                creation.store(judge)
                return redirect("admin:judge", study.slug, judge.pk)
            context["prompts"] = _prompts(judge)
    return render(request, "admin/raters/new_judge.html", context)


def detail(request: HttpRequest, study: Study, pk: int) -> HttpResponse:
    judge = _judge(study, pk)
    if request.method == "POST":
        _start_or_cancel(request, judge)
        return redirect(request.get_full_path())
    run = _last_run(judge)
    context: dict[str, Any] = {"study": study, "judge": judge, "run": run}
    if request.headers.get("HX-Request"):
        return polled(request, "admin/parts/run_progress.html", run, run=run)

    from frameworks.judges.judge_page import misses_of, tested_verdict, verdict_of

    context["model"] = model_that_answered(judge.model, judge.replies.all())
    context["positions"] = positions_of(judge).sentence
    scope: dict[str, Any] = {}
    try:
        scope = context["chosen"] = _scope(request.GET, judge)
        context |= {
            "gold": runs.plan(judge, True, **scope),
            "rest": runs.plan(judge, False, **scope),
        }
        context["prompts"] = _prompts(judge)
    except Refusal as refusal:
        context["fault"] = refusal
    verdict = verdict_of(judge, scope.get("dimensions", ()), scope.get("whole_only", False))
    context["verdict"] = verdict
    context["misses"] = misses_of(judge, verdict.analysis)
    context["tested"] = tested_verdict(judge, verdict.analysis)
    return render(request, "admin/raters/judge.html", context)


def replies(request: HttpRequest, study: Study, pk: int) -> HttpResponse:
    judge = _judge(study, pk)
    # Each row would otherwise read its conversation's whole text.
    read = "conversation", "conversation__first", "conversation__second"
    shown = judge.replies.select_related(*read).defer(*(f"{one}__turns" for one in read))
    shown = shown.exclude(conversation__is_set_aside=True, failure="").order_by("-pk")
    if study.has_pairs:  # This puts a question's two orders next to each other.
        shown = shown.order_by("conversation_id", "dimension_id", "repeat", "is_swapped", "pk")
    failed, only_failed = shown.exclude(failure=""), "failed" in request.GET
    page = Paginator(failed if only_failed else shown, 50).get_page(request.GET.get("page"))
    worded = {one.pk: one for one in study.dimensions}  # A closed study keeps its old labels.
    for reply in page:
        reply.dimension = worded[reply.dimension_id]
    context = {"study": study, "judge": judge, "page": page, "only_failed": only_failed}
    context["rows"] = [(reply, names_as_shown(reply)) for reply in page]
    context["has_failures"] = failed.exists()
    return render(request, "admin/raters/judge_replies.html", context)


def _start_or_cancel(request: HttpRequest, judge: Judge) -> None:
    if "cancel" in request.POST:
        lifecycle.cancel(judge.runs.all())
    elif "test" in request.POST:
        set_aside.count_as_tested(judge)
    elif (part := request.POST.get("rate")) in ("gold", "rest"):
        scope = _scope(request.POST, judge)
        must_ask = part == "rest" and "anyway" not in request.POST
        if must_ask and calculate(
            _has_warnings,
            judge,
            scope["dimensions"],
            scope["whole_only"],
            queue=judge.rater.study.uid,
        ):
            raise Refusal("Read the warnings, and tick the box to go on anyway.")
        if (max_tokens := request.POST.get("max_tokens", "")).isdecimal():
            creation.require_same(
                judge, replace(creation.Recipe.of(judge), max_tokens=int(max_tokens[:9]))
            )
            judge.max_tokens = int(max_tokens[:9])
        plan = runs.plan(judge, part == "gold", **scope)
        require_shown_address(request, plan.endpoint)
        if plan.requests:
            plan.begin(cast(User, request.user))
        else:
            messages.info(request, "Nothing is left to rate there.")


def _scope(given: QueryDict, judge: Judge) -> dict[str, Any]:
    """Read from the request which dimensions, sample and turns the judge should rate.

    If the user has not submitted these choices, reuse the last run's dimensions and `whole_only`.
    """
    study, name, keys = judge.rater.study, given.get("sample"), given.getlist("dimension")
    whole_only = "whole_only" in given
    if name is None:
        run = _last_run(judge)
        keys, whole_only = (run.dimensions, run.whole_only) if run else ([], False)
    elif not keys:
        raise Refusal("Choose at least one dimension to rate.")
    keys = keys or list(study.framework.dimensions.values_list("key", flat=True))
    sample = samples.named(study, name) if name else None
    return {"dimensions": keys, "sample": sample, "whole_only": whole_only}


def _has_warnings(judge: Judge, keys: list[str], whole_only: bool) -> bool:
    from frameworks.judges.judge_page import verdict_of

    return bool(verdict_of(judge, keys, whole_only).warnings)


def _judge(study: Study, pk: int) -> Judge:
    return get_object_or_404(Judge.objects.select_related("rater"), rater__study=study, pk=pk)


def _last_run(judge: Judge) -> JudgeRun | None:
    return judge.runs.defer("conversations").last()


def _prompts(judge: Judge) -> dict[str, str]:
    """Return an example of the judge's prompt for each kind of request, by its title."""
    if (conversation := ratable(judge.rater.study, judge).order_by("position").first()) is None:
        return {}
    found = {}
    for one in requests.first_of_each_kind(judge, conversation):
        labels = listed((dimension.label for dimension in one.dimensions), 3)
        found[labels if one.turn == WHOLE else f"{labels} in turn {one.turn}"] = one.prompt(judge)
    return found
