"""The page on which a manager starts computing automatic metrics, and follows the progress."""

from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from frameworks.admin.data.jobs import polled
from frameworks.jobs import lifecycle
from frameworks.llm import endpoints
from frameworks.metrics import listed_models, measure
from frameworks.metrics.kinds import KINDS, LEXICAL
from frameworks.models import Study
from frameworks.refusal import Refusal


def index(request: HttpRequest, study: Study) -> HttpResponse:
    if request.method == "POST":
        if "cancel" in request.POST:
            lifecycle.cancel(study.measuring_runs.all())
        else:
            _begin(request, study)
        return redirect(request.path)
    run = study.measuring_runs.last()
    if request.headers.get("HX-Request"):
        return polled(request, "admin/parts/job_progress.html", run, job=run)
    context: dict[str, Any] = {
        "study": study,
        "job": run,
        "lexical": {name: KINDS[name].description for name in LEXICAL},
        "chosen": [*run.order["metrics"], *run.order["models"]] if run else LEXICAL,
        "has_extra": listed_models.has_extra(),
        "install": listed_models.INSTALL,
        "path": listed_models.path(),
    }
    try:
        models = sorted(listed_models.listed_models(), key=lambda one: [*KINDS].index(one.metric))
        context["models"] = [
            (one, KINDS[one.metric].description, one.endpoint and endpoints.named(one.endpoint))
            for one in models
            if not one.endpoint or study.may_send_to(one.endpoint)
        ]
    except Refusal as refusal:
        context["fault"] = refusal
    return render(request, "admin/conversations/measure.html", context)


def _begin(request: HttpRequest, study: Study) -> None:
    """Start computing the metrics that are ticked in the form.

    If a metric needs a model, its tick box is named `model` and has the value METRIC:MODEL_LABEL.
    """
    models = [one.partition(":") for one in request.POST.getlist("model")]
    names = [name for name in request.POST.getlist("metric") if name in LEXICAL]
    measure.begin(study, [*names, *(one[0] for one in models)], [one[2] for one in models])
