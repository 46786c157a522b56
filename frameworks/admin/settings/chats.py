"""The settings page of a study with chats: its help resources and its limits."""

from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from frameworks.admin.forms import ModelForm, short_number, text_area
from frameworks.models import ChatSettings, Study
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


def edit(request: HttpRequest, study: Study) -> HttpResponse:
    if not study.has_chats:
        raise Http404
    form = LimitsForm(request, study.chat_settings)
    if form.is_valid():
        with form.showing_refusal():
            chat_settings.update_settings(study, **form.cleaned_data)
            messages.success(request, "The settings are saved.")
            return redirect(request.path)
    return render(request, "admin/settings/chats.html", {"study": study, "form": form})
