"""What every form and download needs, whichever page it is on.

For forms, start with `double_submit.py`. For downloads, start with `downloads.py`.
`tags.py` has the template tags that raters' pages and the admin share.
"""
