"""Rate limits. The database counts the attempts, so a limit holds across processes."""

from datetime import timedelta

from django.db import transaction
from django.utils import timezone

from frameworks.accounts.hashing import hashed
from frameworks.models import Attempt, Milestone


@transaction.atomic
def allow(what: str, most: int, within: timedelta) -> bool:
    """Record an attempt at the action `what` and return True, unless it is over its rate limit.

    The limit is `most` attempts in any period of length `within`. Call this before checking a
    secret, so that a burst of simultaneous guesses cannot all be checked. If the caller's
    transaction rolls back, the attempt is not counted.
    """
    # Lock one shared row, so that simultaneous attempts are counted one at a time. The `Attempt`
    # rows cannot serve as the lock, because before the first attempt there are none.
    Milestone.objects.select_for_update().get_or_create(name="throttle")
    now = timezone.now()
    Attempt.objects.filter(expires_at__lte=now).delete()
    if Attempt.objects.filter(key=hashed(what)).count() >= most:
        return False
    Attempt.objects.create(key=hashed(what), expires_at=now + within)
    return True


def forget(what: str) -> None:
    Attempt.objects.filter(key=hashed(what)).delete()
