"""Finding the signed-in rater, and the page that they should see next."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.urls import reverse
from django.utils.crypto import salted_hmac

from frameworks.models import Chat, Rater, Submission, When
from frameworks.rating import queries
from frameworks.rating.chats import participants
from frameworks.rating.consent import needs_consent
from frameworks.rating.next_conversation import may_rate, next_submission
from frameworks.studies.questionnaires.responses import Due, unanswered

Step = Submission | Chat | Due | str


def rater_of(request: HttpRequest, slug: str) -> Rater:
    raters = Rater.objects.select_related("study__framework", "user")
    return get_object_or_404(raters, study__slug=slug, user=request.user.pk)


def has_unread_changes(rater: Rater) -> bool:
    """Whether the codebook has changed since the rater last read the guidelines."""
    return rater.started_at is not None and rater.codebook_read < rater.study.codebook_number


def redirect_to_next(rater: Rater) -> HttpResponse:
    return redirect(address(rater, next_step(rater)))


def next_step(rater: Rater) -> Step:
    """Return what the rater should do next.

    That is a submission to rate, a chat, a questionnaire, or the URL name of another page.

    This assigns a conversation if the rater is ready for one and has none open.
    """
    crowd_worker = queries.is_from_crowd_link(rater) and rater.participant
    if rater.study.is_open and may_rate(rater) and not (crowd_worker and crowd_worker.has_finished):
        if needs_consent(rater):
            return "consent"
        if _has_intake(rater) and (due := unanswered(rater, When.INTAKE)):
            return due
        if rater.started_at is None:
            return "guidelines"
        if has_unread_changes(rater):
            return "changes"
        if rater.is_chat_participant:
            step = participants.next_step(rater)
            return step or (
                "finish" if crowd_worker and participants.has_finished(rater) else "chats"
            )
        if submission := next_submission(rater):
            return submission
    return "finish" if crowd_worker else "progress"


def _has_intake(rater: Rater) -> bool:
    """Whether the rater must answer the study's intake questionnaire.

    In a study with chats the intake describes the participants, so observers are not asked.
    """
    return rater.study.has_intake and (rater.is_chat_participant or not rater.study.has_chats)


def address(rater: Rater, step: Step) -> str:
    """Return the address of the page for a step that `next_step` has returned."""
    if isinstance(step, Submission | Chat):
        route = "rate" if isinstance(step, Submission) else "chat"
        return reverse(route, args=[rater.study.slug, step.number])
    return reverse(step if isinstance(step, str) else "questions", args=[rater.study.slug])


def owner_mark(rater: Rater) -> str:
    """Return an opaque key for this rater, under which their browser stores unsent answers."""
    return salted_hmac("owner", f"{rater.study.uid}:{rater.pk}").hexdigest()[:16]
