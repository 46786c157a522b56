"""The routes that import conversations, ratings and packages. A body is read like any file."""

from datetime import datetime
from functools import partial
from typing import TYPE_CHECKING, Annotated, Any

from django.conf import settings
from django.http import HttpRequest
from ninja import Query, Router
from ninja.errors import HttpError
from pydantic import BaseModel, Field, create_model

from frameworks.api import listings
from frameworks.api.access import caller, study_in
from frameworks.api.errors import as_parameters, refusing_with, responses
from frameworks.api.parameters import Parameters, Text, one_of
from frameworks.exchange.imports.contexts import as_contexts_if_meant
from frameworks.exchange.imports.conversations.plan import ConversationsPlan
from frameworks.exchange.imports.plan import Plan
from frameworks.exchange.imports.ratings.plan import RatingsPlan
from frameworks.exchange.imports.undo import undo
from frameworks.exchange.options import PARAMETERS, UNSET, Options, options_from, options_of
from frameworks.exchange.problems import Problem
from frameworks.exchange.reading.file import File
from frameworks.models import ImportRun, Study

router = Router(tags=["Imports"])
# Registers a POST route on the `listings` router, which has the GET routes for the same URLs.
# Django sends each URL to one view, so both methods must be on the same router.
_post_rows = partial(listings.router.post, tags=["Imports"])

_BODY_NAME = "API request"  # shown in place of a file's name in the list of imports


class HowToRead(Parameters):
    dry_run: bool = Field(False, description="Check the body, and store nothing.")

    def options(self) -> Options:
        return options_from(self.model_dump())


def _how_to_read(what: str) -> Any:
    """Build the pydantic model for an import's query string.

    It has a parameter for each option of the matching command, such as `attune import_ratings`.
    """
    parameters: dict[str, Any] = {}
    for name, option in options_of(what).items():
        unset, description = UNSET[name], option.help or f"{option.label}."
        kind: Any = {bool: bool, str: Text, int: int}.get(type(unset), int | None)
        if option.choices:
            kind, unset = one_of(*filter(None, option.choices)) | None, None
        elif isinstance(unset, dict | list):
            kind, unset = list[Annotated[Text, Field(pattern="=")]], []
            description = f"`{option.form}`. {description}"
        low, high = option.bounds
        parameters[PARAMETERS[name]] = kind, Field(unset, description=description, ge=low, le=high)
    return create_model(f"HowToRead{what.title()}", __base__=HowToRead, **parameters)


if TYPE_CHECKING:
    HowToReadConversations = HowToRead
    HowToReadRatings = HowToRead
else:
    HowToReadConversations, HowToReadRatings = map(_how_to_read, ("conversations", "ratings"))


class Outcome(BaseModel):
    number: int | None = Field(description="The import's number. Null if nothing was stored.")
    dry_run: bool
    summary: str
    new: int
    same: int
    different: int
    notes: list[str] = Field(description="How the body was read, and what was left out.")


class ImportedFile(BaseModel):
    name: str
    sha256: str


class Import(BaseModel):
    number: int
    summary: str
    files: list[ImportedFile]
    user: str | None = Field(description="Null if it was imported by a command.")
    created_at: datetime
    undone_at: datetime | None


def _body_schema(example: dict[str, Any], **fields: Any) -> dict[str, Any]:
    """Describe an import's typical request body for the OpenAPI schema.

    This is only documentation. The importer accepts other layouts too, and validates the body.
    """
    record = {"type": "object", "properties": {"conversation_id": {"type": "string"}, **fields}}
    content = {
        "application/json": {"schema": {"type": "array", "items": record}, "example": [example]},
        "text/csv": {"schema": {"type": "string"}},
        "application/octet-stream": {"schema": {"type": "string", "format": "binary"}},
    }
    return {"requestBody": {"required": True, "content": content}}


_RESPONSES = responses(Outcome, 403, 404, 409, 413, 415)
_CONVERSATIONS = _body_schema(
    {
        "conversation_id": "007",
        "turns": [
            {"role": "seeker", "text": "I lost my job."},
            {"role": "supporter", "text": "What happened?"},
        ],
        "metadata": {"topic": "work"},
    },
    turns={"type": "array", "items": {"$ref": "#/components/schemas/Turn"}},
    metadata={"type": "object", "additionalProperties": {"type": "string"}},
)
_RATINGS = _body_schema(
    {"conversation_id": "007", "rater": "r1", "dimension": "advice_giving", "value": 2},
    versus={"type": "string", "description": "In a study of pairs, the other conversation."},
    left={"type": "string", "description": "The id of the one that the rater had on the left."},
    turn={"type": ["integer", "null"]},
    rater={"type": "string"},
    kind={"type": "string"},
    dimension={"type": "string"},
    value={
        "type": ["number", "string", "array", "null"],
        "items": {"type": "string"},
        "description": "A number, an option, a list of options, or for a pair `better`, `tie` or "
        "`worse`. `N/A` is not applicable.",
    },
    comment={"type": "string"},
    quote={"type": "string"},
)


@_post_rows("/studies/{slug:slug}/conversations", response=_RESPONSES, openapi_extra=_CONVERSATIONS)
def import_conversations(
    request: HttpRequest, slug: str, how: Query[HowToReadConversations]
) -> Outcome:
    """Store every row of the body, or none.

    The body is a list of records, or any file that Attune imports. Sending the same body again
    changes nothing.
    """
    plan = ConversationsPlan(_open_study(request), [_body_as_file(request)], how.options())
    return _run_import(request, as_contexts_if_meant(plan), how.dry_run)


@_post_rows("/studies/{slug:slug}/ratings", response=_RESPONSES, openapi_extra=_RATINGS)
def import_ratings(request: HttpRequest, slug: str, how: Query[HowToReadRatings]) -> Outcome:
    """Store every row of the body, or none.

    The body is a list of records, or any file that Attune imports. Sending the same body again
    changes nothing.
    """
    plan = RatingsPlan(_open_study(request), [_body_as_file(request)], how.options())
    # If nothing names the rater, the importer uses the file's name. A request body has only a
    # placeholder name, so report a problem instead.
    if not plan.options.rater and any(rater.name.startswith(_BODY_NAME) for rater in plan.raters):
        message = "nothing names the rater. Give each row a `rater`, or give the parameter."
        plan.problems.add(Problem(message, asks=("rater", "")))
    return _run_import(request, plan, how.dry_run)


class HowToLoad(Parameters):
    study: Text = Field("", description="The new study's slug. By default the package's own.")
    dry_run: bool = Field(False, description="Check the body, and store nothing.")


class Loaded(BaseModel):
    study: str
    dry_run: bool
    summary: str
    notes: list[str]


_ZIP = {"application/zip": {"schema": {"type": "string", "format": "binary"}}}


@router.post(
    "/packages",
    response=responses(Loaded, 403, 409, 413, 415),
    openapi_extra={"requestBody": {"required": True, "content": _ZIP}},
)
def load_study(request: HttpRequest, how: Query[HowToLoad]) -> Loaded:
    """Make a study from the replication package in the body, as `attune load_study` does."""
    from frameworks.exchange.package.loading import StudyPlan

    plan = StudyPlan(_body_as_file(request))
    with refusing_with(409):
        *_, slug = plan.slugs(how.study)
    if not how.dry_run:
        plan.apply(how.study, caller(request))
    return Loaded(study=slug, dry_run=how.dry_run, summary=plan.summary, notes=plan.notes)


@router.get("/studies/{slug:slug}/imports", response=responses(list[Import], 404))
def list_imports(request: HttpRequest, slug: str) -> list[Import]:
    """List the imports, newest first, whether made through the API, a browser or a command."""
    return list(
        map(_describe_import, study_in(request).imports.select_related("user").defer("before"))
    )


@router.post(
    "/studies/{slug:slug}/imports/{int:number}/undo", response=responses(Import, 403, 404, 409)
)
def undo_import(request: HttpRequest, slug: str, number: int) -> Import:
    """Remove what an import added, and restore what it replaced. Later changes may prevent this."""
    if (run := study_in(request).imports.filter(pk=number).first()) is None:
        raise HttpError(404, f"The study {slug} has no such import.")
    with refusing_with(409):
        undo(run, caller(request))
    run.refresh_from_db()
    return _describe_import(run)


def _open_study(request: HttpRequest) -> Study:
    study = study_in(request)
    with refusing_with(409):
        study.require_open()
    return study


def _body_as_file(request: HttpRequest) -> File:
    """Read the request's body as a file to import.

    This avoids `request.body`, to which Django applies the smaller size limit meant for forms.
    """
    if (request.content_type or "").startswith("multipart/"):
        raise HttpError(415, "Send the file itself as the body, not as a field of a form.")
    most = settings.ATTUNE_MAX_FILE_MB
    if len(content := request.read(most * 10**6 + 1)) > most * 10**6:
        raise HttpError(413, f"The body is over {most} MB. Split it, or raise ATTUNE_MAX_FILE_MB.")
    return File(_BODY_NAME, content)


def _run_import(request: HttpRequest, plan: Plan, dry_run: bool) -> Outcome:
    plan.check()
    run = None if dry_run else plan.apply(caller(request))
    return Outcome(
        number=run.pk if run else None,
        dry_run=dry_run,
        summary=plan.summary,
        new=plan.new,
        same=plan.same,
        different=plan.different,
        notes=[as_parameters(note.removeprefix(f"{_BODY_NAME}: ")) for note in plan.remarks],
    )


def _describe_import(run: ImportRun) -> Import:
    return Import(
        number=run.pk,
        summary=run.summary,
        files=[ImportedFile(name=name, sha256=checksum) for name, checksum in run.files],
        user=run.user.username if run.user else None,
        created_at=run.created_at,
        undone_at=run.undone_at,
    )
