"""Holding a large import's ratings in a temporary table, which needs no write lock in SQLite.

One statement then copies them under the lock, in half the time that inserting them would take.
"""

import uuid
from collections.abc import Iterable, Mapping

from django.db import transaction

from frameworks.models.database import bulk
from frameworks.models.rating import Rating


class StagedRatings:
    """Ratings in a temporary table, which only this connection can see."""

    def __init__(self, answers: Iterable[Mapping[tuple[int, int], float | None]]) -> None:
        """Write the answers to a temporary table.

        `answers` has one mapping for each submission, from (dimension, turn) to the value.
        """
        name = f"temp.staged_{uuid.uuid4().hex}"
        self._ratings, self._submissions = f"{name}_ratings", f"{name}_submissions"
        bulk.execute(f"CREATE TABLE {self._ratings} (place, dimension, turn, value)")
        bulk.execute(f"CREATE TABLE {self._submissions} (place INTEGER PRIMARY KEY, submission)")
        rows = (
            (place, dimension, turn, value)
            for place, own in enumerate(answers)
            for (dimension, turn), value in own.items()
        )
        bulk.insert_in_batches(self._ratings, 4, rows)

    def store(self, submissions: Iterable[int], run: int | None) -> None:
        """Store the ratings under these submissions, given in the same order as the answers."""
        bulk.insert_in_batches(self._submissions, 2, enumerate(submissions))
        # CROSS JOIN stops SQLite from swapping the tables, so the ratings keep their order.
        bulk.execute(
            f"""INSERT INTO {Rating._meta.db_table}
            (submission_id, dimension_id, turn, value, run_id)
            SELECT submission, dimension, turn, value, %s
            FROM {self._ratings} CROSS JOIN {self._submissions} USING (place)""",
            run,
        )
        transaction.on_commit(self._drop, robust=True)

    def _drop(self) -> None:
        bulk.execute(f"DROP TABLE {self._ratings}")
        bulk.execute(f"DROP TABLE {self._submissions}")
