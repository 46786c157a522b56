"""Admin roles: managers can change anything, and analysts can read and export."""

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import Q, QuerySet

from frameworks.accounts import api_tokens
from frameworks.models import Invitation, Removal, TeamRole
from frameworks.models.database import locks
from frameworks.models.removal import account_id
from frameworks.refusal import Refusal


def managers() -> QuerySet[User]:
    return User.objects.filter(is_superuser=True, is_active=True)


def require_another_manager(user: User) -> None:
    if user.is_superuser and not managers().exclude(pk=user.pk).exists():
        raise Refusal(f"{user.username} is the only manager. Add another manager first.")


def role_of(user: User) -> str | None:
    if not user.is_staff:
        return None
    return TeamRole.MANAGER if user.is_superuser else TeamRole.ANALYST


@transaction.atomic
def set_role(user: User, role: str | None) -> None:
    """Make an account a manager or an analyst. A `role` of None removes its staff access."""
    # Without this lock, two managers could demote each other at once, and leave no manager.
    locks.lock_site()
    if role != TeamRole.MANAGER:
        require_another_manager(user)
    give(user, role)
    Removal.objects.record(Removal.Kind.ROLE, account_id(user), role=role)


def give(user: User, role: str | None) -> None:
    """Set an account's role directly. Restoring a backup uses this.

    Unlike `set_role`, this does not check that a manager remains, and does not record the change.
    """
    user.is_staff = role is not None
    user.is_superuser = role == TeamRole.MANAGER
    user.save(update_fields=["is_staff", "is_superuser"])
    if role is None:
        api_tokens.revoke_all(user)
    # Revoke the account's unused invitation links. They were made for its old role, and must not be
    # able to set its password now.
    Invitation.objects.filter(Q(username=user.username) | Q(rater__user=user)).revoke()
