"""A study's crowd link, and the return link of each participant."""

import re
import secrets
from datetime import timedelta
from typing import Any

from django.contrib.auth.models import User
from django.db import transaction
from django.http import HttpRequest
from django.urls import reverse
from django.utils import timezone
from django.utils.crypto import constant_time_compare, salted_hmac

from frameworks.accounts.hashing import hashed
from frameworks.accounts.links import absolute
from frameworks.accounts.rights import rights_of
from frameworks.models import CrowdLink, Participant, Removal, Study

# Prolific fills these in: https://docs.prolific.com/api-reference/studies/the-study-object
PLACEHOLDERS = "PROLIFIC_PID={{%PROLIFIC_PID%}}&STUDY_ID={{%STUDY_ID%}}&SESSION_ID={{%SESSION_ID%}}"
# A participant's links stop working this long after their last sign-in. That is twice as long as a
# session lasts, so a participant who is still working has always signed in more recently.
_LAPSES_AFTER = timedelta(days=60)


@transaction.atomic
def save_link(study: Study, **fields: Any) -> None:
    CrowdLink.objects.update_or_create(
        study=study, defaults=fields, create_defaults=fields | {"token": _new_token()}
    )


@transaction.atomic
def replace_token(link: CrowdLink) -> None:
    """Give the crowd link a new address. Participants stay signed in and keep return links."""
    Removal.objects.retire([hashed(link.token)])  # so that a restore does not revive a leaked link
    link.token = _new_token()
    link.save(update_fields=["token"])


def address(token: str, request: HttpRequest) -> str:
    return absolute(reverse("crowd", args=[token]), request)


def is_crowd_account(user: User) -> bool:
    """Whether this is a crowd worker's kind of account: it has no password, and no role."""
    return not (user.has_usable_password() or rights_of(user).is_on_team)


def has_lapsed(user: User) -> bool:
    return (user.last_login or user.date_joined) < timezone.now() - _LAPSES_AFTER


def account_of(participant: Participant) -> User | None:
    """Return the participant's account, if a link may sign it in.

    A link may not sign in an account that has lapsed, or that gives access to anything other than
    the participant's work in this study.
    """
    user = participant.rater.user
    if user and user.is_active and is_crowd_account(user) and user.raters.count() == 1:
        return None if has_lapsed(user) else user
    return None


def return_token(participant: Participant) -> str | None:
    """Return the token of a participant's return link, or None if they can have no link.

    The token is derived from their account, so withdrawing their access or erasing them cancels it.
    """
    user = account_of(participant)
    if user is None or participant.platform_id is None:
        return None
    # For an account without a password, Django stores a random string in `password`. Including it
    # makes the token unique to this account.
    proof = salted_hmac("crowd return", f"{participant.pk}:{user.password}", algorithm="sha256")
    return f"return-{participant.pk}-{proof.hexdigest()[:32]}"


def returning(token: str) -> Participant | None:
    """Return the participant whose return link has this token."""
    found = re.fullmatch(r"return-([0-9]{1,15})-[0-9a-f]{32}", token)
    participant = Participant.objects.filter(pk=found[1]).first() if found else None
    if participant and constant_time_compare(token, return_token(participant) or ""):
        return participant
    return None


def _new_token() -> str:
    return secrets.token_urlsafe(24)
