"""The study link by which crowd workers join, return and get their completion code.

Start at `views.enter`. `joining.py` has the rules for getting in, and `completion.py` for the code.
"""
