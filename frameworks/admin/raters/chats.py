"""The pages of a study with chats: its limits, its participants, and loading SENSE-7's data."""

from django import forms
from django.contrib import messages
from django.core.paginator import Paginator
from django.db.models import Count, Q
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.template.defaultfilters import truncatechars
from django.utils import timezone

from frameworks.admin.forms import Form, ModelForm, short_number, text_area
from frameworks.exchange.datasets.sense7 import load_sense7
from frameworks.exchange.reading.file import File
from frameworks.models import ChatReply, ChatSettings, Kind, Study
from frameworks.studies import chat_settings


class LimitsForm(ModelForm):
    help_resources = text_area(
        4,
        "Whom participants can turn to, such as a helpline. It is always in view, and takes "
        "Markdown.",
    )
    least_chats = short_number("Fewest chats", "After these, a participant can finish.", 1, 1000)
    most_chats = short_number("Most chats", "Withdrawn chats count too.", 1, 1000)
    most_messages = short_number("Most messages in a chat", "They rate the reply to each.", 1, 200)
    most_characters = short_number("Most characters in a message", "", 10, 20_000)
    messages_a_minute = short_number("Most messages a minute", "For each participant.", 1, 1000)
    most_tokens = short_number(
        "Most tokens in the study",
        "In and out, over all chats. Then no more replies are asked for. Empty for no limit.",
        1,
        10**15,
        required=False,
    )

    class Meta:
        model = ChatSettings
        fields = [
            *("help_resources", "least_chats", "most_chats", "most_messages"),
            *("most_characters", "messages_a_minute", "most_tokens"),
        ]


class WorkbookForm(Form):
    file = forms.FileField(label="The workbook", widget=forms.FileInput({"accept": ".xlsx"}))
    slug = forms.CharField(label="Short name of the new study", max_length=80)


def limits(request: HttpRequest, study: Study) -> HttpResponse:
    _require_chats(study)
    form = LimitsForm(request, study.chat_settings)
    if form.is_valid():
        with form.showing_refusal():
            chat_settings.update_settings(study, **form.cleaned_data)
            messages.success(request, "The settings are saved.")
            return redirect(request.path)
    return render(request, "admin/chat_settings.html", {"study": study, "form": form})


def participants(request: HttpRequest, study: Study) -> HttpResponse:
    _require_chats(study)
    if "rater" in request.GET:
        return _chats_of(request, study)
    replies = ChatReply.objects.filter(to__chat__rater__study=study)
    if request.method == "POST":
        pk, _, seen = request.POST.get("handled", "").partition(" ")
        for reply in replies.filter(pk=_as_pk(pk)):
            if seen == str(len(reply.report)):  # The participant may have added to it since.
                replies.filter(pk=reply.pk).update(handled_at=timezone.now())
        return redirect(request.get_full_path())
    listed = (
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
        "page": Paginator(listed.order_by("pk"), 50).get_page(request.GET.get("page")),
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
    return render(request, "admin/chat_participants.html", context)


def _chats_of(request: HttpRequest, study: Study) -> HttpResponse:
    """Show all that one participant wrote, with every try at a reply."""
    rater = get_object_or_404(study.raters, pk=_as_pk(request.GET["rater"]), kind=Kind.SELF)
    replies = list(ChatReply.objects.by(rater))
    chats = [
        (chat, [reply for reply in replies if reply.to.chat_id == chat.pk])
        for chat in rater.chats.select_related("assistant")
    ]
    context = {"study": study, "rater": rater, "chats": chats}
    return render(request, "admin/participant_chats.html", context)


def _as_pk(given: str) -> int:
    return int(given) if given.isdecimal() and len(given) < 18 else 0


def load_workbook(request: HttpRequest) -> HttpResponse:
    form = WorkbookForm(request, suggested={"slug": "sense7"})
    if form.is_valid():
        with form.showing_refusal():
            slug = form.cleaned_data["slug"]
            *notes, summary = load_sense7(File.uploaded(form.cleaned_data["file"]), slug)
            messages.success(request, summary)
            if notes:
                told = truncatechars("\n".join(notes), 1200)  # It travels in a cookie.
                messages.info(
                    request, f"{told}\nThe study’s description, under Settings, keeps this."
                )
            return redirect("admin:results", slug)
    return render(request, "admin/load_sense7.html", {"form": form})


def _require_chats(study: Study) -> None:
    if not study.has_chats:
        raise Http404
