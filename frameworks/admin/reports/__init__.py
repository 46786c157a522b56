"""A study's Agreement and Results tabs, the site's Overview tab, and their downloads.

Start at `summary`, the first page, and at `page`, which the other pages are built on. The figures
come from `frameworks.reports`, and `calculating` has a report process make each page.
"""
