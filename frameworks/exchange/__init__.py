"""Bringing files into a study, and writing a study out. Start at `imports/plan.py`.

`reading` makes any file a table, `imports` gives the columns meanings and stores the rows, and
`exports` writes files. `resources` has the small tables, and `datasets` the public data sets.
"""
