"""Whether the site can store answers, for a monitor and for the admin's pages."""

import tempfile

from django.conf import settings
from django.db import Error, connection
from django.http import HttpRequest, HttpResponse
from django.views.decorators.cache import never_cache

from frameworks.models import Framework

_TRIAL_BYTES = 256 * 1024  # This is more than storing one submission writes.


@never_cache
def healthz(request: HttpRequest) -> HttpResponse:
    trouble = disk_trouble() or _database_trouble()
    return HttpResponse(
        trouble or "ok", "text/plain; charset=utf-8", status=503 if trouble else 200
    )


def disk_trouble() -> str:
    """Say why the disk cannot be written, or return an empty text.

    Writing a trial file also notices a quota or a read-only disk, which asking for the free space
    would not, and it needs no database lock.
    """
    if connection.vendor != "sqlite":
        return ""
    try:
        with tempfile.TemporaryFile(dir=settings.ATTUNE_HOME) as file:
            file.write(bytes(_TRIAL_BYTES))
    except OSError as error:
        return f"The server’s disk is full or cannot be written ({error.strerror})."
    return ""


def _database_trouble() -> str:
    try:
        Framework.objects.exists()
    except Error:
        return "The database does not answer."
    return ""
