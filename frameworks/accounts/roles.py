"""Admin roles: managers can change anything, and analysts can read and export."""

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import Q, QuerySet

from frameworks.accounts import api_tokens
from frameworks.models import Invitation, Removal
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
    return Invitation.Role.MANAGER if user.is_superuser else Invitation.Role.ANALYST


@transaction.atomic
def set_role(user: User, role: str | None) -> None:
    """Give an account a staff role at once, or with None take its role away."""
    locks.lock_site()  # Two managers may be demoting each other.
    if role != Invitation.Role.MANAGER:
        require_another_manager(user)
    give(user, role)
    Removal.objects.record(Removal.Kind.ROLE, account_id(user), role=role)


def give(user: User, role: str | None) -> None:
    """Apply a role without the check and the record of `set_role`, as a restore does."""
    user.is_staff = role is not None
    user.is_superuser = role == Invitation.Role.MANAGER
    user.save(update_fields=["is_staff", "is_superuser"])
    if role is None:
        api_tokens.revoke_all(user)
    # A link made for the old role must not set the password of an account with the new one.
    Invitation.objects.filter(Q(username=user.username) | Q(rater__user=user)).revoke()
