"""Making the API's tables and exports in a report process, separate from the web process."""

from collections.abc import Callable, Hashable
from typing import Any

from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from pydantic import BaseModel, Field

from frameworks.api.access import caller, rights_in
from frameworks.api.errors import Error, error_response
from frameworks.api.parameters import Parameters, Text
from frameworks.hosting.report_processes import calls
from frameworks.hosting.report_processes.queues import DOWNLOADS, NoResult

_SECONDS_BEFORE_PROGRESS = 2


class Calculated(Parameters):
    ticket: Text = Field("", description="Given by a 202 response, to collect its result.")


class Progress(BaseModel):
    """The answer to a long request with the header `Prefer: respond-async`."""

    stage: str
    share: float = Field(description="How much of that stage is done, from 0 to 1.")
    ahead: int = Field(description="How many other calculations come first.")
    location: str = Field(description="Ask there within 10 seconds, or the work is dropped.")


RESPONSES: dict[int, Any] = {202: Progress, 403: Error, 503: Error}


def respond(
    request: HttpRequest, make_file: Callable[[], HttpResponseBase], revision: Hashable
) -> HttpResponseBase:
    """Run `make_file` in a separate report process, and return its response.

    Callers share one result while `revision`, the version of the data, stays the same. With None,
    nothing is shared. If the work is slow, a caller who sent `Prefer: respond-async` (RFC 7240)
    gets a 202 response with the progress and a URL to poll.
    """
    if calls.runs_here():
        return make_file()
    comes_back = "respond-async" in request.headers.get("Prefer", "") or calls.TICKET in request.GET
    try:
        found: HttpResponseBase | calls.Unfinished = calls.for_request(
            request,
            make_file,
            user=caller(request),
            rights=rights_in(request),
            revision=revision,
            queue=DOWNLOADS,
            patience=_SECONDS_BEFORE_PROGRESS if comes_back else None,
        )
    except PermissionDenied:
        return error_response(403, "A role was taken from this token's user while it waited.")
    except NoResult as error:
        response = error_response(503, error.reason)
        response["Retry-After"] = 5
        return response
    if not isinstance(found, calls.Unfinished):
        return found
    progress = Progress(**found.progress._asdict(), ahead=found.ahead, location=found.address)
    headers = {"Location": found.address, "Retry-After": "1"}
    return HttpResponse(progress.model_dump_json(), "application/json", 202, headers=headers)
