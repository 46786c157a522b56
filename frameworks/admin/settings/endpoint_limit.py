"""The settings page that limits which endpoints may get a study's text."""

import json

from django.contrib import messages
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from frameworks.admin.access import rights_in
from frameworks.llm import endpoints
from frameworks.models import Study
from frameworks.models.database import locks
from frameworks.refusal import Refusal
from frameworks.studies import endpoint_limit


def edit(request: HttpRequest, study: Study) -> HttpResponse:
    may_widen = rights_in(request).manages_site
    # An allowed name stays on offer while endpoints.toml lacks it, so that saving does not drop it.
    hosts = dict.fromkeys(study.endpoints or (), "not on this site now")
    hosts |= {name: one.host for name, one in endpoints.endpoints().items()}
    if request.method == "POST":
        ticked = sorted(hosts.keys() & request.POST.getlist("endpoint"))
        # Whoever ticks an endpoint in a study without a limit means to set one.
        is_any = request.POST.get("limit") == "any" and not (ticked and study.endpoints is None)
        _save(request, study, None if is_any else ticked, may_widen)
        return redirect(request.path)
    context = {
        "study": study,
        "may_widen": may_widen,
        "shown": json.dumps(study.endpoints),
        "in_words": endpoint_limit.in_words(study.endpoints),
        "choices": [
            (name, host, study.may_send_to(name))
            for name, host in sorted(hosts.items())
            if may_widen or study.may_send_to(name)
        ],
    }
    return render(request, "admin/settings/endpoint_limit.html", context)


@transaction.atomic
def _save(request: HttpRequest, study: Study, limit: endpoint_limit.Limit, may_widen: bool) -> None:
    locks.lock_site()
    study.refresh_from_db(fields=["endpoints"])
    if limit != study.endpoints and request.POST.get("shown") != json.dumps(study.endpoints):
        raise Refusal("Nothing is saved, because the limit changed after you opened this page.")
    endpoint_limit.change(study, limit, may_widen=may_widen)
    messages.success(request, f"Its text may now go to {endpoint_limit.in_words(limit)}.")
