"""The page that shows a slow report's progress."""

from django.contrib import messages
from django.shortcuts import render

from frameworks.hosting.report_processes.calls import Unfinished
from frameworks.hosting.report_processes.process import Progress


def test_it_leaves_a_message_for_the_page_that_follows(manager):
    request = manager.get("/admin/").wsgi_request
    messages.success(request, "The pool is saved.")
    context = {"calculation": Unfinished("/admin/?ticket=1", Progress(), ahead=0, is_done=False)}

    waiting = render(request, "admin/reports/calculating.html", context).text

    assert "Calculating" in waiting
    assert "The pool is saved." not in waiting
    assert "The pool is saved." in render(request, "refused.html").text
