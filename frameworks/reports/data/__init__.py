"""What reports are computed from. Start at `analysis.py`, whose `Analysis` every table takes.

`snapshot.py` keeps the ratings in memory, and `options.py` holds the reader's choices. The other
modules each answer one question about an analysis, such as its fields or its independent units.
"""
