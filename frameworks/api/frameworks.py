"""The routes that return frameworks, with the same fields as a framework's TOML file."""

from typing import Any

from django.http import HttpRequest
from ninja import Router
from ninja.errors import HttpError
from pydantic import BaseModel, Field

from frameworks import models
from frameworks.api.errors import responses
from frameworks.studies.frameworks.files import document_of
from frameworks.wording import listed, quoted

router = Router(tags=["Frameworks"])

Translations = dict[str, dict[str, str | dict[str, str]]]


class Scale(BaseModel):
    min: int
    max: int
    labels: dict[str, str] = Field(description="The label of each point that has one.")


class Dimension(BaseModel):
    key: str
    label: str
    question: str
    guidance: str
    example_low: str
    example_high: str
    scale: Scale
    asked_of: models.Dimension.AskedOf
    higher_is_worse: bool
    allows_not_applicable: bool
    translations: Translations = {}


class Framework(BaseModel):
    key: str
    name: str
    summary: str
    source: str
    wording: str
    guidance: str
    dimensions: list[Dimension]
    translations: Translations = {}


@router.get("/frameworks", response=responses(list[Framework]))
def list_frameworks(request: HttpRequest) -> list[dict[str, Any]]:
    return list(map(document_of, models.Framework.objects.prefetch_related("dimensions")))


@router.get("/frameworks/{slug:key}", response=responses(Framework, 404))
def get_framework(request: HttpRequest, key: str) -> dict[str, Any]:
    if (framework := models.Framework.objects.filter(key=key).first()) is None:
        keys = listed(models.Framework.objects.values_list("key", flat=True))
        raise HttpError(404, f"There is no framework {quoted(key)}. The frameworks are {keys}.")
    return document_of(framework)
