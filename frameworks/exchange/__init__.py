"""Importing files into a study, and exporting a study to files. Start at `imports/plan.py`.

`reading` turns any file into a table. `imports` works out what each column holds and stores the
rows. `exports` writes files. `resources` has the small tables, and `datasets` has the public data
sets.
"""
