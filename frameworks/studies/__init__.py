"""A study and what it is made of: its framework, codebook, raters, gold, samples and rounds.

Each module has the functions that change one of those things, under the locks and rules that keep
stored ratings valid. Start at `setup.py`, which makes a study. The pages are in `admin` and
`rating`.
"""
