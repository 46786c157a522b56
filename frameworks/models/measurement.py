"""Metrics, their measurements of conversations, and the job that computes them."""

from django.db import models

from frameworks.models.conversation import Conversation, SearchableJSON
from frameworks.models.imports import ImportRun
from frameworks.models.job import BaseJob
from frameworks.models.study import Study


class Metric(models.Model):
    """One way of measuring replies. BERTScore with two different models is two metrics."""

    IMPORTED = "imported"  # the signature of a metric that was computed elsewhere

    study = models.ForeignKey(Study, models.CASCADE, related_name="metrics", db_index=False)
    name = models.CharField(max_length=200, help_text="What tables and exports call it.")
    kind = models.CharField(max_length=30, blank=True, help_text="Empty if it was imported.")
    model = models.CharField(max_length=100, blank=True)
    signature = models.TextField(help_text="All that its figures depend on, besides the texts.")

    class Meta:
        ordering = ["pk"]
        constraints = [models.UniqueConstraint(fields=["study", "name"], name="one_metric_a_name")]

    def __str__(self) -> str:
        return self.name


class Measurement(models.Model):
    """A metric's value for a conversation, or the reason that it has none."""

    metric = models.ForeignKey(Metric, models.CASCADE, related_name="measurements", db_index=False)
    conversation = models.ForeignKey(Conversation, models.CASCADE, related_name="measurements")
    value = models.FloatField(null=True)
    note = models.TextField(blank=True, help_text="Why it has no value, or that its text was cut.")
    terms = models.JSONField(
        default=list, encoder=SearchableJSON, help_text="What it adds to a system's figure."
    )
    digest = models.CharField(max_length=16, blank=True, help_text="Of the texts that were read.")
    run = models.ForeignKey(
        ImportRun, models.RESTRICT, null=True, related_name="+", help_text="What imported it."
    )

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["metric", "conversation"], name="one_measurement")
        ]

    def __str__(self) -> str:
        return f"{self.metric} of {self.conversation}"


class MeasuringRun(BaseJob):
    """The job of computing some metrics for a study."""

    STATE_AFTER_FAILURE = BaseJob.State.STOPPED

    study = models.ForeignKey(Study, models.CASCADE, related_name="measuring_runs")
    order = models.JSONField(help_text="The kinds of metric, and the names of the chosen models.")
    summary = models.JSONField(default=list, help_text="Sentences on what was measured.")

    class Meta:
        ordering = ["pk"]

    def __str__(self) -> str:
        return f"Measuring {self.study}"
