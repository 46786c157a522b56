"""A study's Activity page: who took, read, sent, erased or changed what, newest first."""

from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from frameworks.models import Activity, Study
from frameworks.studies.activity import lines_of


def index(request: HttpRequest, study: Study) -> HttpResponse:
    lines = lines_of([study]).reverse()
    if (action := request.GET.get("action")) in Activity.Action.values:
        lines = lines.filter(action=action)
    context = {
        "study": study,
        "action": action,
        "actions": Activity.Action.choices,
        "page": Paginator(lines, 50).get_page(request.GET.get("page")),
    }
    return render(request, "admin/settings/activity.html", context)
