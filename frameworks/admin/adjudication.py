from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect


def queue(request: HttpRequest, **arguments: Any) -> HttpResponse:
    return redirect("home")


def settle(request: HttpRequest, **arguments: Any) -> HttpResponse:
    return redirect("home")
