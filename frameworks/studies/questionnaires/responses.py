"""Storing a response, and giving each chat's conversation the answers that describe it."""

from collections import defaultdict
from collections.abc import Iterator

from django.db import transaction
from django.db.models import QuerySet

from frameworks.models import Chat, Conversation, Questionnaire, Rater, Response, Study
from frameworks.models.database import sql
from frameworks.studies.questionnaires.content import Answers, Content


@transaction.atomic
def respond(
    questionnaire: Questionnaire, rater: Rater, chat: Chat | None, answers: Answers
) -> None:
    """Store the answers, unless the rater has answered already or the questions have changed."""
    sql.reload(rater, [])
    is_current = Questionnaire.objects.filter(pk=questionnaire.pk).first()
    if not is_current or is_current.document != questionnaire.document:
        return
    if chat and not rater.chats.filter(pk=chat.pk, withdrawn_at=None).exists():
        return
    rater.responses.get_or_create(
        questionnaire=questionnaire, chat=chat, defaults={"answers": answers}
    )
    described = rater.chats.filter(pk=chat.pk) if chat else rater.chats.all()
    ended = described.exclude(conversation=None).values_list("conversation", flat=True)
    rater.study.bump_revision_of_fields(ended)


def answer_fields(
    study: Study, conversations: QuerySet[Conversation]
) -> Iterator[tuple[int, dict[str, str]]]:
    """Yield a conversation's primary key, with the fields that one response gives it."""
    contents = {one.pk: Content(one.document) for one in study.questionnaires.all()}
    chats = Chat.objects.filter(conversation__in=conversations)
    described: dict[tuple[int, int | None], list[int]] = defaultdict(list)
    for chat, rater, conversation in chats.values_list("pk", "rater", "conversation"):
        described[rater, chat].append(conversation)
        described[rater, None].append(conversation)
    responses = Response.objects.filter(questionnaire__in=contents, rater__in=chats.values("rater"))
    rows = responses.order_by("questionnaire", "pk")
    for pk, rater, chat, answers in rows.values_list("questionnaire", "rater", "chat", "answers"):
        for conversation in described.get((rater, chat), ()):
            yield conversation, contents[pk].fields(answers)
