"""Importing ratings, and reading them for `attune score`.

Start at `plan.py`. Each file is made flat (`shape.py`), its columns get their meanings
(`layout.py`), its rows are read (`parsing.py`), and the files are joined (`merging.py`).
"""
