"""The results of raters' qualifications."""

from django.conf import settings
from django.db import models

from frameworks.models.rater import Qualification, Rater


class QualificationResult(models.Model):
    """A qualification's score, or a manager's decision. The latest one counts."""

    rater = models.ForeignKey(Rater, models.CASCADE, related_name="results")
    outcome = models.CharField(max_length=10, choices=Qualification)
    conversations = models.PositiveSmallIntegerField(default=0)
    kappa = models.FloatField(null=True)
    panel_kappa = models.FloatField(null=True)
    needed = models.FloatField(null=True)
    is_override = models.BooleanField(default=False)
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.SET_NULL, null=True, related_name="+")
    note = models.TextField(blank=True)
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["pk"]

    def __str__(self) -> str:
        return f"{self.rater} {self.outcome}"
