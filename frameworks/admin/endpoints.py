"""Helpers for the pages that choose an LLM endpoint, either for a judge or for an assistant."""

from typing import Any

from django.http import HttpRequest

from frameworks.llm import destinations, endpoints
from frameworks.models import Study
from frameworks.refusal import Refusal


def endpoints_context(study: Study) -> dict[str, Any]:
    """Return template variables for the study's allowed endpoints and the path of their file.

    If the file cannot be used, `fault` holds the error and there is no `endpoints`.
    """
    try:
        return {"path": endpoints.path(), "endpoints": destinations.allowed(study)}
    except Refusal as refusal:
        return {"path": endpoints.path(), "fault": refusal}


def endpoint_choices(study: Study) -> list[tuple[str, str]]:
    return [(name, f"{name} ({one.base_url})") for name, one in destinations.allowed(study).items()]


def require_shown_address(request: HttpRequest, endpoint: endpoints.Endpoint) -> None:
    """Refuse to start a run if the endpoint's URL has changed since the page showed it.

    This keeps conversations from being sent to a server that the user has not seen.
    """
    if request.POST.get("base_url") != endpoint.base_url:
        raise Refusal("The endpoint's address has changed. Check it, and start again.")
