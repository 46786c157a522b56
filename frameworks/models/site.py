"""What belongs to the whole site: one-off events, the secret key, and short-lived values."""

from django.db import models


class Milestone(models.Model):
    """Something that happens once in a site's life, such as loading the demo."""

    name = models.CharField(max_length=50, primary_key=True)

    def __str__(self) -> str:
        return self.name


class SharedKey(models.Model):
    """The generated secret key of a site on PostgreSQL, where all its machines find it. One row."""

    value = models.TextField()

    def __str__(self) -> str:
        return "The secret key"


class ShortLived(models.Model):
    """An encrypted value that one browser may ask for again soon: see `web.short_lived`."""

    key = models.CharField(max_length=64, primary_key=True)
    content = models.TextField(blank=True, help_text="Empty until the value is known.")
    expires_at = models.DateTimeField(db_index=True)

    def __str__(self) -> str:
        return self.key
