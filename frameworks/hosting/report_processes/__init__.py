"""Report work, done in processes of low priority, so that it never slows the raters' process.

`responses.py` has a page or a file made there, and `calls.py` runs a single function there. Both
put a calculation in a queue (`queues.py`), whose process (`process.py`) does one at a time.

Unlike a job, a calculation stores nothing and needs no worker. It lasts only while somebody waits.
"""
