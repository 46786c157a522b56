"""Computes the report's tables, sentences and charts from a study's ratings.

Start at `tables.py`, which names the module of every table, and `table.py`, which says how a table
is declared. Imports run one way:

- `data/` reads the ratings into an `Analysis`, from which everything else is computed.
- `agreement/` (do raters agree?) and `results/` (what do the ratings show?) have a module for each
  topic, with its calculation, tables and sentences.
- `output/` turns those into text, files, charts and the HTML report.
"""
