"""What the pages of judges and of assistants both need from the site's model endpoints."""

from typing import Any

from django.http import HttpRequest

from frameworks.llm import endpoints
from frameworks.refusal import Refusal


def endpoints_context() -> dict[str, Any]:
    """Give a template the `path` of the endpoints' file, and its `endpoints` or its `fault`."""
    try:
        return {"path": endpoints.path(), "endpoints": endpoints.endpoints()}
    except Refusal as refusal:
        return {"path": endpoints.path(), "fault": refusal}


def endpoint_choices() -> list[tuple[str, str]]:
    return [(name, f"{name} ({one.base_url})") for name, one in endpoints.endpoints().items()]


def require_shown_address(request: HttpRequest, endpoint: endpoints.Endpoint) -> None:
    """Refuse to start a run if its texts would go to another address than the page showed."""
    if request.POST.get("base_url") != endpoint.base_url:
        raise Refusal("The endpoint's address has changed. Check it, and start again.")
