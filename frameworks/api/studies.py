"""The routes for studies, and for their raters and gold sets."""

from datetime import datetime
from typing import Any, Literal

from django.db import IntegrityError, transaction
from django.http import HttpRequest
from ninja import Router, Status
from ninja.errors import HttpError
from pydantic import BaseModel, Field

from frameworks import models
from frameworks.accounts import roles
from frameworks.api.access import caller, rights_in, study_in
from frameworks.api.errors import refusing_with, responses
from frameworks.api.frameworks import framework_named
from frameworks.api.parameters import Body, RaterKind, Text
from frameworks.models.database import locks
from frameworks.studies import gold_sets, raters, setup

router = Router(tags=["Studies"])


class Study(BaseModel):
    slug: str
    name: str
    description: str
    framework: str
    source: models.Study.Source
    state: models.Study.State
    conversations: int
    revision: int = Field(description="It rises with each change that a report could show.")
    created_at: datetime


class NewStudy(Body):
    slug: Text = Field(max_length=80, examples=["pilot_1"])
    framework: Text = Field(max_length=80, examples=["lend_an_ear"])
    name: Text = Field("", max_length=200, description="What raters see. By default, the slug.")
    description: Text = Field("", max_length=10_000)
    conversations_from: Text = Field(
        "", max_length=80, description="A study whose conversations to copy."
    )


class Rater(BaseModel):
    name: str
    kind: RaterKind
    pooled: bool = Field(description="The mean of several people.")
    counted: bool = Field(description="False if the rater is excluded or has not qualified.")


class GoldSet(Body):
    name: Text = Field("panel", max_length=100)
    members: list[Text] = Field(min_length=1, description="Raters' names.")
    rule: Literal["median", "mean"] = "median"
    min_members: int | None = Field(
        None,
        ge=1,
        le=10_000,
        description="How many members must have rated an item. By default, two.",
    )
    default: bool = Field(False, description="A study's first gold set is always made its default.")


@router.get("/studies", response=responses(list[Study]))
def list_studies(request: HttpRequest) -> list[Study]:
    return list(map(_describe_study, rights_in(request).studies))


@router.post("/studies", response=responses(Study, 403, 409, 413, status=201))
def create_study(request: HttpRequest, body: NewStudy) -> Status[Study]:
    taken = HttpError(409, f"There is already a study called {body.slug}.")
    if models.Study.objects.filter(slug__iexact=body.slug).exists():
        raise taken
    rights = rights_in(request)
    source = rights.studies.named(body.conversations_from) if body.conversations_from else None
    if source and not rights.may_manage(source):
        raise HttpError(403, f"Only a manager of {source.slug} can copy its conversations.")
    framework = framework_named(request, body.framework)
    try:
        with transaction.atomic():
            study = setup.create_study(
                body.slug,
                framework.key,
                conversations_from=source,
                name=body.name.strip(),
                description=body.description,
            )
            roles.give_to_maker(caller(request), study)
    except IntegrityError as error:
        raise taken from error
    return Status(201, _describe_study(study))


@router.get("/studies/{slug:slug}", response=responses(Study, 404))
def get_study(request: HttpRequest, slug: str) -> Study:
    return _describe_study(study_in(request))


@router.get("/studies/{slug:slug}/raters", response=responses(list[Rater], 404))
def list_raters(request: HttpRequest, slug: str) -> list[Rater]:
    """List the raters in the order that they joined the study."""
    return [
        Rater(name=one.name, kind=one.kind, pooled=one.pooled, counted=one.is_counted)
        for one in study_in(request).raters.all()
    ]


@router.get("/studies/{slug:slug}/gold-sets", response=responses(list[GoldSet], 404))
def list_gold_sets(request: HttpRequest, slug: str) -> list[dict[str, Any]]:
    """List the gold sets, the default first. For their values, export with `gold=true`."""
    return list(map(_describe_gold_set, study_in(request).gold_sets.prefetch_related("members")))


@router.post("/studies/{slug:slug}/gold-sets", response=responses(GoldSet, 403, 404, 409, 413))
def set_gold(request: HttpRequest, slug: str, body: GoldSet) -> dict[str, Any]:
    """Make the gold set of this name, or replace its members and rule."""
    study = study_in(request)
    with refusing_with(409):
        study.require_open()
    with transaction.atomic():
        locks.lock_study(study)
        stored = study.gold_sets.filter(name=body.name.strip()).first()
        gold = gold_sets.save_gold(
            stored or models.GoldSet(study=study),
            raters.named(study, body.members),
            name=body.name,
            rule=body.rule,
            min_members=body.min_members,
            make_default=body.default,
        )
    return _describe_gold_set(gold)


def _describe_study(study: models.Study) -> Study:
    derived = {"framework": study.framework.key, "conversations": study.conversations.count()}
    return Study.model_validate(vars(study) | derived)


def _describe_gold_set(gold: models.GoldSet) -> dict[str, Any]:
    return {
        "name": gold.name,
        "members": [member.name for member in gold.members.all()],
        "rule": gold.rule,
        "min_members": gold.min_members,
        "default": gold.is_default,
    }
