"""Every failure as the same JSON: a sentence, and the single problems behind it."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import fields
from typing import Any

from django.core.exceptions import RequestDataTooBig, SuspiciousOperation
from django.http import HttpRequest, HttpResponse
from ninja import NinjaAPI
from ninja.errors import AuthenticationError, HttpError, ValidationError
from pydantic import BaseModel, Field

from frameworks.exchange import problems as of_files
from frameworks.exchange.options import Options
from frameworks.exchange.reading.table import UNSTORABLE
from frameworks.refusal import Refusal
from frameworks.wording import counted

# `Options` names these in the plural, and a request gives them one at a time.
_PARAMETERS = {"columns": "column", "labels": "label", "speakers": "speaker"}
# A user's own text stands in curly quotes, and is passed over.
_OPTION = re.compile(r'“.*?”|(?<![^ ])--([a-z]+(?:-[a-z]+)*)(?:[ =](?=("|KEY)))?')
_SWITCHES = {field.name for field in fields(Options) if field.default is False}
_VALUED = {_PARAMETERS.get(field.name, field.name) for field in fields(Options)}


class Problem(BaseModel):
    message: str
    place: str = Field(default="", description="Such as `record 3`, `lines 2 and 7` or `query`.")
    row: int | None = Field(
        default=None, description="The record or line of the body, counted from 1."
    )
    field: str = Field(default="", description="The column, field or parameter at fault.")
    option: str = Field(default="", description="A parameter that would settle it.")


class Error(BaseModel):
    detail: str
    problems: list[Problem] = Field(description=f"The first {of_files.MOST_KEPT:,}.")
    problem_count: int


def answers(success: Any, *failures: int, status: int = 200) -> dict[int, Any]:
    """What an operation may answer, for the schema."""
    return {status: success} | dict.fromkeys(sorted({400, 401, 422, *failures}), Error)


@contextmanager
def refusing_with(status: int) -> Iterator[None]:
    try:
        yield
    except Refusal as refusal:
        raise HttpError(status, str(refusal)) from refusal


def failure(
    status: int, detail: str, problems: Sequence[Problem] = (), count: int = 0
) -> HttpResponse:
    error = Error(
        detail=legible(detail),
        problems=list(problems[: of_files.MOST_KEPT]),
        problem_count=count or len(problems),
    )
    headers = {"WWW-Authenticate": "Bearer"} if status == 401 else {}
    return HttpResponse(error.model_dump_json(), "application/json", status, headers=headers)


def legible(text: str) -> str:
    """A message may quote the very character that was refused."""
    return UNSTORABLE.sub("\ufffd", text)


def as_parameters(message: str) -> str:
    """The import pipeline advises in the command's words, such as `--replace`."""

    def respelt(found: re.Match[str]) -> str:
        name = (found[1] or "").replace("-", "_")
        if name in _SWITCHES:
            return f"{name}=true"
        if name in _VALUED:
            return f"{name}=" if found[2] else f"the parameter {name}"
        return found[0]

    return legible(_OPTION.sub(respelt, message))


def handle_in(api: NinjaAPI) -> None:
    @api.exception_handler(AuthenticationError)
    def unknown(request: HttpRequest, error: AuthenticationError) -> HttpResponse:
        return failure(401, "Send a token in the header “Authorization: Bearer TOKEN”.")

    @api.exception_handler(HttpError)
    def plain(request: HttpRequest, error: HttpError) -> HttpResponse:
        return failure(error.status_code, error.message)

    @api.exception_handler(Refusal)
    def refused(request: HttpRequest, error: Refusal) -> HttpResponse:
        return failure(422, str(error))

    @api.exception_handler(ValidationError)
    def invalid(request: HttpRequest, error: ValidationError) -> HttpResponse:
        # A location runs: where in the request, the view's argument, and the field within it.
        problems = [
            Problem(
                message=legible(one["msg"]),
                place=one["loc"][0],
                field=legible(".".join(map(str, one["loc"][1:]))).removeprefix("body."),
            )
            for one in error.errors
        ]
        first = problems[0]
        return failure(422, f"{first.field or first.place}: {first.message}", problems)

    @api.exception_handler(of_files.BadFile)
    def bad_rows(request: HttpRequest, error: of_files.BadFile) -> HttpResponse:
        problems, count = list(map(_in_body, error.problems.kept)), error.problems.count
        is_conflict = all(problem.option == "replace" for problem in problems)
        detail = f"The body has {counted(count, 'problem')}. Nothing was stored."
        return failure(409 if is_conflict else 422, detail, problems, count)

    api.exception_handler(SuspiciousOperation)(bad_request)


def _in_body(problem: of_files.Problem) -> Problem:
    row = re.search(r"\d+$", problem.place)
    option = problem.asks[0] if problem.asks else ""
    return Problem(
        message=as_parameters(problem.message),
        place=legible(problem.place),
        row=int(row[0]) or None if row else None,
        field=legible(problem.column),
        option=_PARAMETERS.get(option, option),
    )


def bad_request(request: HttpRequest, exception: Exception) -> HttpResponse:
    if isinstance(exception, RequestDataTooBig):
        return failure(413, "The body is too large for this request.")
    return failure(400, "The request cannot be read.")


def no_route(request: HttpRequest, exception: Exception) -> HttpResponse:
    return failure(404, "There is no such address. /api/v1/docs lists them; none ends in a slash.")


def wrong_method(allowed: str) -> HttpResponse:
    response = failure(405, f"This address takes only {allowed}.")
    response["Allow"] = allowed
    return response


def server_error(request: HttpRequest) -> HttpResponse:
    return failure(500, "It stopped unexpectedly. The server's output says why.")
