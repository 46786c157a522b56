"""Which of the admin's routes add a line to a study's activity, and the middleware that adds it.

It looks at the finished response, so a result that a report process shares between users is
recorded for each of them. Export records its own files, because only its form knows what they hold.
"""

from collections.abc import Callable
from typing import cast

from django.contrib.auth.models import User
from django.http import HttpRequest, HttpResponseBase

from frameworks.admin.reports.choices import StudyChoice
from frameworks.models import Study
from frameworks.models.activity import acting_as
from frameworks.studies import activity

# The routes that can show conversations' text.
READS = {
    "conversations": "the list of conversations",
    "conversation": "a conversation",
    "discussion": "a discussion",
    "new_example": "a conversation, to make it an example",
    "codebook": "the codebook, with any examples",
    "cell": "the ratings behind a figure",
    "disagreements": "the disagreements",
    "adjudicate": "a conversation, to adjudicate it",
    "rater": "a rater's figures, with excerpts",
    "judge": "a judge, with its prompt",
    "new_judge": "a new judge, with its prompt",
    "judge_replies": "a judge's replies",
    "chat_participants": "the participants and their chats",
    "generation_failures": "the replies that failed",
    "preview": "the preview of an import",
    "as_rater": "the rater's view",
}
# The routes that send a study's file, each with words that take the route's arguments.
_REPORT_FILES = {
    "table_file": "the report's {name} as {format}",
    "chart_file": "the chart {name} as {format}",
    "report_file": "the whole report",
    "methods_file": "the methods text",
}
EXPORTS = {
    **_REPORT_FILES,
    **{f"overview_{route}": what for route, what in _REPORT_FILES.items()},
    "sample_file": "the conversations of sample no. {pk}",
    "crowd_file": "the list of crowd participants",
    "template": "the template for {what}",
    "export_table": "the {table} as {format}",
}

Respond = Callable[[HttpRequest], HttpResponseBase]


def middleware(respond: Respond) -> Respond:
    def recording(request: HttpRequest) -> HttpResponseBase:
        response, route = respond(request), request.resolver_match
        # The rater's view answers a form that has errors with 422, and shows the text again.
        if route and route.namespace == "admin" and response.status_code in (200, 422):
            _record(request, route.url_name or "", route.kwargs, "Content-Disposition" in response)
        return response

    return recording


def _record(request: HttpRequest, route: str, arguments: dict[str, str], is_file: bool) -> None:
    is_export = route in EXPORTS and is_file
    if not (request.user.is_authenticated and (is_export or route in READS)):
        return
    if "study" in arguments:
        studies = list(Study.objects.filter(slug=arguments["study"]))
    else:
        studies = StudyChoice.of(request).shown
    with acting_as(cast(User, request.user)):
        if is_export:
            activity.exported(studies, EXPORTS[route].format(**arguments))
        else:
            for study in studies:
                activity.read(study, READS[route])
