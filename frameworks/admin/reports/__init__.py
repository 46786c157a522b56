"""A study's Agreement and Results tabs, the site's Overview tab, and their downloads.

Start at `summary`, the first page, and at `page`, which the other pages are built on. The figures
come from `frameworks.reports`. `calculating` runs each view in a separate process.
"""
