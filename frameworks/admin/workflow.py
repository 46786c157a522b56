from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect


def training(request: HttpRequest, **arguments: Any) -> HttpResponse:
    return redirect("home")


def sharing(request: HttpRequest, **arguments: Any) -> HttpResponse:
    return redirect("home")


def as_rater(request: HttpRequest, **arguments: Any) -> HttpResponse:
    return redirect("home")
