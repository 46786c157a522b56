"""Telling PostgreSQL's planner that the large tables have grown."""

from django.db import connection

from frameworks.models.conversation import Conversation
from frameworks.models.rater import Rater
from frameworks.models.rating import Rating
from frameworks.models.submission import Submission

MANY_ROWS = 1000


def refresh_statistics() -> None:
    """Refresh the statistics of the large tables after an import.

    PostgreSQL takes a minute to do so itself, and until then may choose very slow joins.
    """
    if connection.vendor == "postgresql":
        tables = (model._meta.db_table for model in (Conversation, Rater, Submission, Rating))
        with connection.cursor() as cursor:
            cursor.execute(f"ANALYZE (SKIP_LOCKED) {', '.join(tables)}")
