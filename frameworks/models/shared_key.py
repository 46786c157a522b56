"""The secret key of a site on PostgreSQL."""

from django.db import models


class SharedKey(models.Model):
    """The generated secret key of a site on PostgreSQL, where all its machines find it. One row."""

    value = models.TextField()

    def __str__(self) -> str:
        return "The secret key"
