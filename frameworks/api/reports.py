"""The routes for the report's tables and methods text, using the same code as `attune report`."""

from functools import partial
from typing import TYPE_CHECKING, Any, Literal

from django.http import HttpRequest, HttpResponseBase
from ninja import Query, Router
from ninja.errors import HttpError
from pydantic import BaseModel, Field, create_model

from frameworks.api import calculating, files
from frameworks.api.access import rights_in
from frameworks.api.errors import responses
from frameworks.api.parameters import Text, one_of, path_choice
from frameworks.hosting.report_processes.calls import calculate
from frameworks.reports import requested_analyses
from frameworks.reports.data.options import OPTIONS, Option
from frameworks.reports.output import formats
from frameworks.reports.tables import TABLES
from frameworks.wording import listed, quoted

router = Router(tags=["Reports"])


def _parameter(option: Option) -> tuple[Any, Any]:
    """Return the type and the field of the query parameter for one of the report's options."""
    kind: Any = bool if option.default is False else Text
    limits: dict[str, Any] = {}
    if option.choices:
        kind = one_of(*option.choices, option.default)
    elif option.most is not None:
        kind, limits = float | None, {"ge" if option.allows_zero else "gt": 0, "le": option.most}
    return kind, Field(option.default, description=option.help, **limits)


if TYPE_CHECKING:
    Format = str
    TableName = str
    WithOptions = calculating.Calculated
else:
    Format = one_of(*formats.FORMATS)
    TableName = path_choice(*TABLES)
    WithOptions = create_model(
        "WithOptions",
        __base__=calculating.Calculated,
        **{name: _parameter(option) for name, option in OPTIONS.items()},
    )


class Table(BaseModel):
    name: str
    title: str
    reading: str = Field(description="How to read its figures.")
    columns: list[str] = Field(description="`summary` also has one for each pair of raters.")
    needs_gold: bool


class HowToReport(WithOptions):
    study: list[Text] = Field([], description=requested_analyses.STUDY_HELP)
    rater: list[Text] = Field([], description=requested_analyses.RATER_HELP)
    format: Format = "json"


class HowToDescribe(HowToReport):
    format: Literal["text"] = "text"


@router.get("/reports", response=responses(list[Table]))
def list_tables(request: HttpRequest) -> list[Table]:
    return calculate(_describe_tables)


def _describe_tables() -> list[Table]:
    """Describe every table of the report.

    This runs in a separate report process, because reading `TABLES` loads NumPy.
    """
    return [
        Table.model_validate(vars(one) | {"name": name, "columns": one.header})
        for name, one in TABLES.items()
    ]


@router.get(
    "/reports/methods",
    response=responses(None) | calculating.RESPONSES,
    openapi_extra=files.response_schema(["text"]),
)
def get_methods(request: HttpRequest, how: Query[HowToDescribe]) -> HttpResponseBase:
    """Download the methods text: a few paragraphs for a paper, on what each study did."""
    return _respond(request, "methods", how)


@router.get(
    "/reports/{slug:table}",
    response=responses(None, 404) | calculating.RESPONSES,
    openapi_extra=files.response_schema(formats.FORMATS),
)
def get_table(request: HttpRequest, table: TableName, how: Query[HowToReport]) -> HttpResponseBase:
    """Download one table of the report.

    Each row states its gold, spacing, Attune's version and the checksum of its ratings.
    An undefined figure is null, with the reason in `note`.
    """
    if table not in TABLES:
        raise HttpError(404, f"There is no table {quoted(table)}. There are {listed(TABLES, 99)}.")
    return _respond(request, table, how)


def _respond(request: HttpRequest, name: str, how: HowToReport) -> HttpResponseBase:
    revisions = tuple(
        (study.uid, study.report_revision, *study.published_alike.values_list("revision"))
        for study in rights_in(request).studies.combined(how.study)
    )
    return calculating.respond(request, partial(_file, name, how), revisions)


def _file(name: str, how: HowToReport) -> HttpResponseBase:
    """Write a table or the methods text. This runs in a separate report process."""
    from frameworks.reports.output.methods import methods_text

    notes: list[str] = []
    analyses = requested_analyses.analyses(name, how.model_dump(), notes.append)
    if name == "methods":
        chunks = [methods_text(analyses).encode()]
    else:
        # Render the whole table before sending any of it. A later study may still raise a Refusal,
        # which could not be reported once the response had begun.
        chunks = list(formats.render(TABLES[name], analyses, how.format))
    return files.send(iter(chunks), name, how.format, notes)
