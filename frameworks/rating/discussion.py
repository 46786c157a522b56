"""The pages on which a member of the panel discusses conversations with the others."""

from django.contrib.auth.decorators import login_required
from django.db.models import Count
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.cache import never_cache

from frameworks.models import WHOLE, Rating
from frameworks.rating import navigation
from frameworks.rating.questions import questions_on
from frameworks.refusal import Refusal
from frameworks.studies import discussion


@login_required
@never_cache
def index(request: HttpRequest, slug: str) -> HttpResponse:
    """List the conversations that are open for this panel member to discuss."""
    rater = navigation.rater_of(request, slug)
    own = discussion.open_to(rater).select_related("conversation__first", "conversation__second")
    listed = own.annotate(notes=Count("conversation__notes")).order_by(
        "-conversation__discussed_at"
    )
    return render(request, "rating/discussions.html", {"study": rater.study, "submissions": listed})


@login_required
@never_cache
def detail(request: HttpRequest, slug: str, pk: int) -> HttpResponse:
    """Show one conversation with each panel member's answers and notes. A POST adds a note."""
    rater = navigation.rater_of(request, slug)
    conversation = get_object_or_404(discussion.open_to(rater), pk=pk).conversation
    context: dict[str, object] = {"study": rater.study, "typed": request.POST.get("note", "")}
    if request.method == "POST":
        try:
            discussion.add_note(conversation, rater, request.POST.get("note", ""))
        except Refusal as refusal:
            context["error"] = refusal
        else:
            return redirect(request.path)

    members = rater.study.raters.counted().filter(gold_sets__in=rater.gold_sets.all())
    ratings = Rating.objects.blind().filter(
        submission__conversation=conversation, submission__rater__in=members
    )
    given = {(r.submission_id, r.dimension_id, r.turn): r for r in ratings}
    submissions = conversation.submissions.filter(pk__in={key[0] for key in given})
    panel = list(submissions.select_related("rater").order_by("rater"))
    # Notes speak of A and B, so every member sees a pair in the same order here.
    is_swapped = conversation.is_swapped_for_all
    questions = questions_on(conversation, [one.seen(is_swapped) for one in rater.study.dimensions])
    rows = [(q, [given.get((s.pk, q.dimension.pk, q.turn)) for s in panel]) for q in questions]
    context |= {
        "turns": conversation.turns,
        "pair": conversation.is_pair and conversation.side_by_side(is_swapped),
        "by_turn": any(question.turn != WHOLE for question in questions),
        "panel": panel,
        "rows": [(q, own) for q, own in rows if any(own) or not q.dimension.only_if],
        "notes": conversation.notes.select_related("rater", "user"),
    }
    return render(request, "rating/discussion.html", context)
