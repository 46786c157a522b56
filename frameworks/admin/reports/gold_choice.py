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
    """Return the query parameters that every link between a study's pages must pass on.

    They name the chosen gold set, and say whether kappa measures distances by rank (`spacing`).
    """
    found = {name: request.GET.get(name, "") for name in ("gold", "gold_id")}
    if request.GET.get("spacing") == "rank":
        found["spacing"] = "rank"
    return {name: value for name, value in found.items() if value}


def chosen_gold_set(request: HttpRequest, study: Study) -> GoldSet | None:
    """Return the gold set that the request names, or the study's default set if it names none.

    A posted form takes precedence over the URL.
    """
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
    """Wrap a view so that `request.GET` always names the chosen gold set, for the page's links.

    If that set is deleted or ambiguous, show a page that asks the reader to choose one. A
    background htmx request cannot show that page, so it makes the browser reload instead.
    """

    @wraps(view)
    def with_gold_set(
        request: HttpRequest, study: Study | None = None, **more: Any
    ) -> HttpResponseBase:
        if study is None:
            # Downloads from the Overview page cover several studies, so there is no one gold set.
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
    """If the response redirects within the study, keep the reader's choices in the new URL.

    The choices are the query parameters `gold`, `gold_id` and `spacing`.
    """
    to = urlsplit(response.get("Location", ""))
    if not to.path.startswith(reverse("admin:agreement", args=[study.slug])):
        return
    try:
        chosen_gold_set(request, study)
    except Refusal:
        # The chosen set is no longer valid, perhaps just deleted, so do not pass it on.
        return
    given = dict(parse_qsl(to.query, keep_blank_values=True))
    if (choices := lasting_choices(request)) and not given.keys() & {"gold", "gold_id"}:
        response["Location"] = to._replace(query=urlencode(choices | given)).geturl()


def _renamed(name: str, gold_set: GoldSet) -> str:
    return f"The gold set {quoted(name)} is now called {quoted(gold_set.name)}."
