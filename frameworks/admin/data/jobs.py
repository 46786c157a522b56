"""The page that shows the progress of a long import or export."""

from typing import Any

from django.http import Http404, HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404, redirect, render
from django_htmx.http import HttpResponseClientRefresh

from frameworks.admin.access import rights_in
from frameworks.exchange import jobs
from frameworks.exchange.exports.activity import record_export
from frameworks.models import BaseJob, Job, Study
from frameworks.web.downloads import download


def progress_page(request: HttpRequest, job: Job, after_cancelling: HttpResponse) -> HttpResponse:
    if "cancel" in request.POST:
        job.delete()
        return after_cancelling
    if "again" in request.POST and job.state == Job.State.FAILED:
        jobs.start(job, job.step)
    if request.method == "POST":
        return redirect(request.path)
    if not request.headers.get("HX-Request"):
        return render(request, "admin/data/job.html", {"job": job})
    return polled(request, "admin/parts/job_progress.html", job, job=job)


def polled(
    request: HttpRequest, template: str, followed: BaseJob | None, **context: Any
) -> HttpResponse:
    """Answer a page's poll with a job's progress, or reload the page once the job has ended."""
    if followed and followed.is_busy:
        return render(request, template, context)
    return HttpResponseClientRefresh()


def long_export(request: HttpRequest, pk: int) -> HttpResponseBase:
    job = get_object_or_404(Job, pk=pk, step=Job.Step.EXPORT, user=request.user.pk)
    if not jobs.is_allowed(job, rights_in(request)):
        raise Http404
    if "download" in request.GET and job.state == Job.State.DONE:
        chosen = job.order["selection"]
        studies = Study.objects.filter(uid__in=chosen["studies"])
        record_export(studies, job.order["layout"], "from Export", chosen)
        return download(jobs.exported_pieces(job), job.order["name"])
    return progress_page(request, job, redirect("admin:export"))
