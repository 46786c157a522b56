"""Making, revoking and accepting one-time links. Only a hash of each token is stored."""

import secrets
from datetime import timedelta
from typing import Any

from django.conf import settings
from django.contrib.admin.models import DELETION
from django.contrib.auth.models import User
from django.core.exceptions import ValidationError
from django.db import transaction
from django.utils import timezone

from frameworks.accounts import api_tokens, roles, sign_in
from frameworks.accounts.hashing import hashed
from frameworks.models import Invitation, Kind, Origin, Participant, Rater, Removal, Study, TeamRole
from frameworks.models.removal import account_id
from frameworks.refusal import Refusal
from frameworks.studies.raters import clean_name
from frameworks.wording import quoted


class NeedsPromotion(Refusal):
    """The username belongs to a rater. Making their account an admin's needs confirmation."""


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
    if rater.user and rater.user.is_staff:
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
def invite_staff(username: str, role: str, promote: bool = False) -> str:
    """Return the token of a link that makes someone a manager or analyst."""
    username = User.normalize_username(username.strip())
    try:
        User._meta.get_field("username").clean(username, None)
    except ValidationError as error:
        raise Refusal(
            f"{quoted(username)} cannot be a username: use letters, digits and @ . + - _."
        ) from error
    user = User.objects.filter(username__iexact=username).first()
    if user and user.is_staff:
        raise Refusal(
            f"{user.username} is already on the team. "
            "You can change their role, or make them a link for a new password."
        )
    if user and not promote:
        raise NeedsPromotion(
            f"The account {user.username} exists, and is no admin. The link would set its "
            "password, and show it everyone's ratings. Choose another name, or promote it."
        )
    return _issue(rater=None, username=user.username if user else username, role=role)


@transaction.atomic
def recover_staff(user: User) -> str:
    """Return the token of a link that sets an admin's password and leaves their role alone."""
    return _issue(rater=None, username=user.username, role=str(roles.role_of(user)))


@transaction.atomic
def invite_first_admin() -> str:
    return _issue(rater=None, username="", role=TeamRole.MANAGER)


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
    if not Invitation.objects.live().filter(pk=invitation.pk).update(used_at=timezone.now()):
        raise Refusal("This link can no longer be used.")
    Removal.objects.retire([invitation.token_hash])
    is_new_password = User.objects.filter(pk=user.pk).exclude(password=user.password).exists()
    user.save()
    if is_new_password:
        note_new_password(user)
    sign_in.forget_failures(user)
    if rater := invitation.rater:
        if other := Rater.objects.filter(study=rater.study, user=user).exclude(pk=rater.pk).first():
            raise Refusal(f"You already rate in this study as {other.name}.")
        _give_access(rater, user)
    else:
        if not user.is_staff:
            roles.set_role(user, invitation.role)
        api_tokens.revoke_all(user)  # Whoever had the old password may have made API tokens.
        if user.is_superuser:
            # The site now has an admin, so revoke any link that was made to create the first admin.
            revoke(rater=None, username="")


def note_new_password(user: User) -> None:
    """Record a password change, so that restoring a backup does not bring the old one back."""
    Removal.objects.record(Removal.Kind.PASSWORD, account_id(user))


def _give_access(rater: Rater, user: User | None) -> None:
    Rater.objects.filter(pk=rater.pk).update(user=user)
    account = user and account_id(user)
    Removal.objects.record(Removal.Kind.ACCESS, rater.uid, rater.study, account=account)


def _issue(role: str = "", **whose: Any) -> str:
    """Create an invitation and return its token, after revoking the same person's earlier ones.

    `whose` holds the `Invitation` fields that identify the person: `rater` or `username`.
    """
    revoke(**whose)
    token = secrets.token_urlsafe(32)
    Invitation.objects.create(
        token_hash=hashed(token),
        role=role,
        expires_at=timezone.now() + timedelta(days=settings.ATTUNE_INVITATION_DAYS),
        **whose,
    )
    return token
