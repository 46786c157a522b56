"""Admin roles: managers can change anything, and analysts can read and export."""

from django.contrib.auth.models import User
from django.db.models import Q, QuerySet
from django.utils import timezone

from frameworks.accounts import tokens
from frameworks.models import Invitation
from frameworks.refusal import Refusal


def managers() -> QuerySet[User]:
    return User.objects.filter(is_superuser=True, is_active=True)


def require_another_manager(user: User) -> None:
    if user.is_superuser and not managers().exclude(pk=user.pk).exists():
        raise Refusal(f"{user.username} is the only manager. Add another manager first.")


def set_role(user: User, role: str | None) -> None:
    """Give an account a staff role, or with None take its role away."""
    if role != Invitation.Role.MANAGER:
        require_another_manager(user)
    user.is_staff = role is not None
    user.is_superuser = role == Invitation.Role.MANAGER
    user.save(update_fields=["is_staff", "is_superuser"])
    if role is None:
        tokens.revoke_all(user)
    # A link made for the old role must not set the password of an account with the new one.
    own = Q(username=user.username) | Q(rater__user=user)
    Invitation.objects.live().filter(own).update(revoked_at=timezone.now())
