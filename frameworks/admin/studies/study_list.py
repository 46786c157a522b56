"""The list of studies. Each has a card that shows its progress and what needs attention."""

from collections import Counter
from dataclasses import dataclass
from typing import Any, NamedTuple

from django.db.models import Count, Exists, OuterRef, Q, QuerySet, Subquery
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from frameworks.accounts.rights import Rights
from frameworks.admin.access import rights_in
from frameworks.models import (
    Assistant,
    ChatReply,
    Context,
    Conversation,
    CrowdLink,
    GoldSet,
    Invitation,
    Job,
    Judge,
    JudgeRun,
    Qualification,
    Rater,
    Status,
    Study,
    Submission,
)
from frameworks.wording import counted

# A batch's standings are calculated when it comes into view. Twelve fill rows of up to four cards.
_CARDS_A_BATCH = 12


class Task(NamedTuple):
    """Something that needs attention, and the route of the page that deals with it."""

    text: str
    route: str
    query: str = ""


@dataclass
class Card:
    study: Study
    conversations: int
    pairs: int
    rated_conversations: int
    raters: int
    active_raters: int  # raters who are counted and have rated
    yet_to_rate: int  # raters who were invited and have not rated
    undecided: int  # qualifications that wait for a manager's decision
    gold_sets: int
    crowd_links: int
    unfinished_imports: int
    stopped_judges: int
    assistants: int
    contexts: int
    reported_replies: int
    filtered_messages: int

    @property
    def items(self) -> int:
        return self.pairs if self.study.has_pairs else self.conversations

    @property
    def route(self) -> str:
        """The route that the card opens: the next set-up task, or a report if there are ratings."""
        if self.study.has_chats:
            if self.active_raters:
                return "admin:results"
            return "admin:raters" if self.assistants else "admin:assistants"
        if not self.conversations:
            return "admin:generate" if self.contexts else "admin:data"
        if not self.items:
            return "admin:pairs"
        if not self.active_raters:
            return "admin:raters"
        if self.study.slug == Study.RESULTS_DEMO or (
            self.active_raters == 1 and not self.gold_sets
        ):
            return "admin:results"
        return "admin:agreement"

    @property
    def tasks(self) -> list[Task]:
        to_read = {
            "Filtered messages": self.filtered_messages,
            "Reported replies": self.reported_replies,
        }
        tasks = [
            Task(f"{what}: {count:,}", "admin:chat_participants")
            for what, count in to_read.items()
            if count
        ]
        if not self.study.is_open:
            return tasks
        if self.study.has_chats:
            if not self.assistants:
                tasks.append(Task("No assistant yet", "admin:assistants"))
            if self.study.chat_settings.is_out_of_tokens:
                tasks.append(Task("The tokens are used up", "admin:chat_settings"))
        elif self.contexts and not self.conversations:
            tasks.append(Task("No replies yet", "admin:generate"))
        elif not self.conversations:
            tasks.append(Task("No conversations yet", "admin:data"))
        elif not self.items:
            tasks.append(Task("No pairs yet", "admin:pairs"))
        if not (self.raters or self.crowd_links):
            tasks.append(Task("Nobody is invited", "admin:raters"))
        if self.study.qualification_size and not self.gold_sets:
            tasks.append(Task("No gold set", "admin:settings"))
        if self.undecided:
            text = f"{counted(self.undecided, 'qualification')} to decide"
            tasks.append(Task(text, "admin:raters", "?show=waiting"))
        if self.unfinished_imports:
            tasks.append(Task(counted(self.unfinished_imports, "unfinished import"), "admin:data"))
        if self.stopped_judges:
            tasks.append(Task(counted(self.stopped_judges, "stopped judge"), "admin:judges"))
        return tasks


def index(request: HttpRequest) -> HttpResponse:
    cards = _cards(rights_in(request))
    own, demos = ([card for card in cards if card.study.is_demo == d] for d in (False, True))
    context = {
        "cards": own,
        "batches": [own[at : at + _CARDS_A_BATCH] for at in range(0, len(own), _CARDS_A_BATCH)],
        "demos": demos,
        "demo_batches": [demos],
    }
    return render(request, "admin/studies/study_list.html", context)


def _cards(rights: Rights) -> list[Card]:
    """Make a card for each study that these rights reach. Each count takes one query in all."""
    has_rated = Exists(Submission.objects.filter(rater=OuterRef("pk"), status=Status.SUBMITTED))
    is_rated = Exists(
        Rater.objects.counted().filter(
            submissions__conversation=OuterRef("pk"), submissions__status=Status.SUBMITTED
        )
    )
    is_invited = Exists(Invitation.objects.filter(rater=OuterRef("pk"), revoked_at=None))
    taking_part = Rater.objects.filter(excluded_at=None, withdrawn_at=None, erased_at=None)
    # The unfinished imports: previews that nobody has confirmed, and imports that failed.
    imports = Job.objects.filter(
        Q(step=Job.Step.PREVIEW, state=Job.State.DONE)
        | Q(step__in=[Job.Step.PREVIEW, Job.Step.IMPORT], state=Job.State.FAILED)
    )
    runs = JudgeRun.objects.filter(judge=OuterRef("pk")).order_by("-pk")
    judges = Judge.objects.alias(last_state=Subquery(runs.values("state")[:1]))
    stopped = judges.filter(last_state=JudgeRun.State.STOPPED, rater__excluded_at=None)
    managed = rights.managed_studies
    unhandled = ChatReply.objects.filter(handled_at=None, to__chat__rater__study__in=managed)
    counts = {
        "conversations": _by_study(Conversation.objects.singles()),
        "pairs": _by_study(Conversation.objects.pairs()),
        "rated_conversations": _by_study(Conversation.objects.filter(is_rated)),
        "raters": _by_study(Rater.objects.all()),
        "active_raters": _by_study(Rater.objects.counted().filter(has_rated)),
        "yet_to_rate": _by_study(taking_part.filter(is_invited, ~has_rated)),
        "undecided": _by_study(taking_part.filter(qualification=Qualification.UNDECIDED)),
        "gold_sets": _by_study(GoldSet.objects.all()),
        "crowd_links": _by_study(CrowdLink.objects.all()),
        "unfinished_imports": _by_study(imports.filter(study__in=managed)),
        "stopped_judges": _by_study(stopped, "rater__study"),
        "assistants": _by_study(Assistant.objects.all()),
        "contexts": _by_study(Context.objects.all()),
        "reported_replies": _by_study(unhandled.reported(), "to__chat__rater__study"),
        "filtered_messages": _by_study(unhandled.filtered(), "to__chat__rater__study"),
    }
    return [
        Card(study, **{name: by_study[study.pk] for name, by_study in counts.items()})
        for study in rights.studies.select_related("chat_settings")
    ]


def _by_study(rows: QuerySet[Any], study: str = "study") -> Counter[int]:
    return Counter(dict(rows.order_by().values_list(study).annotate(Count("pk"))))
