"""Presents tables to people. Start at `formats.py`, which writes a table in any format.

`display.py` lays a table out for reading, `sections.py` groups tables into pages, and
`html_report.py` writes the whole report.
"""
