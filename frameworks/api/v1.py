"""Version 1 of the API, with its schema and its reference page."""

from collections.abc import Callable
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_safe
from ninja import NinjaAPI
from ninja.openapi.docs import DocsBase
from ninja.operation import Operation

from frameworks import __version__
from frameworks.api import errors, exports, frameworks, imports, listings, pairs, reports, studies
from frameworks.api.access import Token, acting_as_caller
from frameworks.api.parameters import refuse_unknown_parameters
from frameworks.api.recorded import recording


class Reference(DocsBase):
    """The API's reference page. It replaces django-ninja's, which loads its scripts from a CDN."""

    def render_page(self, request: HttpRequest, api: NinjaAPI, **kwargs: Any) -> HttpResponse:
        return render(request, "api/reference.html", {"schema": self.get_openapi_url(api, kwargs)})


class Api(NinjaAPI):
    def get_openapi_operation_id(self, operation: Operation) -> str:
        """Use the bare view name as the operation's id. Generated clients name methods after it."""
        return operation.view_func.__name__


def _public(view: Callable[..., Any]) -> Callable[..., Any]:
    return csrf_exempt(require_safe(view))


api = Api(
    title="Attune API",
    version=__version__,
    description="Send a token in the header `Authorization: Bearer TOKEN`. "
    "It reads its user's studies, and writes to those that they manage.",
    urls_namespace="api",
    auth=Token(),
    docs=Reference(),
    docs_decorator=_public,
)
api.add_decorator(refuse_unknown_parameters)
api.add_decorator(recording)
api.add_decorator(acting_as_caller)
errors.add_handlers(api)
for module in (studies, frameworks, listings, pairs, imports, reports, exports):
    api.add_router("", module.router)
