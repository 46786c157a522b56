"""Making, revoking and accepting one-time links. Only a hash of each token is stored."""

import secrets
from collections.abc import Sequence
from datetime import timedelta
from typing import Any

from django.conf import settings
from django.contrib.admin.models import DELETION
from django.contrib.auth.models import User
from django.core.exceptions import ValidationError
from django.db import transaction
from django.utils import timezone

from frameworks.accounts import api_tokens, link_limits, passwords, roles, sign_in
from frameworks.accounts.hashing import hashed
from frameworks.accounts.rights import Rights, acting_rights, rights_of
from frameworks.models import (
    Activity,
    Invitation,
    Kind,
    Origin,
    Participant,
    Rater,
    Removal,
    Study,
    TeamRole,
)
from frameworks.models.activity import acting_as, acting_user
from frameworks.models.database import locks
from frameworks.models.removal import account_id
from frameworks.refusal import Refusal
from frameworks.studies.raters import clean_name
from frameworks.wording import quoted


class NeedsPromotion(Refusal):
    """The username belongs to an account, so giving it a role needs confirmation."""


@transaction.atomic
def invite_rater(study: Study, name: str, kind: str | None = None, is_first: bool = False) -> str:
    """Add the rater if new, revoke their earlier links, and return a new link's token.

    `is_first` means that the caller expects a new person. A name that was invited before is then
    refused, since two people may share a name.
    """
    rater, created = study.raters.get_or_create(
        name=clean_name(name), defaults={"kind": kind or Kind.EXPERT}
    )
    if rater.is_live_pool:
        raise Refusal(
            f"{rater.name} is a pool of other raters. Invite the person under another name."
        )
    if rater.erased_at:
        raise Refusal(f"The identity of {rater.name} was erased. Invite them under a new name.")
    if Participant.objects.filter(rater=rater).exists():
        raise Refusal(f"{rater.name} joined by the crowd link. Make them a return link there.")
    if hasattr(rater, "judge"):
        raise Refusal(f"{rater.name} is a judge. Invite the person under another name.")
    was_invited = rater.user is not None or rater.invitations.exists()
    if is_first and was_invited:
        invited = "is already invited" if rater.invitations.live() else "was invited before"
        raise Refusal(
            f"{rater.name} {'has already joined' if rater.user else invited}. "
            "If this is someone else, invite them under another name. "
            "If it is the same person, use New link in their row on the Raters page."
        )
    if not was_invited and rater.submissions.exclude(origin=Origin.BROWSER).exists():
        raise Refusal(
            f"{rater.name} has imported ratings in this study, which new ones would mix with. "
            "Invite the person under another name."
        )
    if not link_limits.may_withdraw(acting_user(), rater):
        raise Refusal(
            f"This study came from a package, and a withdrawal by {rater.name} could reach other "
            "studies. Ask a site-wide manager for the link."
        )
    if rater.user and not link_limits.may_take_over(acting_user(), rater.user):
        raise Refusal(
            f"A new link would set the password of {rater.name}, whose account is not only for "
            "your studies. Ask a site-wide manager, or withdraw its access here under Edit."
        )
    if rater.user and rights_of(rater.user).is_on_team:
        raise Refusal(
            f"{rater.name} rates as {rater.user.username}, an admin, whose password a rater's link "
            "may not change. To give this place to someone else, withdraw its access under Edit."
        )
    others = study.raters.exclude(pk=rater.pk)
    if created and (twin := others.filter(name__iexact=rater.name).first()):
        raise Refusal(
            f"This study already has a rater {twin.name}. Use that spelling, or another name."
        )
    if kind and kind != rater.kind:
        raise Refusal(f"{rater.name} is already a rater of kind {rater.kind} in this study.")
    if created:
        study.bump_revision()
    return _issue(rater=rater)


@transaction.atomic
def invite_staff(
    username: str, role: str, promote: bool = False, studies: Sequence[Study] = ()
) -> str | None:
    """Make someone a manager or an analyst of these studies, or else of every study.

    Return the token of a link for them, or None if they have an account that keeps its
    password. `promote` confirms that an existing account is meant.
    """
    locks.lock_site()
    username = User.normalize_username(username.strip())
    try:
        User._meta.get_field("username").clean(username, None)
    except ValidationError as error:
        raise Refusal(
            f"{quoted(username)} cannot be a username: use letters, digits and @ . + - _."
        ) from error
    user = User.objects.filter(username__iexact=username).first()
    if user:
        _check_existing(user, role, promote, studies)
        if studies or rights_of(user).is_on_team:
            return give_role(user, role, studies)
    return _issue(role, studies, not studies, username=user.username if user else username)


@transaction.atomic
def give_role(user: User, role: str, studies: Sequence[Study] = ()) -> str | None:
    """Give an existing account a role in these studies, or else site-wide.

    If someone who lacks that role may know the account's password, end the password, and return the
    token of a link that sets a new one.
    """
    locks.lock_site()
    pks = frozenset(study.pk for study in studies)
    gain = Rights(None if studies else role, pks, pks if role == TeamRole.MANAGER else frozenset())
    keeps_password = rights_of(user).covers(gain) or passwords.may_be_kept(user, gain)
    places: Sequence[Study | None] = studies or [None]
    for study in places:
        roles.set_role(user, role, study)
    if keeps_password:
        return None
    if not link_limits.may_take_over(acting_user(), user):
        raise Refusal(
            f"{user.username} needs a new password for this role, because another study's manager "
            "made their link and could have chosen the present one. Ask a site-wide manager to add "
            "them, or add them under another username."
        )
    passwords.end(user)
    return recover_staff(user)


def _check_existing(user: User, role: str, promote: bool, studies: Sequence[Study]) -> None:
    rights, name = rights_of(user), user.username
    if rights.site_role and (rights.manages_site or role == rights.site_role or not studies):
        raise Refusal(f"{name} is already on the team, as {rights.site_role} of every study.")
    if not rights.is_on_team and user.raters.exclude(study__in=acting_rights().managed_studies):
        raise Refusal(f"The username {name} is taken. Choose another, or ask a site-wide manager.")
    if promote:
        return
    if studies or rights.is_on_team:
        raise NeedsPromotion(
            f"The account {name} exists. Check with your colleague that it is theirs, since it "
            "would see the raters' answers. Choose another name, or confirm that you mean the "
            "existing account."
        )
    raise NeedsPromotion(
        f"The account {name} exists, and is no admin. The link would set its "
        "password, and show it everyone's ratings. Choose another name, or confirm "
        "that you mean the existing account."
    )


@transaction.atomic
def recover_staff(user: User) -> str:
    """Return the token of a link that sets a colleague's password and leaves their roles alone."""
    if not link_limits.may_take_over(acting_user(), user):
        raise Refusal(f"Only a site-wide manager can make a link for {user.username}.")
    detail = f"Made a link that sets the password of {user.username}."
    places: list[Study | None] = [held.study for held in user.study_roles.all()]
    for study in [None] if roles.role_of(user) else places:
        Activity.record(study, Activity.Action.ROLE, detail)
    # A link with no study gives no role, whichever it names.
    return _issue(TeamRole.ANALYST, is_site_wide=False, username=user.username)


@transaction.atomic
def invite_first_admin() -> str:
    return _issue(TeamRole.MANAGER, rater=None, username="")


def revoke(**whose: Any) -> None:
    Invitation.objects.filter(**whose).revoke()


@transaction.atomic
def withdraw_access(rater: Rater) -> None:
    """Detach a rater from their account.

    Their ratings stay, and a new link lets any account carry on under their name.
    """
    revoke(rater=rater)
    if rater.user:  # This log entry lets a later erasure find the account.
        rater.log.create(user=rater.user, action_flag=DELETION, change_message="Access withdrawn.")
    _give_access(rater, None)


def find(token: str) -> Invitation | None:
    return Invitation.objects.filter(token_hash=hashed(token)).first()


def state_of(invitation: Invitation) -> str:
    """Return a link's state. One that would now give more than its maker has counts as revoked."""
    state = invitation.state
    return "revoked" if state == "live" and not link_limits.is_allowed(invitation) else state


def account_of(invitation: Invitation) -> User | None:
    """Return the existing account whose password this link resets, if there is one."""
    if invitation.rater:
        return invitation.rater.user
    return User.objects.filter(username=invitation.username).first()


def account_recovered_by(token: str) -> User | None:
    invitation = find(token)
    return account_of(invitation) if invitation else None


@transaction.atomic
def accept(invitation: Invitation, user: User) -> None:
    """Mark the invitation as used, and give `user` the access that it grants.

    `user` is saved here, with any new password that the caller has set on it.
    """
    locks.lock_site()  # No role may change between the check and the new password.
    live = Invitation.objects.live().filter(pk=invitation.pk)
    if not (any(map(link_limits.is_allowed, live)) and live.update(used_at=timezone.now())):
        raise Refusal("This link can no longer be used.")
    Removal.objects.retire([invitation.token_hash])
    is_new_password = not User.objects.filter(pk=user.pk, password=user.password).exists()
    user.save()
    if is_new_password:
        passwords.note_link(user, invitation.issued_by)
    sign_in.forget_failures(user)
    if rater := invitation.rater:
        if other := Rater.objects.filter(study=rater.study, user=user).exclude(pk=rater.pk).first():
            raise Refusal(f"You already rate in this study as {other.name}.")
        _give_access(rater, user)
    else:
        with acting_as(invitation.issued_by):
            if invitation.is_site_wide and not roles.role_of(user):
                roles.set_role(user, invitation.role)
            for study in invitation.studies.all():
                roles.set_role(user, invitation.role, study)
        api_tokens.revoke_all(user)  # Whoever had the old password may have made API tokens.
        if rights_of(user).manages_site:
            # The site now has an admin, so revoke any link that was made to create the first admin.
            revoke(rater=None, username="")


def _give_access(rater: Rater, user: User | None) -> None:
    Rater.objects.filter(pk=rater.pk).update(user=user)
    account = user and account_id(user)
    Removal.objects.record(Removal.Kind.ACCESS, rater.uid, rater.study, account=account)


def _issue(
    role: str = "", studies: Sequence[Study] = (), is_site_wide: bool = True, **whose: Any
) -> str:
    """Create an invitation and return its token, after revoking the same person's earlier ones.

    `whose` holds the `Invitation` fields that identify the person: `rater` or `username`.
    """
    earlier = Invitation.objects.filter(**whose)
    if studies and not (rights := acting_rights()).manages_site:
        # Another study's link for the same username is not theirs to replace.
        earlier = earlier.filter(studies__in=rights.managed)
    earlier.revoke()
    token = secrets.token_urlsafe(32)
    Invitation.objects.create(
        token_hash=hashed(token),
        role=role,
        is_site_wide=is_site_wide,
        issued_by=acting_user(),
        expires_at=timezone.now() + timedelta(days=settings.ATTUNE_INVITATION_DAYS),
        **whose,
    ).studies.set(studies)
    return token
