"""One-off events in a site's life."""

from django.db import models


class Milestone(models.Model):
    """Something that happens once in a site's life, such as loading the demo."""

    name = models.CharField(max_length=50, primary_key=True)

    def __str__(self) -> str:
        return self.name
