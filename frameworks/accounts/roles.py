"""Giving and taking roles, in one study or site-wide. `rights.py` says what a role allows."""

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import Q, QuerySet

from frameworks.accounts import api_tokens, link_limits
from frameworks.accounts.rights import acting_rights, rights_of
from frameworks.models import Activity, Invitation, Removal, Study, TeamRole
from frameworks.models.database import locks
from frameworks.models.removal import account_id
from frameworks.refusal import Refusal


def managers() -> QuerySet[User]:
    """Return the site-wide managers."""
    return User.objects.filter(is_superuser=True, is_active=True)


def require_another_manager(user: User, study: Study | None = None) -> None:
    """Refuse to let the last manager of the site, or of a study, step down.

    A site-wide manager may leave a study without a manager of its own, and then runs it.
    """
    if study is None:
        others = managers().exclude(pk=user.pk).exists()
    else:
        own = study.roles.filter(role=TeamRole.MANAGER)
        others = acting_rights().manages_site or own.exclude(user=user).exists()
    if role_of(user, study) == TeamRole.MANAGER and not others:
        raise Refusal(f"{user.username} is the only manager. Add another manager first.")


def role_of(user: User, study: Study | None = None) -> str | None:
    """Return the role that an account was given in a study, or else its site-wide role."""
    if study is None:
        return rights_of(user).site_role
    return study.roles.filter(user=user).values_list("role", flat=True).first()


@transaction.atomic
def set_role(user: User, role: str | None, study: Study | None = None) -> None:
    """Give an account a role in a study, or else site-wide. A `role` of None takes it away."""
    # Without this lock, two managers could demote each other at once, and leave no manager.
    locks.lock_site()
    if role != TeamRole.MANAGER:
        require_another_manager(user, study)
    if role == role_of(user, study):
        return
    give(user, role, study)
    Removal.objects.record(Removal.Kind.ROLE, account_id(user), study, role=role)
    change = f"Made {user.username} {role}" if role else f"Removed the role of {user.username}"
    Activity.record(study, Activity.Action.ROLE, f"{change}{'' if study else ' site-wide'}.")


@transaction.atomic
def remove_from_team(user: User) -> None:
    """Take away an account's site-wide role, and its role in each study."""
    set_role(user, None)
    for held in user.study_roles.select_related("study"):
        set_role(user, None, held.study)


def give_to_maker(user: User, study: Study) -> None:
    """Make the person who made a study its manager, unless they manage it already."""
    if not rights_of(user).may_manage(study):
        set_role(user, TeamRole.MANAGER, study)


def give(user: User, role: str | None, study: Study | None = None) -> None:
    """Set an account's role directly. Restoring a backup uses this.

    Unlike `set_role`, this does not check that a manager remains, and does not record the change.
    """
    was_on_team = rights_of(user).is_on_team
    if study is None:
        user.is_staff = role is not None
        user.is_superuser = role == TeamRole.MANAGER
        user.save(update_fields=["is_staff", "is_superuser"])
    elif role:
        study.roles.update_or_create(user=user, defaults={"role": role})
    else:
        study.roles.filter(user=user).delete()
    # Someone whose only study was deleted still has tokens, which a new role must not revive.
    if not (was_on_team and rights_of(user).is_on_team):
        api_tokens.revoke_all(user)
    # Revoke the account's unused invitation links. They were made for its old role, and must not be
    # able to set its password now.
    Invitation.objects.filter(Q(username=user.username) | Q(rater__user=user)).revoke()
    made = Invitation.objects.live().filter(issued_by=user)
    made.filter(pk__in=[link.pk for link in made if not link_limits.is_allowed(link)]).revoke()
