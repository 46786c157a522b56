"""Importing conversations. Start at `plan`, which compares the files with the study.

`layout` gives each column a meaning, after `shape` has made a row of each turn. `parsing` then
gathers the rows into conversations, with `turns` for the speakers and `order` for the sequence.
"""
