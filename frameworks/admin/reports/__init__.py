"""The report's pages and downloads."""

from collections.abc import Callable
from functools import partial
from typing import Any

from django.http import HttpRequest
from django.utils.module_loading import import_string


def view(name: str) -> Callable[..., Any]:
    """Return the view `module.function`. It is imported on use, so that starting loads no NumPy."""
    return partial(_import_and_call, name)


def _import_and_call(view_name: str, request: HttpRequest, /, **arguments: Any) -> Any:
    return import_string(f"{__name__}.{view_name}")(request, **arguments)
