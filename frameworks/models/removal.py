"""The record of what was withdrawn, erased or revoked, which imports and restores respect."""

from collections.abc import Iterable
from typing import Any

from django.contrib.auth.models import User
from django.db import models
from django.utils import timezone
from django.utils.crypto import salted_hmac

from frameworks.models.conversation import match_key
from frameworks.models.study import Study


def keyed_hash(*texts: str) -> str:
    """Hash texts with the site's secret key, ignoring whitespace.

    Without the key, nobody can test a guess against the hash.
    """
    words = "".join(match_key("".join(texts)).split())
    return salted_hmac("removal", words.encode(errors="replace"), algorithm="sha256").hexdigest()


def account_id(user: User) -> str:
    """Identify an account without its name.

    The date is needed because a restore can give the primary key to another account.
    """
    return f"{user.pk}@{user.date_joined:%Y%m%d%H%M%S%f}"


class RemovalQuerySet(models.QuerySet["Removal"]):
    def record(
        self, kind: str, subject: object, study: Study | None = None, **details: Any
    ) -> None:
        """Record a removal, in place of any earlier one of this kind for the same subject."""
        self.update_or_create(
            kind=kind,
            subject=str(subject),
            study_uid=str(study.uid) if study else "",
            defaults={"details": details, "at": timezone.now(), "is_wiped": kind not in ERASURES},
        )

    def retire(self, hashes: Iterable[str]) -> None:
        """Record that the tokens or links with these hashes work no longer."""
        for one in hashes:
            self.record(Removal.Kind.TOKEN, one)

    def in_study(self, study: Study) -> "RemovalQuerySet":
        return self.filter(study_uid=str(study.uid))


class Removal(models.Model):
    """One withdrawal, erasure or revocation.

    It holds no name and no erased words, so it can be kept after its study is deleted.
    """

    class Kind(models.TextChoices):
        # A withdrawn chat. `subject` is its conversation's id. `details` has a keyed hash of its
        # `text`, and `since`, the time when it was first stored.
        CHAT = "chat"
        # What a manager erased. `subject` is a hash of its id. `details` has `since`, keyed hashes
        # of all its `texts`, whether it is `of` a conversation or a context or both, whether the
        # erasure `is_site_wide`, and whether it was to `keep_context`.
        ERASED = "erased"
        # For the next four kinds, `subject` is a rater's `uid`.
        ANSWERS = "answers"  # The rater withdrew all their chats and questionnaire answers.
        # The rater's identity was erased. `details` has keyed hashes of their `names`, and the
        # options that the manager chose.
        IDENTITY = "identity"
        # The rater's consent changed. `details` has the flags `withdrawn` and `forbid_use`.
        CONSENT = "consent"
        # Access was revoked. `details` has the one `account`, if any, that may rate as this rater.
        ACCESS = "access"
        # For these kinds, `subject` is an `account_id`.
        ROLE = "role"  # `details` has its new `role`, if any: in the study, or else site-wide.
        # `details` has the `link_maker` who may know the new password. See `accounts/passwords.py`.
        PASSWORD = "password"
        # For this kind, `subject` is the SHA-256 of an API token, an invitation or a crowd link.
        TOKEN = "token"
        # A study's limit changed. `subject` is its `uid`. `details` has the `allowed` endpoints.
        ENDPOINTS = "endpoints"

    kind = models.CharField(max_length=10, choices=Kind)
    study_uid = models.CharField(max_length=36, blank=True)
    subject = models.CharField(max_length=255)
    details = models.JSONField(default=dict)
    at = models.DateTimeField()
    is_wiped = models.BooleanField(help_text="Whether SQLite's files are rid of what was deleted.")

    objects = RemovalQuerySet.as_manager()

    class Meta:
        ordering = ["at", "pk"]
        constraints = [
            models.UniqueConstraint(
                fields=["kind", "study_uid", "subject"], name="one_removal_a_subject"
            )
        ]

    def __str__(self) -> str:
        return f"Removal of {self.kind} {self.subject}"


ERASURES = (Removal.Kind.CHAT, Removal.Kind.ERASED, Removal.Kind.ANSWERS, Removal.Kind.IDENTITY)
