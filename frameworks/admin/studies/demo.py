"""The page that removes the demo's studies."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from frameworks.management import demo
from frameworks.wording import counted


def remove(request: HttpRequest) -> HttpResponse:
    """Delete the demo, but ask first if people have rated in it."""
    rated = demo.demo_submission_count()
    if request.method != "POST" or (rated and "confirmed" not in request.POST):
        return render(
            request,
            "admin/studies/remove_demo.html",
            {"work": rated and counted(rated, "conversation")},
        )
    demo.remove_demo()
    messages.success(request, "The demo is removed.")
    return redirect("admin:index")
