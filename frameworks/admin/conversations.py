"""A study's conversations, and everyone's ratings of one."""

from django.core.paginator import Paginator
from django.db.models import Count, Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render

from frameworks.models import RatingChange, Status, Study
from frameworks.reports.pages.choices import Choices
from frameworks.studies import gold_sets


def index(request: HttpRequest, study: Study) -> HttpResponse:
    conversations = study.conversations.order_by("position")
    if search := request.GET.get("q", "").replace("\0", "").strip():
        conversations = conversations.filter(Q(key__icontains=search) | Q(turns__icontains=search))
    page = Paginator(conversations, 50).get_page(request.GET.get("page"))
    counted = study.conversations.filter(
        pk__in=[conversation.pk for conversation in page]
    ).annotate(
        rated=Count("submissions", filter=Q(submissions__status=Status.SUBMITTED)),
        skipped=Count("submissions", filter=Q(submissions__status=Status.SKIPPED)),
        comments=Count("submissions", filter=Q(submissions__comment__gt="")),
    )
    context = {"study": study, "page": page, "rows": counted.order_by("position"), "search": search}
    return render(request, "admin/conversations.html", context)


def detail(request: HttpRequest, study: Study, pk: int) -> HttpResponse:
    from frameworks.reports.review import review

    conversation = get_object_or_404(study.conversations, pk=pk)
    changes = RatingChange.objects.filter(rating__submission__conversation=conversation)
    choices = Choices.of(request)
    context = {
        "study": study,
        "choices": choices,
        "review": review(conversation, gold_sets.chosen(study, choices.gold)),
        "changes": changes.select_related("rating__dimension", "rating__submission__rater", "user"),
    }
    return render(request, "admin/conversation.html", context)
