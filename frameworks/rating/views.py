"""The pages around the rating page: a rater's studies, consent, guidelines, progress, leaving."""

from typing import Any

from django.contrib import messages
from django.contrib.auth.decorators import login_required
from django.core.paginator import Paginator
from django.db.models import Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils import timezone
from django.utils.translation import gettext as _
from django.views.decorators.cache import never_cache
from django.views.defaults import page_not_found

from frameworks.accounts.rights import rights_of
from frameworks.models import Participant, Phase, Rater, Status, Study
from frameworks.rating import (
    navigation,
    next_conversation,
    practice,
    qualification,
    queries,
    saving,
    training,
)
from frameworks.rating.consent import chat_hosts, consent_digest, needs_consent
from frameworks.rating.crowd import completion
from frameworks.rating.form_context import script_words
from frameworks.refusal import Refusal
from frameworks.studies import activity, discussion, withdrawal
from frameworks.studies.codebook import changes_between


@login_required
@never_cache
def home(request: HttpRequest) -> HttpResponse:
    """List the studies in which the signed-in user is a rater."""
    raters = Rater.objects.filter(user=request.user.pk).select_related("study__framework")
    if not raters and rights_of(request.user).is_on_team:
        return redirect("admin:index")
    work = [
        (
            r,
            next_conversation.progress_of(r),
            _situation(r),
            next_conversation.may_rate(r),
            discussion.open_to(r).count(),
        )
        for r in raters
    ]
    return render(request, "rating/home.html", {"work": work})


@login_required
@never_cache
def resume(request: HttpRequest, slug: str) -> HttpResponse:
    """Send the rater to their next step in a study."""
    return navigation.redirect_to_next(navigation.rater_of(request, slug))


@login_required
@never_cache
def consent(request: HttpRequest, slug: str) -> HttpResponse:
    """Ask for consent, or show a rater who has given it what they agreed to."""
    rater = navigation.rater_of(request, slug)
    study, is_needed = rater.study, needs_consent(rater) and next_conversation.may_rate(rater)
    hosts = chat_hosts(study) if rater.is_chat_participant else []
    mark = consent_digest(study.consent, hosts)[:16]
    if request.method == "POST" and is_needed:
        if request.POST.get("text") != mark:
            messages.warning(request, _("The text changed while you were reading. Here it is now."))
            return redirect(request.path)
        rater.consents.create(text=study.consent, hosts=hosts)
    given = rater.consents.last()
    if request.method == "POST" or not (is_needed or given):
        return navigation.redirect_to_next(rater)
    context = {
        "study": study,
        "is_needed": is_needed,
        "given": given,
        "mark": mark,
        "hosts": hosts,
        "chats": rater.is_chat_participant,
    }
    return render(request, "rating/consent.html", context)


@login_required
@never_cache
def guidelines(request: HttpRequest, slug: str) -> HttpResponse:
    """Show the guidelines, with what has changed since the rater's earlier round, if any."""
    rater = navigation.rater_of(request, slug)
    if request.method == "POST":
        if rater.started_at is None:
            rater.started_at, rater.codebook_read = timezone.now(), _version_shown(request, rater)
            rater.save(update_fields=["started_at", "codebook_read"])
        return _back_to_rating(request, rater)
    context: dict[str, Any] = {
        "has_started": rater.started_at is not None,
        "study": rater.study,
        "total": next_conversation.progress_of(rater).total,
        "practice": len(practice.remaining(rater)),
        "qualifies": qualification.is_required(rater),
        "chats": rater.is_chat_participant,
        "is_member": rater.gold_sets.exists(),
        "is_crowd": queries.is_from_crowd_link(rater),
    }
    if (earlier := rater.earlier) and earlier.started_at and not rater.started_at:
        read = earlier.study.codebooks.get(number=earlier.codebook_read)
        context["changes"] = changes_between(read, rater.study.codebook)
    return render(request, "rating/guidelines.html", context)


@login_required
@never_cache
def changes(request: HttpRequest, slug: str) -> HttpResponse:
    """Show what has changed in the codebook since the rater last read it."""
    rater = navigation.rater_of(request, slug)
    study = rater.study
    if not navigation.has_unread_changes(rater):
        return _back_to_rating(request, rater)
    found = changes_between(study.codebooks.get(number=rater.codebook_read), study.codebook)
    if found and request.method != "POST":
        context = {"study": study, "rater": rater, "changes": found}
        return render(request, "rating/changes.html", context)
    rater.codebook_read = max(rater.codebook_read, _version_shown(request, rater))
    rater.save(update_fields=["codebook_read"])
    # Cancel the rater's draft of any conversation that has become an example in the codebook,
    # because they have now read its correct answer.
    begun = rater.submissions.filter(status=Status.DRAFT, phase=Phase.MAIN)
    if begun.filter(conversation__is_example=True).update(status=Status.LAPSED):
        return navigation.redirect_to_next(rater)
    return _back_to_rating(request, rater)


def _version_shown(request: HttpRequest, rater: Rater) -> int:
    """Return the codebook version that the posted form showed, by default the current version."""
    sent, present = request.POST.get("codebook", ""), rater.study.codebook_number
    return min(max(int(sent[:9]), 1), present) if sent.isdecimal() else present


def _back_to_rating(request: HttpRequest, rater: Rater) -> HttpResponse:
    """Redirect to the conversation numbered in `?from=`, by default to the rater's next step."""
    if (number := request.GET.get("from", "")).isdecimal():
        return redirect("rate", rater.study.slug, int(number[:9]))
    return navigation.redirect_to_next(rater)


@login_required
@never_cache
def progress(request: HttpRequest, slug: str) -> HttpResponse:
    """List a rater's answers, with the completion code if they are a crowd worker who has one."""
    rater = navigation.rater_of(request, slug)
    if rater.is_chat_participant:
        return redirect("chats", slug)
    participant = Participant.objects.filter(rater=rater).first()
    ending = participant and completion.conclude(participant)
    served = rater.submissions.exclude(Q(number=None) | Q(status=Status.LAPSED, draft__isnull=True))
    served = (
        served.select_related("conversation__first", "conversation__second")
        if next_conversation.may_rate(rater)
        else served.none()
    )
    context = {
        "study": rater.study,
        "rater": rater,
        "ending": ending,
        "situation": _situation(rater),
        "has_answered": _has_answered(rater),
        "has_just_passed": training.has_just_passed(rater),
        "progress": next_conversation.progress_of(rater),
        "discussions": discussion.open_to(rater).count(),
        **unfinished_changes(rater),
        "page": Paginator(served.order_by("-number"), 100).get_page(request.GET.get("page")),
    }
    return render(request, "rating/progress.html", context)


def unfinished_changes(rater: Rater) -> dict[str, Any]:
    """Build the context of `rating/unfinished.html`, which lists unsubmitted changes."""
    if not next_conversation.may_rate(rater):  # This rater can no longer open any conversation.
        return {}
    corrected = rater.submissions.filter(status=Status.SUBMITTED, draft__isnull=False)
    return {
        "owner": navigation.owner_mark(rater),
        "words": script_words(rater.study),
        # In an open study, the page asks the rater to submit these edits. So leave out any that can
        # no longer be submitted.
        "unsubmitted": [
            one
            for one in corrected.exclude(number=None)
            if not (rater.study.is_open and saving.why_fixed(one))
        ],
    }


def _situation(rater: Rater) -> str:
    """Return one word for the rater's situation, by which templates choose their message."""
    if rater.withdrawn_at:
        return "withdrawn"
    if not next_conversation.may_rate(rater):
        return "excluded" if rater.excluded_at else rater.qualification
    if not rater.study.is_open:
        return "closed"
    if rater.study.is_paused:
        return "paused"
    if qualification.waits_for_gold(rater):
        return "empty"
    if next_conversation.has_work(rater):
        return "working"
    return "done" if rater.submissions.exists() else "empty"


@login_required
@never_cache
def withdraw(request: HttpRequest, slug: str) -> HttpResponse:
    """Let a rater leave the study, and choose whether their data may still be used."""
    rater = navigation.rater_of(request, slug)
    has_answered, ratings = _has_answered(rater), request.POST.get("ratings")
    if ratings in ("keep", "drop") or (request.method == "POST" and not has_answered):
        try:
            if ratings == "drop" and rater.is_chat_participant:
                withdrawal.leave_with_everything(rater)
                detail = "Withdrew, with all their chats and answers."
                activity.withdrawn(rater.study, activity.Action.ERASED, detail)
            else:
                was_counted = rater.is_counted
                withdrawal.withdraw(rater, keep_ratings=ratings != "drop")
                if was_counted and not rater.is_counted:
                    detail = "Withdrew, so that their ratings no longer count."
                    activity.withdrawn(rater.study, activity.Action.SETTING, detail)
        except Refusal as refusal:
            messages.error(request, str(refusal))
        else:
            return redirect("progress", slug)
    context = {"study": rater.study, "rater": rater, "has_answered": has_answered}
    return render(request, "rating/withdraw.html", context)


def _has_answered(rater: Rater) -> bool:
    """Whether the rater has given anything that the study could use: ratings, chats or answers."""
    given = rater.submissions.exclude(status__in=[Status.DRAFT, Status.LAPSED])
    return given.exists() or rater.chats.exists() or rater.responses.exists()


def not_found(request: HttpRequest, exception: Exception) -> HttpResponse:
    """Answer 404, or redirect if the URL has an old slug of one of the user's studies.

    The redirect preserves the method and POST data, so that a page opened before the study was
    renamed can still save.
    """
    route = request.resolver_match
    if route and route.route.startswith("rate/") and request.user.is_authenticated:
        slug, own = route.kwargs["slug"], Study.objects.filter(raters__user=request.user.pk)
        if not own.filter(slug=slug).exists():
            for present, former in own.values_list("slug", "former_slugs").reverse():
                if slug in former:
                    moved = request.get_full_path().replace(
                        f"/rate/{slug}/", f"/rate/{present}/", 1
                    )
                    return redirect(moved, preserve_request=True)
    return page_not_found(request, exception)
