"""The replication package: one zip from which another site gets the same study and figures.

Start at `format.py`, which declares every file and column. `reading.py` parses a package,
`checking.py` compares its rows, `storing.py` writes them, and `loading.py` joins the three.
`exports/package.py` makes a package.
"""
