"""The routes that return frameworks, with the same fields as a framework's TOML file."""

from typing import Any, Literal

from django.http import HttpRequest
from ninja import Router
from pydantic import BaseModel, Field

from frameworks import models
from frameworks.accounts.rights import frameworks_of
from frameworks.api.access import caller
from frameworks.api.errors import refusing_with, responses
from frameworks.refusal import Refusal
from frameworks.studies.frameworks.files import document_of
from frameworks.wording import listed, quoted

router = Router(tags=["Frameworks"])

Translations = dict[str, dict[str, str | dict[str, str] | list[dict[str, str]]]]


class Scale(BaseModel):
    min: int
    max: int
    labels: dict[str, str] = Field(description="The label of each point that has one.")


class Option(BaseModel):
    key: str
    label: str
    guidance: str


class Dimension(BaseModel):
    key: str
    label: str
    question: str
    guidance: str
    asked_of: models.Dimension.AskedOf
    allows_not_applicable: bool
    translations: Translations = {}
    speaker: models.Dimension.Speaker = models.Dimension.Speaker.SUPPORTER
    only_if: dict[str, list[str]] = Field(
        {}, description="By an earlier dimension's key, the options after which this one is asked."
    )


class DimensionWithScale(Dimension):
    type: Literal["scale"] = "scale"
    example_low: str
    example_high: str
    scale: Scale
    higher_is_worse: bool


class DimensionWithOptions(Dimension):
    type: Literal["choice", "choices"]
    options: list[Option]


class Preference(Dimension):
    type: Literal["preference"]
    allows_ties: bool = True


class Framework(BaseModel):
    key: str
    name: str
    summary: str
    source: str
    wording: str
    guidance: str
    dimensions: list[DimensionWithScale | DimensionWithOptions | Preference]
    translations: Translations = {}


@router.get("/frameworks", response=responses(list[Framework]))
def list_frameworks(request: HttpRequest) -> list[dict[str, Any]]:
    return list(map(document_of, frameworks_of(caller(request)).prefetch_related("dimensions")))


@router.get("/frameworks/{slug:key}", response=responses(Framework, 404))
def get_framework(request: HttpRequest, key: str) -> dict[str, Any]:
    with refusing_with(404):
        return document_of(framework_named(request, key))


def framework_named(request: HttpRequest, key: str) -> models.Framework:
    """Return the framework with this key, from among those that the caller may see."""
    known = frameworks_of(caller(request))
    if (framework := known.filter(key=key).first()) is None:
        keys = listed(known.values_list("key", flat=True))
        raise Refusal(f"There is no framework {quoted(key)}. The frameworks are {keys}.")
    return framework
