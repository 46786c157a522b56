"""Withdrawing, erasing and revoking in a backup whatever the site has since that backup."""

import secrets
from datetime import datetime

from django.contrib.auth.models import User
from django.db import transaction
from django.utils import timezone

from frameworks.accounts import erasure, invitations, roles
from frameworks.accounts.hashing import hashed
from frameworks.models import ApiToken, Chat, CrowdLink, Invitation, Rater, Removal
from frameworks.models.removal import ERASURES, account_id
from frameworks.studies import chat_deletion, rater_status

Kind = Removal.Kind


class SiteRemovals:
    """Make this while the default database is the site, and apply it while it is the backup."""

    def __init__(self) -> None:
        self._removals = list(Removal.objects.all())
        self._passwords = {account_id(user): user.password for user in User.objects.all()}
        self._crowd_tokens = dict(CrowdLink.objects.values_list("study__uid", "token"))
        self.without_password: list[str] = []

    @transaction.atomic
    def apply(self) -> list[Removal]:
        """Repeat the removals that the backup lacks, add them to its record, and return them."""
        known = {_identity(one): one.at for one in Removal.objects.all()}
        later = [
            r for r in self._removals if _identity(r) not in known or known[_identity(r)] < r.at
        ]
        accounts = {account_id(user): user.pk for user in User.objects.all()}
        # The record comes first, since copies of a chat are recognised by it.
        _store(later)
        self._retire({one.subject for one in later if one.kind == Kind.TOKEN})
        for one in later:
            if one.kind == Kind.CHAT:
                _withdraw_chat(one)
            elif one.kind in (Kind.ROLE, Kind.PASSWORD):
                for user in User.objects.filter(pk=accounts.get(one.subject, 0)):
                    self._change_account(user, one)
            elif one.kind != Kind.TOKEN:
                for rater in Rater.objects.filter(uid=one.subject):
                    _change_rater(rater, one)
        _store(later)  # Repeating a removal records it afresh, with the present time.
        return later

    def note_what_is_learnt(self) -> None:
        """Mark the backup's erasures that the site lacked, as its safety copies hold the words."""
        own = set(map(_identity, self._removals))
        for one in Removal.objects.filter(kind__in=ERASURES):
            if _identity(one) not in own:
                one.details["learnt"] = timezone.now().isoformat()
                one.save(update_fields=["details"])

    def _retire(self, hashes: set[str]) -> None:
        now = timezone.now()
        ApiToken.objects.filter(token_hash__in=hashes, revoked_at=None).update(revoked_at=now)
        Invitation.objects.live().filter(token_hash__in=hashes).update(revoked_at=now)
        for link in CrowdLink.objects.all():
            if hashed(link.token) in hashes:
                link.token = self._crowd_tokens.get(link.study.uid) or secrets.token_urlsafe(24)
                link.save(update_fields=["token"])

    def _change_account(self, user: User, removal: Removal) -> None:
        if removal.kind == Kind.ROLE:
            roles.give(user, removal.details["role"])
            return
        user.set_unusable_password()
        user.password = self._passwords.get(removal.subject, user.password)
        user.save(update_fields=["password"])
        if not user.has_usable_password():
            self.without_password.append(user.username)


def _identity(removal: Removal) -> tuple[str, str, str]:
    return removal.kind, removal.study_uid, removal.subject


def _store(removals: list[Removal]) -> None:
    for one in removals:
        Removal.objects.update_or_create(
            kind=one.kind,
            study_uid=one.study_uid,
            subject=one.subject,
            defaults={"details": one.details, "at": one.at, "is_wiped": one.kind not in ERASURES},
        )


def _withdraw_chat(removal: Removal) -> None:
    key, details = removal.subject, removal.details
    for chat in Chat.objects.filter(rater__study__uid=removal.study_uid, key=key):
        chat_deletion.withdraw_chats(chat.rater, [chat])
    chat_deletion.erase_copies(key, datetime.fromisoformat(details["since"]))


def _change_rater(rater: Rater, removal: Removal) -> None:
    details = removal.details
    if removal.kind == Kind.ANSWERS:
        chat_deletion.withdraw_everything(rater)
    elif removal.kind == Kind.IDENTITY:
        erasure.erase_identity(rater, None, comments=details["comments"], spare=details["spared"])
    elif removal.kind == Kind.CONSENT:
        with rater_status.even_if_closed(rater.study):
            rater_status.set_consent(rater, **details, at=removal.at)
    elif rater.user and account_id(rater.user) != details["account"]:
        invitations.withdraw_access(rater)
