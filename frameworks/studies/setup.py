"""Making, closing and deleting studies."""

import re
from typing import Any

from django.db import transaction
from django.db.models import F, QuerySet

from frameworks.models import Conversation, Framework, Study, ledger
from frameworks.refusal import Refusal
from frameworks.wording import listed, quoted


@transaction.atomic
def create_study(
    slug: str, framework_key: str, *, conversations_from: Study | None = None, **fields: Any
) -> Study:
    _check_slug(slug, Study.objects.all())
    framework = Framework.objects.filter(key=framework_key).first()
    if framework is None:
        keys = listed(Framework.objects.values_list("key", flat=True))
        raise Refusal(f"There is no framework {quoted(framework_key)}. The frameworks are {keys}.")

    fields["name"] = fields.get("name") or slug
    if conversations_from:
        fields.setdefault("content_note", conversations_from.content_note)
    study = Study.objects.create(slug=slug, framework=framework, **fields)
    if conversations_from:
        copied = ("key", "match_key", "position", "turn_count", "metadata", "turns")
        rows = conversations_from.conversations.order_by("position").values(*copied)
        Conversation.objects.bulk_create(Conversation(study=study, **row) for row in rows)
    return study


def update_study(study: Study, **fields: Any) -> None:
    """Change a study's own settings. This is the one change that a closed study takes."""
    if fields.get("slug", study.slug) != study.slug and study.source != Study.Source.OWN:
        raise Refusal("The published study and the demo keep their short names.")
    _check_slug(fields.get("slug", study.slug), Study.objects.exclude(pk=study.pk))
    Study.objects.filter(pk=study.pk).update(**fields, revision=F("revision") + 1)
    study.refresh_from_db()


def delete_study(study: Study) -> None:
    study.require_open()
    ledger.erase_study(study)


def _check_slug(slug: str, others: QuerySet[Study]) -> None:
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_-]{0,79}", slug):
        raise Refusal(
            f"{quoted(slug)} cannot name a study: use up to 80 letters, digits, - and _, "
            "starting with a letter or digit."
        )
    if others.filter(slug__iexact=slug).exists():
        raise Refusal(f"There is already a study called {slug}.")
