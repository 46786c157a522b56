"""Joining a study by its crowd link, and returning to it.

Others may know a participant's id, so the id alone never signs anyone in.
"""

import re
import secrets
from collections.abc import Sequence
from datetime import timedelta
from typing import Any

from django.contrib.auth.models import User
from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from frameworks.accounts import invitations, throttle
from frameworks.accounts.hashing import hashed
from frameworks.models import CrowdLink, Kind, Participant, Rater, Study
from frameworks.rating import assignment, next_conversation
from frameworks.rating.crowd import links
from frameworks.refusal import Refusal

WRONG_RETURNS = 5  # how often one participant id may fail to sign back in within the time below
_WRONG_RETURNS_WITHIN = timedelta(minutes=15)
_SHORTEST_SECRET = 16


class TooFast(Refusal):
    """A refusal by a rate limit. A later try can succeed."""


class _NoNewcomer(Refusal):
    """A refusal to add a new participant. The visitor may still sign in as a returning one."""


def is_id(text: str) -> bool:
    return 0 < len(text) <= 100 and text.isprintable() and not _is_placeholder(text)


def is_secret(text: str, *public: str) -> bool:
    """Whether a text, such as a SESSION_ID, is fit to prove later who a participant is.

    It must be long enough, and differ from the `public` values, which other people may know.
    """
    return (
        len(text) >= _SHORTEST_SECRET
        and text.isprintable()
        and not _is_placeholder(text)
        and text.casefold() not in map(str.casefold, public)
    )


def is_prolific_preview(platform_id: str, study_id: str, session_id: str) -> bool:
    """Whether the visit comes from Prolific's Preview button.

    Prolific's ids have 24 hexadecimal digits, and a preview makes up a shorter SESSION_ID.
    """
    is_prolific = any(re.fullmatch("[0-9a-f]{24}", one) for one in (platform_id, study_id))
    return is_prolific and bool(re.fullmatch("[0-9a-z]{8,15}", session_id))


def why_no_newcomers(link: CrowdLink) -> str | None:
    """Tell a manager why the link takes no new participants, or return None if it does."""
    if link.study.state != Study.State.OPEN:
        return f"the study is {link.study.state}"
    if not link.takes_new:
        return "you have stopped new participants"
    if link.places_taken >= link.cap:
        return "it has reached its cap"
    if link.study.has_chats:
        if link.study.chat_settings.is_out_of_tokens:
            return "the study's tokens are used up"
        has_assistant = link.study.assistants.filter(takes_new=True).exists()
        return None if has_assistant else "no assistant takes new participants"
    if assignment.no_room(link.study):
        return "the common share uses up each rater's cap (see Assignment)"
    if not next_conversation.has_open_places(link.study):
        return "no conversation needs another rater"
    return None


def no_room() -> str:
    """Tell a visitor that the study takes no new participants, without saying why."""
    return _(
        "This study is not taking new participants. If you have not started, please return it "
        "on the site that sent you here. If you have, use the same browser as before or your "
        "return link, or ask the researchers for one."
    )


def enter(
    link: CrowdLink, platform_id: str, secret: str, consent: str, hosts: Sequence[str] = ()
) -> Participant:
    """Make a newcomer a participant, or recognise a returning participant by their secret.

    `consent` is the text that the visitor has just agreed to, and `hosts` are the hosts that the
    page said their chats go to. `secret` may be empty.
    """
    agreed = {"text": consent, "hosts": list(hosts)}
    try:
        return _join(link, platform_id, secret, agreed)
    except _NoNewcomer:
        attempt = f"return:{link.study.uid}:{platform_id.casefold()}"
        if not throttle.allow(attempt, WRONG_RETURNS, _WRONG_RETURNS_WITHIN):
            raise TooFast(
                _("There have been too many tries with this id. Please wait 15 minutes.")
            ) from None
        participant = _recognise(link, platform_id, secret)
        if participant is None:
            raise
    throttle.forget(attempt)
    if not participant.rater.consents.filter(**agreed).exists():
        participant.rater.consents.create(**agreed)
    return participant


@transaction.atomic
def give_return_token(participant: Participant) -> str:
    """Return the token of a link that signs this participant back in, for a manager to send.

    If the participant's access was withdrawn or has expired, it is restored. Their old link and old
    secret stay invalid.
    """
    rater = Rater.objects.select_for_update(no_key=True).get(pk=participant.rater_id)
    if participant.platform_id is None or rater.erased_at:
        raise Refusal(f"The identity of {rater.name} is erased, so they cannot return.")
    if rater.user is None:
        invitations.revoke(rater=rater)
        rater.user = User.objects.create_user(_pseudonym(rater.study))
        rater.save(update_fields=["user"])
        Participant.objects.filter(pk=participant.pk).update(secret_hash="")
    elif links.is_crowd_account(rater.user) and links.has_lapsed(rater.user):
        # This stores a new random value as the password. Return tokens are derived from that value,
        # so the old link stops working.
        rater.user.set_unusable_password()
        rater.user.last_login = timezone.now()
        rater.user.save(update_fields=["password", "last_login"])
        Participant.objects.filter(pk=participant.pk).update(secret_hash="")
    participant.rater = rater
    if token := links.return_token(participant):
        return token
    raise Refusal(
        f"The account of {rater.name} has a password or another use, so no link may sign it in. "
        "Withdraw their access under Raters first."
    )


@transaction.atomic
def _join(link: CrowdLink, platform_id: str, secret: str, agreed: dict[str, Any]) -> Participant:
    # Lock the link, so that two simultaneous newcomers cannot exceed its cap or share an id.
    link = CrowdLink.objects.select_for_update(no_key=True).get(pk=link.pk)
    study = link.study
    # Check for room before checking the id, so that a full study does not reveal which ids took
    # part.
    if why_no_newcomers(link):
        raise _NoNewcomer(no_room())
    if link.participants.filter(platform_id__iexact=platform_id).exists():
        raise _NoNewcomer(
            _(
                "You cannot start with this id. If you have started before, use the same browser "
                "or your return link, or ask the researchers for one."
            )
        )
    if not throttle.allow(f"join:{study.uid}", link.joins_a_minute, timedelta(minutes=1)):
        raise TooFast(_("Many people are joining just now. Please try again in a minute."))

    name = _pseudonym(study)
    kind = Kind.SELF if study.has_chats else Kind.CROWD
    rater = study.raters.create(name=name, kind=kind, user=User.objects.create_user(name))
    rater.consents.create(**agreed)
    participant = link.participants.create(
        rater=rater, platform_id=platform_id, secret_hash=secret and _hash(study, secret)
    )
    study.bump_revision()
    return participant


def _recognise(link: CrowdLink, platform_id: str, secret: str) -> Participant | None:
    """Return the participant who joined with this id and secret, if a link may sign them in."""
    holders = link.participants.filter(secret_hash=_hash(link.study, secret))
    # Accept the secret only if exactly one participant has it. A secret that several have was a
    # fixed part of the URL that they were all given, and so proves nothing.
    found = holders.filter(platform_id__iexact=platform_id).first()
    return found if found and holders.count() == 1 and links.account_of(found) else None


def _pseudonym(study: Study) -> str:
    """Make up a random, unused name for a crowd worker, such as `crowd-3fa9c01b`.

    Sequential names would recur in other studies, and reports across studies treat raters with the
    same name as one person.
    """
    while True:
        name = f"crowd-{secrets.token_hex(4)}"
        if not (User.objects.filter(username=name) or study.raters.filter(name=name)):
            return name


def _hash(study: Study, secret: str) -> str:
    return hashed(f"{study.uid}:{secret}")


def _is_placeholder(text: str) -> bool:
    """Whether a text looks like a placeholder that the crowd platform has not filled in.

    Examples are {{%PROLIFIC_PID%}}, ${e://Field/id} and [ID], or a part of one of those.
    """
    return bool(re.search(r"[{}%\[\]<>\s]|PROLIFIC_PID|SESSION_ID", text, re.IGNORECASE))
