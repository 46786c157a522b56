"""The record of who took, sent, erased or changed what in a study."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, NoReturn
from uuid import uuid4

from django.contrib.auth.models import User
from django.db import models
from django.utils import timezone

from frameworks.models.study import Study

COMMAND_LINE = "(command line)"  # No username has brackets.
A_RATER = "(a rater)"  # Someone who withdraws must not be named in a record that cannot be erased.
_is_repeating: ContextVar[bool] = ContextVar("is_repeating", default=False)
_acting: ContextVar[User | None] = ContextVar("acting", default=None)


@contextmanager
def acting_as(user: User | None) -> Iterator[None]:
    """Record any activity within the block under this account's name, and give it its rights."""
    token = _acting.set(user)
    try:
        yield
    finally:
        _acting.reset(token)


def acting_user() -> User | None:
    """Return the account on whose behalf this code runs, or None in a command."""
    return _acting.get()


@contextmanager
def repeating() -> Iterator[None]:
    """Record nothing within the block, which repeats changes that have their lines already."""
    token = _is_repeating.set(True)
    try:
        yield
    finally:
        _is_repeating.reset(token)


def _refuse_change(*arguments: Any, **more: Any) -> NoReturn:
    raise TypeError("A line of activity cannot be changed or deleted.")


class ActivityQuerySet(models.QuerySet["Activity"]):
    update = bulk_update = delete = _refuse_change


class Activity(models.Model):
    """One line of a study's activity. Lines are only ever added.

    A line refers to no other row, so it outlasts its study, its account and a restore.
    """

    class Action(models.TextChoices):
        EXPORTED = "exported"
        READ = "read"
        SENT = "sent"
        ERASED = "erased"
        ROLE = "role"
        SETTING = "setting"

    uid = models.UUIDField(default=uuid4, unique=True, help_text="By which a restore knows it.")
    time = models.DateTimeField(default=timezone.now)
    user = models.CharField(max_length=150)
    study_uid = models.UUIDField(null=True, help_text="Empty for a site-wide role.")
    study = models.CharField(max_length=80, blank=True, help_text="Its short name at the time.")
    action = models.CharField(max_length=10, choices=Action)
    detail = models.TextField(help_text="Never a conversation's text or id, or a rater's name.")

    objects = ActivityQuerySet.as_manager()

    class Meta:
        ordering = ["time", "pk"]
        verbose_name_plural = "activity"
        indexes = [models.Index(fields=["study_uid", "time"], name="activity_by_study")]

    def __str__(self) -> str:
        return f"{self.user}: {self.detail}"

    def save(self, **options: Any) -> None:
        if self.pk:
            _refuse_change()
        super().save(**options)

    delete = _refuse_change

    @classmethod
    def record(cls, study: Study | None, action: Action, detail: str, user: str = "") -> None:
        """Add a line, by default under the name of whoever is acting. See `acting_as`."""
        if not _is_repeating.get():
            cls.line(study, action, detail, user).save()

    @classmethod
    def line(cls, study: Study | None, action: Action, detail: str, user: str = "") -> "Activity":
        """Make a line without storing it."""
        place = {"study_uid": study.uid, "study": study.slug} if study else {}
        name = account.username if (account := acting_user()) else COMMAND_LINE
        return cls(user=user or name, action=action, detail=detail, **place)
