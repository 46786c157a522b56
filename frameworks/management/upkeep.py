"""What a worker does beside its tasks: picking up the work of workers that died."""

import logging
import time
from threading import Thread

from django.db import Error, connection

from frameworks.judges import runs

_EVERY = 2  # seconds


def keep_up() -> None:
    Thread(target=_rounds, daemon=True).start()


def _rounds() -> None:
    while True:
        try:
            runs.revive()
        except Error as error:  # The database may be back by the next round.
            logging.getLogger(__name__).error("The worker cannot use the database: %s", error)
            connection.close()
        time.sleep(_EVERY)
