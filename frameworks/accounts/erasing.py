"""Erasing who a rater is. Their ratings stay, under a name that leads to nobody."""

import re
import secrets
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

from django.contrib.admin.models import DELETION, LogEntry
from django.contrib.auth import SESSION_KEY
from django.contrib.auth.models import User
from django.contrib.sessions.models import Session
from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from frameworks.accounts import signing_in
from frameworks.models import (
    Adjudication,
    Invitation,
    Participant,
    QualificationResult,
    Rater,
    RatingChange,
    Status,
    Study,
    Submission,
    locks,
)
from frameworks.models.rater import ASKED_BY_RATER
from frameworks.refusal import Refusal
from frameworks.studies import standing

Scrub = Callable[[str], str]


def accounts_of(rater: Rater) -> list[User]:
    """Their account, and any that rated under their name before it."""
    own_changes = _changes(rater).filter(run=None, is_undo=False).exclude(user=None)
    earlier = rater.log.filter(action_flag=DELETION)
    found = {rater.user_id, *own_changes.values_list("user", flat=True)}
    return list(User.objects.filter(pk__in=found | set(earlier.values_list("user", flat=True))))


def has_other_use(account: User, rater: Rater) -> bool:
    return (
        account.is_staff
        or account.raters.exclude(pk=rater.pk).exists()
        # A former manager's decisions keep their author.
        or LogEntry.objects.filter(user=account).exclude(action_flag=DELETION).exists()
        or Adjudication.objects.filter(user=account).exists()
    )


@transaction.atomic
def erase_identity(rater: Rater, user: User, *, comments: bool = False) -> None:
    """No figure moves, so a closed study takes this too."""
    locks.hold_still(rater.study)
    rater.refresh_from_db()
    if rater.is_live_pool:
        raise Refusal(f"{rater.name} is a pool, not a person. You can rename or delete it.")
    study, accounts = rater.study, accounts_of(rater)
    participant = Participant.objects.filter(rater=rater)
    ids = list(participant.exclude(platform_id=None).values_list("platform_id", flat=True))
    names = [rater.name, *map(str, ids), *(a.username for a in accounts if not a.is_staff)]
    # Reports match raters by name, so no two studies may draw the same one.
    pseudonym = rater.name if rater.erased_at else f"erased-{secrets.token_hex(5)}"

    _changes(rater).filter(user__in=accounts).update(user=None)
    rater.log.filter(action_flag=DELETION).delete()
    rater.invitations.all().delete()
    participant.update(platform_id=None, secret_hash="")
    for account in accounts:
        signing_in.forget_failures(account)
    _delete_accounts([account for account in accounts if not has_other_use(account, rater)])
    rater.submissions.filter(status=Status.DRAFT).update(reserved_until=timezone.now())
    if comments:
        _erase_comments(rater)
    others = study.raters.exclude(pk=rater.pk).filter(pool=None).values_list("name", flat=True)
    _scrub_study(study, _replacing(names, pseudonym, sparing=others))
    # An upload may be a workbook or an archive, in which a name cannot be searched for.
    study.jobs.all().delete()
    standing.discard_exports(study)

    Rater.objects.filter(pk=rater.pk).update(
        name=pseudonym, user=None, erased_at=rater.erased_at or timezone.now()
    )
    rater.refresh_from_db()
    standing.note(rater, user, f"Erased their identity{' and comments' if comments else ''}.")
    standing.refresh_pages(study)


def _changes(rater: Rater) -> QuerySet[RatingChange]:
    return RatingChange.objects.filter(rating__submission__rater=rater)


def _delete_accounts(accounts: list[User]) -> None:
    keys = {str(account.pk) for account in accounts}
    for session in list(Session.objects.all()) if keys else ():
        if session.get_decoded().get(SESSION_KEY) in keys:
            session.delete()
    for account in accounts:
        Invitation.objects.filter(username=account.username).delete()
        account.delete()


def _erase_comments(rater: Rater) -> None:
    own = rater.submissions.all()
    own.update(comment="")
    own.exclude(skip_reason="").update(skip_reason="(erased)")
    _rewrite(own.filter(draft__isnull=False), "draft", partial(_in_draft, lambda text: ""))
    keys = {str(pk) for pk in own.values_list("pk", flat=True)}

    def without(comments: dict[str, str]) -> dict[str, str]:
        return {pk: text for pk, text in comments.items() if pk not in keys}

    _rewrite(rater.study.imports.all(), "before", partial(_in_record, without))


def _replacing(names: Iterable[str], pseudonym: str, sparing: Iterable[str]) -> Scrub:
    """Replaces whole names in any case, also as a file spells them: `ana_lopez_ratings.csv`.

    A single character would match ordinary words and numbers, so it is left.
    """

    def pattern(name: str) -> str:
        return r"[\W_]{0,3}".join(map(re.escape, re.split(r"(?<=\w)[\s_.-]+(?=\w)", name)))

    def any_of(some: Iterable[str]) -> str:
        return "|".join(map(pattern, sorted(some, key=len, reverse=True))) or "(?!)"

    own = any_of(name for name in names if len(name) > 1)
    # Erasing Ana must leave Ana Maria her name.
    longer = any_of(
        n for n in sparing if re.search(own, n, re.I) and not re.fullmatch(own, n, re.I)
    )
    found = re.compile(rf"(?<![^\W_])(?:({longer})|{own})(?![^\W_])", re.I)
    return partial(found.sub, lambda match: match[1] or pseudonym)


def _scrub_study(study: Study, scrub: Scrub) -> None:
    """Conversations, quotes and the study's own texts are what was rated and agreed to, so stay."""
    submissions = Submission.objects.filter(rater__study=study)
    logged = LogEntry.objects.filter(pk__in=study.raters.values("log"))
    for rows, field in (
        (study.imports.all(), "file_name"),
        (study.raters.exclude(exclusion_reason=ASKED_BY_RATER), "exclusion_reason"),
        (QualificationResult.objects.filter(rater__study=study), "note"),
        (Adjudication.objects.filter(gold_set__study=study), "reason"),
        (logged, "change_message"),
        (submissions, "comment"),
        (submissions, "skip_reason"),
    ):
        _rewrite(rows.exclude(**{field: ""}), field, scrub)
    _rewrite(study.gold_sets.all(), "name", lambda name: scrub(name)[:100])
    _rewrite(study.raters.exclude(pool=None), "name", lambda name: scrub(name)[:150])
    _rewrite(submissions.filter(draft__isnull=False), "draft", partial(_in_draft, scrub))

    def scrubbed(comments: dict[str, str]) -> dict[str, str]:
        return {pk: scrub(text) for pk, text in comments.items()}

    _rewrite(study.imports.all(), "before", partial(_in_record, scrubbed))


def _in_record(change: Callable[[Any], Any], before: dict[str, Any]) -> dict[str, Any]:
    return before | {"comments": change(before["comments"])} if "comments" in before else before


def _in_draft(scrub: Scrub, draft: dict[str, Any]) -> dict[str, Any]:
    return draft | {"comment": scrub(draft.get("comment", ""))}


def _rewrite(rows: QuerySet[Any], field: str, change: Callable[[Any], Any]) -> None:
    for pk, old in list(rows.values_list("pk", field)):
        if (new := change(old)) != old:
            rows.model.objects.filter(pk=pk).update(**{field: new})
