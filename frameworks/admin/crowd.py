from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect


def index(request: HttpRequest, **arguments: Any) -> HttpResponse:
    return redirect("home")


def participants(request: HttpRequest, **arguments: Any) -> HttpResponse:
    return redirect("home")
