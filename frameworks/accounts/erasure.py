"""Erasing a rater's identity. Their ratings stay, under a random pseudonym."""

from collections.abc import Collection

from django.contrib.admin.models import DELETION, LogEntry
from django.contrib.auth import SESSION_KEY
from django.contrib.auth.models import User
from django.contrib.sessions.models import Session
from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils import timezone

from frameworks.accounts import link_limits, mentions, sign_in
from frameworks.accounts.rights import acting_rights, rights_of
from frameworks.models import (
    Activity,
    Adjudication,
    ChatReply,
    Framework,
    Invitation,
    Participant,
    Rater,
    RatingChange,
    Removal,
    Status,
    WithdrawnChange,
)
from frameworks.models.activity import acting_user
from frameworks.models.database import locks, wiping
from frameworks.models.removal import keyed_hash
from frameworks.refusal import Refusal
from frameworks.studies import rater_status, withdrawal
from frameworks.wording import listed


def accounts_of(rater: Rater) -> list[User]:
    """List the rater's account, and any account that rated under their name earlier."""
    own_changes = _changes(rater).filter(run=None, is_undo=False).exclude(user=None)
    earlier = rater.log.filter(action_flag=DELETION)
    found = {rater.user_id, *own_changes.values_list("user", flat=True)}
    return list(User.objects.filter(pk__in=found | set(earlier.values_list("user", flat=True))))


def has_other_use(account: User, rater: Rater) -> bool:
    """Whether the account must be kept when this rater is erased.

    It is kept if it belongs to a present or former admin, or if it rates in another study. A
    study's manager also cannot delete an account that once rated in someone else's study.
    """
    beyond = Rater.objects.exclude(study__in=acting_rights().managed_studies).exclude(pk=rater.pk)
    return (
        rights_of(account).is_on_team
        or beyond.filter(log__user=account).exists()
        or Framework.objects.filter(made_by=account).exists()
        or account.raters.exclude(pk=rater.pk).exists()
        # A former manager's account stays, as the author of their logged decisions.
        or LogEntry.objects.filter(user=account).exclude(action_flag=DELETION).exists()
        or Adjudication.objects.filter(user=account).exists()
    )


def mentions_of(rater: Rater) -> list[mentions.Mention]:
    """List where the rater is named in comments and labels, in the studies that erasing covers."""
    theirs = _within_reach(_everywhere(rater))
    found = (one for own in theirs for one in mentions.find(own, _names_of(own)))
    return list({one.id: one for one in found}.values())


def _everywhere(rater: Rater) -> list[Rater]:
    """List the `Rater` rows of this person: this one, and those in other rounds and copies."""
    found = [rater]
    for one in found:
        linked = Rater.objects.filter(Q(earlier=one) | Q(later=one)).distinct()
        found += [other for other in {*linked, *one.copies} if other not in found]
    return found


def _within_reach(same_person: list[Rater]) -> list[Rater]:
    """Keep the first rater, and those of the others whose study the acting person manages."""
    rights = acting_rights()
    return same_person[:1] + [one for one in same_person[1:] if rights.may_manage(one.study)]


@transaction.atomic
def erase_identity(
    rater: Rater,
    user: User | None,
    *,
    comments: bool = False,
    chats: bool = False,
    spare: Collection[str] = (),
    only_here: bool = False,
) -> None:
    """Replace the rater's name with a pseudonym, and delete their account and links.

    This works even in a closed study, because no statistic changes. The name is also replaced where
    comments and labels mention it, except in the mentions whose ids are in `spare`.

    With `comments`, the rater's own comments are deleted too. With `chats`, so are their chats and
    their answers to questionnaires, which does change statistics.

    The person is also erased in the rounds and copies that the acting person manages, since their
    name there would reveal whose ratings these are. `only_here` leaves those alone.
    """
    locks.lock_site()  # Several studies are locked below, and this prevents a deadlock.
    if chats:
        if not link_limits.may_withdraw(acting_user(), rater):
            raise Refusal(
                "This study came from a package, and deleting these chats and answers could reach "
                "other studies. Ask a site-wide manager, or erase each under Conversations."
            )
        withdrawal.withdraw_everything(rater)
        rater_status.note(rater, user, "Deleted their chats and answers to questionnaires.")
    everywhere = _everywhere(rater)
    reached = [rater] if only_here else _within_reach(everywhere)
    for own in reached:
        _erase_in_study(own, comments, spare, only_here=reached != everywhere)
        if user:  # Without one, this repeats an erasure that a package records.
            parts = listed(["identity", *["comments"] * comments, *["chats and answers"] * chats])
            detail = f"Erased the {parts} of rater no. {own.pk}."
            Activity.record(own.study, Activity.Action.ERASED, detail)
        rater_status.note(own, user, f"Erased their identity{' and comments' if comments else ''}.")
    wiping.wipe_after_commit()


def _erase_in_study(rater: Rater, comments: bool, spare: Collection[str], only_here: bool) -> None:
    locks.lock_all_writes(rater.study)
    rater.refresh_from_db()
    if rater.is_live_pool:
        raise Refusal(f"{rater.name} is a pool, not a person. You can rename or delete it.")
    study, accounts, names = rater.study, accounts_of(rater), _names_of(rater)
    # The pseudonym differs in each study, because reports treat raters with the same name as one
    # person.
    pseudonym = rater.name if rater.erased_at else f"erased-{rater.uid.hex[:10]}"
    _record(rater, names, comments, spare, only_here)

    _changes(rater).filter(user__in=accounts).update(user=None)
    WithdrawnChange.objects.filter(submission__rater=rater, user__in=accounts).update(user=None)
    rater.log.filter(action_flag=DELETION).delete()
    rater.adjudicated.update(adjudicator=None)
    rater.invitations.all().delete()
    Participant.objects.filter(rater=rater).update(platform_id=None, secret_hash="")
    for account in accounts:
        sign_in.forget_failures(account)
    _delete_accounts([account for account in accounts if not has_other_use(account, rater)])
    rater.submissions.filter(status=Status.DRAFT).update(reserved_until=timezone.now())
    if comments:
        _erase_comments(rater)
    mentions.replace(rater, names, pseudonym, spare)
    # Delete all of the study's jobs, since their uploaded files may contain the name. A workbook or
    # an archive cannot be searched to find out.
    study.jobs.all().delete()
    rater_status.discard_exports(study)

    Rater.objects.filter(pk=rater.pk).update(
        name=pseudonym, user=None, erased_at=rater.erased_at or timezone.now()
    )
    rater.refresh_from_db()
    rater_status.refresh_reports(study)


def _record(
    rater: Rater, names: list[str], comments: bool, spare: Collection[str], only_here: bool
) -> None:
    """Record the erasure, so that restoring a backup repeats it.

    A second erasure of the same rater updates the first record, adding only whether their comments
    were erased. `only_here` says that a round or copy kept the name, as it will in a restore.
    """
    first = Removal.objects.filter(kind=Removal.Kind.IDENTITY, subject=rater.uid).first()
    hashes = [keyed_hash(name.casefold()) for name in names if not rater.erased_at]
    details = first.details if first else {"names": hashes, "spared": sorted(spare)}
    details["comments"] = comments or details.get("comments", False)
    details["only_here"] = only_here and details.get("only_here", first is None)
    Removal.objects.record(Removal.Kind.IDENTITY, rater.uid, rater.study, **details)


def _names_of(rater: Rater) -> list[str]:
    participant = Participant.objects.filter(rater=rater).exclude(platform_id=None)
    ids = map(str, participant.values_list("platform_id", flat=True))
    usernames = (one.username for one in accounts_of(rater) if not rights_of(one).is_on_team)
    return [rater.name, *ids, *usernames]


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
    rater.notes.all().delete()
    ChatReply.objects.filter(to__chat__rater=rater).update(report="")
    own.exclude(skip_reason="").update(skip_reason="(erased)")
    mentions.rewrite_draft_comments(own, lambda text: "")
    keys = {str(pk) for pk in own.values_list("pk", flat=True)}

    def without(comments: dict[str, str]) -> dict[str, str]:
        return {pk: text for pk, text in comments.items() if pk not in keys}

    mentions.rewrite_replaced_comments(rater.study, without)
