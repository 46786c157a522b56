from django.conf import settings
from django.db import models

from frameworks.models.study import Study


class ImportRun(models.Model):
    """The record of one import that changed something."""

    study = models.ForeignKey(Study, models.CASCADE, related_name="imports")
    file_name = models.TextField(help_text="A line for each file.")
    checksum = models.TextField(help_text="The SHA-256 of each file, a line each.")
    summary = models.TextField()
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.SET_NULL, null=True, related_name="+")
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["-pk"]

    def __str__(self) -> str:
        return self.file_name


class Upload(models.Model):
    """A file between its preview and its confirmation, kept where every server can reach it."""

    study = models.ForeignKey(Study, models.CASCADE, related_name="uploads")
    name = models.TextField()
    options = models.JSONField(default=dict)
    created_at = models.DateTimeField(auto_now_add=True)
    content = models.BinaryField()

    def __str__(self) -> str:
        return self.name
