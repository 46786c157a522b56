"""What a request may say in its address and in a JSON body."""

from collections.abc import Callable
from functools import wraps
from typing import TYPE_CHECKING, Annotated, Any, Literal, get_origin

from django.http import HttpRequest
from ninja.errors import ValidationError
from pydantic import AfterValidator, BaseModel, ConfigDict, WithJsonSchema

from frameworks.api.errors import refusing_with
from frameworks.exchange.reading.table import is_storable
from frameworks.models import Kind, Study
from frameworks.wording import listed


def _storable(text: str) -> str:
    if not is_storable(text):
        raise ValueError("it holds a NUL or half a character")
    return text


Text = Annotated[str, AfterValidator(_storable)]


def one_of(*choices: str) -> Any:
    """A type from a registry, so that the schema follows whatever is added there."""
    return Literal[choices]


def name_among(*choices: str) -> Any:
    """For part of an address: the schema lists the choices, and the view answers 404 to others."""
    return Annotated[str, WithJsonSchema({"type": "string", "enum": list(choices)})]


if TYPE_CHECKING:
    RaterKind = str
else:
    RaterKind = one_of(*Kind.values)


class Parameters(BaseModel):
    """The query string of an operation."""


class Body(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)


def strictly(view: Callable[..., Any]) -> Callable[..., Any]:
    """Refuse a parameter that would be passed over: a mistyped `dry_run` must not store."""

    @wraps(view)
    def checked(request: HttpRequest, **arguments: Any) -> Any:
        models = [type(value) for value in arguments.values() if isinstance(value, Parameters)]
        known = {name: field for model in models for name, field in model.model_fields.items()}
        for name, values in request.GET.lists():
            if name not in known:
                fault = f"There is no such parameter. This takes {listed(known, 30) or 'none'}."
            elif len(values) > 1 and get_origin(known[name].annotation) is not list:
                fault = "Give this only once."
            else:
                continue
            raise ValidationError([{"loc": ("query", name[:100]), "msg": fault}])
        return view(request, **arguments)

    return checked


def study_named(slug: str) -> Study:
    with refusing_with(404):
        return Study.objects.named(slug)
