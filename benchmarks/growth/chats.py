"""Fills a study with participants who joined by its link, chatted, and rated their chats."""

import numpy as np
from django.db import transaction
from django.utils import timezone

from benchmarks.designs import Design, words
from frameworks.llm import assistants
from frameworks.models import ChatReply, Rater, Study, Submission
from frameworks.rating import navigation, saving
from frameworks.rating.chats import chatting
from frameworks.rating.consent import chat_hosts
from frameworks.rating.crowd import joining, links
from frameworks.rating.questions import questions_on
from frameworks.studies.questionnaires.responses import respond

_CHATS_EACH = 2


@transaction.atomic
def fill(slug: str, design: Design) -> list[str]:
    """Return the ids of the conversations that the chats became."""
    study, generator = Study.objects.get(slug=slug), np.random.default_rng(0)
    for name in ("cedar", "olive"):
        assistants.save(study, name, assistants.Recipe("local", name, ""))
    count = design.participants
    links.save_link(study, cap=count, joins_a_minute=count, completion_code="DONE")
    link = Study.objects.get(slug=slug).crowd_link
    for number in range(count):
        rater = joining.enter(link, f"p{number}", "", study.consent, chat_hosts(study)).rater
        rater.started_at, rater.codebook_read = timezone.now(), study.codebook_number
        rater.save()
        intake = study.questionnaires.get(when="intake")
        respond(intake, rater, None, {"age": 20 + number % 50})
        for _ in range(_CHATS_EACH):
            _chat(Rater.objects.get(pk=rater.pk), design, generator)
    return list(study.conversations.values_list("key", flat=True))


def _chat(rater: Rater, design: Design, generator: np.random.Generator) -> None:
    chat, questionnaires = chatting.start(rater), rater.study.questionnaires
    mood, success = generator.integers(1, 6, 2).tolist()
    respond(questionnaires.get(when="before_chat"), rater, chat, {"mood": mood})
    for position in range(1, design.turns // 2 + 1):
        message = chat.messages.create(position=position, text=words(generator))
        message.replies.create(state=ChatReply.State.DONE, text=words(generator))
    chatting.end(chat)
    submission = navigation.next_step(rater)
    assert isinstance(submission, Submission), submission
    questions = questions_on(submission.conversation, rater.study.dimensions)
    answers: dict[str, float | None] = {q.key: float(generator.integers(1, 6)) for q in questions}
    saving.submit(submission, saving.Work(answers, version=submission.version), questions)
    respond(questionnaires.get(when="after_chat"), rater, chat, {"success": success})
    navigation.next_step(rater)  # This notes that the chat is finished.
