"""The record of who took, sent, erased or changed what in a study."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from uuid import uuid4

from django.contrib.auth.models import User
from django.db import models
from django.utils import timezone

from frameworks.models.study import Study

COMMAND_LINE = "(command line)"  # No username has brackets.
_acting: ContextVar[User | None] = ContextVar("acting", default=None)


@contextmanager
def acting_as(user: User) -> Iterator[None]:
    """Record any activity within the block under this account's name, and give it its rights."""
    token = _acting.set(user)
    try:
        yield
    finally:
        _acting.reset(token)


def acting_user() -> User | None:
    """Return the account on whose behalf this code runs, or None in a command."""
    return _acting.get()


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

    class Meta:
        ordering = ["time", "pk"]
        verbose_name_plural = "activity"
        indexes = [models.Index(fields=["study_uid", "time"], name="activity_by_study")]

    def __str__(self) -> str:
        return f"{self.user}: {self.detail}"

    @classmethod
    def record(cls, study: Study | None, action: Action, detail: str) -> None:
        """Add a line under the name of whoever is acting. See `acting_as`."""
        place = {"study_uid": study.uid, "study": study.slug} if study else {}
        name = user.username if (user := acting_user()) else COMMAND_LINE
        cls.objects.create(user=name, action=action, detail=detail, **place)
