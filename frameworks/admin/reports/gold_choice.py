"""Which gold set a page of a study shows, and how that choice stays in the address.

A link has both the set's name, for people to read, and its id, in case the set is renamed.
"""

from collections.abc import Callable
from functools import wraps
from typing import Any
from urllib.parse import parse_qsl, urlencode, urlsplit

from django.contrib import messages
from django.http import HttpRequest, HttpResponseBase
from django.shortcuts import render
from django.urls import reverse
from django_htmx.http import HttpResponseClientRefresh

from frameworks.models import GoldSet, Study
from frameworks.refusal import Refusal
from frameworks.wording import quoted

View = Callable[..., HttpResponseBase]


def lasting_choices(request: HttpRequest) -> dict[str, str]:
    """Return the gold set and spacing in the address, which every link in the study repeats."""
    found = {name: request.GET.get(name, "") for name in ("gold", "gold_id")}
    if request.GET.get("spacing") == "rank":
        found["spacing"] = "rank"
    return {name: value for name, value in found.items() if value}


def chosen_gold_set(request: HttpRequest, study: Study) -> GoldSet | None:
    """Return the gold set named by the posted form, or by the address, or else the default set."""
    name, posted = request.GET.get("gold", ""), request.POST.get("gold_set", "")
    gold_id = posted or request.GET.get("gold_id", "")
    sets = list(study.gold_sets.all())
    if not (name or gold_id):
        return next((one for one in sets if one.is_default), None)
    by_name = next((one for one in sets if one.name == name), None)
    if not gold_id:
        if by_name is None:
            raise Refusal(f"There is no gold set {quoted(name)}. It may be renamed or deleted.")
        return by_name
    by_id = next((one for one in sets if str(one.pk) == gold_id), None)
    if by_id is None:
        raise Refusal(f"The gold set {quoted(name) if name else 'that you chose'} was deleted.")
    if by_name not in (None, by_id) and not posted:
        raise Refusal(f"{_renamed(name, by_id)} Another set now has its old name.")
    return by_id


def uses_gold_set(view: View) -> View:
    """Put the chosen gold set into `request.GET`, so that all the page's links name that set.

    If the set is gone or ambiguous, ask the reader to choose. A poll cannot ask, so it reloads
    the page.
    """

    @wraps(view)
    def with_gold_set(
        request: HttpRequest, study: Study | None = None, **more: Any
    ) -> HttpResponseBase:
        if study is None:  # The overview's files cover several studies.
            return view(request, None, **more)
        is_poll = "HX-Request" in request.headers
        is_file = not request.path.endswith("/")
        try:
            gold_set = chosen_gold_set(request, study)
        except Refusal as refusal:
            if is_poll:
                return HttpResponseClientRefresh()
            context = {"study": study, "refusal": refusal, "reason": request.POST.get("reason")}
            return render(
                request, "admin/reports/choose_gold.html", context, status=404 if is_file else 200
            )
        if gold_set:
            if (name := request.GET.get("gold")) and name != gold_set.name and not is_file:
                if is_poll:
                    return HttpResponseClientRefresh()
                messages.info(request, _renamed(name, gold_set))
            query = request.GET.copy()
            query["gold"], query["gold_id"] = gold_set.name, str(gold_set.pk)
            request.GET = query  # type: ignore[assignment]
        return view(request, study, **more)

    return with_gold_set


def keep_in_redirect(request: HttpRequest, study: Study, response: HttpResponseBase) -> None:
    """Add the reader's gold set and spacing to a redirect to another page of the study."""
    to = urlsplit(response.get("Location", ""))
    if not to.path.startswith(reverse("admin:agreement", args=[study.slug])):
        return
    try:
        chosen_gold_set(request, study)
    except Refusal:  # For example, the reader has just deleted the set.
        return
    given = dict(parse_qsl(to.query, keep_blank_values=True))
    if (choices := lasting_choices(request)) and not given.keys() & {"gold", "gold_id"}:
        response["Location"] = to._replace(query=urlencode(choices | given)).geturl()


def _renamed(name: str, gold_set: GoldSet) -> str:
    return f"The gold set {quoted(name)} is now called {quoted(gold_set.name)}."
