"""The Participants page of a study with chats.

It lists who has chatted, and the replies that were reported, were filtered or failed.
"""

from django.core.paginator import Paginator
from django.db.models import Count, Q
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils import timezone

from frameworks.admin.forms import id_from
from frameworks.models import ChatReply, Kind, Study


def index(request: HttpRequest, study: Study) -> HttpResponse:
    if not study.has_chats:
        raise Http404
    if "rater" in request.GET:
        return _chats_of(request, study)
    replies = ChatReply.objects.filter(to__chat__rater__study=study)
    if request.method == "POST":
        pk, _, shown_length = request.POST.get("handled", "").partition(" ")
        for reply in replies.filter(pk=id_from(pk)):
            # Mark the participant's complaint about this reply as handled, unless they have added
            # text to it since the page was shown.
            if shown_length == str(len(reply.report)):
                replies.filter(pk=reply.pk).update(handled_at=timezone.now())
        return redirect(request.get_full_path())
    participants = (
        study.raters.filter(kind=Kind.SELF)
        .select_related("allocation__assistant")
        .annotate(
            started=Count("chats"),
            open=Count(
                "chats",
                Q(chats__conversation=None, chats__finished_at=None, chats__withdrawn_at=None),
            ),
            withdrawn=Count("chats", Q(chats__withdrawn_at__isnull=False)),
        )
    )
    flagged = (replies.reported() | replies.filtered()).select_related(
        "to__chat__rater", "to__chat__assistant"
    )
    failed = replies.filter(state=ChatReply.State.FAILED)
    context = {
        "study": study,
        "page": Paginator(participants.order_by("pk"), 50).get_page(request.GET.get("page")),
        "flagged": flagged.filter(handled_at=None),
        "handled": flagged.exclude(handled_at=None),
        "failures": failed.select_related("to__chat__assistant").reverse()[:10],
        "arms": [
            (
                one,
                replies.filter(to__chat__assistant=one).count(),
                failed.filter(to__chat__assistant=one).count(),
            )
            for one in study.assistants.all()
        ],
    }
    return render(request, "admin/raters/participants.html", context)


def _chats_of(request: HttpRequest, study: Study) -> HttpResponse:
    """Show one participant's chats, with each of the assistant's attempts to reply."""
    rater = get_object_or_404(study.raters, pk=id_from(request.GET["rater"]), kind=Kind.SELF)
    replies = list(ChatReply.objects.by(rater))
    chats = [
        (chat, [reply for reply in replies if reply.to.chat_id == chat.pk])
        for chat in rater.chats.select_related("assistant")
    ]
    context = {"study": study, "rater": rater, "chats": chats}
    return render(request, "admin/raters/participant_chats.html", context)
