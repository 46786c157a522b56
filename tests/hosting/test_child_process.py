"""A child of a real parent process: its priority, Ctrl+C, and its end."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

pytestmark = pytest.mark.slow

PARENT = """
import multiprocessing, os, sys, time
from frameworks.hosting.child_process import follow_parent

def answer(pipe):
    follow_parent(3)
    pipe.send(os.getpid())
    pipe.send(pipe.recv())
    time.sleep(60)

if __name__ == "__main__":
    ours, theirs = multiprocessing.Pipe()
    multiprocessing.get_context("spawn").Process(target=answer, args=[theirs]).start()
    theirs.close()
    print(ours.recv(), flush=True)
    ours.send(input())
    print(ours.recv(), flush=True)
"""


def test_a_child_runs_at_low_priority_outlives_ctrl_c_and_ends_with_a_killed_parent(tmp_path):
    (tmp_path / "parent.py").write_text(PARENT)
    with subprocess.Popen(
        [sys.executable, tmp_path / "parent.py"],
        env=os.environ | {"PYTHONPATH": str(Path(__file__).parents[2])},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    ) as parent:
        try:
            child = psutil.Process(int(parent.stdout.readline()))
            assert child.nice() == min(psutil.Process().nice() + 3, 19)
            child.send_signal(signal.SIGINT)
            print("still here", file=parent.stdin, flush=True)
            assert parent.stdout.readline() == "still here\n"
        finally:
            parent.kill()
        # The child shares this output, so the output ends only when the child does.
        assert parent.communicate(timeout=20)[0] == ""
