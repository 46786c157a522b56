"""The first step of the worker and of each report process: tying itself to the server's process.

They import this module before Django is set up, so it must import no models.
"""

import multiprocessing
import os
import signal
import sys
from threading import Thread

# Windows has just two priority classes below the normal one. From this niceness, use the lower.
_LOWEST_CLASS_FROM = 15


def follow_parent(niceness: int) -> None:
    """Leave Ctrl+C to the parent, run at a lower priority, and end when the parent does.

    Call this in a process that multiprocessing has spawned, before any thread starts: on Linux,
    each thread has a priority of its own. `niceness` is from 0, for no change, to 19.
    """
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if niceness:
        _lower_priority(niceness)
    parent = multiprocessing.parent_process()
    assert parent, "This process was not started by multiprocessing."

    def exit_with_parent() -> None:
        # Waiting for the end of standard input would block NumPy's import on Windows:
        # https://github.com/numpy/numpy/issues/24290
        parent.join()
        os._exit(0)  # The database undoes any unfinished write.

    Thread(target=exit_with_parent, daemon=True).start()


def _lower_priority(niceness: int) -> None:
    if sys.platform == "win32":
        import psutil

        is_lowest = niceness >= _LOWEST_CLASS_FROM
        priority = psutil.IDLE_PRIORITY_CLASS if is_lowest else psutil.BELOW_NORMAL_PRIORITY_CLASS
        psutil.Process().nice(priority)
    else:
        os.nice(niceness)
