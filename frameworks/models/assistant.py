"""An assistant: an endpoint, model and prompt, which chats or writes replies."""

from django.db import models

from frameworks.models.job import BaseJob
from frameworks.models.study import Study


class Assistant(models.Model):
    """A model with a prompt, which writes the supporter's turns.

    Its name is stored as the `system` of its conversations. An imported assistant has no endpoint.
    """

    study = models.ForeignKey(Study, models.CASCADE, related_name="assistants", db_index=False)
    name = models.CharField(max_length=80)
    endpoint = models.CharField(max_length=100, blank=True)
    host = models.TextField(blank=True, help_text="The endpoint's, as participants were told it.")
    model = models.CharField(max_length=200, blank=True)
    prompt = models.TextField(blank=True)
    remembers = models.BooleanField(default=False, help_text="It is given the earlier chats.")
    temperature = models.FloatField(null=True, help_text="Empty for the endpoint's own.")
    max_tokens = models.PositiveIntegerField(default=2000)
    refused = models.JSONField(default=list, help_text="Parameters that its endpoint refuses.")
    thinks_unmarked = models.BooleanField(
        null=True,
        help_text="Whether its thinking comes with only a closing tag. Empty until known.",
    )
    takes_new = models.BooleanField(default=True, help_text="Whether new participants get it.")

    class Meta:
        ordering = ["pk"]
        constraints = [
            models.UniqueConstraint(fields=["study", "name"], name="one_assistant_a_name")
        ]

    def __str__(self) -> str:
        return self.name

    @property
    def is_used(self) -> bool:
        is_running = self.runs.filter(state__in=BaseJob.BUSY).exists()
        has_written = self.generated.filter(failure="").exists()
        return is_running or has_written or self.allocations.exists() or self.chats.exists()
