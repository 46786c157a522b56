"""The record of imports."""

from django.conf import settings
from django.db import models

from frameworks.models.study import Study


class ImportRun(models.Model):
    """The record of one import that changed something, with what undoing it needs."""

    study = models.ForeignKey(Study, models.CASCADE, related_name="imports")
    file_name = models.TextField(help_text="A line for each file.")
    checksum = models.TextField(help_text="The SHA-256 of each file, a line each.")
    summary = models.TextField()
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.SET_NULL, null=True, related_name="+")
    created_at = models.DateTimeField(auto_now_add=True)
    undone_at = models.DateTimeField(null=True)
    relies_on = models.ManyToManyField(
        "self",
        symmetrical=False,
        related_name="relied_on_by",
        help_text="Earlier imports that had stored some of what this one's files hold.",
    )
    # What the import replaced, apart from ratings: see exchange/imports/undo.py.
    before = models.JSONField(default=dict)
    # These remember how the file's columns were mapped, so that the same mapping can be offered for
    # the study's next file with the same headers.
    headers = models.CharField(max_length=64, default="", help_text="A digest of the headers.")
    mapping = models.JSONField(default=dict)

    class Meta:
        ordering = ["-pk"]

    def __str__(self) -> str:
        return f"import {self.pk}"

    @property
    def files(self) -> list[tuple[str, str]]:
        return list(zip(self.file_name.split("\n"), self.checksum.split("\n"), strict=False))
