from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect


def enter(request: HttpRequest, **arguments: Any) -> HttpResponse:
    return redirect("home")


def finish(request: HttpRequest, **arguments: Any) -> HttpResponse:
    return redirect("home")
