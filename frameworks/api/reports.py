"""The routes that return the report's tables, using the same code as `attune report`."""

from functools import partial
from typing import TYPE_CHECKING, Literal

from django.http import HttpRequest, HttpResponseBase
from ninja import Query, Router
from ninja.errors import HttpError
from pydantic import BaseModel, Field

from frameworks.api import calculating, files
from frameworks.api.errors import responses
from frameworks.api.parameters import Text, one_of, path_choice
from frameworks.hosting.report_processes.calls import calculate
from frameworks.models import Study
from frameworks.reports import requested_analyses
from frameworks.reports.output import formats
from frameworks.reports.tables import TABLES
from frameworks.wording import listed, quoted

router = Router(tags=["Reports"])

if TYPE_CHECKING:
    Format = str
    TableName = str
else:
    Format = one_of(*formats.FORMATS)
    TableName = path_choice(*TABLES)


class Table(BaseModel):
    name: str
    title: str
    reading: str = Field(description="How to read its figures.")
    columns: list[str]
    needs_gold: bool


class HowToReport(calculating.Calculated):
    study: list[Text] = Field([], description="Repeat it for several. By default all but the demo.")
    gold: Text = Field("", description="A gold set other than the default.")
    rater: list[Text] = Field([], description="Report on these raters only.")
    field: Text = Field(
        "", description="The metadata that `estimates`, `contrasts` and `differences` compare by."
    )
    unit: Text = Field("", description="The field whose values are independent, in every table.")
    outcome: Text = Field(
        "",
        description="A numeric field or answer that `estimates` and `contrasts` compare in place "
        "of the ratings; or `mean`, the mean over the dimensions.",
    )
    shared_contexts: bool = Field(
        False, description="Whether they keep only the contexts that all groups have."
    )
    sample: Text = Field(
        "", description="The sample whose gold they use. By default the one with the most gold."
    )
    among: Literal["panel", "all", ""] = Field(
        "", description="Whose ratings `disagreement` compares. By default all."
    )
    dimension: Text = Field(
        "", description="Use only this dimension in `estimates`, `contrasts` and `disagreement`."
    )
    order: Literal["highest", "lowest", ""] = Field(
        "", description="The order of `disagreement`. By default the highest first."
    )
    goal: Literal["verdict", "alpha", "contrast", ""] = Field("", description="For `plan`.")
    hourly_rate: float | None = Field(
        None, ge=0, le=1e9, description="What a rater's hour costs, for `plan`."
    )
    difference: float | None = Field(
        None, gt=0, le=1000, description="The difference between two groups to detect, for `plan`."
    )
    minutes: float | None = Field(
        None, gt=0, le=1000, description="How long a conversation takes to rate, for `plan`."
    )
    spacing: Literal["scale", "rank"] = "scale"
    epsilon: float | None = Field(
        None, ge=0, le=1, description="The alt-test's epsilon. By default 0.2, or 0.1 for a crowd."
    )
    format: Format = "json"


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
    revisions = tuple(
        (study.uid, study.report_revision, *study.published_alike.values_list("revision"))
        for study in Study.objects.combined(how.study)
    )
    return calculating.respond(request, partial(_table_file, table, how), revisions)


def _table_file(table: str, how: HowToReport) -> HttpResponseBase:
    notes: list[str] = []
    analyses = requested_analyses.analyses(table, how.model_dump(), notes.append)
    # Render the whole table before sending any of it. A later study may still raise a Refusal,
    # which could not be reported once the response had begun.
    chunks = list(formats.render(TABLES[table], analyses, how.format))
    return files.send(iter(chunks), table, how.format, notes)
