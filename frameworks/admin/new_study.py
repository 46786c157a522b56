from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from frameworks.admin.studies import new as begin  # noqa: F401


def step(request: HttpRequest, **arguments: Any) -> HttpResponse:
    return redirect("home")
