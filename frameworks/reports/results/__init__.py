"""What do the ratings show? Start at `estimates.py`, which compares groups of conversations.

It takes its groups from `grouping.py`, what is compared from `outcomes.py`, and whose ratings are
used from `sources.py`. `finding.py` puts the result into words. The other modules are topics of
their own.
"""
