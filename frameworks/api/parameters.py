"""The types and checks for a request's path, query string and JSON body."""

from collections.abc import Callable
from functools import wraps
from typing import TYPE_CHECKING, Annotated, Any, Literal, get_origin

from django.http import HttpRequest
from ninja.errors import ValidationError
from pydantic import AfterValidator, BaseModel, ConfigDict, WithJsonSchema

from frameworks.models import Kind
from frameworks.storable import is_storable
from frameworks.wording import listed


def _storable(text: str) -> str:
    if not is_storable(text):
        raise ValueError("it holds a NUL or an unpaired surrogate, which cannot be stored")
    return text


Text = Annotated[str, AfterValidator(_storable)]


def one_of(*choices: str) -> Any:
    """Make a Literal type from choices known only at run time, such as the list of file formats.

    A new choice then appears in the OpenAPI schema automatically.
    """
    return Literal[choices]


def path_choice(*choices: str) -> Any:
    """Make a string type whose choices are listed in the OpenAPI schema but are not validated.

    The view checks the value itself, so that an unknown one gets 404 instead of 422.
    """
    return Annotated[str, WithJsonSchema({"type": "string", "enum": list(choices)})]


if TYPE_CHECKING:  # mypy cannot follow a type that is made at run time.
    RaterKind = str
else:
    RaterKind = one_of(*Kind.values)


class Parameters(BaseModel):
    """The base of a query string's model, by which `refuse_unknown_parameters` finds the model."""


class Body(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)


def refuse_unknown_parameters(view: Callable[..., Any]) -> Callable[..., Any]:
    """Wrap a view so that it refuses an unknown or wrongly repeated query parameter.

    Otherwise a mistyped `dry_run` would be ignored, and the data would be stored.
    """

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
