"""Making, revoking and recognising API tokens. Only a hash of each token is stored."""

import secrets
from contextlib import suppress
from datetime import timedelta

from django.contrib.auth.models import User
from django.db import DatabaseError, transaction
from django.db.models import QuerySet
from django.utils import timezone

from frameworks.accounts.hashing import hashed
from frameworks.accounts.rights import rights_of
from frameworks.models import ApiToken, Removal
from frameworks.models.database import locks
from frameworks.refusal import Refusal

USUAL_DAYS = 90
MOST_DAYS = 365
# The prefix lets a person or a secret scanner recognise a leaked token as Attune's.
_PREFIX = "attune_"
# A token's time of last use is updated at most this often. Otherwise every API read would also
# write, and so wait for SQLite's write lock.
_NOTED_EVERY = timedelta(hours=1)


def issue(user: User, name: str, days: int = USUAL_DAYS) -> str:
    """Create a token and return it. Only its hash is stored, so it cannot be shown again."""
    name = name.strip()
    if not rights_of(user).is_on_team:
        raise Refusal(f"{user.username} is not a manager or an analyst, so can have no token.")
    if not (0 < len(name) <= 100 and name.replace("\u200c", "").isprintable()):
        raise Refusal("A token's name is one line of 1 to 100 characters.")
    if not 1 <= days <= MOST_DAYS:
        raise Refusal(f"A token lasts from 1 to {MOST_DAYS} days.")
    token = _PREFIX + secrets.token_urlsafe(32)
    ApiToken.objects.create(
        user=user,
        name=name,
        token_hash=hashed(token),
        expires_at=timezone.now() + timedelta(days=days),
    )
    return token


def visible_to(user: User) -> QuerySet[ApiToken]:
    """List the tokens that this user may see and revoke."""
    every = ApiToken.objects.select_related("user")
    return every if rights_of(user).manages_site else every.filter(user=user)


def revoke(token: ApiToken) -> None:
    _revoke(ApiToken.objects.filter(pk=token.pk))


def revoke_all(user: User) -> None:
    _revoke(user.api_tokens.all())


@transaction.atomic
def _revoke(tokens: QuerySet[ApiToken]) -> None:
    live = tokens.filter(revoked_at=None)
    Removal.objects.retire(live.values_list("token_hash", flat=True))
    live.update(revoked_at=timezone.now())


def holder_of(token: str) -> User | None:
    """Return the user of a valid token, and record that it was used."""
    found = ApiToken.objects.select_related("user").filter(token_hash=hashed(token)).first()
    if found is None or found.state != ApiToken.State.ACTIVE:
        return None
    now = timezone.now()
    if found.last_used_at is None or found.last_used_at < now - _NOTED_EVERY:
        with suppress(DatabaseError), locks.without_waiting():  # The next call will note it.
            ApiToken.objects.filter(pk=found.pk).update(last_used_at=now)
    return found.user
