"""The attempts that rate limits count."""

from django.db import models


class Attempt(models.Model):
    """One try at something that is rate-limited. Kept here, so that every process sees it."""

    key = models.CharField(max_length=64)
    expires_at = models.DateTimeField(db_index=True)

    class Meta:
        indexes = [models.Index(fields=["key", "expires_at"], name="attempts_by_key")]

    def __str__(self) -> str:
        return self.key
