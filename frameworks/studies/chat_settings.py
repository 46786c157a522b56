"""Turning on participants' chats with an assistant in a study, and changing the chats' limits."""

from typing import Any

from django.db import transaction

from frameworks.models import (
    Activity,
    Assistant,
    ChatSettings,
    Kind,
    Origin,
    Study,
    Submission,
    When,
)
from frameworks.models.database import locks
from frameworks.refusal import Refusal
from frameworks.studies.questionnaires import changes
from frameworks.studies.setup import NO_CHATS_IN_PAIRS

SWITCHED_ON = "This is now a study with chats: its raters of kind self chat, and rate their own."


@transaction.atomic
def switch_on(study: Study, with_usual_questions: bool = True) -> None:
    """Turn on chats in the study. Its raters of kind `SELF` then chat, and rate their own chats."""
    locks.lock_all_writes(study)
    if study.has_pairs:
        raise Refusal(NO_CHATS_IN_PAIRS)
    given = Submission.objects.filter(rater__study=study, origin=Origin.BROWSER)
    if study.has_examples or given.filter(rater__kind=Kind.SELF).exists():
        raise Refusal(
            f"Rating has begun in {study.slug}, so it cannot become a study with chats. "
            "Make a new one."
        )
    _, is_new = ChatSettings.objects.get_or_create(study=study)
    study.has_chats = True
    study.save(update_fields=["has_chats"])
    for assistant in study.assistants.exclude(endpoint="") if is_new else ():
        record_opening(study, assistant)
    study.bump_revision()
    for when in When.values if with_usual_questions else ():
        changes.save(study, when, changes.shipped(when))


def record_opening(study: Study, assistant: Assistant) -> None:
    """Add to the study's activity that participants' messages can now go to this assistant."""
    if study.has_chats and study.may_send_to(assistant.endpoint):
        detail = (
            f"Opened the assistant {assistant} to participants. Their messages go to the endpoint "
            f"{assistant.endpoint} at {assistant.host}."
        )
        Activity.record(study, Activity.Action.SENT, detail)


def switch_on_if_meant(study: Study) -> bool:
    """Turn on chats if the study has both an assistant and an invited rater of kind `SELF`.

    Returns whether chats were switched on by this call.
    """
    invited = study.raters.filter(kind=Kind.SELF, invitations__isnull=False)
    could = not (study.has_chats or study.contexts.exists())
    if is_meant := could and invited.exists() and study.assistants.exists():
        switch_on(study, with_usual_questions=False)
    return is_meant


@transaction.atomic
def update_settings(study: Study, **fields: Any) -> None:
    if fields["least_chats"] > fields["most_chats"]:
        raise Refusal("The fewest chats cannot be more than the most.")
    ChatSettings.objects.filter(study=study).update(**fields)
    study.bump_revision()
