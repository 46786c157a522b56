"""The fields that every kind of job has, and the jobs that import and export files."""

from datetime import timedelta

from django.conf import settings
from django.db import models
from django.utils import timezone

from frameworks.models.study import Study


class BaseJob(models.Model):
    """A piece of long work. The functions in `frameworks.jobs` move it from state to state."""

    class State(models.TextChoices):
        WAITING = "waiting"
        RUNNING = "running"
        DONE = "done"
        FAILED = "failed"
        STOPPED = "stopped"  # It failed, but what it had stored by then is kept.
        CANCELLED = "cancelled"

    BUSY = (State.WAITING, State.RUNNING)
    STATE_AFTER_FAILURE = State.FAILED
    # Outside a worker nothing sends regular heartbeats, so a job may be quiet for this long.
    FOREGROUND_TIMEOUT = timedelta(minutes=2)

    state = models.CharField(max_length=10, choices=State, default=State.WAITING)
    in_background = models.BooleanField(default=False, help_text="Whether a worker does it.")
    attempt = models.PositiveIntegerField(default=0, help_text="Only the latest attempt may write.")
    restarts = models.PositiveIntegerField(default=0, help_text="In a row, after a worker died.")
    stage = models.CharField(max_length=200, blank=True, help_text="What it is doing now.")
    share = models.FloatField(default=0, help_text="How much of that stage is done, from 0 to 1.")
    message = models.TextField(blank=True, help_text="Why it has paused or ended early.")
    updated_at = models.DateTimeField(default=timezone.now, help_text="Its latest heartbeat.")

    class Meta:
        abstract = True

    @classmethod
    def tell_reports(cls, pks: list[int]) -> None:
        """Called when these jobs begin or end. Override it if reports must then reload."""

    @property
    def is_busy(self) -> bool:
        return self.state in self.BUSY

    @property
    def is_overdue(self) -> bool:
        """Whether the job's page should warn that the worker may be busy, missing or dead."""
        return self.is_busy and timezone.now() - self.updated_at > self._warn_after()

    def _warn_after(self) -> timedelta:
        return timedelta(seconds=15)


class ModelRun(BaseJob):
    """The job of sending many requests to a language model."""

    STATE_AFTER_FAILURE = BaseJob.State.STOPPED
    FOREGROUND_TIMEOUT = timedelta(seconds=10)  # A run sends its own heartbeat every second.

    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.SET_NULL, null=True, related_name="+")
    base_url = models.TextField(help_text="Where its user agreed to send the conversations.")
    requests = models.PositiveIntegerField()
    answered = models.PositiveIntegerField(default=0)
    failed = models.PositiveIntegerField(default=0)
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        abstract = True

    @property
    def done(self) -> int:
        return self.answered + self.failed


class Job(BaseJob):
    """An import or export that was begun in the browser. Its row is deleted after a day."""

    class Step(models.TextChoices):
        PREVIEW = "preview"
        IMPORT = "import"
        EXPORT = "export"

    PACKAGE = "package"  # `order["what"]` when the upload is a replication package

    study = models.ForeignKey(Study, models.CASCADE, null=True, related_name="jobs")
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="+")
    step = models.CharField(max_length=10, choices=Step)
    order = models.JSONField(help_text="What was asked for.")
    result = models.JSONField(default=dict)

    class Meta:
        ordering = ["-pk"]

    def __str__(self) -> str:
        return f"{self.step} of {self.order['name']}"

    @property
    def is_of_package(self) -> bool:
        return self.order.get("what") == self.PACKAGE

    def _warn_after(self) -> timedelta:
        if self.state == self.State.RUNNING:  # An import sends no heartbeat while it is storing.
            return timedelta(minutes=2)
        return super()._warn_after()


class JobFile(models.Model):
    """An uploaded file, or a piece of an export, kept where every process can reach it."""

    job = models.ForeignKey(Job, models.CASCADE, related_name="files")
    name = models.TextField(blank=True)
    content = models.BinaryField()

    class Meta:
        ordering = ["pk"]

    def __str__(self) -> str:
        return self.name
