"""Setting up a child process of the server, such as the worker or a report process.

A child process imports this module before Django is set up, so it must import no models.
"""

import multiprocessing
import os
import signal
import sys
from threading import Thread

# Windows has just two priority classes below normal. A niceness of this or more gets the lowest.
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
        # Wait for the parent to exit. Detecting that by reading standard input would block NumPy's
        # import on Windows: https://github.com/numpy/numpy/issues/24290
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
