"""Attune: empathy ratings and their reliability."""

__version__ = "0.3.0"
