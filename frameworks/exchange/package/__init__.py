"""The replication package: one zip from which another site gets the same study and figures.

Start at `format.py`, which declares every file and column. `reading.py` checks a package,
`storing.py` writes its rows, and `loading.py` joins the two. `exports/package.py` makes a package.
"""
