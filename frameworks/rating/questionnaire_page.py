"""The page on which a rater answers the questionnaire that is due."""

import json

from django.contrib import messages
from django.contrib.auth.decorators import login_required
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.cache import never_cache

from frameworks.accounts.hashing import hashed
from frameworks.rating import navigation
from frameworks.refusal import Refusal
from frameworks.studies.questionnaires.content import Content
from frameworks.studies.questionnaires.responses import AnswerForm, Due, respond


@login_required
@never_cache
def questions(request: HttpRequest, slug: str) -> HttpResponse:
    """Show the questionnaire that is due, or store its answers and go on."""
    rater = navigation.rater_of(request, slug)
    due, is_sent = navigation.next_step(rater), request.method == "POST"
    # `subject` identifies the rater, questionnaire and chat. The form sends it back, so that a form
    # in an old tab cannot be stored as the answer to a later questionnaire.
    subject = ""
    if isinstance(due, Due):
        subject = hashed(f"{rater.pk}:{due.questionnaire.pk}:{due.chat and due.chat.pk}")
    if not isinstance(due, Due) or (is_sent and request.POST.get("subject") != subject):
        if is_sent:
            messages.info(
                request, _("Those answers were not stored, as that step is not open now.")
            )
        return redirect(navigation.address(rater, due))

    wording = hashed(json.dumps(due.questionnaire.document, sort_keys=True))
    form = AnswerForm(Content(due.questionnaire.document), request.POST if is_sent else None)
    if is_sent and request.POST.get("wording") != wording:
        form.add_error(None, _("The questions have just changed. Please check your answers."))
    if form.is_valid():
        try:
            respond(due.questionnaire, rater, due.chat, form.answers)
        except Refusal:  # The study has just been closed. The next page tells the rater so.
            return redirect("resume", slug)
        return navigation.redirect_to_next(rater)
    context = {
        "study": rater.study,
        "chats": rater.is_chat_participant,
        "chat": due.chat,
        "form": form,
        "subject": subject,
        "wording": wording,
    }
    return render(request, "rating/questionnaire.html", context, status=422 if is_sent else 200)
