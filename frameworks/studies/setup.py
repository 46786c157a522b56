"""Making, changing, closing and deleting studies."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from itertools import count
from typing import Any

from django.contrib.admin.models import DELETION
from django.contrib.auth.hashers import UNUSABLE_PASSWORD_PREFIX
from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import F, Q, QuerySet
from django.utils.text import slugify

from frameworks.models import (
    Adjudication,
    Context,
    Conversation,
    Framework,
    GeneratedReply,
    Rater,
    Removal,
    Study,
    StudyRole,
    Submission,
    rating_writes,
)
from frameworks.models.account import ON_TEAM
from frameworks.models.conversation import ConversationQuerySet
from frameworks.models.database import locks
from frameworks.models.removal import account_id
from frameworks.refusal import Refusal
from frameworks.studies import activity, codebook, copies, turning
from frameworks.wording import listed, quoted

_NAMES_AND_TEXTS = {"name", "slug", "description", "content_note", "consent", "contact"}
_NOT_FOR_ACTIVITY = {*_NAMES_AND_TEXTS, "guidelines", "practice"}  # They hold words or ids.
NO_CHATS_IN_PAIRS = (
    "A study with chats cannot have preference questions, since a participant rates one chat at a "
    "time. Collect the chats under another framework, and then copy them into a preference study."
)


@transaction.atomic
def create_study(
    slug: str, framework_key: str, *, conversations_from: Study | None = None, **fields: Any
) -> Study:
    locks.lock_site()
    check_slug(slug, Study.objects.all())
    framework = Framework.objects.filter(key=framework_key).first()
    if framework is None:
        keys = listed(Framework.objects.values_list("key", flat=True))
        raise Refusal(f"There is no framework {quoted(framework_key)}. The frameworks are {keys}.")

    fields["name"] = fields.get("name") or slug
    study = Study.objects.create(slug=slug, framework=framework, **fields)
    codebook.record(study)
    if study.previous_round:
        copies.inherit(study, [study.previous_round])
    if conversations_from:
        copy_conversations(conversations_from, study)
    return study


def suggest_slug(name: str) -> str:
    """Make a short name from a study's name, with a number added if another study has it."""
    stem = slugify(name).replace("-", "_")[:60].strip("_") or "study"
    taken = {slug.lower() for slug in Study.objects.values_list("slug", flat=True)}
    candidates = (stem if number == 1 else f"{stem}_{number}" for number in count(1))
    return next(slug for slug in candidates if slug not in taken)


@transaction.atomic
def copy_conversations(source: Study, study: Study) -> None:
    """Copy the conversations of `source` into an empty study.

    The content warning (`content_note`) is copied too, unless the study's own has been edited.
    """
    locks.lock_site()  # Erasures and limits on endpoints take it too, so they miss no copy.
    locks.lock_study(study)
    if study.conversations.exists():
        raise Refusal("This study already has conversations. To add more, import them.")
    copies.inherit(study, [source])
    copy_rows(source.conversations.order_by("position"), study)
    copy_contexts(source, study)
    # Copy the records of how replies were generated. A later round does not need them, because it
    # reads the earlier round's records.
    if not (study.previous_round_id or study.has_chats):
        GeneratedReply.objects.copy(source, study)
    if study.content_note == Study.USUAL_NOTE:
        study.content_note = source.content_note
        study.save(update_fields=["content_note"])
    study.bump_revision(everything=True)


def copy_rows(rows: ConversationQuerySet, study: Study) -> None:
    """Copy conversations into an empty study, and the pairs among `rows` if it rates pairs."""
    copied = ("key", "match_key", "turn_count", "metadata", "turns")
    singles = enumerate(rows.singles().values(*copied))
    made = Conversation.objects.bulk_create(
        (Conversation(study=study, position=at, **row) for at, row in singles), batch_size=1000
    )
    if study.has_pairs:
        pks = {one.match_key: one.pk for one in made}
        found = rows.pairs().values(*copied, one=F("first__match_key"), two=F("second__match_key"))
        pairs = []
        for at, row in enumerate(map(dict[str, Any], found), len(made)):
            sides = {"first_id": pks[row.pop("one")], "second_id": pks[row.pop("two")]}
            pairs.append(Conversation(study=study, position=at, **sides, **row))
        Conversation.objects.bulk_create(pairs, batch_size=1000)
        turning.put_in_order(study)


def copy_contexts(source: Study, study: Study) -> None:
    """Copy the contexts (conversation openings for a model to reply to) that `study` lacks.

    They are needed because they hold the reference replies.
    """
    rows = source.contexts.values("key", "match_key", "turns", "reference", "metadata")
    contexts = (Context(study=study, **row) for row in rows)
    Context.objects.bulk_create(contexts, batch_size=1000, ignore_conflicts=True)


@transaction.atomic
def change_framework(study: Study, framework: Framework) -> None:
    if framework == study.framework:
        return
    locks.lock_site()
    locks.lock_all_writes(study)
    if (
        study.source != Study.Source.OWN
        or Submission.objects.filter(rater__study=study).exists()
        or Adjudication.objects.filter(gold_set__study=study).exists()
    ):
        raise Refusal(
            f"Rating has begun under {study.framework.name}, so the framework stays. "
            "Make a new study, and copy this one's conversations into it."
        )
    if study.has_chats and framework.is_of_pairs:
        raise Refusal(NO_CHATS_IN_PAIRS)
    if framework.is_of_pairs != study.has_pairs:
        forget_items(study)
    activity.changed(study, "Changed to another framework.")
    codebook.convert_examples(study, study.framework, framework)
    Study.objects.filter(pk=study.pk).update(framework=framework, qualification_minimums={})
    codebook.record(study)
    study.framework = framework
    study.bump_revision(everything=True)


def forget_items(study: Study) -> None:
    """Drop all that was chosen for rating, as an unrated study changes to or from preferences.

    That is its pairs, samples, practice and examples. The conversations themselves stay.
    """
    study.samples.all().delete()
    study.conversations.pairs().delete()
    study.conversations.update(is_set_aside=False, is_example=False)
    study.codebooks.update(examples=[])
    study.practice, study.has_examples = [], False
    study.save(update_fields=["practice", "has_examples"])


@transaction.atomic
def update_study(study: Study, **fields: Any) -> None:
    """Change a study's own settings. In a closed study, only names and texts can change."""
    if fields.get("slug", study.slug) != study.slug:
        if study.source != Study.Source.OWN:
            raise Refusal("The published study and the demo keep their short names.")
        locks.lock_site()
        locks.lock_study(study)
    if {"guidelines", "state"} & fields.keys():
        locks.lock_site()  # The framework's editor also adds codebook versions, under this lock.
    check_slug(fields.get("slug", study.slug), Study.objects.exclude(pk=study.pk))
    if "reservation_minutes" in fields:
        _move_reservations(study, fields["reservation_minutes"])
    stored = Study.objects.select_for_update(no_key=True).get(pk=study.pk)
    changed = {name for name, value in fields.items() if getattr(stored, name) != value}
    if not stored.is_open and "state" not in changed and changed - _NAMES_AND_TEXTS:
        raise Refusal(
            f"The study {study.slug} is closed, so only its names and texts can change, and not "
            "its guidelines. A manager can reopen it under Settings."
        )
    values = {name: fields[name] for name in sorted(changed - _NOT_FOR_ACTIVITY)}
    activity.changed_values(stored, "Changed", vars(stored), values)
    if "practice" in changed:
        counts = f"{len(stored.practice)} before, {len(fields['practice'])} now"
        activity.changed(stored, f"Changed the practice conversations: {counts}.")
    if "consent" in changed:
        activity.changed(stored, "Changed the consent text.")
    if "slug" in changed:
        fields["former_slugs"] = sorted({*stored.former_slugs, stored.slug} - {fields["slug"]})
    # `codebook.record` works only on an open study. So closing the study is delayed until after
    # that call, while reopening it happens before.
    closes = {"state": fields.pop("state")} if fields.get("state") == Study.State.CLOSED else {}
    Study.objects.filter(pk=study.pk).update(**fields, revision=F("revision") + 1)
    if {"guidelines", "state"} & changed:
        codebook.record(study)
    if closes:
        Study.objects.filter(pk=study.pk).update(**closes)
    study.refresh_from_db()


def _move_reservations(study: Study, minutes: int) -> None:
    """Shift the end of each existing reservation to match a new length of `minutes`.

    The new length then also applies to idle raters, who would not renew their reservations.
    """
    locks.lock_all_writes(study)
    if longer := minutes - Study.objects.get(pk=study.pk).reservation_minutes:
        reserved = Submission.objects.filter(rater__study=study).exclude(reserved_until=None)
        reserved.update(reserved_until=F("reserved_until") + timedelta(minutes=longer))


def delete_study(study: Study) -> None:
    study.require_open()
    if study.next_rounds.exists():
        raise Refusal("A later round is compared with this one. Delete that later round first.")
    with removing_crowd_accounts(Study.objects.filter(pk=study.pk)):
        rating_writes.erase_study(study)


@contextmanager
def removing_crowd_accounts(studies: QuerySet[Study]) -> Iterator[None]:
    """Wrap the deletion of studies, and also delete their participants' unused accounts."""
    with transaction.atomic():
        locks.lock_site()
        locks.lock_all_writes(*studies)
        accounts = User.objects.filter(password__startswith=UNUSABLE_PASSWORD_PREFIX).exclude(
            ON_TEAM
        )
        participants = Rater.objects.filter(study__in=studies, participant__isnull=False)
        # An account whose access was withdrawn is known only from the rater's log.
        earlier = participants.filter(log__action_flag=DELETION).values("log__user")
        theirs = accounts.filter(Q(raters__in=participants) | Q(pk__in=earlier))
        elsewhere = Rater.objects.exclude(study__in=studies)
        unused = list(theirs.exclude(raters__in=elsewhere).values_list("pk", flat=True))
        # Nobody can take a role in a deleted study away, so a restore must not bring it back.
        for held in StudyRole.objects.filter(study__in=studies):
            Removal.objects.record(Removal.Kind.ROLE, account_id(held.user), held.study, role=None)
        yield
        User.objects.filter(pk__in=unused).delete()


def check_slug(slug: str, others: QuerySet[Study]) -> None:
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_-]{0,79}", slug):
        raise Refusal(
            f"{quoted(slug)} cannot name a study: use up to 80 letters, digits, - and _, "
            "starting with a letter or digit."
        )
    if others.filter(slug__iexact=slug).exists():
        raise Refusal(f"There is already a study called {slug}.")
