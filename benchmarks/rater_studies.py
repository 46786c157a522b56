"""Made-up studies of a chosen size for `rater_pages`, written straight into the database."""

import random
from dataclasses import dataclass
from typing import Any

from django.contrib.auth.models import User
from django.utils import timezone

from benchmarks.servers import POST, REPLY
from frameworks.models import (
    Allocation,
    Assistant,
    Chat,
    ChatReply,
    ChatSettings,
    Conversation,
    Dimension,
    Framework,
    GoldSet,
    Message,
    Origin,
    Participant,
    Rater,
    Study,
    Submission,
    rating_writes,
)
from frameworks.rating.crowd.links import save_link
from frameworks.rating.questions import questions_on
from frameworks.studies import pairs
from frameworks.studies.chat_settings import switch_on
from frameworks.studies.setup import create_study

_OPTIONS = [{"key": key, "label": key.upper(), "guidance": ""} for key in "abcde"]
QUESTIONS: dict[str, dict[str, Any]] = {
    "scales": {"scale_min": 1, "scale_max": 5},
    "categories": {
        "type": "choice",
        "options": _OPTIONS,
        "option_keys": list("abcde"),
        "asked_of": "turn",
    },
    "pairs": {"type": "preference"},
}
_RATED_BY_A_PARTICIPANT = 5


@dataclass(frozen=True)
class Size:
    conversations: int
    own_ratings: int  # the conversations that each of the panel's three members has rated
    dimensions: int
    turns: int
    participants: int


def rated_study(slug: str, questions: str, size: Size) -> Study:
    """Make a study with a panel, discussions, a crowd, practice and a qualification."""
    study = _with_conversations(slug, questions, size)
    items = list(study.items.order_by("position"))
    panel = [new_rater(study, f"panel{number}") for number in range(3)]
    GoldSet.objects.create(study=study, name="panel", is_default=True).members.set(panel)
    gold = items[: size.own_ratings]
    _rate(study, dict.fromkeys(panel, gold))
    Conversation.objects.filter(pk__in=[one.pk for one in gold[5::10]]).update(
        discussed_at=timezone.now()
    )
    save_link(study, cap=10**6, joins_a_minute=10**6)
    crowd, draw = _crowd(study, "crowd", size), random.Random(0)
    _rate(study, {one: draw.sample(items, _RATED_BY_A_PARTICIPANT) for one in crowd})
    study.practice = [one.match_key for one in gold[:5]]
    study.qualification_size = 5
    study.save(update_fields=["practice", "qualification_size"])
    return study


def chat_study(slug: str, size: Size) -> Study:
    """Make a study with chats, in which each participant has had one."""
    study = _with_conversations(slug, "scales", size)
    switch_on(study)
    most = {"most_chats": 100, "most_messages": 1000, "messages_a_minute": 1000}
    ChatSettings.objects.filter(study=study).update(**most)
    assistant = Assistant.objects.create(study=study, name="a", endpoint="local", model="m")
    save_link(study, cap=10**6, joins_a_minute=10**6)
    for number, rater in enumerate(_crowd(study, "self", size), 1):
        Allocation.objects.create(rater=rater, assistant=assistant, number=number, block=number)
        fill_chat(rater.chats.create(assistant=assistant, number=1), 2)
    return study


def fill_chat(chat: Chat, turns: int) -> None:
    said = (Message(chat=chat, position=n + 1, text=POST) for n in range(turns // 2))
    ChatReply.objects.bulk_create(
        ChatReply(to=one, text=REPLY, state="done") for one in Message.objects.bulk_create(said)
    )


def new_rater(study: Study, name: str) -> Rater:
    user = User.objects.create(username=f"{study.slug}-{name}")
    return study.raters.create(name=name, kind="expert", user=user, started_at=timezone.now())


def _with_conversations(slug: str, questions: str, size: Size) -> Study:
    has_pairs = questions == "pairs"
    framework = Framework.objects.create(key=slug, name=slug, is_of_pairs=has_pairs)
    Dimension.objects.bulk_create(
        Dimension(framework=framework, position=n, key=f"d{n}", label="D", **QUESTIONS[questions])
        for n in range(size.dimensions)
    )
    study = create_study(slug, slug)
    turns = [{"role": "seeker", "text": POST}, {"role": "supporter", "text": REPLY}]
    made = Conversation.objects.bulk_create(
        Conversation(
            study=study,
            key=f"c{n}",
            match_key=f"c{n}",
            position=n,
            turn_count=size.turns,
            turns=turns * (size.turns // 2),
        )
        for n in range(size.conversations)
    )
    if has_pairs:
        pairs.add(study, [(made[n - 1].pk, one.pk) for n, one in enumerate(made)])
    study.bump_revision(everything=True)
    return study


def _crowd(study: Study, kind: str, size: Size) -> list[Rater]:
    crowd = Rater.objects.bulk_create(
        Rater(study=study, name=f"crowd{n}", kind=kind) for n in range(size.participants)
    )
    Participant.objects.bulk_create(
        Participant(link=study.crowd_link, rater=one, platform_id=one.name) for one in crowd
    )
    return crowd


def _rate(study: Study, work: dict[Rater, list[Conversation]]) -> None:
    """Store ratings as if each rater had given them on the page. All raters agree."""
    Submission.objects.bulk_create(
        Submission(rater=rater, conversation=item, number=number, origin=Origin.BROWSER)
        for rater, items in work.items()
        for number, item in enumerate(items, 1)
    )
    questions = questions_on(study.items.all()[0], study.dimensions)
    given: Any = {
        (rater.pk, item.pk): {(q.dimension.pk, q.turn): 1.0 + item.pk % 2 for q in questions}
        for rater, items in work.items()
        for item in items
    }
    rating_writes.write(study, rating_writes.Difference(given), origin=Origin.BROWSER)
