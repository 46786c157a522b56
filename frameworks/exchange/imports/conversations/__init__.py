"""Importing conversations. Start at `plan.py`, which compares the files with the study.

`shape.py` gives each turn its own row, and `layout.py` works out what each column holds.
`parsing.py` then groups the rows into conversations. It uses `turns.py` to identify the speakers
and `order.py` to sort the turns.
"""
