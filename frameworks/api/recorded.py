"""Which of the API's operations add a line to a study's activity."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from django.http import HttpRequest

from frameworks.api.access import rights_in, study_in
from frameworks.exchange.exports.activity import record_export
from frameworks.studies import activity

_LISTINGS = {
    "list_conversations": "the conversations",
    "list_ratings": "the ratings",
    "list_pairs": "the pairs",
    "list_raters": "the list of raters",
}
_WAY = "through the API"


def recording(view: Callable[..., Any]) -> Callable[..., Any]:
    """Wrap a view so that the data that it hands over is recorded, also from a shared result."""
    name = view.__name__

    @wraps(view)
    def recorded(request: HttpRequest, **arguments: Any) -> Any:
        answer = view(request, **arguments)
        if getattr(answer, "status_code", 200) != 200:
            return answer
        if name in _LISTINGS:
            activity.exported([study_in(request)], f"{_LISTINGS[name]} {_WAY}", is_paged=True)
        elif name in ("get_table", "get_methods"):
            studies = rights_in(request).studies.combined(arguments["how"].study)
            activity.exported(studies, f"the report's {arguments.get('table', 'methods')} {_WAY}")
        elif name == "get_export":
            what = arguments["what"]
            studies = rights_in(request).studies.combined(what.study)
            record_export(studies, arguments["layout"], _WAY, vars(what))
        return answer

    return recorded
