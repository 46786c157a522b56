"""The API's error responses. Each is JSON with one sentence and a list of problems."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from django.core.exceptions import RequestDataTooBig, SuspiciousOperation
from django.http import HttpRequest, HttpResponse
from ninja import NinjaAPI
from ninja.errors import AuthenticationError, HttpError, ValidationError
from pydantic import BaseModel, Field

from frameworks.exchange import problems as file_problems
from frameworks.exchange.options import PARAMETERS, UNSET
from frameworks.refusal import Refusal
from frameworks.storable import storable
from frameworks.wording import counted

NO_TOKEN = "Send a token in the header “Authorization: Bearer TOKEN”."

# Matches a command-line option in a message, such as --replace. The first alternative consumes any
# text in curly quotes. That text is the user's own, so options in it must not be rewritten.
_OPTION = re.compile(r'“.*?”|(?<![^ ])--([a-z]+(?:-[a-z]+)*)(?:[ =](?=("|KEY)))?')


class Problem(BaseModel):
    message: str
    place: str = Field(default="", description="Such as `record 3`, `lines 2 and 7` or `query`.")
    row: int | None = Field(
        default=None, description="The record or line of the body, counted from 1."
    )
    field: str = Field(default="", description="The column, field or parameter at fault.")
    option: str = Field(default="", description="A parameter that would solve the problem.")


class Error(BaseModel):
    detail: str
    problems: list[Problem] = Field(description=f"The first {file_problems.MOST_LISTED:,}.")
    problem_count: int


def responses(success: Any, *failures: int, status: int = 200) -> dict[int, Any]:
    """List an operation's possible responses by status code, for the schema."""
    return {status: success} | dict.fromkeys(sorted({400, 401, 422, *failures}), Error)


@contextmanager
def refusing_with(status: int) -> Iterator[None]:
    """Turn a Refusal raised in this block into an HTTP error with this status, instead of 422."""
    try:
        yield
    except Refusal as refusal:
        raise HttpError(status, str(refusal)) from refusal


def error_response(
    status: int, detail: str, problems: Sequence[Problem] = (), count: int = 0
) -> HttpResponse:
    error = Error(
        detail=storable(detail),
        problems=list(problems[: file_problems.MOST_LISTED]),
        problem_count=count or len(problems),
    )
    headers = {"WWW-Authenticate": "Bearer"} if status == 401 else {}
    return HttpResponse(error.model_dump_json(), "application/json", status, headers=headers)


def as_parameters(message: str) -> str:
    """Rewrite a message's command-line options as query parameters.

    For example, `--replace` becomes `replace=true`.
    """

    def as_parameter(found: re.Match[str]) -> str:
        name = (found[1] or "").replace("-", "_")
        if UNSET.get(name) is False:
            return f"{name}=true"
        if name in PARAMETERS.values():
            return f"{name}=" if found[2] else f"the parameter {name}"
        return found[0]

    return storable(_OPTION.sub(as_parameter, message))


def add_handlers(api: NinjaAPI) -> None:
    @api.exception_handler(AuthenticationError)
    def missing_token(request: HttpRequest, error: AuthenticationError) -> HttpResponse:
        return error_response(401, NO_TOKEN)

    @api.exception_handler(HttpError)
    def http_error(request: HttpRequest, error: HttpError) -> HttpResponse:
        return error_response(error.status_code, error.message)

    @api.exception_handler(Refusal)
    def refused(request: HttpRequest, error: Refusal) -> HttpResponse:
        return error_response(422, str(error))

    @api.exception_handler(ValidationError)
    def invalid_request(request: HttpRequest, error: ValidationError) -> HttpResponse:
        # `loc` is the path to the bad value: the part of the request (such as "query"), then the
        # view's argument, then the field within that argument.
        problems = [
            Problem(
                message=storable(one["msg"]),
                place=one["loc"][0],
                field=storable(".".join(map(str, one["loc"][1:]))).removeprefix("body."),
            )
            for one in error.errors
        ]
        first = problems[0]
        return error_response(422, f"{first.field or first.place}: {first.message}", problems)

    @api.exception_handler(file_problems.BadFile)
    def bad_rows(request: HttpRequest, error: file_problems.BadFile) -> HttpResponse:
        problems, count = list(map(_api_problem, error.problems.kept)), error.problems.count
        is_conflict = all(problem.option in ("replace", "keep_ratings") for problem in problems)
        detail = f"The body has {counted(count, 'problem')}. Nothing was stored."
        return error_response(409 if is_conflict else 422, detail, problems, count)

    api.exception_handler(SuspiciousOperation)(bad_request)


def _api_problem(problem: file_problems.Problem) -> Problem:
    row = re.search(r"\d+$", problem.place)
    option = problem.asks[0] if problem.asks else ""
    return Problem(
        message=as_parameters(problem.message),
        place=storable(problem.place),
        row=int(row[0]) or None if row else None,
        field=storable(problem.column),
        option=PARAMETERS.get(option, option),
    )


def bad_request(request: HttpRequest, exception: Exception) -> HttpResponse:
    if isinstance(exception, RequestDataTooBig):
        return error_response(413, "The body is too large for this request.")
    return error_response(400, "The request cannot be read.")


def no_route(request: HttpRequest, exception: Exception) -> HttpResponse:
    return error_response(
        404, "There is no such address. /api/v1/docs lists them; none ends in a slash."
    )


def wrong_method(allowed: str) -> HttpResponse:
    response = error_response(405, f"This address takes only {allowed}.")
    response["Allow"] = allowed
    return response


def server_error(request: HttpRequest) -> HttpResponse:
    return error_response(500, "The request failed unexpectedly. The server's output says why.")
