"""Do raters agree, and can one be trusted as much as the panel? Each topic has a module.

Start at `pairs.py` for kappa between two raters, and `verdicts.py` for a rater against the panel.
"""
