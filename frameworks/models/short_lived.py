"""The table behind `forms.short_lived`."""

from django.db import models


class ShortLived(models.Model):
    """An encrypted value that one browser may ask for again soon: see `forms.short_lived`."""

    key = models.CharField(max_length=64, primary_key=True)
    content = models.TextField(blank=True, help_text="Empty until the value is known.")
    expires_at = models.DateTimeField(db_index=True)

    def __str__(self) -> str:
        return self.key
