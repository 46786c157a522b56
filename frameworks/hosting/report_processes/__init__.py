"""Reports are made in separate processes of low priority, so that they never slow the raters.

Start with `calls.py`, which sends a function to a report process and waits for its result. The
function becomes a *calculation*, which waits in a queue (`queues.py`) until a process
(`process.py`) is free for it.

Unlike a job, a calculation stores nothing and needs no worker. It lasts only while somebody waits.
"""
