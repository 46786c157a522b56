from django.db import models

from frameworks.models.rater import Kind, Rater


class Pool(models.Model):
    """Whose mean a pooled rater is kept at."""

    rater = models.OneToOneField(Rater, models.CASCADE, related_name="pool")
    members = models.ManyToManyField(Rater, related_name="pools")
    kind = models.CharField(
        max_length=8,
        choices=Kind,
        blank=True,
        help_text="Also all of this kind, as they join.",
    )

    def __str__(self) -> str:
        return self.rater.name
