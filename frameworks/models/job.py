from datetime import timedelta

from django.conf import settings
from django.db import models
from django.utils import timezone

from frameworks.models.study import Study


class Job(models.Model):
    """An import or export that was begun in the browser. It is deleted after a day."""

    class Step(models.TextChoices):
        PREVIEW = "preview"
        IMPORT = "import"
        EXPORT = "export"

    class State(models.TextChoices):
        WAITING = "waiting"
        RUNNING = "running"
        DONE = "done"
        FAILED = "failed"

    BUSY = (State.WAITING, State.RUNNING)

    study = models.ForeignKey(Study, models.CASCADE, null=True, related_name="jobs")
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="+")
    step = models.CharField(max_length=10, choices=Step)
    state = models.CharField(max_length=10, choices=State, default=State.WAITING)
    attempt = models.PositiveIntegerField(default=0, help_text="Only the latest attempt may write.")
    is_long = models.BooleanField(default=False, help_text="Whether a worker does it.")
    order = models.JSONField(help_text="What was asked for.")
    result = models.JSONField(default=dict)
    stage = models.CharField(max_length=200, blank=True)
    share = models.FloatField(default=0)
    updated_at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["-pk"]

    def __str__(self) -> str:
        return f"{self.step} of {self.order['name']}"

    @property
    def is_busy(self) -> bool:
        return self.state in self.BUSY

    @property
    def revivals(self) -> int:
        """How often this step has begun again by itself, after its worker stopped."""
        return int(self.result.get("revivals", 0))

    @property
    def is_silent(self) -> bool:
        """Whether its worker may be missing or dead."""
        patience = 15 if self.state == self.State.WAITING else 120
        return self.is_busy and timezone.now() - self.updated_at > timedelta(seconds=patience)


class JobFile(models.Model):
    """An uploaded file, or a piece of an export. In the database, every process can reach it."""

    job = models.ForeignKey(Job, models.CASCADE, related_name="files")
    name = models.TextField(blank=True)
    content = models.BinaryField()

    class Meta:
        ordering = ["pk"]

    def __str__(self) -> str:
        return self.name
