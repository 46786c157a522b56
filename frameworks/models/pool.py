"""Pools: raters whose every value is the mean of other raters' values."""

from django.db import models

from frameworks.models.rater import Kind, Rater, RaterQuerySet


class Pool(models.Model):
    """The raters whose mean Attune keeps as the ratings of a pooled rater."""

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

    def sources(self) -> RaterQuerySet:
        """List the raters whose ratings go into the mean at present."""
        chosen = models.Q(pk__in=self.members.values("pk")) | models.Q(kind=self.kind)
        return Rater.objects.counted().filter(chosen, study=self.rater.study_id, pooled=False)
