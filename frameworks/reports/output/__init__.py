"""Presents tables to people. Start at `formats.py`, which writes a table in any format.

`display.py` and `shapes.py` lay a table out for reading. For a paper, `main_table/` writes the main
table, `methods/` the methods text, and `html_report.py` the report for a co-author.
"""
