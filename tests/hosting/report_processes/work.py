"""Work for a real report process, which must be able to import it."""

import os
import time

from frameworks import progress
from frameworks.refusal import Refusal


def noted(log, text):
    with log.open("a") as file:
        file.write(text)
    yield text
    yield text.encode() * 100_000


def held(gate):
    """Goes on until the file `gate` exists."""
    while not gate.exists():
        progress.report("Waiting", 1, 4)
        time.sleep(0.01)
    yield os.getpid()


def place():
    return os.getpid(), os.nice(0)


def refuse():
    raise Refusal("There is no gold.")


def die():
    os._exit(1)
