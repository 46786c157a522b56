"""Rate limits. The database counts the attempts, so a limit holds across processes."""

from datetime import timedelta

from django.db import transaction
from django.utils import timezone

from frameworks.accounts.hashing import hashed
from frameworks.models import Attempt, Milestone


@transaction.atomic
def allow(what: str, most: int, within: timedelta) -> bool:
    """Count an attempt at `what`, or return False if `most` were made `within` this time.

    Call this before checking a secret, or a burst of guesses would all be checked. If the caller's
    transaction rolls back, the attempt is not counted.
    """
    # A first attempt has no row of its own to lock, so all attempts lock one shared row.
    Milestone.objects.select_for_update().get_or_create(name="throttle")
    now = timezone.now()
    Attempt.objects.filter(expires_at__lte=now).delete()
    if Attempt.objects.filter(key=hashed(what)).count() >= most:
        return False
    Attempt.objects.create(key=hashed(what), expires_at=now + within)
    return True


def forget(what: str) -> None:
    Attempt.objects.filter(key=hashed(what)).delete()
