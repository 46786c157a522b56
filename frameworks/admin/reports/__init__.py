"""The report's pages and downloads."""

from collections.abc import Callable
from typing import Any

from django.utils.module_loading import import_string


def view(name: str) -> Callable[..., Any]:
    """Return the view `module.function`. It is imported on use, so that starting loads no NumPy."""
    return lambda request, **arguments: import_string(f"{__name__}.{name}")(request, **arguments)
