"""Backing up the whole site to one file, and restoring it, on SQLite or PostgreSQL.

Start with `backup.py` and `restore.py`. Both work on a *staged* database, which is the backup's
SQLite file in a scratch folder (`transfer.py`).
"""
