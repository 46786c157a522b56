"""Keeping the site's activity through a restore."""

from django.db.backends.base.base import BaseDatabaseWrapper

from frameworks.hosting.backups import transfer
from frameworks.models import Activity
from frameworks.studies import activity


def keep_in(staged: BaseDatabaseWrapper, made_at: str) -> None:
    """Add the site's lines that the backup's database lacks, and a line for the restore itself."""
    activity.store_waiting()
    lines = list(Activity.objects.all())
    for line in lines:
        line.pk = None
    with transfer.as_default(staged):
        Activity.objects.bulk_create(lines, batch_size=1000, ignore_conflicts=True)
        detail = f"Restored the whole site from a backup made at {made_at}."
        Activity.record(None, Activity.Action.SETTING, detail)
