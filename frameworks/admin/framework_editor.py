from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect


def edit(request: HttpRequest, **arguments: Any) -> HttpResponse:
    return redirect("home")


def copy(request: HttpRequest, **arguments: Any) -> HttpResponse:
    return redirect("home")
