"""Sending a request for a table or an export to a report process."""

from collections.abc import Callable, Hashable
from typing import Any

from django.conf import settings
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from pydantic import BaseModel, Field

from frameworks.api.errors import Error, error_response
from frameworks.api.parameters import Parameters, Text
from frameworks.hosting.report_processes.queues import NoResult
from frameworks.hosting.report_processes.responses import TICKET, Unfinished, calculated

_BEFORE_PROGRESS = 2  # seconds


class Calculated(Parameters):
    ticket: Text = Field("", description="Given by a 202 response, to collect its result.")


class Progress(BaseModel):
    """The answer to a long request with the header `Prefer: respond-async`."""

    stage: str
    share: float = Field(description="How much of that stage is done, from 0 to 1.")
    ahead: int = Field(description="How many other calculations come first.")
    location: str = Field(description="Ask there within 10 seconds, or the work is dropped.")


RESPONSES: dict[int, Any] = {202: Progress, 503: Error}


def respond(
    request: HttpRequest, make_file: Callable[[], HttpResponseBase], revision: Hashable
) -> HttpResponseBase:
    """Return the response of `make_file`, which runs in a report process."""
    if not settings.ATTUNE_REPORT_PROCESSES:
        return make_file()
    return from_report_process(request, revision)


def from_report_process(request: HttpRequest, revision: Hashable) -> HttpResponseBase:
    """Wait for the file, unless the client prefers to come back for it (RFC 7240)."""
    comes_back = "respond-async" in request.headers.get("Prefer", "") or TICKET in request.GET
    try:
        found = calculated(
            request,
            revision=revision,
            is_file=True,
            patience=_BEFORE_PROGRESS if comes_back else None,
        )
    except NoResult as error:
        response = error_response(503, error.reason)
        response["Retry-After"] = 5
        return response
    if not isinstance(found, Unfinished):
        return found
    progress = Progress(**found.progress._asdict(), ahead=found.ahead, location=found.address)
    headers = {"Location": found.address, "Retry-After": "1"}
    return HttpResponse(progress.model_dump_json(), "application/json", 202, headers=headers)
