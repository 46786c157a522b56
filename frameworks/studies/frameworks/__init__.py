"""Frameworks: the dimensions that a study's raters are asked about.

`files.py` reads and writes a framework as TOML, and `changes.py` stores it without spoiling
existing ratings. `outdated_texts.py` finds texts that may need updating after an edit.
`deleting.py` deletes a framework that no study uses.
"""
