"""Who is rating, and which page they belong on next."""

import hashlib

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.utils.crypto import salted_hmac

from frameworks.models import Participant, Rater, Study
from frameworks.rating.queue import may_rate, next_submission


def rater_of(request: HttpRequest, slug: str) -> Rater:
    raters = Rater.objects.select_related("study__framework", "user")
    return get_object_or_404(raters, study__slug=slug, user=request.user.pk)


def needs_consent(rater: Rater) -> bool:
    text = rater.study.consent
    return bool(text.strip()) and not rater.consents.filter(text=text).exists()


def consent_mark(study: Study) -> str:
    """Sent with the form, so that nobody agrees to a text that changed while they read."""
    return hashlib.sha256(study.consent.encode()).hexdigest()[:16]


def onward(rater: Rater) -> HttpResponse:
    slug = rater.study.slug
    participant = Participant.objects.filter(rater=rater).first()
    if rater.study.is_open and may_rate(rater) and not (participant and participant.has_finished):
        if needs_consent(rater):
            return redirect("consent", slug)
        if rater.started_at is None:
            return redirect("guidelines", slug)
        if submission := next_submission(rater):
            return redirect("rate", slug, submission.number)
    return redirect("finish" if participant else "progress", slug)


def is_participant(rater: Rater) -> bool:
    return Participant.objects.filter(rater=rater).exists()


def owner_mark(rater: Rater) -> str:
    """Names a rater's unsent answers in the browser's storage."""
    return salted_hmac("owner", f"{rater.study.uid}:{rater.pk}").hexdigest()[:16]
