"""Imports and exports as whole commands, against the bare database work and a ModelResource."""

import csv
import sqlite3
from pathlib import Path

from benchmarks.measuring import seconds, show, show_ratio, sized
from benchmarks.studies import LARGE, SMALL, Home, loaded, prepared

_EXPORT = """SELECT 'big', c.key, r.turn, p.name, p.kind, d.key, r.value, s.origin, s.submitted_at
FROM frameworks_rating r
JOIN frameworks_submission s ON s.id = r.submission_id
JOIN frameworks_conversation c ON c.id = s.conversation_id
JOIN frameworks_rater p ON p.id = s.rater_id
JOIN frameworks_dimension d ON d.id = r.dimension_id"""


def run(scratch: Path) -> None:
    for layout in ("wide", "long"):
        floor = seconds(lambda: _bare_insert(scratch))
        large, small = (loaded(scratch, size, layout).imported for size in (LARGE, SMALL))
        assert large
        assert small
        show_ratio(f"import 1,020,000, {layout} / bare executemany", large.seconds, floor, most=5)
        show("  its peak memory, MB", large.megabytes, most=1000)
        show_ratio("  / import 102,000", large.seconds, small.seconds, most=12)

    home = prepared(scratch / "resource", sized(667, tiny=5))
    theirs, ours = map(float, home.python("-m", __name__).output.split())
    show_ratio("default ModelResource / ours, 20,010 ratings", theirs, ours, least=50)

    million = loaded(scratch, LARGE)
    large, small = (
        h.attune("export", "--output", scratch / "out.csv")
        for h in (million, loaded(scratch, SMALL))
    )
    show_ratio(
        "export 1,020,000 / bare cursor and CSV writer",
        large.seconds,
        seconds(lambda: _bare_export(million)),
        most=3,
    )
    show(
        "  its peak memory / that of 102,000",
        large.megabytes / small.megabytes,
        f"{large.megabytes:.0f} MB",
        most=1.1,
    )
    show_ratio("  / export 102,000", large.seconds, small.seconds, most=12)


def _bare_insert(scratch: Path) -> None:
    """Ordered rows of three numbers, into a table with two indexes."""
    path = scratch / "floor.sqlite3"
    database = sqlite3.connect(path)
    database.executescript(
        """PRAGMA journal_mode=WAL; CREATE TABLE t (a INTEGER, b INTEGER, c REAL);
        CREATE UNIQUE INDEX ab ON t (a, b); CREATE INDEX b ON t (b)"""
    )
    with database:
        database.executemany(
            "INSERT INTO t VALUES (?, ?, ?)", ((n // 6, n % 6, 3.0) for n in range(LARGE * 30))
        )
    database.close()
    path.unlink()


def _bare_export(home: Home) -> None:
    with (home.folder / "bare.csv").open("w", newline="") as file:
        csv.writer(file).writerows(sqlite3.connect(home.database).execute(_EXPORT))


def _beside_resource() -> tuple[float, float]:
    """Time a default ModelResource and Attune's command, each without the start of Django.

    The resource is given parsed rows and stored submissions, which favours it.
    """
    import django

    django.setup()
    import tablib
    from django.conf import settings
    from django.core.management import call_command
    from import_export.resources import modelresource_factory

    from frameworks.models import Rating, Study, Submission

    study = Study.objects.get()
    file = settings.ATTUNE_HOME / "ratings.csv"
    ours = seconds(lambda: call_command("import_ratings", file, "--study", study.slug))
    raters = [study.raters.create(name=f"other{n}") for n in range(5)]
    sheets = Submission.objects.bulk_create(
        Submission(rater=r, conversation=c) for r in raters for c in study.conversations.all()
    )
    dimensions = list(study.framework.dimensions.all())
    rows = [(None, sheet.pk, dimension.pk, 3) for sheet in sheets for dimension in dimensions]
    data = tablib.Dataset(*rows, headers=["id", "submission", "dimension", "value"])
    resource = modelresource_factory(Rating)()
    return seconds(lambda: resource.import_data(data, raise_errors=True)), ours


if __name__ == "__main__":
    print(*_beside_resource())
