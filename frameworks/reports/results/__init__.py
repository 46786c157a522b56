"""What do the ratings show? Start at `estimates_and_contrasts.py`, which compares groups.

That module gets the groups of conversations from `grouping.py`, what is compared from
`outcomes.py`, and whose ratings are used from `sources.py`. `finding.py` chooses the result to lead
with, and `finding_sentences.py` puts it into words. The other modules each cover a separate
topic.
"""
