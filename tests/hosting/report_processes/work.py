"""Work for a real report process, which must be able to import it."""

import hashlib
import os
import time

from django.http import HttpResponse

from frameworks import progress
from frameworks.refusal import Refusal


def noted(log, text):
    """Add the text to the log, which so shows what was calculated, and answer at length."""
    with log.open("a") as file:
        file.write(text)
    return HttpResponse(text * 100_000, headers={"Text": text})


def held(gate):
    """Report progress until the file `gate` exists."""
    while not gate.exists():
        progress.report("Waiting", 1, 4)
        time.sleep(0.01)
    return os.getpid()


def pid_and_niceness():
    return os.getpid(), os.nice(0)


def load_renderer():
    import vl_convert  # noqa: F401

    return os.getpid()


def digest(file):
    return hashlib.file_digest(file, "sha256").digest()


def refuse():
    raise Refusal("There is no gold.")


def die():
    os._exit(1)
