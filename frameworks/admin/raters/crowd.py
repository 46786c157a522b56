"""The pages for a study's crowd link, through which workers join from a site such as Prolific.

They edit the link's settings, list its participants, and compare them with Prolific's records.
"""

from collections.abc import Iterator
from typing import Any, cast

from django import forms
from django.contrib import messages
from django.contrib.auth.models import User
from django.core.paginator import Paginator
from django.core.validators import URLValidator
from django.db import transaction
from django.db.models import Count, Q, QuerySet
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import redirect, render

from frameworks.admin.forms import Form, ModelForm
from frameworks.admin.team.invitation_links import show_once, shown_once
from frameworks.exchange.reading.file import File
from frameworks.models import CrowdLink, Participant, Status, Study
from frameworks.models.database import locks
from frameworks.rating.crowd import joining, links, prolific_list
from frameworks.refusal import Refusal
from frameworks.studies import rater_status
from frameworks.studies.setup import update_study
from frameworks.web import spreadsheets
from frameworks.web.downloads import download
from frameworks.wording import counted


def _url_field(label: str, help_text: str) -> forms.CharField:
    is_web_address = URLValidator(
        ["http", "https"], message="Enter a whole address that starts with https:// or http://."
    )
    return forms.CharField(
        label=label,
        max_length=500,
        required=False,
        validators=[is_web_address],
        widget=forms.URLInput,
        help_text=help_text,
    )


class LinkForm(ModelForm):
    field_order = ["cap", "reservation_minutes"]

    cap = forms.IntegerField(
        label="Most participants",
        min_value=1,
        max_value=1_000_000,
        help_text="Those who are excluded, withdraw or fail the qualification free their place.",
    )
    reservation_minutes = forms.IntegerField(
        label="Minutes until an idle participant’s place is freed",
        min_value=1,
        max_value=100_000,
        required=False,
        help_text="Counted from their last answer. Their open conversation is reserved just as "
        "long. Prolific replaces those who return or time out, and the replacement needs a place.",
    )
    joins_a_minute = forms.IntegerField(
        min_value=1,
        max_value=10_000,
        help_text="Anyone beyond this is asked to try again in a minute.",
    )
    completion_url = _url_field("Completion URL", "Prolific gives it with the code.")
    screened_out_url = _url_field(
        "Screened-out URL",
        "For those who fail the qualification. With neither, they get the completion code and URL.",
    )

    class Meta:
        model = CrowdLink
        fields = [
            *("cap", "joins_a_minute", "completion_code", "completion_url"),
            *("screened_out_code", "screened_out_url"),
        ]
        labels = {"screened_out_code": "Screened-out code"}
        help_texts = {"completion_code": "Shown to those who have finished."}


class ProlificListForm(Form):
    file = forms.FileField(
        label="Prolific’s list",
        help_text="The demographic data of the study’s submissions. Only its columns "
        "“Participant id” and “Status” are read, and the file is not kept.",
    )


def index(request: HttpRequest, study: Study) -> HttpResponse:
    link = CrowdLink.objects.filter(study=study).first()
    if link and (response := _handle_button(request, link)):
        return response
    reservation = {"reservation_minutes": study.reservation_minutes}
    form = LinkForm(request, link or CrowdLink(), initial=reservation)
    if form.is_valid():
        with form.showing_refusal(), transaction.atomic():
            minutes = form.cleaned_data.pop("reservation_minutes") or study.reservation_minutes
            update_study(study, reservation_minutes=minutes)
            links.save_link(study, **form.cleaned_data)
            messages.success(request, "The crowd link is saved.")
            return redirect(request.path)

    context: dict[str, Any] = {"study": study, "form": form, "link": link}
    if link:
        words = request.GET.get("q", "").replace("\0", "").strip()
        found = _participants(study).filter(
            Q(platform_id__icontains=words) | Q(rater__name__icontains=words)
        )
        context |= {
            "address": f"{links.address(link.token, request)}?{links.PLACEHOLDERS}",
            "why_no_newcomers": joining.why_no_newcomers(link),
            "idle": set(link.idle.values_list("pk", flat=True)),
            "words": words,
            "page": Paginator(found, 50).get_page(request.GET.get("page")),
            **shown_once(request),
        }
    return render(request, "admin/raters/crowd.html", context)


def _handle_button(request: HttpRequest, link: CrowdLink) -> HttpResponse | None:
    """Handle the buttons outside the settings form. Returns None if none was pressed."""
    if wanted := request.POST.get("takes_new"):
        links.save_link(link.study, takes_new=wanted == "yes")
    elif "replace" in request.POST:
        links.replace_token(link)
        messages.success(request, "The old link no longer works. Give your platform the new one.")
    elif name := request.POST.get("return_link"):
        participant = link.participants.filter(rater__name=name).first()
        if participant is None:
            raise Refusal("That participant is no longer in this study.")
        url = links.address(joining.give_return_token(participant), request)
        return show_once(request, return_link={"name": participant.platform_id, "url": url})
    else:
        return None
    return redirect(request.get_full_path())


def participants_file(request: HttpRequest, study: Study) -> HttpResponseBase:
    header = ("participant_id", "rater", "rated", "state", "joined_at", "finished_at")

    def rows() -> Iterator[tuple[Any, ...]]:
        for one in _participants(study):
            finished = one.finished_at.isoformat(timespec="seconds") if one.has_finished else None
            joined = one.joined_at.isoformat(timespec="seconds")
            yield one.platform_id, one.rater.name, one.rated, one.state, joined, finished

    return download(spreadsheets.WRITERS["csv"](header, rows()), f"{study.slug}-participants.csv")


def check_prolific_list(request: HttpRequest, study: Study) -> HttpResponse:
    """Compare a file of submissions from Prolific, a crowd platform, with the study's participants.

    The manager can then tick participants to exclude.
    """
    if "exclude" in request.POST:
        excluded = counted(_exclude_ticked(request, study), "participant")
        messages.success(request, f"Excluded {excluded}. You can reverse that under Raters.")
        return redirect("admin:crowd", study.slug)
    form, comparison = ProlificListForm(request), None
    if form.is_valid():
        with form.showing_refusal():
            file = File.uploaded(form.cleaned_data["file"])
            comparison = prolific_list.compare(file, list(_participants(study)))
    context = {"study": study, "form": form, "comparison": comparison}
    return render(request, "admin/raters/prolific_list.html", context)


@transaction.atomic
def _exclude_ticked(request: HttpRequest, study: Study) -> int:
    """Exclude the ticked participants, and return how many there are.

    A tick box's name holds the rater's id, and its value is their status on Prolific.
    """
    locks.lock_all_writes(study)
    ticked = [
        (rater, prolific_list.REASONS[status])
        for rater in study.raters.filter(participant__isnull=False, exclusion_reason="")
        if (status := request.POST.get(f"rater-{rater.pk}", "")) in prolific_list.REASONS
    ]
    for rater, reason in ticked:
        rater_status.exclude(rater, reason, cast(User, request.user))
    return len(ticked)


def _participants(study: Study) -> QuerySet[Any]:
    rated = Count("rater__submissions", filter=Q(rater__submissions__status=Status.SUBMITTED))
    own = Participant.objects.filter(link__study=study).annotate(rated=rated).order_by("pk")
    return own.select_related("rater").prefetch_related("rater__results")
